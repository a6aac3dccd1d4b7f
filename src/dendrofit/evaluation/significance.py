"""Whether predictions differ from observations, or one model from another, by more than chance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from dendrofit.arrays import Floats
from dendrofit.evaluation.bootstrap import resampled_totals, unit_sums
from dendrofit.evaluation.pairs import complete, require_line, require_pairs
from dendrofit.models.contract import check_level


@dataclass(frozen=True)
class PairedTest:
    bias: float
    t: float
    df: int
    p: float


@dataclass(frozen=True)
class IdentityTest:
    intercept: float
    slope: float
    f: float
    df: tuple[int, int]
    p: float


@dataclass(frozen=True)
class Difference:
    """The first model's RMSE minus the second's: negative where the first is better."""

    estimate: float
    lower: float
    upper: float

    @property
    def is_clear(self) -> bool:
        return self.lower > 0 or self.upper < 0


@np.errstate(all="ignore")
def paired_t_test(observed: ArrayLike, predicted: ArrayLike) -> PairedTest:
    """Two-sided test that the mean error is zero. It takes trees as independent, which those of a plot are not."""
    (y, fitted), _ = complete(observed, predicted)
    require_pairs(len(y), 2)
    error, df = y - fitted, len(y) - 1
    t = error.mean() / error.std(ddof=1) * np.sqrt(len(y)) if error.any() else 0.0
    return PairedTest(float(error.mean()), float(t), df, float(2 * special.stdtr(df, -abs(t))))


@np.errstate(all="ignore")
def identity_test(observed: ArrayLike, predicted: ArrayLike) -> IdentityTest:
    """Joint F test of intercept 0 and slope 1, regressing observed on predicted. It takes trees as independent."""
    (y, fitted), _ = complete(observed, predicted)
    require_line(fitted)
    # Regressing the errors gives the departure from the 1:1 line directly, with no difference of large sums.
    error, x, df = y - fitted, fitted - fitted.mean(), len(y) - 2
    tilt = (x @ error) / (x @ x)
    departure = error.mean() + tilt * x
    f = (departure @ departure / 2) / (np.sum((error - departure) ** 2) / df) if error.any() else 0.0
    intercept = error.mean() - tilt * fitted.mean()
    return IdentityTest(float(intercept), float(1 + tilt), float(f), (2, df), float(special.fdtrc(2, df, f)))


def rmse_difference(
    observed: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    plots: ArrayLike | None,
    *,
    level: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Difference:
    """With a percentile interval from resampling plots, on the trees that both models predict.

    With `plots=None`, trees are resampled. One plot gives no interval: its limits are NaN.
    """
    check_level(level)
    (y, *predictions), kept = complete(observed, first, second)
    require_pairs(len(y), 1)
    sums = unit_sums(np.array([np.ones(len(y)), *((y - fitted) ** 2 for fitted in predictions)]), plots, kept)

    def difference(totals: Floats) -> Floats:
        return np.sqrt(totals[1] / totals[0]) - np.sqrt(totals[2] / totals[0])

    limits = np.quantile(difference(resampled_totals(sums, resamples, seed)), [(1 - level) / 2, (1 + level) / 2])
    lower, upper = limits.tolist() if sums.shape[1] > 1 else (np.nan, np.nan)
    return Difference(float(difference(sums.sum(axis=1))), lower, upper)
