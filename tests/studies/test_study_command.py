from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from simulated import inventory

import dendrofit as dn
from dendrofit.reporting import study as reporting


@pytest.fixture
def run(tmp_path, monkeypatch, exit_of):
    monkeypatch.chdir(tmp_path)
    inventory(plots=10).to_csv("trees.csv", index=False)
    return partial(exit_of, "study")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "data.csv"
    inventory(plots=10).to_csv(path, index=False)
    return dn.studies.climate_networks(path, quick=True, workers=1)


def test_a_folder_gets_the_report_tables_and_figures_and_text_stays_text(run, capsys):
    name = "=<script>$x^"
    pd.read_csv("trees.csv").assign(**{name: lambda x: x["dbh"] % 3}).to_csv("odd.csv", index=False)

    assert not run("climate-networks", "odd.csv", "-o", "out", "--quick", "--covariates", name, "--workers", "1")

    page = Path("out/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert f"'{name}" in set(pd.read_csv("out/data.csv")["variable"])
    assert f"{pd.read_csv('out/outcome.csv')['protocol'][0]:.3f}" in page
    for ending, start in ("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG"):
        assert Path(f"out/bias_variance.{ending}").read_bytes().startswith(start)
    assert "held out: no trees" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["deep"], "Choose two-layer-search"),
        (["calibration", "--batch-size", "1"], "takes no --batch-size"),
        (["diameter-growth"], "No age column"),
        (["two-layer-search", "--group", "soil"], "No soil column"),
        (["two-layer-search", "--group", "plot"], "levels that recur in new plots"),
        (["two-layer-search", "--plot-means"], "at least 20 averaged records"),
        (["climate-networks", "--covariates", "rain"], "No rain column"),
    ],
)
def test_mistakes_are_explained_and_leave_nothing(run, arguments, message):
    assert message in run(arguments[0], "trees.csv", "-o", "out", *arguments[1:])

    assert not Path("out").exists()


def test_tables_have_the_separator_and_decimal_mark_of_the_input(tmp_path, study):
    inventory(plots=10).to_csv(tmp_path / "trees.csv", index=False, sep=";", decimal=",")

    reporting.write_study(replace(study, inventory=dn.read(tmp_path / "trees.csv"), parts={}), tmp_path / "out")

    written = pd.read_csv(tmp_path / "out/outcome.csv", sep=";", decimal=",")
    assert written["protocol"].tolist() == pytest.approx(study.tables["outcome"]["protocol"].tolist())


def test_an_input_is_never_replaced(study):
    path = study.inventory.path

    with pytest.raises(dn.OutputError, match="also an input"):
        reporting.write_study(study, path.parent)

    assert list(path.parent.iterdir()) == [path]


def test_an_input_in_the_way_is_refused_before_it_is_even_read(run):
    Path("data.csv").touch()

    assert "also an input" in run("deep-grid", "data.csv", "-o", ".")


def test_a_failure_while_drawing_leaves_nothing(study, tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "printed", lambda chart: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        reporting.write_study(study, tmp_path / "out")

    assert not list(tmp_path.iterdir())
