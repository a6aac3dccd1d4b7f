"""A searched network of two hidden layers, against a mixed model with effects of slope position."""

import math
from dataclasses import replace
from itertools import combinations
from typing import Any, cast

import pandas as pd

from dendrofit.errors import DataError
from dendrofit.evaluation.selection import Select, SelectedFit
from dendrofit.inventory import Inventory
from dendrofit.models.export import network_equations
from dendrofit.models.network import Network
from dendrofit.models.network_fit import NetworkFit
from dendrofit.models.parts import ConstantPower, Exponential, Factor, Power, Random
from dendrofit.sampling import ByPlot, HoldOutPlots, NoTrees, RandomTrees
from dendrofit.studies import charts, tables
from dendrofit.studies.conclusion import Finalist, conclude
from dendrofit.studies.result import Chart, Listing, Panel, Part, Protocol, Study, Table
from dendrofit.studies.sample import Sample
from dendrofit.workflows.naming import standardised
from dendrofit.workflows.reading import TreeSource, read_trees

USUAL_GROUP = "slope_position"
NETWORK = Network(hidden=(3, 3), trainer="lbfgs", scaling="minmax", goal=0.001, max_fail=20, min_gradient=1e-6)
PROTOCOL = Protocol(
    "Two-layer network search",
    (
        "Height is predicted from diameter, basal area and a group, such as slope position. A quarter of the data, in "
        "whole plots, is kept for validation.",
        "Each of two hidden layers takes √(inputs + outputs) + r nodes, for r = 1, 4, 7 and 10, and the logistic or "
        "tanh function. These 64 networks are trained by L-BFGS on values scaled to ±1, and scored in five folds.",
        "All sizes within two nodes of the best are then tried. The least error wins, and then the fewest iterations.",
        "The rival is 1.3 + (a + b·basal area)·diameter^c. Its random parameters are chosen first, and then an "
        "exponential, power or constant-plus-power variance.",
    ),
    (
        "The paper fits one record for each plot. Single trees are fitted unless plot means are asked for.",
        "The group enters the network as indicators, not as one numbered input. Folds hold out whole plots.",
        "Cross-validated errors are in m², not on the scaled response. L-BFGS finds its own step, so has no rate.",
        "The logistic function lies between 0 and 1, and R² is a ratio of sums; the paper misprints both.",
        "AIC decides between structures. BIC and the likelihood are shown, and a note says where BIC disagrees.",
        "Group effects are iterated to their conditional modes, where the paper takes one step.",
    ),
)


def two_layer_search(
    trees: TreeSource,
    *,
    group: str | None = None,
    plot_means: bool = False,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    **reading: Any,
) -> Study:
    """`group` is a column whose levels recur in new plots; by default slope_position, if there is one."""
    inventory = read_trees(trees, reading)
    groups = _groups(inventory, group)
    sample = Sample.of(inventory, "height", ["dbh", "plot", "basal_area", *groups], HoldOutPlots(0.25), seed, workers)
    if plot_means:
        sample = _plot_means(sample, groups)
    if not groups:
        effects = "has no random effects" if plot_means else "has its random effects by plot"
        sample.notes.append(f"With no slope_position of several levels, or other group, the curve {effects}.")

    inputs: list[str | Factor] = ["dbh", "basal_area", *(Factor(name, least_rows=2) for name in groups)]
    selected = _searched_network(sample, inputs, quick)
    network = cast(NetworkFit, selected.inner)

    subsets = [names for size in ((1,) if quick else (1, 2, 3)) for names in combinations("abc", size)]
    levels = groups or ["plot"] * (not plot_means)
    choices = [[Random(names, by, recurring=by in groups)] for by in levels for names in subsets] or [[]]
    random = sample.search([sample.curve("basal_area_power", random=choice) for choice in choices])
    variances = Exponential("dbh"), Power("dbh"), ConstantPower("dbh")
    variance = sample.search([replace(random.best.spec, variance=each) for each in variances])
    mixed = variance.best

    estimates = {"network": sample.estimate(network), "mixed": sample.estimate(mixed)}
    trials = _trials(selected)
    coarse = trials[trials["stage"] == 1].groupby("activations", sort=False)
    panels = [Panel(str(name), charts.lines(x, "second_layer", "mse", "first_layer")) for name, x in coarse]
    parts: dict[str, Part] = {
        "data": tables.description(sample, ["dbh", "basal_area"]),
        "measurements": charts.measurements(sample, "dbh"),
        "networks": Table("Networks tried", trials, "Stage 1 is the coarse grid, and 2 the best one's neighbourhood."),
        "search": Chart("The coarse search", "nodes in the second layer", "MSE (m²)", panels, legend="first layer"),
        "equations": Listing("The chosen network", network_equations(network)),
        "random_parameters": Table("Choice of random parameters", tables.structures(random)),
        "variance_functions": Table(
            "Choice of variance function", tables.structures(variance, random.best), "Tested against a constant one."
        ),
        "parameters": tables.parameters({"mixed": mixed}),
        "accuracy": Table(
            "Accuracy", tables.scores(sample, estimates, ["fit_index", "rmse", "mae"]), "The fit index is R²."
        ),
        "agreement": charts.agreement(sample, estimates),
        "residuals": charts.residuals(sample, estimates),
    }
    finalists = {x: Finalist(fit, estimates[x], "no heights") for x, fit in (("network", network), ("mixed", mixed))}
    return conclude(sample, PROTOCOL, parts, finalists, [] if plot_means else [RandomTrees(3)], quick)


def _groups(inventory: Inventory, group: str | None) -> list[str]:
    """The one group, if there is any that could have random effects."""
    if not group:
        return [USUAL_GROUP] * (USUAL_GROUP in inventory and inventory[USUAL_GROUP].nunique() > 1)
    group = standardised(Factor(group), inventory).column
    inventory.require(group)
    if group in ("dbh", "height", "plot", "basal_area") or inventory[group].nunique() < 2:
        raise DataError(
            f"A group has two or more levels that recur in new plots, such as a soil type, and {group!r} has not. "
            "Name another column, or leave out --group."
        )
    return [group]


def _plot_means(sample: Sample, groups: list[str]) -> Sample:
    note = "Each record is a plot's mean diameter and mean height, over the trees that have both."
    return sample.averaged(
        list(dict.fromkeys(["site", "plot", "visit", *groups])), ["dbh", "height", "basal_area"], note
    )


def _searched_network(sample: Sample, inputs: list[str | Factor], quick: bool) -> SelectedFit:
    network = sample.network(NETWORK, inputs=inputs)
    sizes = [round(math.sqrt(len(inputs) + 1)) + r for r in ((1,) if quick else (1, 4, 7, 10))]
    options: dict[str, Any] = {"cv": ByPlot(2 if quick else 5), "calibration": [NoTrees()], "workers": sample.workers}
    return Select.two_layers(network, sizes, reach=1 if quick else 2, **options).fit(sample.fitting, sample.seed)


def _trials(selected: SelectedFit) -> pd.DataFrame:
    layout = selected.tried["model"].str.extract(r"(?P<first_layer>\d+)-(?P<second_layer>\d+) (?P<activations>\S+)")
    return layout.astype({"first_layer": int, "second_layer": int}).join(selected.tried.drop(columns="model"))
