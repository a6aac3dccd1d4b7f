"""Fixed, generalized and mixed curves, calibrated with up to three trees, against two small networks."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, product
from typing import Any, cast

import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.equations.catalogue import CATALOGUE
from dendrofit.evaluation.significance import paired_t_test
from dendrofit.models.correction import CorrectionFactor
from dendrofit.models.curve import Curve
from dendrofit.models.network import Network
from dendrofit.models.network_fit import NetworkFit
from dendrofit.models.parts import Random
from dendrofit.models.stand import STAND_VARIABLES
from dendrofit.sampling import HoldOutPlots, RandomTrees
from dendrofit.studies import charts, tables
from dendrofit.studies.conclusion import Finalist, conclude
from dendrofit.studies.result import Chart, Panel, Part, Protocol, Series, Study, Table
from dendrofit.studies.sample import Sample
from dendrofit.workflows.reading import TreeSource, read_trees

INPUTS = ("dbh", "dominant_height", "dominant_dbh")
DESIGNS = tuple(RandomTrees(count) for count in (1, 2, 3))
TRAINERS = {
    "Levenberg-Marquardt": Network(INPUTS, scaling="minmax", trainer="lm", epochs=200, max_fail=20),
    "Rprop": Network(INPUTS, scaling="minmax", trainer="rprop", epochs=500, max_fail=100),
}
CRITERIA = ("bias", "mae", "rmse", "fit_index_within_plots", "rmse_percent", "r")
PROTOCOL = Protocol(
    "Calibrated curves and small networks",
    (
        "Whole plots with 70% of the heights are fitted, and the rest validate.",
        "The best simple curve of two or three parameters, and the best generalized curve, are found by least squares.",
        "The simple curve is calibrated to each plot with 0 to 3 random trees: by a correction factor, and as a mixed "
        "model with uncorrelated random parameters.",
        "Networks of one hidden layer take diameter, dominant height and dominant diameter. For Levenberg-Marquardt "
        "and for Rprop, ten folds choose among 1 to 10 nodes and the tanh or logistic function.",
        "A sensitivity analysis gives the error ratio of every available variable.",
    ),
    (
        "The split is as near 70/30 in heights as whole plots allow. The paper counts plots.",
        "The paper does not list its candidate curves, so the catalogue's are tried. They are ranked by AIC on the "
        "fitting data, and the validation data choose nothing.",
        "Mixed models are fitted by the Lindstrom-Bates method, not by quadrature. A note says where BIC disagrees.",
        "Folds hold out whole plots, and a network stops short of the paper's 200 or 500 epochs once 20 or 100 in "
        "a row have brought no gain on some of its own plots.",
        "The networks keep the paper's three inputs, whatever the sensitivity analysis finds.",
        "A paired t-test with p below 0.05 is evidence of bias. The paper reads it the other way.",
    ),
)


def calibration(
    trees: TreeSource, *, quick: bool = False, seed: int = 0, workers: int | None = None, **reading: Any
) -> Study:
    """Under the protocol, dominant height is known for every plot and the calibration trees are scored too."""
    inventory = read_trees(trees, reading)
    sample = Sample.of(inventory, "height", [*INPUTS, "plot"], HoldOutPlots(0.3), seed, workers, STAND_VARIABLES)
    known = [name for name in ("dbh", *STAND_VARIABLES, "age") if name in sample.rows]
    known = [name for name in known if sample.rows[name].notna().all() and sample.rows[name].nunique() > 1]
    if "age" not in known:
        sample.notes.append("Age is missing or constant, so the generalized curves that need it were not tried.")

    most = 3 if quick else None
    simple = sample.search([x for x in _curves(sample, "simple", known) if _size(x) <= 3][:most])
    generalized = sample.search(_curves(sample, "generalized", [*known, *INPUTS])[:most])
    fixed, names = simple.best, simple.best.parameters.index
    subsets = (subset for size in (1, 2, 3) for subset in combinations(names, size))
    random = sample.search([replace(fixed.spec, random=[Random(x, covariance="diagonal")]) for x in subsets])
    corrected, mixed = CorrectionFactor.of(fixed), random.best
    networks, trials = _searched_networks(sample, quick)

    estimates = {"generalized": sample.estimate(generalized.best), "fixed (0)": sample.estimate(fixed)}
    estimates |= {f"fixed ({x.count})": sample.estimate(corrected, sample.choose(x)) for x in DESIGNS}
    estimates |= {"mixed (0)": sample.estimate(mixed, population="typical")}
    estimates |= {f"mixed ({x.count})": sample.estimate(mixed, sample.choose(x)) for x in DESIGNS}
    estimates |= {name: sample.estimate(fit) for name, fit in networks.items()}
    finalists = {
        "generalized": Finalist(generalized.best, estimates["generalized"], "stand heights"),
        "fixed": Finalist(corrected, estimates["fixed (3)"], "3 random trees"),
        "mixed": Finalist(mixed, estimates["mixed (3)"], "3 random trees"),
        **{name: Finalist(fit, estimates[name], "dominant height") for name, fit in networks.items()},
    }
    shown = {name: estimates[name] for name in ("generalized", "fixed (0)", "fixed (3)", "mixed (3)", *networks)}
    nodes = [
        Panel(str(name), charts.lines(rows, "nodes", "cross_validated_rmse", "activation"))
        for name, rows in trials.groupby("trainer")
    ]
    parts: dict[str, Part] = {
        "data": tables.description(sample, known),
        "measurements": charts.measurements(sample, "dbh"),
        "simple_curves": Table("Simple curves", tables.equations(sample, simple, ["rmse"])),
        "generalized_curves": Table("Generalized curves", tables.equations(sample, generalized, ["rmse"])),
        "random_parameters": Table("Choice of random parameters", tables.structures(random)),
        "parameters": tables.parameters({"generalized": generalized.best, "fixed": fixed, "mixed": mixed}),
        "sensitivity": _sensitivity(sample, networks, known),
        "networks": Table("Networks tried", trials),
        "nodes": Chart("Error by the number of nodes", "hidden nodes", "cross-validated RMSE (m)", nodes),
        "training": _training(networks),
        "accuracy": _accuracy(sample, estimates),
        "agreement": charts.agreement(sample, shown),
        "residuals": charts.residuals(sample, shown),
    }
    return conclude(sample, PROTOCOL, parts, finalists, DESIGNS, quick)


def _curves(sample: Sample, family: str, known: list[str]) -> list[Curve]:
    """Those that least squares fits on the scale of height, from the `known` variables."""
    entries = (x for x in CATALOGUE.values() if x.family == family and x.formula.startswith("height ~"))
    curves = (sample.curve(entry.name) for entry in entries)
    return [curve for curve in curves if set(curve.needs(["dbh", "height", "age", *STAND_VARIABLES])[1]) <= set(known)]


def _size(curve: Curve) -> int:
    return len(curve.resolve(["dbh", "height"]).parameters)


def _searched_networks(sample: Sample, quick: bool) -> tuple[dict[str, NetworkFit], pd.DataFrame]:
    grid = list(product(TRAINERS, ("tanh", "logistic"), range(1, 3 if quick else 11)))
    specs = [sample.network(TRAINERS[name], hidden=(nodes,), activation=function) for name, function, nodes in grid]
    errors = sample.cross_validate({str(at): spec for at, spec in enumerate(specs)}, 2 if quick else 10)
    trials = pd.DataFrame(grid, columns=["trainer", "activation", "nodes"]).join(errors.reset_index(drop=True))
    best = trials.dropna().groupby("trainer")["cross_validated_rmse"].idxmin()
    fits = sample.fit({str(name): specs[at] for name, at in best.items()})
    return cast(dict[str, NetworkFit], fits), trials.assign(chosen=trials.index.isin(best))


def _sensitivity(sample: Sample, networks: Mapping[str, NetworkFit], known: list[str]) -> Table:
    ratios = {f"{name}, three inputs": fit.sensitivity(sample.fitting) for name, fit in networks.items()}
    widened = sample.fit({name: replace(fit.spec, inputs=known) for name, fit in networks.items()})
    ratios |= {f"{name}, all inputs": cast(NetworkFit, x).sensitivity(sample.fitting) for name, x in widened.items()}
    caption = "The squared error with an input held at its average, over the error with it. Above 1, it helps."
    return Table("Sensitivity", pd.DataFrame(ratios).rename_axis("input"), caption)


def _training(networks: Mapping[str, NetworkFit]) -> Chart:
    panels = [
        Panel(name, [Series(history.index, history[x], "line", x.replace("_", " ")) for x in history])
        for name, fit in networks.items()
        for history in [fit.history.droplevel("restart")]
    ]
    return Chart("Training", "epoch", "RMSE (m)", panels, "The weights that did best on the held-out plots are kept.")


def _accuracy(sample: Sample, estimates: Mapping[str, Floats]) -> Table:
    table = tables.scores(sample, estimates, CRITERIA)
    pairs = ((sample.sides[side], estimates[name]) for side, name in table.index)
    table["paired_t_p"] = [paired_t_test(sample.observed[rows], estimate[rows]).p for rows, estimate in pairs]
    caption = (
        "In brackets, the calibration trees in each plot; they are scored with the rest. Bias is the mean of measured "
        "− predicted. The fit index is about plot means, and can be negative."
    )
    return Table("Accuracy", table, caption)
