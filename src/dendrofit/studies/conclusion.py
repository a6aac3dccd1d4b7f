"""How every study ends: its finalists' errors under the protocol, beside those on held-out plots."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.evaluation.plan import DRAWS
from dendrofit.inventory import plot_codes
from dendrofit.models.contract import Fit
from dendrofit.models.stand import HEIGHT_VARIABLES
from dendrofit.sampling import ByPlot, ByRow, Design, NoTrees
from dendrofit.studies.result import Part, Protocol, Study, Table
from dendrofit.studies.sample import Sample
from dendrofit.studies.tables import scores
from dendrofit.workflows.comparing import compare

_FOLDS = 5
_QUICK = "The search was cut short (quick), so this is not the whole protocol that the steps describe."


class Finalist(NamedTuple):
    fit: Fit
    estimate: Floats  # under the protocol
    given: str  # what the protocol tells it about a validation row's plot


def conclude(
    sample: Sample,
    protocol: Protocol,
    parts: Mapping[str, Part],
    finalists: Mapping[str, Finalist],
    designs: Sequence[Design],
    quick: bool,
) -> Study:
    source, folds = sample.source, 2 if quick else _FOLDS
    is_one_plot = "plot" in sample.rows and sample.rows["plot"].nunique() < 2
    by_tree = ByPlot(folds, by="tree") if sample.response == "dbh" else ByRow(folds)
    comparison = compare(
        {name: finalist.fit.spec for name, finalist in finalists.items()},
        source,
        cv=by_tree if is_one_plot else ByPlot(folds),
        calibration=[NoTrees(), *(() if is_one_plot else _affordable(sample, designs))],
        draws=DRAWS,
        seed=sample.seed,
        workers=sample.workers,
    )
    size = source.in_standard_units(sample.response)
    own = scores(sample, {name: finalist.estimate for name, finalist in finalists.items()}, ["rmse"])
    table = pd.DataFrame(
        {"protocol gives it": [x.given for x in finalists.values()]}, pd.Index(finalists, name="model")
    )
    table["protocol"] = own.loc["validation"]["rmse"]
    table = table.join(size * comparison.leaderboard.drop(columns="failure").add_prefix("held out: "))
    caption = (
        "“Protocol” is the error on the study's own validation data. “Held out” refits each finalist without some "
        f"plots, and shows every model the same trees of those and nothing else ({comparison.contest.scope}). "
        "The finalists were chosen once, on data that these folds share, which flatters them a little."
    )
    differences = comparison.differences.copy()
    differences[["difference", "lower", "upper"]] *= size
    held_out = Table(
        "Differences on held-out plots",
        differences,
        f"RMSE ({sample.unit}) less that of the best model shown the same trees, with a 95% interval.",
    )
    notes = [_QUICK] * quick + sample.notes
    if any(set(finalist.fit.inputs) & set(HEIGHT_VARIABLES) for finalist in finalists.values()):
        notes.append("A plot that shows no trees has no dominant height, so the models that need one share one curve.")
    notes += [f"{name}: {note}" for name, finalist in finalists.items() for note in finalist.fit.notes]
    notes += [note for note in comparison.contest.notes if note not in notes and note not in source.notes]
    notes += [f"{name}, on held-out plots: {reason}" for name, reason in comparison.failures.items()]
    return Study(
        protocol,
        sample.inventory,
        Table(f"RMSE ({sample.unit}) under the protocol, and on held-out plots", table, caption),
        {**parts, "held_out_differences": held_out},
        {name: finalist.fit for name, finalist in finalists.items()},
        comparison,
        tuple(dict.fromkeys(notes)),
    )


def _affordable(sample: Sample, designs: Sequence[Design]) -> list[Design]:
    """Those that the typical row's plot can supply, while a round of its trees is being scored."""
    if "plot" not in sample.rows:
        return []
    plots = sample.rows.groupby(plot_codes(sample.rows))
    sizes = plots["tree"].transform("nunique") if sample.response == "dbh" else plots["plot"].transform("size")
    supply = np.floor(sizes.quantile(0.5, interpolation="lower") * (1 - 1 / DRAWS))
    if lacking := [str(design) for design in designs if design.count > supply]:
        sample.notes.append(f"Held-out plots have too few measured trees to be shown {' or '.join(lacking)}.")
    return [design for design in designs if design.count <= supply]
