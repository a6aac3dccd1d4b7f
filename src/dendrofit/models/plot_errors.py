"""Intervals and calibration for a model that gives only a mean: a shrunken plot effect on its residuals.

    observed = mean + scale·(u + e),    scale = mean^power,    u ~ N(0, between) by plot,    e ~ N(0, within)

That is a linear mixed model with known parameters, so a curve does all the calibrating, predicting and drawing.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats, Ints
from dendrofit.inventory.table import plots_of
from dendrofit.models.calibration import calibrate
from dendrofit.models.curve import Curve
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.form import Rows
from dendrofit.models.parts import Power, Random
from dendrofit.models.published import published


@cache
def _unit_curve() -> CurveFit:
    curve = Curve("observed ~ mean + u*scale", random=[Random("u")], variance=Power("scale", fixed=1.0))
    return published(curve, {"u": 0.0}, sigma=1.0, random_covariance={"plot": 1.0})


@dataclass(frozen=True, eq=False)
class PlotErrors:
    power: float
    floor: float  # the scale stops shrinking below this mean
    between: float
    within: float
    rows: int
    plots: int
    calibrated: CurveFit | None = None

    @staticmethod
    def learn(observed: Floats, mean: Floats, plots: Ints, inflation: float = 1.0) -> PlotErrors:
        """By the method of moments, with the mean's bias counted as error. `inflation` multiplies the variances."""
        residual, power, floor = observed - mean, 0.0, 1.0
        if observed.min() > 0 and len(observed) >= 30:
            floor = max(float(mean.min()), float(observed.min()))
            size = np.log(np.maximum(mean, floor))
            size -= size.mean()
            spread = np.log(np.abs(residual) + 0.1 * np.abs(residual).mean() + 1e-150)
            power = float(np.clip(1.15 * (size @ spread) / (size @ size + 1e-9), 0, 1))  # 1.15 undoes the 0.1's damping
        residual = residual / np.maximum(mean, floor) ** power
        total = max(float(residual @ residual) / len(residual), 1e-24)
        counts, sums = np.bincount(plots), np.bincount(plots, residual)
        groups = int(np.count_nonzero(counts))
        within = total
        if 1 < groups < len(residual) - 1:
            squares = total * len(residual) - float(sums**2 @ (1 / np.maximum(counts, 1)))
            within = float(np.clip(squares / (len(residual) - groups), 1e-3 * total, total))
        return PlotErrors(power, floor, inflation * (total - within), inflation * within, len(residual), groups)

    @cached_property
    def curve(self) -> CurveFit:
        if self.calibrated:
            return self.calibrated
        roots, sigma = np.full((1, 1, 1), self.between**0.5), self.within**0.5
        estimates = replace(
            _unit_curve().estimates, sigma=sigma, random_roots=roots, rows=self.rows, groups=(self.plots,)
        )
        return replace(_unit_curve(), estimates=estimates)

    def calibrate(self, frame: pd.DataFrame, mean: Floats, observed: Floats) -> PlotErrors:
        curve, rows = self.curve, self._rows(frame, mean).with_numbers(observed=observed)
        known = calibrate(curve.form, curve.estimates, curve.recurring, rows, iterate=False, restrain=False)
        return replace(self, calibrated=replace(curve, calibration=known))

    def predict(self, frame: pd.DataFrame, mean: Floats, level: float) -> tuple[Floats, Ints]:
        return self.curve.numbers(self._rows(frame, mean), level, "typical")

    def simulate(self, frame: pd.DataFrame, mean: Floats, draws: int, seed: int) -> pd.DataFrame:
        return pd.DataFrame(self.curve.draws(self._rows(frame, mean), draws, seed).T, frame.index)

    def _rows(self, frame: pd.DataFrame, mean: Floats) -> Rows:
        numbers = {"mean": mean, "scale": np.maximum(mean, self.floor) ** self.power}
        return Rows(np.arange(len(mean)), numbers, [], np.zeros(len(mean), dtype=bool), [plots_of(frame)], None)
