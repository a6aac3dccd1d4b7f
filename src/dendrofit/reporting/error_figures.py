"""Figures of how errors are distributed, and of how they fall as more trees are measured."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.reporting.canvas import Canvas, Scale
from dendrofit.reporting.figures import reference
from dendrofit.reporting.style import LARGE, SERIES, SMALL

_BINS = 31


def shares(errors: Floats, scale: Scale) -> pd.Series:
    """The percentage of errors in each bin, by its middle. The outer bins hold all beyond the scale."""
    counts, edges = np.histogram(errors.clip(scale.low, scale.high), _BINS, (scale.low, scale.high))
    return pd.Series(100 * counts / len(errors), (edges[1:] + edges[:-1]) / 2)


def histogram_figure(heights: pd.Series, error: Scale, share: Scale) -> Canvas:
    figure, reach = Canvas(SMALL, error, share), 0.425 * (error.high - error.low) / _BINS
    for middle, height in heights.items():
        figure.band([middle - reach, middle + reach], [0, 0], [height, height], "bar")
    reference(figure, (0, 0), (share.low, share.high))
    return figure


def box_figure(errors: Sequence[Floats], label: str) -> Canvas:
    """Boxes numbered from 1, with whiskers at the 5th and 95th percentiles."""
    marks = [np.percentile(each, [5, 25, 50, 75, 95]) for each in errors]
    reach, places = 1.15 * float(np.abs(marks).max()) or 1.0, range(1, len(errors) + 1)
    figure = Canvas(LARGE, Scale("model", 0.4, len(errors) + 0.6), Scale(label, -reach, reach), places)
    reference(figure, (figure.x.low, figure.x.high), (0, 0))
    for place, (lowest, lower, median, upper, highest) in zip(places, marks, strict=True):
        sides = place - 0.225, place + 0.225
        figure.line([place, place], [lowest, highest], "measured", 1)
        figure.band(sides, [lower, lower], [upper, upper], "band", edge="measured")
        figure.line(sides, [median, median], "measured", 2)
    return figure


def learning_figure(rmse: pd.DataFrame, label: str, target: float | None) -> Canvas:
    """A line for each column, against the index."""
    values, most = [*rmse.to_numpy().ravel(), *filter(None, [target])], int(rmse.index.max())
    margin = 0.08 * (max(values) - min(values) or 1.0)
    x = Scale("heights measured in each plot", -0.03 * most, 1.03 * most)
    y = Scale(label, min(values) - margin, max(values) + margin)
    figure = Canvas(LARGE, x, y, range(0, most + 1, 1 + most // 13))
    if target:
        reference(figure, (x.low, x.high), (target, target))
    for name, (colour, marker, _) in zip(rmse, SERIES, strict=True):
        figure.line(rmse.index, rmse[name], colour, 1.3)
        figure.marks(rmse.index, rmse[name], marker, 5, fill=colour)
    return figure
