"""Figures of how errors are distributed, and of how they fall as more trees are measured."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dendrofit.arrays import Floats
from dendrofit.reporting.figures import Scale, reference, scaled
from dendrofit.reporting.style import COLOURS, LARGE, SMALL

# Colour and marker both differ, for printing in grey. The page's key shows the same signs.
SERIES = (("measured", "o", "●"), ("filled", "s", "■"), ("curve", "^", "▲"), ("aside", "D", "◆"))
_BINS = 31


def shares(errors: Floats, scale: Scale) -> pd.Series:
    """The percentage of errors in each bin, by its middle. The outer bins hold all beyond the scale."""
    counts, edges = np.histogram(errors.clip(scale.low, scale.high), _BINS, (scale.low, scale.high))
    return pd.Series(100 * counts / len(errors), (edges[1:] + edges[:-1]) / 2)


def histogram_figure(heights: pd.Series, error: Scale, share: Scale) -> Figure:
    figure, axes = scaled(SMALL, error, share)
    axes.bar(heights.index, heights, 0.85 * (error.high - error.low) / _BINS, color=COLOURS["measured"], alpha=0.7)
    reference(axes, (0, 0), (share.low, share.high))
    return figure


def box_figure(errors: Sequence[Floats], label: str) -> Figure:
    """Boxes numbered from 1, with whiskers at the 5th and 95th percentiles."""
    marks = [np.percentile(each, [5, 25, 50, 75, 95]) for each in errors]
    reach, places = 1.15 * float(np.abs(marks).max()) or 1.0, range(1, len(errors) + 1)
    figure, axes = scaled(LARGE, Scale("model", 0.4, len(errors) + 0.6), Scale(label, -reach, reach))
    reference(axes, (0.4, len(errors) + 0.6), (0, 0))
    line = {"color": COLOURS["measured"]}
    axes.bxp(
        [dict(zip(("whislo", "q1", "med", "q3", "whishi"), each, strict=True)) for each in marks],
        widths=0.45,
        patch_artist=True,
        showfliers=False,
        showcaps=False,
        manage_ticks=False,
        boxprops={"facecolor": COLOURS["band"], "edgecolor": COLOURS["measured"]},
        whiskerprops=line,
        medianprops=line | {"linewidth": 2},
    )
    axes.set_xticks(places)
    axes.xaxis.grid(False)
    return figure


def learning_figure(rmse: pd.DataFrame, label: str, target: float | None) -> Figure:
    """A line for each column, against the index."""
    values, most = [*rmse.to_numpy().ravel(), *filter(None, [target])], int(rmse.index.max())
    margin = 0.08 * (max(values) - min(values) or 1.0)
    x = Scale("heights measured in each plot", -0.03 * most, 1.03 * most)
    figure, axes = scaled(LARGE, x, Scale(label, min(values) - margin, max(values) + margin))
    if target:
        reference(axes, (x.low, x.high), (target, target))
    for name, (colour, marker, _) in zip(rmse, SERIES, strict=True):
        axes.plot(rmse[name], color=COLOURS[colour], marker=marker, markersize=4, linewidth=1.3)
    axes.set_xticks(range(0, most + 1, 1 + most // 13))
    return figure
