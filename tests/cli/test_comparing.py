import pandas as pd
import pytest
from simulated import inventory

import dendrofit as dn

QUICK = ("--folds", "2", "--draws", "2")


@pytest.fixture
def run(tmp_path, monkeypatch, exit_of):
    monkeypatch.chdir(tmp_path)
    inventory(plots=10).to_csv("trees.csv", index=False)
    return exit_of


def test_compare_writes_a_report_tables_and_the_winner(run, tmp_path):
    options = "--model", "simple,mixed", "--calibration", "none,nearest-mean:2", "--save", "best.json"

    assert run("compare", "trees.csv", "-o", "out", *options, *QUICK) == 0
    assert pd.read_csv("out/leaderboard.csv")["model"].tolist() == ["mixed", "simple"]
    assert len(pd.read_csv("out/predictions.csv")) == 120
    assert "Use “mixed”" in (tmp_path / "out/report.html").read_text("utf-8")
    assert dn.load("best.json").spec.random


def test_design_writes_a_report_and_tables(run, tmp_path, capsys):
    assert run("design", "trees.csv", "-o", "out", "--model", "naslund", "--most", "2", "--target", "9", *QUICK) == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["errors.csv", "fewest.csv", "report.html"]
    assert capsys.readouterr().out.startswith("Measure no trees")


@pytest.mark.parametrize(("command", "table"), [(["compare"], "leaderboard"), (["design", "--most", "1"], "errors")])
def test_tables_have_the_separator_and_decimal_mark_of_the_input(run, command, table):
    inventory(plots=10).to_csv("european.csv", index=False, sep=";", decimal=",")

    for name in "trees", "european":
        assert run(*command, f"{name}.csv", "-o", name, "--model", "naslund", *QUICK) == 0

    european = pd.read_csv(f"european/{table}.csv", sep=";", decimal=",")
    pd.testing.assert_frame_equal(european, pd.read_csv(f"trees/{table}.csv"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("compare", "--model", "nasland"), "nasland"),
        (("compare", "--calibration", "tallest:3"), "random:3"),
        (("compare", "--calibration", "random:50"), "Calibrate on fewer"),
        (("compare", "--save", "best.pkl"), "JSON"),
        (("compare", "--folds", "3", "--hold-out", "0.2"), "not both"),
        (("compare", "-o", "trees.csv"), "Cannot make the folder"),
        (("design", "--target", "nan"), "above zero"),
        (("design", "--workers", "0"), "at least 1"),
    ],
)
def test_an_error_leaves_nothing(run, tmp_path, arguments, message):
    assert message in run(arguments[0], "trees.csv", "-o", "out", *arguments[1:])
    assert [path.name for path in tmp_path.iterdir()] == ["trees.csv"]


def test_an_input_is_never_overwritten(run, tmp_path):
    (tmp_path / "trees.csv").rename("predictions.csv")

    assert "also an input" in run("compare", "predictions.csv", "-o", ".")
