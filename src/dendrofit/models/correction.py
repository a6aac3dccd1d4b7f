"""Temesgen, Monleon and Hann's (2008) correction factor, which calibrates a curve that has no random effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.checks import seeded
from dendrofit.errors import ModelError
from dendrofit.inventory.table import Trees, as_frame, numbers, plots_of
from dendrofit.models.by_plot import PlotValues, plot_sums, shared_normals
from dendrofit.models.contract import NONE, Fit, Model, check_draws, least_possible, require_fit, require_specification
from dendrofit.models.wrapping import Wrapping, rescaled

_NO_FACTORS = PlotValues([], np.zeros((0, 2)))


@dataclass(frozen=True)
class CorrectionFactor:
    """`model`, scaled above breast height by one factor for each plot: the least-squares slope on its measured trees.

    There is no shrinkage: one measured tree is reproduced exactly.
    """

    model: Model

    def __post_init__(self) -> None:
        require_specification(self.model)
        if getattr(self.model, "random", None):
            raise ModelError("A correction factor is for a curve without random effects; this one calibrates itself.")

    @property
    def breast_height(self) -> float:
        return self.model.breast_height

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        return self.model.needs(columns)

    def fit(self, trees: Trees, seed: int = 0) -> CorrectedFit:
        frame = as_frame(trees)
        fit = CorrectedFit(self.model.fit(frame, seed))
        calibrated = fit.calibrate(frame)
        before, after = fit.predict(frame), calibrated.predict(frame)
        errors = ((numbers(frame, fit.response) - after["estimate"]) / before["se"])[after["source"] == "plot"].dropna()
        freedom = len(errors) - len(calibrated.factors.keys)
        return replace(fit, within=min(1.0, float(errors @ errors) / freedom)) if freedom >= 10 else fit

    @staticmethod
    def of(fit: Fit) -> CorrectedFit:
        """A correction factor on a model that is already fitted, or was built from published coefficients."""
        require_fit(fit)
        CorrectionFactor(fit.spec)  # refuses random effects
        return CorrectedFit(fit)

    def __str__(self) -> str:
        return f"{self.model}; correction factor"


@dataclass(frozen=True, eq=False, repr=False)
class CorrectedFit(Wrapping):
    within: float = 1.0  # the share of the curve's error variance that lies within plots
    factors: PlotValues = _NO_FACTORS  # each plot's factor, and its variance

    @property
    def spec(self) -> CorrectionFactor:
        return CorrectionFactor(self.inner.spec)

    @property
    def base(self) -> float:
        """The factor scales what lies above this."""
        return max(least_possible(self), 0.0)

    def calibrate(self, measured: Trees) -> CorrectedFit:
        frame = as_frame(measured)
        plots, predicted = plots_of(frame), self.inner.predict(frame)
        observed = numbers(frame, self.response) - self.base
        expected = np.where(np.isfinite(observed), predicted["estimate"].to_numpy() - self.base, np.nan)
        noise = self.within * (expected * predicted["se"].to_numpy()) ** 2
        squares, products, noise = plot_sums(plots, expected**2, expected * observed, noise)
        known = np.flatnonzero(squares > 0)
        values = np.column_stack([products[known] / squares[known], noise[known] / squares[known] ** 2])
        return replace(self, factors=PlotValues(plots.keys_of(known).tuples, values))

    def predict(self, new: Trees, level: float = 0.9) -> pd.DataFrame:
        frame = as_frame(new)
        predicted = self.inner.predict(frame, level)
        estimate, shared, own, is_known = self._parts(frame, predicted)
        result = rescaled(predicted, estimate, np.hypot(shared, own) / predicted["se"].to_numpy(), self.base)
        return result.assign(source=predicted["source"].mask(is_known & (predicted["source"] != NONE), "plot"))

    def simulate(self, new: Trees, draws: int = 100, seed: int = 0) -> pd.DataFrame:
        frame, rng = as_frame(new), seeded(seed)
        check_draws(draws, len(frame))
        estimate, shared, own, _ = self._parts(frame, self.inner.predict(frame))
        if np.isnan(own[np.isfinite(estimate)]).any():
            raise ModelError("This curve was given no sigma, so its errors cannot be drawn.")
        result = estimate[:, None] + shared[:, None] * shared_normals(plots_of(frame).codes, draws, rng)
        return pd.DataFrame(
            np.maximum(result + own[:, None] * rng.standard_normal(result.shape), self.base), frame.index
        )

    def _parts(self, frame: pd.DataFrame, predicted: pd.DataFrame) -> tuple[Floats, Floats, Floats, Bools]:
        """The estimate, the error that a plot's trees share, each tree's own, and whether its plot has a factor."""
        factor, variance = self.factors.of(plots_of(frame))
        above, se = predicted["estimate"].to_numpy() - self.base, predicted["se"].to_numpy()
        is_known = np.isfinite(factor)
        shared = np.where(is_known, above * np.sqrt(variance), se * np.sqrt(1 - self.within))
        estimate = self.base + np.maximum(np.where(is_known, factor, 1.0) * above, 0.0)
        return estimate, shared, se * np.sqrt(self.within), is_known

    def summary(self) -> str:
        return f"{self.inner.summary()}\n\nCalibrated to a plot by a correction factor."
