"""Plot and stand summaries of a filled inventory, with their errors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dendrofit import progress
from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.checks import require_count
from dendrofit.display import Displayed
from dendrofit.equations.expression import Expression
from dendrofit.errors import DataError, ModelError
from dendrofit.inventory import Inventory, dominant_weights, tree_weights
from dendrofit.inventory.stand import BASAL_AREA_PER_CM2
from dendrofit.inventory.status import DEAD
from dendrofit.inventory.table import Grouping, numbers
from dendrofit.models.by_plot import plot_sums
from dendrofit.models.contract import Fit, joined_notes
from dendrofit.workflows.drawing import FEWEST_DRAWS, drawing_order, exact_values, joint_draws
from dendrofit.workflows.estimator import Estimator, Tally
from dendrofit.workflows.screening import Screened
from dendrofit.workflows.strata import Strata, in_label_order, strata
from dendrofit.workflows.totals import totals_for

HEIGHTS = ("mean_height", "lorey_height", "dominant_height")
ONE_PLOT = "one plot cannot give a sampling error"
_MOST_DRAWS, _USUAL_CELLS = 1000, 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Summaries(Displayed):
    """`plots` has a row for each plot visit, and `stands` for each stand at each visit.

    Heights are in the file's unit. Sums are `per` "ha" or "plot", which ends their columns' names.
    """

    plots: pd.DataFrame
    stands: pd.DataFrame
    totals: dict[str, str]
    per: str
    level: float
    draws: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        shown = self.stands.loc[:, ~self.stands.columns.str.endswith(("_lower", "_upper"))]
        return "\n".join([repr(shown.round(2)), *(f"Note: {note}" for note in self.notes)])


def check_request(
    inventory: Inventory, response: str, totals: Mapping[str, str], stand: str | None
) -> tuple[dict[str, Expression], Strata]:
    """All that can be refused before a model is fitted."""
    if response != "height":
        raise ModelError(f"Plot summaries are made of heights, but this model predicts {response!r}.")
    inventory.require("dbh")
    groups = strata(inventory, stand)
    if not groups.plots.keys:
        raise DataError("Every row's plot or visit is blank, so there are no plots to summarise.")
    return totals_for(inventory, totals), groups


def summarise(
    calibrated: Fit,
    screened: Screened,
    added: pd.DataFrame,
    level: float,
    totals: Mapping[str, str],
    stand: str | None,
    draws: int | None,
    seed: int,
) -> Summaries:
    inventory = screened.inventory
    expressions, groups = check_request(inventory, screened.response, totals, stand)
    require_count("seed", seed, 0)
    if draws is not None and draws < 2:
        raise ModelError(f"A standard error needs at least 2 draws, not {draws}.")
    progress.report("Summarising plots")

    trees = screened.trees.assign(dbh=screened.trees["dbh"].mask(screened.uncounted))
    weights, assumption = tree_weights(trees)
    per = "ha" if _has_areas(trees) else "plot"
    counts, tally, rows = _tally(calibrated, screened, added, groups, trees, weights)
    # In a plot of unknown size the trees count alike, which still gives its heights.
    stems = np.nan_to_num(weights[rows], nan=1.0)
    basal_areas = stems * BASAL_AREA_PER_CM2 * numbers(tally.trees, "dbh") ** 2
    sums = {"stems": (1.0, stems), "basal_area": (1.0, basal_areas)}
    means = dict(zip(HEIGHTS, (stems, basal_areas, dominant_weights(trees)[rows]), strict=True))
    estimators = {f"{name}_per_{per}": Estimator(tally, *parts, is_mean=False) for name, parts in sums.items()}
    estimators |= {name: Estimator(tally, "height", own, is_mean=True) for name, own in means.items()}
    estimators |= {f"{name}_per_{per}": Estimator(tally, x, stems, is_mean=False) for name, x in expressions.items()}

    draws = draws or int(np.clip(_USUAL_CELLS // max(len(tally.drawn), 1), FEWEST_DRAWS, _MOST_DRAWS))
    if uncertain := [estimator for estimator in estimators.values() if estimator.needs_draws]:
        for heights in joint_draws(calibrated, screened.trees.iloc[rows[tally.drawn]], draws, seed):
            for estimator in uncertain:
                estimator.observe(heights)

    figures = pd.DataFrame(
        {
            name + ending: _rounded(values / (inventory.metres_per_height_unit if name in HEIGHTS else 1))
            for name, estimator in estimators.items()
            for ending, values in estimator.columns(draws, level).items()
        }
    )
    plots, stands = _tables(groups, tally, counts, figures, estimators)
    notes = (*filter(None, [assumption]), *_notes(inventory, groups, counts, plots, bool(totals)))
    return Summaries(plots, stands, dict(totals), per, level, draws, notes)


def _rounded(values: Floats) -> Floats:
    """To eight significant figures, as a total may be in any unit."""
    size = np.log10(np.abs(values), out=np.zeros(len(values)), where=np.abs(values) > 0)
    scale = 10.0 ** np.clip(7 - np.floor(size), 0, 22)
    return np.round(values * scale) / scale


def _has_areas(trees: pd.DataFrame) -> bool:
    given = trees.reindex(columns=["expansion", "plot_area"])
    return bool(((given["expansion"] >= 0) | (given["plot_area"] > 0)).any())


def _tally(
    calibrated: Fit, screened: Screened, added: pd.DataFrame, groups: Strata, trees: pd.DataFrame, weights: Floats
) -> tuple[pd.DataFrame, Tally, Ints]:
    """Each plot's counts, the trees with a plot and a credible diameter, and those trees' rows."""
    inventory, plots, measured = screened.inventory, groups.plots, exact_values(screened)
    is_tree, is_measured = numbers(trees, "dbh") > 0, np.isfinite(measured)
    is_dead = inventory.marks.get(DEAD, np.zeros(len(trees), dtype=bool))
    was_tree = ~is_tree & ~is_dead & (is_measured | screened.set_aside)
    tallied, heights, left_out, lost, unweighted = plot_sums(
        plots, *(x.astype(np.float64) for x in (is_tree, is_tree & is_measured, ~is_tree, was_tree, np.isnan(weights)))
    )
    counts = pd.DataFrame({"trees": tallied, "heights_measured": heights, "rows_left_out": left_out}).astype(int)
    # A plot with no diameters is empty, unless its rows show that living trees stand there.
    is_sized = (unweighted == 0) & ((tallied > 0) | (lost == 0))

    rows = np.flatnonzero(is_tree & (plots.codes >= 0))
    predicted, se = (added[f"height_{x}"].to_numpy() * inventory.metres_per_height_unit for x in ("predicted", "se"))
    drawn = drawing_order(calibrated, screened.trees, rows[(~is_measured & np.isfinite(predicted))[rows]])
    tally = Tally(
        inventory.trees.iloc[rows],
        Grouping(plots.codes[rows], plots.keys),
        groups.stands,
        is_sized,
        np.where(is_measured, measured, predicted)[rows],
        np.where(is_measured, 0.0, se)[rows],
        rows.searchsorted(drawn),
        calibrated.breast_height,
    )
    return counts, tally, rows


def _tables(
    groups: Strata, tally: Tally, counts: pd.DataFrame, figures: pd.DataFrame, estimators: Mapping[str, Estimator]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    by_plot, by_stand = figures.iloc[: len(counts)], figures.iloc[len(counts) :].reset_index(drop=True)
    plot_notes: dict[str, Bools] = {
        "its area or its diameters are unknown": ~tally.is_sized,
        "it has no trees": tally.is_sized & (counts["trees"] == 0).to_numpy(),
    }
    for name, estimator in estimators.items():
        lacks_error = (by_plot[name].notna() & by_plot[f"{name}_se"].isna()).to_numpy()
        plot_notes[f"a tree has no value for {name}"] = estimator.is_undefined
        plot_notes[f"{name} is undefined at some drawn heights"] = lacks_error
    # Only a stand's figures vary from sample to sample: a plot's diameters are known.
    exact = [name + ending for name in list(estimators)[:2] for ending in ("_se", "_lower", "_upper")]
    plots = pd.concat([groups.plot_labels, counts, by_plot.drop(columns=exact)], axis=1)
    plots["note"] = joined_notes(plot_notes, len(plots))

    stand_counts = counts.assign(plots=1)[["plots", *counts]].groupby(groups.stands).sum()
    fewest = np.min([estimator.plot_counts for estimator in estimators.values()], axis=0)
    stands = pd.concat([groups.stand_labels, stand_counts, by_stand], axis=1)
    stand_notes = {
        "plots that lack a value are left out of it": fewest < stands["plots"].to_numpy(),
        ONE_PLOT: fewest == 1,
    }
    stands["note"] = joined_notes(stand_notes, len(stands))
    return in_label_order(plots, list(groups.plot_labels)), in_label_order(stands, list(groups.stand_labels))


def _notes(
    inventory: Inventory, groups: Strata, counts: pd.DataFrame, plots: pd.DataFrame, has_totals: bool
) -> list[str]:
    notes = [f"Stands are those of column {groups.column!r}."] if groups.column else []
    if left_out := counts["rows_left_out"].sum():
        notes.append(
            f"Rows of dead trees, or with a missing or implausible diameter ({left_out:,}), are left out of the "
            "summaries. If any are living trees, their plots' totals are too low."
        )
    if blank := np.count_nonzero(groups.plots.codes < 0):
        notes.append(f"Rows with a blank plot or visit ({blank:,}) are left out of the summaries.")
    if remarked := (plots["note"] != "").sum():
        notes.append(f"Some plots ({remarked:,}) lack a value; the plot table's note says why.")
    if has_totals and (inventory.dbh_unit, inventory.height_unit) != ("cm", "m"):
        notes.append(
            f"In a total's formula dbh is in cm and height in m, though the file is in {inventory.dbh_unit} and "
            f"{inventory.height_unit}. Columns of any other name keep the file's units."
        )
    return notes
