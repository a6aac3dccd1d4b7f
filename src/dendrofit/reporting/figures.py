"""Figures of curves and residuals. Points are tables with columns x and y, already in the units to be shown."""

import numpy as np
import pandas as pd

from dendrofit.reporting.canvas import Canvas, Scale
from dendrofit.reporting.style import MEDIUM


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


def scatter_figure(points: pd.DataFrame, x: Scale, y: Scale) -> Canvas:
    figure = Canvas(MEDIUM, x, y)
    _dots(figure, points["x"], points["y"])
    return figure


def curve_figure(
    curve: pd.DataFrame,
    measured: pd.DataFrame,
    filled: pd.DataFrame,
    aside: pd.DataFrame,
    x: Scale,
    y: Scale,
    size: tuple[float, float],
) -> Canvas:
    """A `curve` (x, estimate, lower, upper) over trees. Set-aside trees beyond the scales are drawn at the edge."""
    figure, is_crowded = Canvas(size, x, y), len(measured) >= 200
    figure.band(curve["x"], curve["lower"], curve["upper"], "band")
    if is_crowded:  # on top, they would hide the curve
        _dots(figure, measured["x"], measured["y"])
    figure.line(curve["x"], curve["estimate"], "curve", 1.6)
    figure.marks(filled["x"], filled["y"], "o", 4, fill="paper", edge="filled", width=0.9)
    if not is_crowded:
        _dots(figure, measured["x"], measured["y"])
    figure.marks(aside["x"], aside["y"], "x", 6, edge="aside", width=1.4, stays_in_view=True)
    return figure


def residual_figure(
    points: pd.DataFrame, trend: pd.DataFrame, x: Scale, residual: Scale, size: tuple[float, float] = MEDIUM
) -> Canvas:
    """Column y less column estimate, against x, with a `trend` such as their running mean."""
    figure = Canvas(size, x, residual)
    _dots(figure, points["x"], points["y"] - points["estimate"])
    reference(figure, (x.low, x.high), (0, 0))
    figure.line(trend["x"], trend["y"], "aside", 1.8)
    return figure


def agreement_figure(
    points: pd.DataFrame, predicted: Scale, observed: Scale, size: tuple[float, float] = MEDIUM
) -> Canvas:
    """Column y against column estimate, with the 1:1 line."""
    figure = Canvas(size, predicted, observed)
    _dots(figure, points["estimate"], points["y"])
    reference(figure, (observed.low, observed.high), (observed.low, observed.high))
    return figure


def reference(figure: Canvas, x: tuple[float, float], y: tuple[float, float]) -> None:
    figure.line(x, y, "muted", 1, is_dashed=True)


def _dots(figure: Canvas, x: pd.Series, y: pd.Series) -> None:
    size, opacity = (4.5, 0.85) if len(x) < 60 else (3.4, 0.55) if len(x) < 600 else (2.8, 0.4)
    figure.marks(x, y, "o", size, fill="measured", opacity=opacity)
