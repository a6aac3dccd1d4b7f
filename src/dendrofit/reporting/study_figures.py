"""A study's figures, drawn for print: sized for a journal's page, and legible in grey."""

from io import BytesIO
from itertools import cycle
from string import ascii_lowercase

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dendrofit.reporting.style import COLOURS, SERIES
from dendrofit.studies.result import Chart, Panel, Series

_WIDTH, _DOTS_PER_INCH = 7.0, 300  # two columns of a journal
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
FORMATS = tuple(_UNDATED)
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "dendrofit",
}


def printed(chart: Chart) -> dict[str, bytes]:
    """The figure's file in each format."""
    files = {}
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = _figure(chart)
        for ending, metadata in _UNDATED.items():
            figure.savefig(file := BytesIO(), format=ending, dpi=_DOTS_PER_INCH, metadata=metadata)
            figure.set_layout_engine("none")  # laying out once is enough
            files[ending] = file.getvalue()
    return files


def _figure(chart: Chart) -> Figure:
    count = len(chart.panels)
    columns = count if count <= 4 else 3 if count <= 6 else 4
    rows, side = -(-count // columns), min(_WIDTH / columns, 3.2)
    has_legend = any(series.label for series in chart.panels[0].series)
    height = rows * min(side, 2.5) + 0.5 + 0.35 * has_legend
    figure = Figure(figsize=(side * columns + 0.3 * (columns < 3), height), layout="constrained", facecolor="white")
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, panel, letter in zip(grid, chart.panels, cycle(ascii_lowercase), strict=False):
        axes.set_title(f"({letter}) " * (count > 1) + panel.title, loc="left")
        _draw_panel(axes, panel)
    for above, spare in zip(grid[max(count - columns, 0) :], grid[count:], strict=False):
        above.tick_params(labelbottom=True)
        spare.remove()
    if chart.reference == "identity":
        limits = [*grid[0].get_xlim(), *grid[0].get_ylim()]
        grid[0].set(xlim=(min(limits), max(limits)), ylim=(min(limits), max(limits)))
    for axes in grid[: count * bool(chart.reference)]:
        ends = axes.get_xlim()
        heights = ends if chart.reference == "identity" else (0, 0)
        axes.plot(ends, heights, "--", color=COLOURS["muted"], linewidth=0.8, scalex=False)
    figure.supxlabel(chart.x_label)
    figure.supylabel(chart.y_label)
    if has_legend:
        handles, labels = grid[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False, title=chart.legend or None)
    return figure


def _draw_panel(axes: Axes, panel: Panel) -> None:
    is_counted = all(np.asarray(series.x).dtype.kind == "i" for series in panel.series)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_counted, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    for series, (colour, marker, _), dashes in zip(panel.series, cycle(SERIES), cycle(("-", "-."))):
        _draw(axes, series, COLOURS[colour], marker, dashes if series.label else "-")


def _draw(axes: Axes, series: Series, colour: str, marker: str, dashes: str) -> None:
    x, y, label = np.asarray(series.x), np.asarray(series.y), series.label
    match series.style:
        case "cloud":
            axes.plot(x, y, "o", color=colour, markersize=2.5, markeredgewidth=0, alpha=0.45 if len(x) > 100 else 0.9)
        case "points":
            axes.plot(x, y, marker, color=colour, markersize=4, markerfacecolor="none", label=label)
        case "line":
            axes.plot(x, y, dashes, color=colour, linewidth=1.2, label=label)
        case "marked line":
            axes.plot(x, y, color=colour, marker=marker, markersize=3.5, linewidth=1, label=label)
        case "bars":
            axes.bar(x, y, 0.85 * np.diff(x).min(), color=colour)
