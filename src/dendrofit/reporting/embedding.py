"""A figure as a picture inside a page."""

from base64 import b64encode
from typing import NamedTuple

from dendrofit.reporting.canvas import Canvas


class Picture(NamedTuple):
    address: str  # a data URI
    x_label: str
    y_label: str


def embedded(figure: Canvas) -> Picture:
    return Picture(data_uri(figure.svg().encode()), figure.x.label, figure.y.label)


def data_uri(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
