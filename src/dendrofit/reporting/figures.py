"""Figures of curves and residuals. Points are tables with columns x and y, already in the units to be shown."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dendrofit.reporting.style import COLOURS, MEDIUM, blank


class Scale(NamedTuple):
    label: str
    low: float
    high: float

    @staticmethod
    def covering(label: str, *values: pd.Series) -> "Scale":
        """From zero, unless the values lie far from it, as calendar years do."""
        together = pd.concat(values).astype(float).dropna()
        low, high = (together.min(), together.max()) if len(together) else (0.0, 1.0)
        margin = 0.04 * (high - low or abs(high) or 1.0)
        return Scale(label, 0.0 if 0 <= low <= 0.6 * high else low - margin, high + margin)


def thinned(points: pd.DataFrame, most: int) -> pd.DataFrame:
    """At most `most` points, evenly spaced in order of x, so that the cloud keeps its shape and its ends."""
    if len(points) <= most:
        return points
    order = np.argsort(points["x"].to_numpy(), kind="stable")
    return points.iloc[order[np.linspace(0, len(points) - 1, most).round().astype(int)]]


def running_mean(x: pd.Series, y: pd.Series) -> pd.DataFrame:
    """Means of x and y in a window that slides along x. It is empty where points are too few to show a trend."""
    window = max(15, min(len(x) // 6, 4 * int(len(x) ** 0.5)))
    means = pd.DataFrame({"x": x, "y": y}).sort_values("x", kind="stable").rolling(window).mean().dropna()
    if len(means) < window:
        return means[:0]
    # Steps of equal width, as the dense middle would otherwise be jagged and the tails bare.
    return means.groupby(pd.cut(means["x"], min(24, 2 * len(x) // window), labels=False)).mean()


def curve_figure(
    curve: pd.DataFrame,
    measured: pd.DataFrame,
    filled: pd.DataFrame,
    aside: pd.DataFrame,
    x: Scale,
    y: Scale,
    size: tuple[float, float],
) -> Figure:
    """A `curve` (x, estimate, lower, upper) over trees. Set-aside trees beyond the scales are drawn at the edge."""
    figure, axes = scaled(size, x, y)
    axes.fill_between(curve["x"], curve["lower"], curve["upper"], color=COLOURS["band"], linewidth=0, zorder=0)
    axes.plot(curve["x"], curve["estimate"], color=COLOURS["curve"], linewidth=1.6, zorder=3)
    _marks(axes, filled["x"], filled["y"], "o", 4, mfc="white", mec=COLOURS["filled"], mew=0.9, zorder=4)
    _dots(axes, measured["x"], measured["y"], zorder=5 if len(measured) < 200 else 2)
    at_edge = aside["x"].clip(x.low, x.high), aside["y"].clip(y.low, y.high)
    _marks(axes, *at_edge, "x", 6, color=COLOURS["aside"], mew=1.4, zorder=6, clip_on=False)
    return figure


def residual_figure(
    points: pd.DataFrame, trend: pd.DataFrame, x: Scale, residual: Scale, size: tuple[float, float] = MEDIUM
) -> Figure:
    """Column y less column estimate, against x, with a `trend` such as their running mean."""
    figure, axes = scaled(size, x, residual)
    _dots(axes, points["x"], points["y"] - points["estimate"])
    reference(axes, (x.low, x.high), (0, 0))
    axes.plot(trend["x"], trend["y"], color=COLOURS["aside"], linewidth=1.8)
    return figure


def agreement_figure(
    points: pd.DataFrame, predicted: Scale, observed: Scale, size: tuple[float, float] = MEDIUM
) -> Figure:
    """Column y against column estimate, with the 1:1 line."""
    figure, axes = scaled(size, predicted, observed)
    _dots(axes, points["estimate"], points["y"])
    reference(axes, (observed.low, observed.high), (observed.low, observed.high))
    return figure


def scaled(size: tuple[float, float], x: Scale, y: Scale) -> tuple[Figure, Axes]:
    figure, axes = blank(size, x.label, y.label)
    axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high))
    return figure, axes


def _dots(axes: Axes, x: pd.Series, y: pd.Series, zorder: int = 2) -> None:
    size, alpha = (4.5, 0.85) if len(x) < 60 else (3.4, 0.55) if len(x) < 600 else (2.8, 0.4)
    _marks(axes, x, y, "o", size, color=COLOURS["measured"], mew=0, alpha=alpha, zorder=zorder)


def _marks(axes: Axes, x: pd.Series, y: pd.Series, marker: str, size: float, **style: Any) -> None:
    if len(x):
        axes.plot(x, y, linestyle="none", marker=marker, markersize=size, **style)


def reference(axes: Axes, x: tuple[float, float], y: tuple[float, float]) -> None:
    axes.plot(x, y, color=COLOURS["muted"], linewidth=1, linestyle=(0, (4, 3)))
