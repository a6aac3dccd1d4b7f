"""The rows that are both observed and predicted, which are all that criteria and tests look at."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.errors import DataError


def complete(*columns: ArrayLike) -> tuple[Floats, Bools]:
    """The columns, by position and without the rows where any is missing; and which rows those kept are."""
    arrays = [np.asarray(column, dtype=np.float64) for column in columns]
    if any(array.ndim != 1 or len(array) != arrays[0].size for array in arrays):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise DataError(f"Observations and predictions must be single columns of one length, not of shapes {shapes}.")
    kept = np.logical_and.reduce(np.isfinite(arrays))
    return np.array([array[kept] for array in arrays]), kept


def among(values: Any, kept: Bools) -> pd.Series:
    """A further column, cut to the rows that `complete` kept."""
    if np.shape(values) != kept.shape:
        raise DataError(f"There are {len(kept):,} observations, but a column beside them has shape {np.shape(values)}.")
    return pd.Series(values)[kept]


def codes_among(labels: ArrayLike, kept: Bools) -> Ints:
    """Codes from 0, in the labels' sorted order. Rows without a label form one group."""
    return pd.factorize(among(labels, kept), sort=True, use_na_sentinel=False)[0]


def require_pairs(count: int, least: int) -> None:
    if count < least:
        raise DataError(f"The test needs {least} or more trees that are both observed and predicted, not {count}.")


def require_line(x: Floats) -> None:
    require_pairs(len(x), 3)
    if x.min() == x.max():
        raise DataError(f"The test fits a line, which needs values that vary, but all are {x[0]:g}.")
