"""Stand variables made of diameters, for each plot at each visit. Frames have standard names and units."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.errors import DataError
from dendrofit.inventory.columns import DIAMETER_VARIABLES
from dendrofit.inventory.notes import Counted
from dendrofit.inventory.table import numbers, plot_codes
from dendrofit.inventory.units import SQUARE_METRES

DOMINANT_PER_HA = 100  # Assmann
DOMINANT_SHARE = 0.2  # Weise
BASAL_AREA_PER_CM2 = np.pi / 40_000


def tree_weights(frame: pd.DataFrame) -> tuple[Floats, str | None]:
    """The trees/ha that each row stands for (0 with no dbh), and a note of what was assumed.

    A tree with neither expansion nor plot area takes the weight of the nearest in diameter in its plot. If its plot
    has none it weighs NaN, and if the whole table has none it weighs 1.
    """
    weights, notes = _weights(frame, _diameters(frame), plot_codes(frame))
    return weights, " ".join(notes) or None


def dominant_weights(frame: pd.DataFrame) -> Floats:
    """The part of each tree's weight that is among its plot's dominant trees. 0 with no dbh or no plot.

    They are the 100 thickest per ha or, in a plot of unknown size, the thickest fifth. Ties share the last places.
    """
    tally = _tally(frame)
    return tally.by_row(tally.dominant(), otherwise=0.0)


def diameter_variables(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """`DIAMETER_VARIABLES` for each row, in trees/ha, m²/ha and cm, and notes of what was assumed."""
    tally = _tally(frame)
    basal_areas = BASAL_AREA_PER_CM2 * tally.dbh**2 * tally.weights
    by_plot = {
        "stems": tally.total(tally.weights),
        "basal_area": tally.total(basal_areas),
        "quadratic_mean_dbh": tally.quadratic_mean(tally.counts()),
        "lower_dbh": tally.first_decile(),
        "dominant_dbh": tally.quadratic_mean(tally.dominant()),
    }
    columns = {name: np.append(values, np.nan)[tally.row_plots] for name, values in by_plot.items()}
    columns["basal_area_larger"] = tally.by_row(tally.above(basal_areas), otherwise=np.nan)
    notes = list(tally.notes)
    if blank := np.count_nonzero(tally.row_plots < 0):
        notes.append(Counted("Rows with a blank plot or visit ({count}) have no stand variables.", blank))
    return pd.DataFrame({name: columns[name] for name in DIAMETER_VARIABLES}, index=frame.index), notes


class _Tally(NamedTuple):
    """The trees that have a plot and a diameter, plot by plot from the thickest down."""

    rows: Ints
    plots: Ints
    dbh: Floats
    weights: Floats
    sizes: Ints  # Trees of one diameter in one plot share a number.
    is_per_ha: Bools
    row_plots: Ints
    notes: list[str]

    def counts(self) -> Floats:
        """The weights, which are equal in a plot of unknown size."""
        return np.where(self.is_per_ha, self.weights, 1.0)

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.plots, values, self.row_plots.max(initial=-1) + 1).astype(np.float64)

    def above(self, values: Floats) -> Floats:
        """For each tree, the sum over the strictly thicker trees of its plot."""
        # One running sum over all plots would let each plot's rounding reach the next.
        before = pd.Series(values).groupby(self.plots).cumsum().to_numpy() - values
        return before[np.flatnonzero(np.diff(self.sizes, prepend=-1))][self.sizes]

    def dominant(self) -> Floats:
        counts = self.counts()
        places = np.where(self.is_per_ha, DOMINANT_PER_HA, DOMINANT_SHARE * self.total(counts)[self.plots])
        left = places - self.above(counts)
        left[left < 1e-9 * places] = 0  # Rounding must not make one more tree dominant.
        tied = np.bincount(self.sizes, counts)[self.sizes]
        return counts * np.divide(left, tied, out=np.ones(len(left)), where=left < tied)

    def quadratic_mean(self, weights: Floats) -> Floats:
        with np.errstate(invalid="ignore"):  # An empty plot has no mean.
            return np.sqrt(self.total(weights * self.dbh**2) / self.total(weights))

    def first_decile(self) -> Floats:
        """Of each plot's tallied diameters, unweighted."""
        counts = self.total(np.ones(len(self.dbh)))
        place = counts.cumsum() - 1 - 0.1 * (counts - 1)
        return np.where(counts > 0, np.interp(place, np.arange(len(self.dbh) + 1), np.append(self.dbh, 0)), np.nan)

    def by_row(self, values: Floats, otherwise: float) -> Floats:
        result = np.full(len(self.row_plots), otherwise)
        result[self.rows] = values
        return result


def _tally(frame: pd.DataFrame) -> _Tally:
    dbh, plots = _diameters(frame), plot_codes(frame)
    weights, notes = _weights(frame, dbh, plots)
    rows = np.flatnonzero((dbh > 0) & (plots >= 0))
    rows = rows[np.lexsort((-dbh[rows], plots[rows]))]
    is_new = (np.diff(plots[rows], prepend=-1) != 0) | (np.diff(dbh[rows], prepend=0) != 0)
    is_per_ha = np.isfinite(weights[rows]) & (PER_PLOT not in notes)
    return _Tally(rows, plots[rows], dbh[rows], weights[rows], is_new.cumsum() - 1, is_per_ha, plots, notes)


# A saved model is known to have been fitted on per-plot values by this note, so its words must stay.
PER_PLOT = (
    "With neither plot area nor expansion factors, per-plot values stand in for those per hectare, "
    "and the dominant trees are the thickest fifth."
)
_UNSIZED = (
    "Plots with neither area nor expansion factors ({count}) have no values per hectare, "
    "and their dominant trees are the thickest fifth."
)
_BORROWED = (
    "Trees with neither plot area nor expansion factor ({count}) "
    "were weighted like the nearest in diameter in their plot."
)


def _weights(frame: pd.DataFrame, dbh: Floats, plots: Ints) -> tuple[Floats, list[str]]:
    expansion, area = _numbers(frame, "expansion"), _numbers(frame, "plot_area")
    weights = np.where(expansion >= 0, expansion, SQUARE_METRES["ha"] / np.where(area > 0, area, np.nan))
    is_tree = dbh > 0
    if np.isnan(weights).all():
        return is_tree.astype(np.float64), [PER_PLOT]

    notes: list[str] = []
    if len(lacking := np.flatnonzero(is_tree & np.isnan(weights) & (plots >= 0))):
        weights[lacking] = _of_nearest(lacking, weights, dbh, plots)
        unknown = lacking[np.isnan(weights[lacking])]
        if borrowed := len(lacking) - len(unknown):
            notes.append(Counted(_BORROWED, borrowed))
        if len(unknown):
            notes.append(Counted(_UNSIZED, len(np.unique(plots[unknown]))))
    return np.where(is_tree, weights, 0.0), notes


def _of_nearest(rows: Ints, weights: Floats, dbh: Floats, plots: Ints) -> Floats:
    """In fixed, nested and angle-count plots alike, a tree's weight follows from its diameter."""
    # A plot's area may be written once, on a row that has no diameter.
    trees = pd.DataFrame({"plot": plots, "dbh": np.nan_to_num(dbh), "weight": weights})
    lenders = trees[weights > 0].groupby(["dbh", "plot"], as_index=False).mean()
    borrowers = trees.iloc[rows, :2].sort_values("dbh")
    found = pd.merge_asof(borrowers, lenders, on="dbh", by="plot", direction="nearest")
    return found["weight"].set_axis(borrowers.index).loc[rows].to_numpy(np.float64)


def _diameters(frame: pd.DataFrame) -> Floats:
    if "dbh" not in frame:
        raise DataError("Stand variables are made of diameters, and there is no dbh column. Name it with --dbh.")
    return _numbers(frame, "dbh")


def _numbers(frame: pd.DataFrame, name: str) -> Floats:
    values = numbers(frame, name) if name in frame else np.full(len(frame), np.nan)
    return np.where(np.isfinite(values), values, np.nan)
