"""Exported code is run by R, Python and LibreOffice, and must give our own predictions."""

import os
import re
import runpy
import shutil
import subprocess
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import dendrofit as dn
from dendrofit.equations.parser import parse
from dendrofit.equations.program import evaluate
from dendrofit.models.export import network_equations
from dendrofit.models.export.models import calculation

ODD_COLUMN = 'site "x"\nstop("ran") # coding: utf-7'
ODD_LEVELS = ['a"); stop("ran', "b'\\\n)+1/0", "Épicéa {0} 松*", "épicéa {0} 松*"]
LOG = "log(height - 1.3) ~ a + b/dbh"


class Case(NamedTuple):
    fit: object
    expected: np.ndarray
    options: dict


def program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


@pytest.fixture(scope="module")
def trees():
    table = dn.stand_variables(dn.example(plots=16))
    cycle = np.arange(len(table))
    columns = {ODD_COLUMN: np.take(ODD_LEVELS, cycle % 4), "if": table["age"], "np": 100_000 * (1 + cycle % 3)}
    return table.assign(**columns, slope=np.take(["top", "middle", "foot", "flat"], table["plot"] % 4))


@pytest.fixture(scope="module")
def new(trees):
    table = trees.iloc[::17].head(20).reset_index(drop=True).drop(columns="dominant_height_rule")
    table = table.astype({"age": float, "np": float}).assign(plot=lambda x: x["plot"] + 1000)
    for row, (name, value) in enumerate(
        [
            *[("dbh", np.nan), ("dbh", 0.6), ("age", np.nan), ("dominant_height", np.nan), ("np", np.nan)],
            *[("species", "unseen"), ("species", None), ("species", " Picea abies "), ("slope", "unseen")],
        ]
    ):
        table.loc[row, name] = value
    return table


@pytest.fixture(scope="module")
def fits(trees):
    def network(inputs, hidden, **settings):
        return dn.Network(inputs, hidden, epochs=5, **settings)

    plot = [dn.Random(["a", "b"])]
    every_function = (
        "height ~ a + -dbh^2/900 + (-dbh/9)^2 + 2^-b^2 + (dbh^0.1)^2 - (dbh - b)/(2*b) - -(a - b) + log(dbh) + "
        "log10(dbh)*sqrt(abs(-dbh)) + tanh(dbh/9) + sin(dbh)*cos(dbh) + atan(dbh) + min(dbh, 20) + max(dbh, 30)/9"
    )
    specs = {
        "mixed": dn.Curve("naslund", random=plot, variance=dn.Power("dbh")),
        "floor": dn.Curve("height ~ a + b*log(dbh)"),
        "covariates": dn.Curve("naslund", random=plot, covariates={"a": ["species", "age"], "b": [dn.Factor("np")]}),
        "log": dn.Curve(LOG, variance=dn.Power("dbh")),
        "log10": dn.Curve("log10(height) ~ a + b/dbh", variance=dn.Exponential("fitted")),
        "log_mixed": dn.Curve(LOG, random=plot, variance=dn.ConstantPower("dbh")),
        "reciprocal": dn.Curve("dbh/sqrt(height - 1.3) ~ a + b*dbh"),
        "recurring": dn.Curve(
            LOG, random=[dn.Random(["a", "b"], "slope", recurring=True), dn.Random("a", "slope/plot")]
        ),
        "odd_text": dn.Curve("height ~ NA + `lambda`*dbh + pick*`if`", covariates={"NA": [ODD_COLUMN]}),
        "corrected": dn.CorrectionFactor(dn.Curve("naslund")),
        "stand_curve": dn.WithStandHeights(dn.Curve("height ~ 1.3 + a*dominant_height*(1 - exp(-b*dbh))")),
        "network": network(["dbh", "age", "species"], (3,), restarts=2),
        "layers": network(["dbh", "age"], (2, 2, 1), activation=["logistic", "maxout", "relu"], scaling="minmax"),
        "stand_network": dn.WithStandHeights(network(["dbh", "dominant_height"], (2,))),
        "selected": dn.Select([dn.Curve("naslund"), dn.Curve("height ~ a + b*dbh")]),
    }
    fitted = {name: spec.fit(trees) for name, spec in specs.items()}
    return fitted | {"functions": dn.published(every_function, {"a": 5, "b": 1.5})}


@pytest.fixture(scope="module")
def cases(fits, trees, new):
    def estimates(fit, table=new, **settings):
        return fit.predict(table, **settings)["estimate"].to_numpy()

    result = {name: Case(fit, estimates(fit), {}) for name, fit in fits.items()}
    for name in ("covariates", "log_mixed", "recurring"):
        result[f"{name}_typical"] = Case(fits[name], estimates(fits[name], population="typical"), {"typical": 1})
    local = fits["covariates"].calibrate(trees)
    effects = local.random_effects["plot"].loc["1"].add_prefix("effect_").to_dict()
    result["effects"] = Case(local, estimates(local, new.assign(plot=1)), effects)
    local = fits["corrected"].calibrate(trees)
    factor = float(local.factors.values[local.factors.keys.index(("1",)), 0])
    return result | {"factor": Case(local, estimates(local, new.assign(plot=1)), {"correction": factor})}


def columns(fit):
    return [given.column for given in calculation(fit, is_code=True).inputs.values()]


def assert_agree(results, cases):
    assert results
    for name, values in results.items():
        np.testing.assert_allclose(values, cases[name].expected, rtol=1e-9, err_msg=name)


def test_python_gives_our_predictions(cases, new, tmp_path):
    results = {}
    for name, (fit, expected, options) in cases.items():
        (tmp_path / "model.py").write_text(code := dn.export(fit, "python"), "utf-8")
        predict = runpy.run_path(str(tmp_path / "model.py"))["predict_height"]
        results[name] = predict(*(new[column] for column in columns(fit)), **options)

        assert predict(*new[columns(fit)].iloc[-1], **options) == pytest.approx(expected[-1])
        assert re.findall("^(?:import|from) .*", code, re.M) == ["import numpy as np"]
    assert_agree(results, cases)


def test_r_gives_our_predictions(cases, new, tmp_path):
    new.to_csv(tmp_path / "new.csv", index=False)
    script = ['new <- read.csv("new.csv", encoding = "UTF-8", stringsAsFactors = TRUE)']
    for name, (fit, _, options) in cases.items():
        (tmp_path / f"{name}.R").write_text(dn.export(fit, "r"), "utf-8")
        arguments = [f"new[[{new.columns.get_loc(column) + 1}]]" for column in columns(fit)]
        arguments += [f"{option} = {value!r}" for option, value in options.items()]
        script += [f'source("{name}.R")', f'cat(sprintf("%.17g", predict_height({", ".join(arguments)})), "\\n")']
    (tmp_path / "run.R").write_text("\n".join(script))

    done = subprocess.run([program("Rscript"), "--vanilla", "run.R"], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    lines = done.stdout.replace("NA", "nan").splitlines()
    assert_agree({name: np.array(line.split(), float) for name, line in zip(cases, lines, strict=True)}, cases)


def test_a_spreadsheet_gives_our_predictions(fits, cases, new, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "models.xlsx") as book:
        sheet = book.add_worksheet()
        for row, (fit, (_, tree)) in enumerate((fit, tree) for fit in fits.values() for tree in new.iterrows()):
            *notes, formula = dn.export(fit, "excel").splitlines()
            assert all(note.startswith("#") for note in notes)
            sheet.write_row(row, 0, [None if pd.isna(x) else x for x in tree[columns(fit)]])
            sheet.write_formula(row, 9, re.sub(r"\b([A-I])2\b", rf"\g<1>{row + 1}", formula), value="")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"

    command = [program("soffice"), profile, "--headless", "--convert-to", "csv", "models.xlsx"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=120)

    values = pd.read_csv(tmp_path / "models.csv", header=None, encoding="latin-1", na_values="#NUM!")[9]
    assert_agree(dict(zip(fits, values.to_numpy(float).reshape(len(fits), -1), strict=True)), cases)


def test_printed_equations_are_the_network(fits, new):
    """Read back as formulas, line by line."""
    known = {name: new[name].to_numpy()[10:] for name in ("dbh", "dominant_height")}
    for line in network_equations(fits["stand_network"], digits=12).split("\n\n")[1].splitlines():
        name, formula = line.split(" = ")
        known[name] = evaluate(parse(formula), known, len(new) - 10)

    np.testing.assert_allclose(known["height"], fits["stand_network"].predict(new)["estimate"][10:])


@pytest.mark.parametrize("hidden", [(12, 12), (100, 100)])
def test_a_large_network_is_refused_as_a_formula(trees, hidden):
    with pytest.raises(dn.ModelError, match=r"8,192 characters.*R or Python"):
        dn.export(dn.Network(["dbh"], hidden, epochs=1).fit(trees), "excel")


def test_stand_values_are_described_as_they_were_fitted():
    trees = dn.example(plots=8)
    per_hectare, per_plot = (dn.fit(x, "basal_area_power") for x in (trees, trees.drop(columns="plot_area")))
    assert "in m2/ha" in dn.export(per_hectare, "r")
    assert "in m2 for the whole plot" in dn.export(per_plot, "r")


def test_what_cannot_be_exported_names_the_remedy(trees, fits):
    with pytest.raises(dn.ModelError, match=r"stand model cannot be exported.*--model naslund"):
        dn.export(dn.StandModel().fit(trees), "r")
    with pytest.raises(dn.ModelError, match="fitted curve or network"):
        dn.export(dn.Curve("naslund"), "r")
    with pytest.raises(dn.ModelError, match="'r', 'python' or 'excel'"):
        dn.export(fits["mixed"], "sas")


def test_the_command_prints_or_writes_and_spares_the_model(fits, tmp_path, monkeypatch, capsys, exit_of):
    run = partial(exit_of, "export", "model.json")
    monkeypatch.chdir(tmp_path)
    fits["recurring"].save("model.json")

    assert run("--to", "R") == 0
    assert capsys.readouterr().out == dn.export(fits["recurring"], "r")
    assert run("--to", "python", "-o", "model.py") == 0
    assert (tmp_path / "model.py").read_text("utf-8") == dn.export(fits["recurring"], "python")
    assert "also an input" in run("--to", "r", "-o", "model.json")
    assert "is text" in run("--to", "excel", "-o", "model.xlsx")
