"""A figure as a picture inside a page."""

from base64 import b64encode
from typing import NamedTuple

from dendrofit.reporting.canvas import Canvas


class Picture(NamedTuple):
    address: str  # a data URI
    x_label: str
    y_label: str


def embedded(figure: Canvas) -> Picture:
    return Picture(
        f"data:image/svg+xml;base64,{b64encode(figure.svg().encode()).decode()}", figure.x.label, figure.y.label
    )
