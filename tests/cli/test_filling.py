import pandas as pd
import pytest

import dendrofit as dn
from dendrofit.errors import OutputError
from dendrofit.workflows.imputation import Imputation

VOLUME = "0.00004*dbh^2*height"


@pytest.fixture
def run(tmp_path, monkeypatch, exit_of):
    """Run `impute` in a folder that holds trees.csv, and return its exit status and the new files."""

    def run(*options, command=("impute", "trees.csv", "--model", "naslund")):
        before = set(tmp_path.iterdir())
        return exit_of(*command, "-o", "out.csv", *options), {path.name for path in set(tmp_path.iterdir()) - before}

    monkeypatch.chdir(tmp_path)
    dn.example(plots=12).to_csv("trees.csv", index=False)
    return run


def test_totals_and_imputations_are_the_librarys(run):
    result = dn.impute("trees.csv", "naslund", validate=False)
    summaries = result.summaries({"volume": VOLUME}, seed=4)

    outcome = run("--total", f"volume={VOLUME}", "--imputations", "3", "--seed", "4", "--stand-table", "s.parquet")

    assert outcome == (0, {"out.csv", "out.html", "out_plots.csv", "s.parquet", "out_imputations.csv"})
    assert pd.read_csv("out_plots.csv")["volume_per_ha_se"].tolist() == summaries.plots["volume_per_ha_se"].tolist()
    assert pd.read_parquet("s.parquet")["volume_per_ha"].tolist() == summaries.stands["volume_per_ha"].tolist()
    assert pd.read_csv("out_imputations.csv").iloc[:, -3:].equals(result.imputations(3, seed=4))


def test_predict_writes_only_the_table_asked_for(run):
    dn.fit("trees.csv", "naslund").save("model.json")

    outcome = run("--plot-table", "p.xlsx", "--no-report", command=("predict", "model.json", "trees.csv"))

    assert outcome == (0, {"out.csv", "p.xlsx"})


def test_nothing_is_summarised_unasked(run, monkeypatch):
    monkeypatch.delattr(Imputation, "summaries")

    assert run("--no-report") == (0, {"out.csv"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--total", VOLUME], "NAME=FORMULA"),
        (["--total", "v=dbh", "--total", "v=height"], "Two totals"),
        (["--total", "v=dhb*height"], "no column 'dhb'"),
        (["--total", "v=dbh*("], "Cannot read"),
        (["--stand", "owner"], "no column 'owner'"),
        (["--plot-table", "trees.csv"], "also an input"),
        (["--plot-table", "out.csv"], "Two results"),
        (["--stand-table", "s.doc"], "which format"),
        (["--imputations", "0"], "between 1 and"),
    ],
)
def test_bad_options_are_refused_before_fitting(run, monkeypatch, options, message):
    monkeypatch.setattr(dn, "impute", None)

    status, written = run(*options)

    assert message in status
    assert not written


def test_a_late_failure_leaves_nothing(run, monkeypatch):
    def fail(*_):
        raise OutputError("The disk is full.")

    monkeypatch.setattr(Imputation, "imputations", fail)

    assert run("--total", f"v={VOLUME}", "--imputations", "2") == ("Error: The disk is full.", set())
