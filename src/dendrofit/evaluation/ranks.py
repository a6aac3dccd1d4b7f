"""Relative ranks (Poudel and Cao 2013), which keep the distances between models that plain ranks lose."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dendrofit.errors import ModelError

_USUAL = ("rmse", "mae", "max_error", "bias", "fit_index")
_LARGEST_IS_BEST = {"r", "r_squared", "adjusted_r_squared", "fit_index", "fit_index_within_plots"}
_ZERO_IS_BEST = {"bias", "bias_percent"}
_NO_BEST = {"n", "coverage"}


def relative_ranks(table: pd.DataFrame, criteria: Sequence[str] | None = None) -> pd.DataFrame:
    """For a table of models by criteria: 1 for the best of m models, m for the worst, and the rest in proportion.

    `sum` adds the criteria, and `rank` orders the sums. By default they are whichever of rmse, mae, max_error, bias
    and fit_index the table has. A column with a name of your own is best where it is smallest. A criterion that no
    model has is left out of the sum; a model that lacks any other has no ranks, and is not counted in m.
    """
    names = [name for name in _USUAL if name in table] if criteria is None else list(criteria)
    if not names or any(name not in table or name in _NO_BEST for name in names):
        rankable = ", ".join(repr(name) for name in table if name not in _NO_BEST)
        raise ModelError(f"Choose `criteria` to rank by from {rankable}, not {names}.")
    losses = pd.DataFrame({name: _loss(name, table[name].astype(float)) for name in names})
    used = losses.columns[losses.notna().any()]
    is_ranked = losses[used].notna().all(axis=1).to_numpy()
    losses.loc[~is_ranked] = np.nan
    span = losses.max() - losses.min()
    ranks = 1 + (is_ranked.sum() - 1) * (losses - losses.min()) / span.mask(span == 0, 1)
    total = ranks.sum(axis=1, min_count=1)
    return ranks.assign(sum=total, rank=total.round(9).rank(method="min"))


def _loss(name: str, values: pd.Series) -> pd.Series:
    values = values.where(np.isfinite(values))
    return -values if name in _LARGEST_IS_BEST else values.abs() if name in _ZERO_IS_BEST else values
