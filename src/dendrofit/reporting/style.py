"""The look that all figures share. It is set on each figure, so a caller's Matplotlib settings are left alone."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Blue and orange stay apart for colour-blind readers, and the markers' shapes differ for printing in grey.
COLOURS = {
    "measured": "#2a5d8f",
    "filled": "#d9822b",
    "aside": "#b3261e",
    "curve": "#1d4a35",
    "band": "#dcebe1",
    "muted": "#5b6660",
    "rule": "#dde2de",
}
SMALL, MEDIUM, LARGE = (2.9, 2.2), (4.0, 2.8), (4.9, 3.4)  # inches: three, two or one across, all legible on a phone
_LEFT, _BOTTOM, _EDGE = 0.45, 0.27, 0.12  # inches


def blank(size: tuple[float, float], x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """A figure of one panel. Its margins are fixed, because a layout engine would draw it twice."""
    width, height = size
    figure = Figure(figsize=size, facecolor="white")
    box = _LEFT / width, _BOTTOM / height, 1 - (_LEFT + _EDGE) / width, 1 - (_BOTTOM + _EDGE) / height
    axes = figure.add_axes(box, facecolor="none", axisbelow=True, frame_on=False)
    for axis, label in (axes.xaxis, x_label), (axes.yaxis, y_label):
        axis.set_label_text(label, parse_math=False, usetex=False, color=COLOURS["muted"])
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda value, _: f"{value:zg}".replace("-", "−"))
    axes.tick_params(length=0, pad=5, labelsize=10 if size == LARGE else 9, labelcolor=COLOURS["muted"])
    axes.grid(color=COLOURS["rule"], linewidth=0.6, linestyle="-")
    return figure, axes
