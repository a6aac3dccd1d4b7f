"""How far predictions are from observations. An error is observed minus predicted."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dendrofit.arrays import Floats, Ints
from dendrofit.errors import DataError, ModelError
from dendrofit.evaluation.pairs import among, codes_among, complete

LABELS = {
    "n": "Trees scored",
    "rmse": "RMSE",
    "rmse_percent": "RMSE, % of the mean",
    "mae": "Mean absolute error",
    "max_error": "Largest absolute error",
    "bias": "Bias (observed − predicted)",
    "bias_percent": "Bias, % of the mean",
    "error_variance": "Variance of the errors",
    "r": "Correlation",
    "r_squared": "R² (squared correlation)",
    "adjusted_r_squared": "Adjusted R²",
    "fit_index": "Fit index about the grand mean",
    "fit_index_within_plots": "Fit index about plot means",
    "rmse_aic": "RMSE-based AIC",
    "rmse_bic": "RMSE-based BIC",
    "coverage": "Interval coverage",
    "interval_width": "Mean interval width",
}
_MOST_CLASSES = 8


def criteria(
    observed: ArrayLike,
    predicted: ArrayLike,
    *,
    plots: ArrayLike | None = None,
    parameters: int | None = None,
    inputs: int | None = None,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> dict[str, float]:
    """Every criterion by name, over the `n` complete pairs; NaN where it is undefined or lacks an argument.

    Adjusted R² counts `parameters`, the intercept among them. The RMSE-based AIC and BIC count input variables,
    `inputs`, so they do not penalise a model's size. Only the ratios of `weights` matter.
    """
    options: dict[str, Any] = {"plots": plots, "parameters": parameters, "inputs": inputs, "weights": weights}
    found = _by_group(observed, predicted, None, lower=lower, upper=upper, **options)[1]
    return {name: values.item() for name, values in found.items()}


@np.errstate(all="ignore")
def _by_group(
    observed: ArrayLike,
    predicted: ArrayLike,
    labels: ArrayLike | None,
    *,
    plots: ArrayLike | None = None,
    parameters: int | None = None,
    inputs: int | None = None,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> tuple[pd.Index, dict[str, np.ndarray]]:
    """The distinct labels, and each criterion for all of them at once. Without labels there is one group."""
    (y, fitted), kept = complete(observed, predicted)
    weight = np.ones(len(y)) if weights is None else among(weights, kept).to_numpy(np.float64, na_value=np.nan)
    if (weight < 0).any():
        raise DataError("Weights cannot be negative.")
    if labels is None:
        group, names = np.zeros(len(y), dtype=np.int64), pd.Index([""])
    else:
        group, names = pd.factorize(among(labels, kept), sort=True)
    is_used = (weight > 0) & np.isfinite(weight) & (group >= 0)
    kept[kept] = is_used
    y, fitted, weight, group = y[is_used], fitted[is_used], weight[is_used], group[is_used]
    n, total = np.bincount(group, minlength=len(names)), np.bincount(group, weight, len(names))

    def mean(values: Floats) -> Floats:
        return np.bincount(group, weight * values, len(names)) / total

    def centred(values: Floats, codes: Ints = group) -> Floats:
        # Shifting by one of a group's own values makes a constant's deviations exactly zero, and not rounding noise.
        own = np.zeros(codes.max(initial=-1) + 1)
        own[codes] = values
        shifted = values - own[codes]
        return shifted - (np.bincount(codes, weight * shifted) / np.bincount(codes, weight))[codes]

    error, deviation, fitted_deviation = y - fitted, centred(y), centred(fitted)
    mse, bias, variance, largest = mean(error**2), mean(error), mean(deviation**2), np.full(len(names), np.nan)
    np.fmax.at(largest, group, np.abs(error))
    rmse = np.sqrt(mse)
    r = np.clip(mean(deviation * fitted_deviation) / np.sqrt(variance * mean(fitted_deviation**2)), -1, 1)
    found = dict.fromkeys(LABELS, np.full(len(names), np.nan)) | {
        "rmse": rmse,
        "rmse_percent": 100 * rmse / mean(y),
        "mae": mean(np.abs(error)),
        "max_error": largest,
        "bias": bias,
        "bias_percent": 100 * bias / mean(y),
        "error_variance": mean(centred(error) ** 2) * n / (n - 1),
        "r": r,
        "r_squared": r**2,
        "fit_index": 1 - mse / variance,
    }
    if parameters is not None:
        found["adjusted_r_squared"] = 1 - (1 - r**2) * (n - 1) / np.where(n > parameters, n - parameters, np.nan)
    if plots is not None:
        in_plot = pd.factorize(codes_among(plots, kept) * len(names) + group)[0]
        found["fit_index_within_plots"] = 1 - mse / mean(centred(y, in_plot) ** 2)
    if inputs is not None:
        found |= {"rmse_aic": n * np.log(rmse) + 2 * inputs, "rmse_bic": n * np.log(rmse) + inputs * np.log(n)}
    if lower is not None and upper is not None:
        low, high = (among(limit, kept).to_numpy(np.float64, na_value=np.nan) for limit in (lower, upper))
        covered = np.where(np.isnan(high - low), np.nan, (low <= y) & (y <= high))
        found |= {"coverage": mean(covered), "interval_width": mean(high - low)}
    return names, {name: np.where(np.isfinite(values), values, np.nan) for name, values in found.items()} | {"n": n}


def relative_error_classes(
    observed: ArrayLike, predicted: ArrayLike, edges: Sequence[float] = (-30, -20, -10, 0, 10, 20, 30)
) -> pd.Series:
    """The share of trees in each class of 100·error/observed. A class holds its lower edge; zeros are left out."""
    if not len(edges) or not (np.diff(edges) > 0).all():
        raise ModelError(f"`edges` are percentages in rising order, not {edges!r}.")
    (y, fitted), _ = complete(observed, predicted)
    percent = 100 * (y - fitted)[y != 0] / y[y != 0]
    counts = np.bincount(np.digitize(percent, edges), minlength=len(edges) + 1)
    labels = [f"below {edges[0]:g}%", *(f"{a:g} to {b:g}%" for a, b in pairwise(edges)), f"{edges[-1]:g}% or more"]
    return pd.Series(counts / (len(percent) or np.nan), pd.Index(labels, name="relative_error"), name="share")


def by_class(observed: ArrayLike, predicted: ArrayLike, classes: ArrayLike, **options: Any) -> pd.DataFrame:
    """`criteria`, which takes the `options`, with a row for each class that has trees: a species, say."""
    names, found = _by_group(observed, predicted, classes, **options)
    return pd.DataFrame(found, pd.Index(list(names), name=getattr(classes, "name", None) or "class"))


def diameter_classes(dbh: ArrayLike, width: float | None = None) -> pd.Categorical:
    """Ordered classes such as "10–20", each holding its lower edge. By default there are at most eight."""
    values = np.asarray(dbh, dtype=np.float64)
    known = np.isfinite(values)
    if width is None:
        low, high = (values[known].min(), values[known].max()) if known.any() else (0, 0)
        widths = (step * 10.0**power for power in range(308) for step in (1, 2, 5))
        width = next(width for width in widths if high // width - low // width < _MOST_CLASSES)
    if not width > 0:
        raise ModelError(f"A diameter class needs a width above 0, not {width!r}.")
    codes = np.full(len(values), -1)
    steps, codes[known] = np.unique(np.floor(values[known] / width + 1e-9), return_inverse=True)
    return pd.Categorical.from_codes(codes, [f"{x * width:g}–{(x + 1) * width:g}" for x in steps], ordered=True)
