"""Measurements too odd to learn from, such as a slipped decimal point. The rule rests on medians alone."""

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.inventory import plot_codes
from dendrofit.inventory.table import numbers

TALLEST_TREE_M, THICKEST_TREE_CM = 130.0, 1200.0
TOO_THICK = "the diameter is implausibly large"
GROSS_RATIO = 3.0  # a height must be this many times too tall or too short
GROSS_DEVIATIONS = 5.0  # and this many robust standard deviations from its plot's trend


def suspects(frame: pd.DataFrame, breast_height: float) -> dict[str, Bools]:
    """Each reason to set a tree aside, with its rows."""
    dbh = numbers(frame, "dbh")
    height = numbers(frame, "height") if "height" in frame else np.full(len(frame), np.nan)
    too_thick = dbh > _thickest_credible(dbh[np.isfinite(dbh)])
    too_low = (height < breast_height) & np.isfinite(dbh)
    judged = (dbh > 0) & (height > 0) & ~too_thick & ~too_low
    excess = np.zeros(len(frame))
    if judged.sum() > 3:
        excess[judged] = _excess(dbh[judged], height[judged], plot_codes(frame)[judged])
    return {
        TOO_THICK: too_thick,
        "the measured height is below breast height": too_low,
        "the measured height is implausibly tall for this diameter": (excess > 1) | (height > TALLEST_TREE_M),
        "the measured height is implausibly short for this diameter": excess < -1,
    }


def _thickest_credible(dbh: Floats) -> float:
    """Real giants trail off gradually. A typing error stands alone, far beyond the next thickest tree."""
    if len(dbh) < 8:
        return THICKEST_TREE_CM
    count = max(2, len(dbh) // 100)
    top = np.sort(np.partition(dbh, -count - 1)[-count - 1 :])
    leaps = np.flatnonzero((top[1:] > 2 * top[:-1]) & (top[1:] > 2.5 * top[0]))
    return min(float(top[leaps[0]]), THICKEST_TREE_CM) if len(leaps) else THICKEST_TREE_CM


def _excess(dbh: Floats, height: Floats, plot: Ints) -> Floats:
    """Each tree's departure in log height, as a multiple of what is credible."""
    size = np.log(dbh + 1)
    # The slope of 0.6 holds roughly for any trees, and medians by diameter class correct it.
    departure = pd.Series(np.log(height) - 0.6 * size)
    classes = np.searchsorted(np.quantile(size, np.linspace(0, 1, min(30, len(dbh) // 15) + 1)[1:-1]), size)
    trend = pd.DataFrame({"size": size, "departure": departure}).groupby(classes).median()
    departure -= np.interp(size, trend["size"], trend["departure"])
    by_plot = departure.groupby(plot)
    # One or two heights cannot outvote an error, so they are judged against all plots.
    has_median = (by_plot.transform("size").to_numpy() > 2) & (plot >= 0)
    local = (departure - by_plot.transform("median")).to_numpy()

    def limit(values: Floats) -> float:
        spread = 1.4826 * float(np.median(np.abs(values))) if len(values) else 0.0
        return max(np.log(GROSS_RATIO), GROSS_DEVIATIONS * spread)

    overall = departure.to_numpy()
    return np.where(has_median, local / limit(local[has_median]), overall / limit(overall))
