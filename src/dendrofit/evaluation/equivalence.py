"""The regression test of equivalence (Robinson, Duursma and Marshall 2005), which puts the burden on the model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dendrofit.arrays import Floats
from dendrofit.errors import DataError, ModelError
from dendrofit.evaluation.bootstrap import resampled_totals, unit_sums
from dendrofit.evaluation.pairs import complete, require_line


@dataclass(frozen=True)
class Coefficient:
    """An estimate with its bootstrap interval, and the region within which a difference does not matter."""

    estimate: float
    interval: tuple[float, float]
    region: tuple[float, float]

    @property
    def equivalent(self) -> bool:
        return self.region[0] < self.interval[0] and self.interval[1] < self.region[1]

    def __str__(self) -> str:
        (lower, upper), (least, most) = self.interval, self.region
        verdict = "inside" if self.equivalent else "not inside"
        return f"{self.estimate:.4g} ({lower:.4g} to {upper:.4g}), {verdict} {least:.4g} to {most:.4g}"


@dataclass(frozen=True)
class Equivalence:
    intercept: Coefficient  # the line's height at the mean prediction
    slope: Coefficient
    n: int
    plots: int | None  # None where trees were resampled

    @property
    def equivalent(self) -> bool:
        return self.intercept.equivalent and self.slope.equivalent

    def __str__(self) -> str:
        units = f"{self.plots:,} plots" if self.plots else f"{self.n:,} trees"
        verdict = "Equivalent" if self.equivalent else "Not shown to be equivalent"
        return f"{verdict}, resampling {units}\n  Intercept {self.intercept}\n  Slope {self.slope}"


def equivalence_test(
    observed: ArrayLike,
    predicted: ArrayLike,
    *,
    plots: ArrayLike | None = None,
    margin: float = 0.1,
    slope_margin: float | None = None,
    alpha: float = 0.05,
    resamples: int = 1000,
    absolute: bool = False,
    reverse: bool = False,
    seed: int = 0,
) -> Equivalence:
    """Regress observed on centred predicted, and see whether each coefficient's 1 − 2·alpha interval is in its region.

    The intercept's region is the mean prediction ± `margin`: a share of it or, if `absolute`, in the response's unit.
    The slope's is 1 ± `slope_margin`, which by default is `margin`, or 0.1 if that is absolute. `plots` are resampled
    whole. `reverse` regresses predicted on observed, where even a perfectly calibrated model has a slope of only R².
    """
    if slope_margin is None:
        slope_margin = 0.1 if absolute else margin
    if not (margin > 0 and slope_margin > 0 and 0 < alpha < 0.5):
        raise ModelError(f"Margins are above 0 and alpha is between 0 and 0.5, not {margin}, {slope_margin}, {alpha}.")
    (y, x), kept = complete(predicted, observed) if reverse else complete(observed, predicted)
    require_line(x)
    centre = float(x.mean())
    x, y = x - centre, y - centre
    sums = unit_sums(np.array([np.ones(len(x)), x, y, x * x, x * y]), plots, kept)
    if sums.shape[1] < 2:
        raise DataError("One plot cannot be resampled. Leave out `plots` to resample its trees.")

    estimates, lines = _line(sums.sum(axis=1)), _line(resampled_totals(sums, resamples, seed))
    lines = lines[:, np.isfinite(lines).all(axis=0)]
    limits = np.quantile(lines, [alpha, 1 - alpha], axis=1).T if lines.size else np.full((2, 2), np.nan)
    reach = margin if absolute else margin * abs(centre)
    return Equivalence(
        Coefficient(
            centre + float(estimates[0]), tuple((centre + limits[0]).tolist()), (centre - reach, centre + reach)
        ),
        Coefficient(float(estimates[1]), tuple(limits[1].tolist()), (1 - slope_margin, 1 + slope_margin)),
        len(x),
        None if plots is None else sums.shape[1],
    )


def _line(totals: Floats) -> Floats:
    """Least-squares intercept and slope, from the totals of 1, x, y, x² and xy. NaN where x does not vary."""
    x, y, xx, xy = totals[1:] / totals[0]
    slope = (xy - x * y) / np.where(xx - x * x > 1e-12 * xx, xx - x * x, np.nan)
    return np.array([y - slope * x, slope])
