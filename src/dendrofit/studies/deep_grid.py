"""Eighty deep networks against Schnute's curve, ranked on ten criteria and tested for equivalence."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any, cast

import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.evaluation.equivalence import equivalence_test
from dendrofit.evaluation.ranks import relative_ranks
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.network import Network
from dendrofit.models.parts import Power, Random
from dendrofit.sampling import HoldOutPlots, NearestMean
from dendrofit.studies import charts, tables
from dendrofit.studies.conclusion import Finalist, conclude
from dendrofit.studies.deep import ACTIVATIONS, BATCH_SIZE, with_batches
from dendrofit.studies.result import Chart, Panel, Part, Protocol, Study, Table
from dendrofit.studies.sample import Sample
from dendrofit.workflows.reading import TreeSource, read_trees

INPUTS = ("dbh", "dominant_height", "dominant_dbh")
DEPTHS, WIDTHS = range(3, 11), range(10, 101, 10)
MEDIUM_TREES = NearestMean(5)
CRITERIA = (
    *("r", "mae", "max_error", "rmse", "rmse_percent"),
    *("bias", "bias_percent", "fit_index", "rmse_aic", "rmse_bic"),
)
NETWORK = Network(
    INPUTS,
    trainer="adadelta",
    rho=0.999,
    epochs=1000,
    l1=1e-5,
    l2=1e-5,
    stopping_rounds=5,
    stopping_tolerance=0.01,
    stopping_metric="rmse",
)
PROTOCOL = Protocol(
    "A grid of deep networks",
    (
        "Height is predicted from diameter, dominant height and dominant diameter. Whole plots with 85% of the "
        "heights are fitted, and the rest validate.",
        "Schnute's curve, with a variance that is a power of diameter, is fitted by weighted least squares and with "
        "each choice of random effects. The five trees nearest a plot's quadratic mean diameter calibrate it.",
        "A screening chooses among tanh, ReLU and maxout. Then 80 networks, of 3 to 10 layers with 10 to 100 units, "
        "are trained by ADADELTA with L1 and L2 penalties and early stopping, and each is validated in ten folds.",
        "Relative ranks on ten criteria of the fitting data choose the best model. The curves, and the best network "
        "of each depth, are tested for equivalence on the validation data.",
    ),
    (
        "Mixed models are calibrated on the fitting data too. The paper ranks them there without random effects.",
        "The equivalence test regresses measured on predicted heights. The paper states the reverse, under which a "
        "sound model fails whenever its R² is below 0.9.",
        "Mixed models are fitted by the Lindstrom-Bates method. The quadrature that the paper names is not in nlme.",
        "The paper does not describe its screening. Here it is the cross-validated error of three layouts.",
        "The screening's winner is used throughout the grid, where the paper's was ReLU.",
        "Dominant trees are the thickest, not the tallest, unless the file gives its own dominant height and diameter.",
        "Folds hold out whole plots. Each network stops on some of its own plots, which are scored once an epoch.",
    ),
)


def deep_grid(
    trees: TreeSource,
    *,
    batch_size: int = BATCH_SIZE,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    **reading: Any,
) -> Study:
    """`batch_size=1` is the paper's, and much slower."""
    sample = Sample.of(read_trees(trees, reading), "height", [*INPUTS, "plot"], HoldOutPlots(0.15), seed, workers)
    network, folds = sample.network(NETWORK, batch_size=batch_size), 2 if quick else 10
    weighted = sample.curve("schnute_dominant", variance=Power("dbh"))
    mixed = {f"mixed {'+'.join(x)}": replace(weighted, random=[Random(x)]) for x in (["a"], ["b"], ["a", "b"])}
    curves = sample.fit({"least squares": weighted, **mixed})

    screening = _screening(sample, network, [(3, 10)] if quick else [(3, 20), (5, 50), (8, 80)], folds)
    network = replace(network, activation=str(screening.mean(axis=1, skipna=False).idxmin()))
    grid = {f"{d} × {w}": (d, w) for d, w in product(*((DEPTHS[:2], WIDTHS[:2]) if quick else (DEPTHS, WIDTHS)))}
    specs = {name: replace(network, hidden=(width,) * depth) for name, (depth, width) in grid.items()}
    validated, networks = sample.cross_validate(specs, folds), sample.fit(specs)

    medium = sample.choose(MEDIUM_TREES)
    estimates = {name: sample.estimate(fit, medium if name in mixed else None) for name, fit in curves.items()}
    estimates |= {name: sample.estimate(fit) for name, fit in networks.items()}
    scores = tables.scores(sample, estimates, CRITERIA, inputs=len(INPUTS))
    fitting = cast(pd.DataFrame, scores.loc["fitting"])
    ranks = relative_ranks(fitting, CRITERIA).sort_values("sum")
    layouts = pd.DataFrame(list(grid.values()), pd.Index(grid, name="model"), ["layers", "units"]).loc[list(networks)]
    results = layouts.join(fitting.drop(columns="n")).join(validated).assign(rank_sum=ranks["sum"])
    shown = {name: estimates[name] for name in (*results.groupby("layers")["rank_sum"].idxmin(), *curves)}

    parts: dict[str, Part] = {
        "data": tables.description(sample, INPUTS),
        "measurements": charts.measurements(sample, "dbh"),
        "parameters": tables.parameters(cast(dict[str, CurveFit], curves)),
        "screening": Table("Screening of activations", screening, "Cross-validated RMSE (m). The least mean wins."),
        "networks": Table("The networks", results, "Named layers × units. Criteria are of the fitting data."),
        "criteria": Table(
            "Ten criteria",
            scores,
            "The paper's AIC and BIC take the logarithm of RMSE and count three inputs, so they do not penalise a "
            "network's weights. A mixed model's calibration trees are scored with the rest.",
        ),
        "ranks": Table("Relative ranks", ranks, "On the fitting data, which favours the networks that overfit."),
        "by_depth": Table("Means by depth", results.drop(columns="units").groupby("layers").mean()),
        "by_width": Table("Means by width", results.drop(columns="layers").groupby("units").mean()),
        "grid_rmse": _grid_chart(results, "rmse_percent", "RMSE (% of mean height)", "Error"),
        "grid_fit_index": _grid_chart(results, "fit_index", "fit index", "Fit index"),
        "equivalence": _equivalence(sample, shown),
        "agreement": charts.agreement(sample, shown),
    }
    best = str(results["rank_sum"].idxmin())
    given = {name: "dominant height" + ", 5 medium trees" * (name in mixed) for name in (*curves, best)}
    finalists = {name: Finalist((curves | networks)[name], estimates[name], text) for name, text in given.items()}
    return conclude(sample, with_batches(PROTOCOL, batch_size), parts, finalists, [MEDIUM_TREES], quick)


def _screening(sample: Sample, network: Network, layouts: list[tuple[int, int]], folds: int) -> pd.DataFrame:
    specs = [replace(network, activation=name, hidden=(w,) * d) for name in ACTIVATIONS for d, w in layouts]
    errors = sample.cross_validate({str(spec): spec for spec in specs}, folds).to_numpy().reshape(len(ACTIVATIONS), -1)
    return pd.DataFrame(errors, pd.Index(ACTIVATIONS, name="activation"), [f"{d} × {w}" for d, w in layouts])


def _grid_chart(results: pd.DataFrame, criterion: str, label: str, title: str) -> Chart:
    panels = [
        Panel(f"{x.label} layers", [x._replace(label="")]) for x in charts.lines(results, "units", criterion, "layers")
    ]
    return Chart(f"{title} by depth and width", "units in each layer", label, panels, "Fitting data.")


def _equivalence(sample: Sample, estimates: Mapping[str, Floats]) -> Table:
    table = tables.scores(sample, estimates, ["rmse_percent", "fit_index"]).loc["validation"].drop(columns="n")
    rows = []
    for estimate in estimates.values():
        test = equivalence_test(sample.observed[sample.held], estimate[sample.held], seed=sample.seed)
        limits = (*test.intercept.interval, *test.intercept.region, test.intercept.equivalent)
        rows.append((*limits, *test.slope.interval, test.slope.equivalent))
    columns = [f"intercept_{x}" for x in ("lower", "upper", "least", "most", "equivalent")]
    columns += [f"slope_{x}" for x in ("lower", "upper", "equivalent")]
    caption = (
        "Validation data, with 1,000 resamples of trees. A 90% interval must lie within 10% of the mean prediction "
        "(intercept) or of 1 (slope)."
    )
    return Table("Equivalence tests", pd.DataFrame(rows, table.index, columns).join(table), caption)
