"""A figure as a picture inside a page."""

import re
from base64 import b64encode
from io import StringIO
from typing import NamedTuple

from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_RANDOM_ID = re.compile(r'(?<=["#])[mp][0-9a-f]{10}\b')
_MARKER_RUN = re.compile(r'<use [^>]*( style="[^"]*")/>(?:<use [^>]*\1/>)+')
_MARKER_PLACE = re.compile(r'( [xy]="-?\d+\.\d)\d+')


class Picture(NamedTuple):
    address: str  # a data URI
    x_label: str
    y_label: str


def embedded(figure: Figure) -> Picture:
    """A one-panel figure, whose axis labels move out of it into the page: browsers have fonts for every script."""
    (axes,) = figure.axes
    labels = axes.get_xlabel(), axes.get_ylabel()
    axes.set(xlabel="", ylabel="")
    drawing = StringIO()
    FigureCanvasSVG(figure).print_svg(drawing, metadata=_NO_METADATA)
    svg = _repeatable(_compact(drawing.getvalue()))
    return Picture(f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}", *labels)


def _compact(svg: str) -> str:
    """Less than half the size: markers share their style, and are placed to a tenth of a point."""
    svg = " ".join(svg[svg.index("<svg") :].split()).replace("> <", "><")
    svg = _MARKER_RUN.sub(lambda run: f"<g{run[1]}>{run[0].replace(run[1], '')}</g>", svg)
    return _MARKER_PLACE.sub(r"\1", svg)


def _repeatable(svg: str) -> str:
    """Number the ids, which Matplotlib salts at random unless a global setting is changed."""
    ids: dict[str, str] = {}
    return _RANDOM_ID.sub(lambda found: ids.setdefault(found[0], f"i{len(ids)}"), svg)
