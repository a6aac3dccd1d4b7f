"""Seventy-two networks, which ask what age and climate add to diameter."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd

from dendrofit import progress
from dendrofit.arrays import Floats
from dendrofit.climate.grids import VARIABLES
from dendrofit.evaluation.criteria import relative_error_classes
from dendrofit.inventory import Inventory
from dendrofit.models.network import Network
from dendrofit.models.network_fit import NetworkFit
from dendrofit.models.parts import Factor
from dendrofit.sampling import HoldOutRows, RandomTrees
from dendrofit.studies import charts, tables
from dendrofit.studies.conclusion import Finalist, conclude
from dendrofit.studies.deep import ACTIVATIONS, BATCH_SIZE, with_batches
from dendrofit.studies.result import Chart, Panel, Part, Protocol, Series, Study, Table
from dendrofit.studies.sample import Sample
from dendrofit.workflows.naming import standardised
from dendrofit.workflows.reading import TreeSource, read_trees

LAYOUTS = ((10, 10), (10, 5), (10, 5, 2), (50, 50), (50, 25), (50, 25, 5), (10, 5, 2, 5, 10), (50, 25, 5, 25, 50))
NETWORK = Network(trainer="adadelta", rho=0.99, epochs=300, stopping_rounds=5, stopping_tolerance=0.001)
PROTOCOL = Protocol(
    "Networks with age and climate",
    (
        "A random 70% of the rows are fitted and the rest validate, so most plots are on both sides.",
        "There are three sets of inputs: diameter; diameter and age; and those with 21 climate variables.",
        "For each set, eight layouts of two to five hidden layers are crossed with tanh, ReLU and maxout. They are "
        "trained by ADADELTA on standardised values, for at most 300 epochs.",
        "The networks are scored by RMSE, mean absolute error, percentage bias and the variance of their errors.",
    ),
    (
        "The networks have only the inputs that are named. The paper's counts of weights imply one more.",
        "Each network stops on some of its own plots, scored once an epoch, and not on the validation data.",
        "The least validation RMSE chooses each set's best network. The paper also judges its figures by eye.",
        "A relative error is a share of that tree's measured height.",
    ),
)


def climate_networks(
    trees: TreeSource,
    *,
    covariates: Sequence[str] = (),
    batch_size: int = BATCH_SIZE,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    **reading: Any,
) -> Study:
    """`covariates` stand in for the columns that `dendrofit climate` adds. `batch_size=1` is the paper's."""
    inventory = read_trees(trees, reading)
    sets, notes = _input_sets(inventory, [covariates] if isinstance(covariates, str) else covariates)
    columns = [str(name) for name in list(sets.values())[-1]]
    sample = Sample.of(inventory, "height", ["dbh"], HoldOutRows(0.3), seed, workers, columns)
    kept = [name for name in sample.rows if name in ("plot", "visit", "site", "height", *columns)]
    sample = replace(sample, rows=sample.rows[kept], notes=sample.notes + notes)  # each worker gets a copy

    shapes = list(enumerate(product(LAYOUTS[:2] if quick else LAYOUTS, ACTIVATIONS), 1))
    grid = {f"{name} #{number}": (name, number, hidden, f) for name in sets for number, (hidden, f) in shapes}
    specs = {
        model: sample.network(NETWORK, inputs=sets[name], hidden=hidden, activation=activation, batch_size=batch_size)
        for model, (name, _, hidden, activation) in grid.items()
    }
    fits = cast(dict[str, NetworkFit], sample.fit(specs))
    estimates = {name: sample.estimate(fits[name]) for name in progress.track("Predicting", list(fits))}

    layouts = pd.DataFrame([grid[name] for name in fits], list(fits), ["inputs", "number", "layout", "activation"])
    layouts["layout"] = [":".join(map(str, hidden)) for hidden in layouts["layout"]]
    training = pd.concat(
        [fit.training[["epochs", "samples"]].assign(weights=fit.weight_count) for fit in fits.values()]
    )
    scores = tables.side_by_side(tables.scores(sample, estimates, ["rmse", "mae", "bias_percent", "error_variance"]))
    scores = layouts.join(scores.drop(columns=["fitting_bias_percent", "fitting_error_variance"]))
    best = {str(x): name for x, name in scores.groupby("inputs", sort=False)["validation_rmse"].idxmin().items()}
    shown = {name: estimates[name] for name in best.values()}

    parts: dict[str, Part] = {
        "data": tables.description(sample, columns),
        "measurements": charts.measurements(sample, "dbh"),
        "training": Table("Training", layouts.join(training.set_axis(list(fits))), "Weights include the biases."),
        "accuracy": Table("Accuracy", scores, "Bias is measured − predicted, as a percentage of the mean height."),
        "relative_errors": charts.residuals(sample, shown, relative=True),
        "error_classes": _error_classes(sample, shown),
        "bias_variance": _bias_variance(scores),
    }
    finalists = {x: Finalist(fits[name], estimates[name], "other trees, in training") for x, name in best.items()}
    return conclude(sample, with_batches(PROTOCOL, batch_size), parts, finalists, [RandomTrees(3)], quick)


def _input_sets(inventory: Inventory, covariates: Sequence[str]) -> tuple[dict[str, Sequence[str | Factor]], list[str]]:
    def has(name: str) -> bool:
        return name in inventory and bool(inventory[name].notna().any())

    sets: dict[str, Sequence[str | Factor]] = {"diameter": ["dbh"]}
    notes, climate = [], list(covariates) or list(filter(has, VARIABLES))
    if has("age"):
        sets["with age"] = ["dbh", "age"]
    else:
        notes.append("There is no age column, so the networks with age are left out.")
    if climate:
        name = f"with {'age and ' * has('age')}{'covariates' if covariates else 'climate'}"
        own = standardised(Network(list(dict.fromkeys(climate))), inventory).inputs
        sets[name] = list(dict.fromkeys([*list(sets.values())[-1], *own]))
    if covariates:
        notes.append(f"Standing in for climate: {', '.join(covariates)}.")
    elif not climate:
        notes.append("With no climate columns or covariates, those networks are left out. See `dendrofit climate`.")
    elif len(climate) < len(VARIABLES):
        notes.append(f"The file has {len(climate)} of the {len(VARIABLES)} climate variables.")
    return sets, notes


def _error_classes(sample: Sample, estimates: Mapping[str, Floats]) -> Chart:
    middles, observed = np.arange(-40, 41, 5), sample.observed[sample.held]
    edges = (middles[:-1] + 2.5).tolist()
    shares = {name: 100 * relative_error_classes(observed, x[sample.held], edges) for name, x in estimates.items()}
    panels = [Panel(name, [Series(middles, values, "bars")]) for name, values in shares.items()]
    caption = "Validation data, for each set's best network. The outer classes hold all larger errors."
    return Chart("Trees by relative error", "relative error (%)", "trees (%)", panels, caption)


def _bias_variance(scores: pd.DataFrame) -> Chart:
    def points(rows: pd.DataFrame) -> list[Series]:
        lines = charts.lines(rows, "validation_error_variance", "validation_bias_percent", "activation")
        return [line._replace(style="points") for line in lines]

    panels = [Panel(str(name), points(rows)) for name, rows in scores.groupby("inputs", sort=False)]
    caption = "A point for each network, on the validation data."
    return Chart("Bias against variance", "variance of the errors (m²)", "bias (%)", panels, caption, "zero")
