"""Resampling of plots or trees, for statistics that are made of sums."""

import numpy as np
from numpy.typing import ArrayLike

from dendrofit.arrays import Bools, Floats
from dendrofit.checks import require_count, seeded
from dendrofit.evaluation.pairs import codes_among

_MOST_AT_ONCE = 500_000  # plots drawn, which bounds the bootstrap's memory


def unit_sums(terms: Floats, plots: ArrayLike | None, kept: Bools) -> Floats:
    """From terms by rows to terms by the units that are resampled, in an order that does not depend on the rows'."""
    if plots is None:
        return terms[:, np.lexsort(terms)]
    codes = codes_among(plots, kept)
    return np.array([np.bincount(codes, term) for term in terms], dtype=np.float64)


def resampled_totals(sums: Floats, resamples: int, seed: int) -> Floats:
    """Terms by resamples: their totals over units drawn with replacement."""
    require_count("resamples", resamples, 2)
    rng, units = seeded(seed), sums.shape[1]
    step, totals = max(1, _MOST_AT_ONCE // units), []
    for done in range(0, resamples, step):
        drawn = rng.integers(units, size=(min(step, resamples - done), units))
        drawn += units * np.arange(len(drawn))[:, None]
        totals.append(sums @ np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).T.astype(float))
    return np.hstack(totals)
