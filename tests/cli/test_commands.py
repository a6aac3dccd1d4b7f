import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import dendrofit as dn


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, exit_of):
    """Run the command in a folder that holds the example, and return its exit status and output."""

    def run(*arguments):
        return exit_of(*arguments), capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    assert run("example", "-o", "trees.csv")[0] == 0
    return run


@pytest.mark.parametrize(
    ("ending", "read"),
    [("csv", pd.read_csv), ("xlsx", partial(pd.read_excel, engine="openpyxl")), ("parquet", pd.read_parquet)],
)
def test_impute_writes_what_the_library_returns(run, tmp_path, ending, read):
    result = dn.impute("trees.csv", "naslund")

    status, printed = run("impute", "trees.csv", "-o", f"filled.{ending}", "--model", "naslund")

    assert status == 0
    assert read(f"filled.{ending}")["height_filled"].tolist() == result.table["height_filled"].tolist()
    assert f"Filled {result.filled:,} heights" in printed
    assert f"{result.expected_error:.2f} m" in printed
    assert f"{result.expected_error:.2f}" in (tmp_path / "filled.html").read_text("utf-8")


def test_fit_then_predict_equals_impute(run, tmp_path):
    run("impute", "trees.csv", "--no-report")
    run("fit", "trees.csv", "-o", "model.json")
    run("predict", "model.json", "trees.csv", "-o", "predicted.csv", "--no-report")

    assert (tmp_path / "predicted.csv").read_bytes() == (tmp_path / "trees_filled.csv").read_bytes()


def test_fit_takes_a_structure(run):
    formula = "height ~ 1.3 + a*(1 - exp(-b*dbh))^c"
    random = [dn.Random(["a", "c"], covariance="diagonal")]
    expected = dn.Curve(formula, random=random, variance=dn.Exponential("dbh")).fit(dn.example())

    _, printed = run(
        "fit", "trees.csv", "--model", formula, "--random", "a,c", "--diagonal", "--variance", "exponential:dbh"
    )

    assert f"logLik {expected.loglik:.3f}" in printed


def test_a_search_saves_its_best_model_and_lists_every_candidate(run):
    run(
        "fit",
        "trees.csv",
        "--search",
        "--model",
        "naslund,meyer",
        "--variance",
        "none,power:dbh",
        "-o",
        "best.json",
        "--table",
        "all.csv",
    )

    table = pd.read_csv("all.csv")
    assert len(table) == 2 * 4 * 2
    assert dn.load("best.json").aic == pytest.approx(table["aic"].min())


def test_a_published_curve_predicts_its_formula(run):
    run("published", "height ~ 1.3 + k*dbh^0.5", "k=4", "-o", "model.json", "--no-correction-factor")
    run("predict", "model.json", "trees.csv", "--no-report")

    filled = pd.read_csv("trees_filled.csv")
    assert filled["height_predicted"].tolist() == pytest.approx((1.3 + 4 * filled["dbh"] ** 0.5).tolist(), abs=1e-3)


def test_stand_adds_values_per_hectare(run):
    run("stand", "trees.csv", "-o", "stand.csv")

    trees = pd.read_csv("stand.csv")
    assert (trees["stems"] == trees.groupby("plot")["dbh"].transform("count") * 10_000 / trees["plot_area"]).all()


def test_fit_trains_the_network_that_its_options_spell_out(run, tmp_path):
    options = (
        "--inputs dbh,dominant_height --hidden 3,2 --activation tanh,logistic --restarts 1 --set mu=0.01,trainer=lm"
    )
    spec = dn.Network(["dbh", "dominant_height"], (3, 2), activation=["tanh", "logistic"], trainer="lm", mu=0.01)

    _, printed = run("fit", "trees.csv", "--model", "network", *options.split(), "-o", "net.json", "--history", "h.png")

    assert "2-3-2-1 (tanh, logistic), 20 weights" in printed
    assert dn.predict("net.json", "trees.csv").table.equals(dn.predict(dn.fit("trees.csv", spec), "trees.csv").table)
    assert (tmp_path / "h.png").read_bytes().startswith(b"\x89PNG")


def test_equations_shows_each_formula_beside_its_name(run):
    assert "naslund height ~ B + dbh^2/(a + b*dbh)^2 Näslund 1936" in " ".join(run("equations")[1].split())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("impute no_dbh.csv", "--dbh"),
        ("impute no_heights.csv", "no measured height"),
        ("impute absent.csv", "Cannot read"),
        ("impute trees.csv --model richard", "Did you mean 'richards'"),
        ("impute trees.csv --model height~a*dhb^b", "Did you mean 'dbh'"),
        ("impute trees.csv --height top", "top"),
        ("impute trees.csv --covariates slope", "slope"),
        ("impute trees.csv --level 90", "between 0 and 1"),
        ("impute trees.csv -o trees.csv", "also an input"),
        ("impute trees.csv -o filled.pdf", ".csv"),
        ("impute trees.csv -o absent/filled.csv", "no folder"),
        ("fit trees.csv -o model.csv", "JSON"),
        ("fit trees.csv -o model.json --random z", "not a parameter"),
        ("fit trees.csv --levels plot", "--search"),
        ("fit trees.csv --correlation ar2", "ar1"),
        ("fit trees.csv --search --random a", "--search chooses"),
        ("published naslund a=1 -o model.json", "each of ['a', 'b']"),
        ("fit trees.csv --hidden 3", "--model network"),
        ("fit trees.csv --model network --hidden x", "whole number"),
        ("fit trees.csv --model network --set speed=3", "--set knows no"),
        ("fit trees.csv --model network --hidden 300,300 --trainer lm", "Levenberg"),
        ("impute trees.csv --join plots.csv -o plots.csv", "also an input"),
        ("fit trees.csv --join plots.csv --search --table plots.csv", "also an input"),
        ("predict damaged.json trees.csv", "damaged"),
        ("example -o no_dbh.csv", "already exists"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(run, tmp_path, command, message):
    dn.example().drop(columns="dbh").to_csv("no_dbh.csv", index=False)
    dn.example().assign(height=None).to_csv("no_heights.csv", index=False)
    (tmp_path / "damaged.json").write_text('{"format": "dendrofit-model", "version": 1, "model": {"ki')
    (tmp_path / "plots.csv").write_text("plot,slope\n1,5\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    error, printed = run(*command.split())

    assert message in error
    assert "\n" not in error
    assert printed == ""
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "dendrofit", "--help"]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "impute" in done.stdout
    assert not {"numpy", "pandas", "numba"} & set(done.stderr.split())
