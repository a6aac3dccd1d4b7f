"""Intervals and calibration for a model that gives only a mean: a shrunken plot effect on its residuals.

    observed = mean + scale·(u + e),    scale = mean^power,    u ~ N(0, between) by plot,    e ~ N(0, within)

That is a linear mixed model with known parameters, so a curve does all the calibrating, predicting and drawing.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats, Ints
from dendrofit.inventory.table import plots_of
from dendrofit.models.contract import labelled
from dendrofit.models.curve import Curve
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.parts import Power, Random
from dendrofit.models.published import published

_CURVE = Curve("observed ~ mean + u*scale", random=[Random("u")], variance=Power("scale", fixed=1.0))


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
    def learn(observed: Floats, mean: Floats, plots: Ints, inflation: float = 1.0) -> "PlotErrors":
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
        fit = published(_CURVE, {"u": 0.0}, sigma=self.within**0.5, random_covariance={"plot": self.between})
        return replace(fit, estimates=replace(fit.estimates, rows=self.rows, groups=(self.plots,)))

    def table(self, frame: pd.DataFrame, mean: Floats, observed: Floats | float = np.nan) -> pd.DataFrame:
        """What `curve` reads."""
        plots = plots_of(frame)
        labels = labelled([*(repr(key) for key in plots.keys), ""], plots.codes)
        scale = np.maximum(mean, self.floor) ** self.power
        return pd.DataFrame(
            {"plot": labels, "mean": mean, "scale": scale, "observed": observed}, frame.index, copy=False
        )

    def predict(self, frame: pd.DataFrame, mean: Floats, level: float) -> tuple[Floats, Ints]:
        rows = self.curve.form.read(self.table(frame, mean), with_response=False)
        return self.curve.numbers(rows, level, "typical")

    def calibrate(self, frame: pd.DataFrame, mean: Floats, observed: Floats) -> "PlotErrors":
        return replace(self, calibrated=self.curve.calibrate(self.table(frame, mean, observed)))
