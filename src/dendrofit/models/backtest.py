"""Forecast intervals that have been tried on the fitted series themselves.

A tree that leaves its curve keeps leaving it, which no stationary error can express. So forecasts get one more error,
a drift that grows with the time since the last measurement, just large enough for their 90% intervals to hold.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from dendrofit.inventory.table import numbers
from dendrofit.models.curve_fit import CurveFit

_CUTS = (0.3, 0.5, 0.7)  # the share of each series' span that is shown
_LEVEL, _NORMAL_QUANTILE = 0.9, 1.645
_FEWEST = 30  # forecasts


def backtested(fit: CurveFit, frame: pd.DataFrame) -> CurveFit:
    if not fit.form.time or fit.form.equation.is_transformed:
        return fit
    series = fit.form.read(frame, with_response=True).every_grouping[-1].codes
    observed = numbers(frame, fit.response)
    time = pd.Series(np.where(np.isfinite(observed), numbers(frame, fit.form.time), np.nan))
    first, last = (time.groupby(series).transform(end) for end in ("min", "max"))
    needed = []
    for cut in _CUTS:
        is_shown = (time <= first + cut * (last - first)).to_numpy()
        horizon = (time - time.where(is_shown).groupby(series).transform("max"))[~is_shown].to_numpy()
        forecast = fit.calibrate(frame[is_shown]).predict(frame[~is_shown])
        excess = ((observed[~is_shown] - forecast["estimate"]) / _NORMAL_QUANTILE) ** 2 - forecast["se"] ** 2
        needed.append((np.sqrt(excess.clip(lower=0)) / horizon).dropna())
    drifts = np.concatenate(needed)
    if len(drifts) < _FEWEST or not (drift := float(np.quantile(drifts, _LEVEL))) > 0:
        return fit
    note = (
        f"Forecasts of the fitted series erred more than the model implies, so their error has {drift:.3g} added "
        f"for each unit of {fit.form.time} ahead."
    )
    return replace(fit, estimates=replace(fit.estimates, drift=drift)).noting(note)
