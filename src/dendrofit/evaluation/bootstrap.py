"""Resampling of plots or trees, for statistics that are made of sums."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dendrofit.arrays import Bools, Floats
from dendrofit.checks import require_count, seeded
from dendrofit.evaluation.pairs import codes_among

_MOST_AT_ONCE = 500_000  # plots drawn, which bounds the bootstrap's memory
_MOST_KEPT = 60_000_000  # counts, of a byte each


def unit_sums(terms: Floats, plots: ArrayLike | None, kept: Bools) -> Floats:
    """From terms by rows to terms by the units that are resampled, in an order that does not depend on the rows'."""
    if plots is None:
        return terms[:, np.lexsort(terms)]
    codes = codes_among(plots, kept)
    return np.array([np.bincount(codes, term) for term in terms], dtype=np.float64)


def resampled_totals(sums: Floats, resamples: int, seed: int) -> Floats:
    """Terms by resamples: their totals over units drawn with replacement."""
    require_count("resamples", resamples, 2)
    units = sums.shape[1]
    blocks = _kept_counts if resamples * units <= _MOST_KEPT else _counts
    return np.hstack([sums @ block.T.astype(float) for block in blocks(units, resamples, seed)])


def _counts(units: int, resamples: int, seed: int) -> Iterator[NDArray[np.uint8]]:
    """How often each unit is drawn, in blocks of resamples by units."""
    rng, step = seeded(seed), max(1, _MOST_AT_ONCE // units)
    for done in range(0, resamples, step):
        drawn = rng.integers(units, size=(min(step, resamples - done), units))
        drawn += units * np.arange(len(drawn))[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.uint8)


@lru_cache(maxsize=1)
def _kept_counts(units: int, resamples: int, seed: int) -> list[NDArray[np.uint8]]:
    """A comparison asks for the same draws for every model and design, and drawing is most of the work."""
    return list(_counts(units, resamples, seed))
