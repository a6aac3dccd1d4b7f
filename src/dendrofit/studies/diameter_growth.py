"""Diameter by age: mixed models by plot and tree, with unequal and correlated errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.errors import FitError
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.parts import AR1, ARMA11, CompoundSymmetry, Exponential, Power
from dendrofit.models.search import Search, candidates
from dendrofit.sampling import HoldOutPlots, RandomTrees
from dendrofit.studies import charts, tables
from dendrofit.studies.conclusion import Finalist, conclude
from dendrofit.studies.result import Chart, Panel, Part, Protocol, Series, Study, Table
from dendrofit.studies.sample import Sample
from dendrofit.workflows.reading import TreeSource, read_trees
from dendrofit.workflows.searching import FAMILIES

LEVELS = {"by plot": "plot", "by tree": "tree", "nested": "plot/tree"}
VARIANCES = (None, Exponential("age"), Power("age"))
CORRELATIONS = (None, AR1(time="age"), ARMA11(time="age"), CompoundSymmetry())
DESIGNS = tuple(RandomTrees(count, unit="tree") for count in (1, 2, 3))
PROTOCOL = Protocol(
    "Diameter growth with mixed models",
    (
        "Whole trees with 75% of the rows are fitted, and the rest validate.",
        "The Richards, Weibull, Korf, logistic and Schumacher equations are fitted by least squares.",
        "The best one gets every choice of random parameters: by plot, by tree, and by trees nested in plots.",
        "Each level's best is given an exponential or power variance in age, crossed with AR(1), ARMA(1,1) and "
        "compound-symmetric errors within trees. Likelihood ratios test the additions.",
        "Models are validated with their fixed effects alone, with each tree's own effects, and calibrated with 1 to "
        "3 other trees of its plot.",
    ),
    (
        "AIC decides at each step, and a note says where BIC disagrees. RMSE divides by n, not by n − p.",
        "A plot's calibration trees are drawn from its fitting trees, so that every validation tree can be scored.",
        "Random effects are iterated to their conditional modes, where the paper takes one step.",
        "The p value of an added random effect allows for a variance that cannot fall below zero.",
        "Ages are the file's own. The paper gives the first ring at breast height an age of three years.",
    ),
)


def diameter_growth(
    trees: TreeSource, *, quick: bool = False, seed: int = 0, workers: int | None = None, **reading: Any
) -> Study:
    """The trees need `tree`, `age` and `dbh`, with a row for each age, and may have `plot`."""
    inventory = read_trees(trees, reading)
    labels = ["plot"] * ("plot" in inventory) + ["tree"]
    sample = Sample.of(inventory, "dbh", ["age", *labels], HoldOutPlots(0.25, by="/".join(labels)), seed, workers)
    if sample.rows.duplicated([*labels, "age"]).any():
        sample = sample.averaged([*labels, "age"], ["dbh"], "A tree's cores, or rows of one age, were averaged.")
    has_plots = "plot" in labels and sample.rows["plot"].nunique() > 1
    levels = LEVELS if has_plots else {"by tree": "tree"}
    if not has_plots:
        sample.notes.append("Without several plots, effects by plot and calibration with other trees are left out.")

    equations = sample.search([sample.curve(name) for name in FAMILIES["growth"]])
    plain, random, errors = equations.best, {}, {}
    for name, by in levels.items():
        try:
            random[name], errors[name] = _searched(sample, plain, by, quick)
        except FitError as error:
            sample.notes.append(f"The model {name} is left out. {error}")
    if not (mixed := {name: search.best for name, search in errors.items()}):
        raise FitError(f"No mixed model could be fitted. {sample.notes[-1]}")

    estimates = {"least squares": sample.estimate(plain)}
    for name, fit in mixed.items():
        found = {"fixed effects": sample.estimate(fit, population="typical")}
        found["own rows"] = sample.estimate(fit, sample.rows)
        if name != "by tree":  # other trees tell such a model nothing
            found |= {f"{x.count} of its plot": sample.estimate(fit, sample.choose(x, ~sample.held)) for x in DESIGNS}
        estimates |= {f"{name}, {manner}": estimate for manner, estimate in found.items()}
    finalists = {"least squares": Finalist(plain, estimates["least squares"], "nothing")}
    finalists |= {x: Finalist(fit, estimates[f"{x}, own rows"], "the rows being scored") for x, fit in mixed.items()}
    shown = {name: finalist.estimate for name, finalist in finalists.items()}

    parts: dict[str, Part] = {
        "data": tables.description(sample, ["age"]),
        "measurements": charts.measurements(sample, "age"),
        "equations": _equations(sample, equations),
        "random_parameters": Table(
            "Choice of random parameters",
            pd.concat([tables.structures(x, _best_single(x)) for x in random.values()], ignore_index=True),
            "Tested against the level's best model with one random parameter, where they contain it.",
        ),
        "error_structures": Table(
            "Variance functions and correlations",
            pd.concat([tables.structures(errors[x], random[x].best) for x in mixed], ignore_index=True),
            "Tested against the level's model with equal and independent errors.",
        ),
        "parameters": tables.parameters({"least squares": plain, **mixed}),
        "accuracy": _accuracy(sample, estimates, len(plain.parameters)),
        "agreement": charts.agreement(sample, shown),
        "residuals": charts.residuals(sample, shown),
        "autocorrelation": _autocorrelation(random, mixed),
    }
    return conclude(sample, PROTOCOL, parts, finalists, DESIGNS if has_plots else [], quick)


def _searched(sample: Sample, plain: CurveFit, by: str, quick: bool) -> tuple[Search, Search]:
    """The choice of random parameters at one level, and then of errors."""
    most = 1 if quick else 3
    variances, correlations = (VARIANCES[:2], CORRELATIONS[:2]) if quick else (VARIANCES, CORRELATIONS)
    curves = [x for x in candidates([plain.spec], sample.rows, [by], variances, correlations, most) if x.random]
    random = sample.search([x for x in curves if not (x.variance or x.correlation)])
    return random, sample.search([x for x in curves if x.random == random.best.spec.random])


def _best_single(found: Search) -> CurveFit | None:
    singles = (fit for fit in found.fits if fit and len(fit.spec.random[0].parameters) == 1)
    return min(singles, key=lambda fit: fit.aic, default=None)


def _adjusted(fit_index: Any, rows: Any, parameters: Any) -> Any:
    return 1 - (1 - fit_index) * (rows - 1) / (rows - parameters)


def _equations(sample: Sample, found: Search) -> Table:
    table = tables.equations(sample, found, ["mae", "rmse", "fit_index"])
    for side, rows in sample.sides.items():
        table[f"{side}_fit_index"] = _adjusted(table[f"{side}_fit_index"], rows.sum(), table["df"].astype(float) - 1)
    points = {fit.spec.equation: fit.inflection or (np.nan, np.nan) for fit in found.fits if fit}
    inflections = pd.DataFrame(points, ["inflection_age", "inflection_dbh"]).T
    table = table.rename(columns=lambda name: name.replace("fit_index", "adjusted_r2")).drop(columns=["df", "bic"])
    return Table("Growth equations", table.join(inflections))


def _accuracy(sample: Sample, estimates: Mapping[str, Floats], parameters: int) -> Table:
    table = tables.scores(sample, estimates, ["mae", "rmse", "fit_index"])
    table["adjusted_r2"] = _adjusted(table.pop("fit_index"), table["n"], parameters)
    caption = (
        "“Own rows” takes random effects from the very rows that are scored, so it measures fit, not prediction. "
        "“2 of its plot” calibrates with two of the plot's fitting trees."
    )
    return Table("Accuracy", table, caption)


def _autocorrelation(random: Mapping[str, Search], mixed: Mapping[str, CurveFit]) -> Chart:
    def line(fit: CurveFit, label: str) -> Series:
        table = fit.autocorrelation()
        return Series(table.index, table["correlation"], "marked line", label)

    panels = [
        Panel(name, [line(random[name].best, "independent errors"), line(fit, "chosen errors")])
        for name, fit in mixed.items()
        if name != "by plot"  # with independent errors its series is a whole plot, where lags mean nothing
    ] or [Panel("by plot", [line(mixed["by plot"], "chosen errors")])]
    caption = "Of the normalised residuals within the fitting trees. It is near zero if the error structure is right."
    return Chart("Autocorrelation", "lag", "correlation", panels, caption, "zero")
