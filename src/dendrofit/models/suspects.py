"""Measurements too odd to learn from, such as a slipped decimal point. The rule rests on medians and quartiles."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.inventory import Inventory, plot_codes
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.table import numbers

TALLEST_TREE_M, THICKEST_TREE_CM = 130.0, 1200.0
TOO_THICK, TOO_THIN = "the diameter is implausibly large", "the diameter is implausibly small"
MARKED = "the status is {}"
GROSS_RATIO = 3.5  # a height must be this many times too tall or too short
GROSS_DEVIATIONS = 5.0  # and this many robust standard deviations from its plot's trend
# Height changes slowly with diameter, so a tenfold diameter may put it out by only this much.
TELLING_RATIO, TELLING_DEVIATIONS = 1.8, 3.5
FOREIGN_RATIO = 3.0  # times beyond the quartiles of the plot's diameters
_QUARTILES = np.array([0.25, 0.75])


def marked(inventory: Inventory) -> dict[str, Bools]:
    """The reasons that the file itself gives to set a tree aside."""
    return {MARKED.format(state): rows for state, rows in inventory.marks.items()}


def suspects(frame: pd.DataFrame, breast_height: float, norms: Judgements | None = None) -> dict[str, Bools]:
    """Each reason to set a tree aside, with its rows. `norms` are the whole file's, where these plots are a part."""
    dbh, plot, norms = numbers(frame, "dbh"), plot_codes(frame), Judgements() if norms is None else norms
    height = numbers(frame, "height") if "height" in frame else np.full(len(frame), np.nan)
    too_thick = dbh > norms.of("thickest", lambda: _thickest_credible(dbh, height))
    too_low = (height < breast_height) & np.isfinite(dbh)
    too_thin, excess = np.zeros(len(frame), dtype=bool), np.zeros(len(frame))
    judged = (dbh > 0) & (height > 0) & ~too_thick & ~too_low
    if norms.of("has trend", lambda: judged.sum() > 3) and judged.any():
        own = dbh[judged]
        lower, upper = _quartiles(dbh, plot, norms)[plot[judged] + 1].T
        thick, thin = own > FOREIGN_RATIO * upper, own < lower / FOREIGN_RATIO
        departure, spread = _departures(own, height[judged], plot[judged], ~thick & ~thin, norms)
        found, telling = departure(own), np.maximum(np.log(TELLING_RATIO), TELLING_DEVIATIONS * spread)
        # The diameter is to blame where it is foreign to its plot, and moving its decimal point explains the height.
        too_thick[judged] = thick & (found < -telling) & (np.abs(departure(own / 10)) < -found / 2)
        too_thin[judged] = thin & (found > telling) & (np.abs(departure(own * 10)) < found / 2)
        excess[judged] = found / _gross(spread)
        excess[too_thick | too_thin] = 0
    return {
        TOO_THICK: too_thick,
        TOO_THIN: too_thin,
        "the measured height is below breast height": too_low,
        "the measured height is implausibly tall for this diameter": (excess > 1) | (height > TALLEST_TREE_M),
        "the measured height is implausibly short for this diameter": excess < -1,
    }


def _thickest_credible(dbh: Floats, height: Floats) -> float:
    """Real giants trail off gradually. Typing errors stand apart, far beyond the next thickest tree."""
    known = dbh[np.isfinite(dbh)]
    if len(known) < 8:
        return THICKEST_TREE_CM
    count = max(2, min(5, len(known) // 10), len(known) // 33)
    top = np.sort(np.partition(known, -count - 1)[-count - 1 :])
    apart = np.maximum(2 * top, 2.5 * top[0])  # from each of them
    for limit in apart[:-1][top[1:] > apart[:-1]]:
        giants, others = (height[side & np.isfinite(height)] for side in (dbh > limit, dbh <= limit))
        # Veterans over a young stand are apart too, but they also tower over it.
        if not (len(giants) and len(others) and np.median(giants) > 1.25 * np.quantile(others, 0.95)):
            return min(float(limit), THICKEST_TREE_CM)
    return min(float(apart[-1]), THICKEST_TREE_CM)


def _trend(dbh: Floats, height: Floats, is_usual: Bools) -> tuple[Floats, Floats]:
    """Sizes, and the level of log height at each."""
    # Mistyped diameters gather at the two ends, where they would make the trend their own.
    usual = is_usual if is_usual.sum() > 3 else np.ones(len(dbh), dtype=bool)
    size = np.log(dbh[usual] + 1)
    # The slope of 0.6 holds roughly for any trees, and medians by diameter class correct it.
    classes = np.searchsorted(np.quantile(size, np.linspace(0, 1, min(30, len(size) // 15) + 1)[1:-1]), size)
    trend = pd.DataFrame({"size": size, "level": np.log(height[usual]) - 0.6 * size}).groupby(classes).median()
    return trend["size"].to_numpy(), trend["level"].to_numpy()


def _departures(
    dbh: Floats, height: Floats, plot: Ints, is_usual: Bools, norms: Judgements
) -> tuple[Callable[[Floats], Floats], Floats]:
    """Each tree's departure in log height, as a function of its diameter, and the robust SD to judge that by."""
    trend = norms.of("trend", lambda: _trend(dbh, height, is_usual))

    def from_trend(diameters: Floats) -> Floats:
        sizes = np.log(diameters + 1)
        return np.log(height) - 0.6 * sizes - np.interp(sizes, *trend)

    overall = from_trend(dbh)
    spread = norms.of("spread", lambda: _spread(overall))
    # Gross errors get no vote on their plot's level, since a crew may repeat one all through a plot.
    votes = pd.Series(overall).where(np.abs(overall) < _gross(spread)).groupby(plot)
    # One or two heights cannot outvote an error, so they are judged against all plots.
    has_level = (votes.transform("count").to_numpy() > 2) & (plot >= 0)
    level = np.where(has_level, votes.transform("median"), 0.0)
    within = norms.of("spread within plots", lambda: _spread((overall - level)[has_level]))
    spreads = np.where(has_level, within, spread)
    return lambda diameters: from_trend(diameters) - level, spreads


def _quartiles(dbh: Floats, plot: Ints, norms: Judgements) -> Floats:
    """Of the diameters with no plot, and then of each plot's. Where those are too few, the file's."""
    known = np.isfinite(dbh)
    by_size = np.argsort(dbh[known])
    dbh, groups = dbh[known][by_size], plot[known][by_size] + 1
    counts = np.bincount(groups)[:, None]
    ranked = dbh[np.argsort(groups.astype(np.min_scalar_type(len(counts))), kind="stable")]
    places = counts.cumsum(axis=0) - counts + _QUARTILES * (counts - 1)
    overall = norms.of("quartiles", lambda: np.quantile(dbh, _QUARTILES))
    return np.where(counts > 4, np.interp(places, np.arange(len(dbh)), ranked), overall)


def _spread(departures: Floats) -> float:
    return 1.4826 * float(np.median(np.abs(departures))) if len(departures) else 0.0


def _gross(spread: Floats | float) -> Floats:
    return np.maximum(np.log(GROSS_RATIO), GROSS_DEVIATIONS * spread)
