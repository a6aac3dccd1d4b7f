"""One panel of lines and marks, as SVG. Matplotlib would add a second to every run that writes a report."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dendrofit.arrays import Floats
from dendrofit.reporting.style import COLOURS, LARGE

_POINTS_PER_INCH = 72
_LEFT, _BOTTOM, _EDGE = 32, 20, 9  # margins, in points as all lengths here are
_MOST_STEPS = 6
_FAR = 10_000  # beyond which browsers draw slowly or not at all
# Outlines one point across. The names are Matplotlib's, as the studies' figures share them.
_MARKERS = {
    "o": "M-.5 0a.5 .5 0 1 0 1 0a.5 .5 0 1 0-1 0z",
    "s": "M-.5-.5h1v1h-1z",
    "^": "M0-.55L.55 .5h-1.1z",
    "D": "M0-.7L.7 0L0 .7L-.7 0z",
    "x": "M-.5-.5l1 1m0-1l-1 1",
}


class Scale(NamedTuple):
    label: str
    low: float
    high: float

    @staticmethod
    def covering(label: str, *values: pd.Series) -> Scale:
        """From zero, unless the values lie far from it, as calendar years do."""
        together = pd.concat(values).astype(float)
        together = together[np.isfinite(together)]
        low, high = (together.min(), together.max()) if len(together) else (0.0, 1.0)
        margin = 0.04 * (high - low or abs(high) or 1.0)
        return Scale(label, 0.0 if 0 <= low <= 0.6 * high else low - margin, high + margin)

    def ticks(self) -> list[float]:
        """The multiples of a round step."""
        least = (self.high - self.low) / _MOST_STEPS
        if not 0 < least < math.inf:
            return []
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * digit for digit in (1, 2, 5, 10, 20) if power * digit >= least)
        return [step * at for at in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


class Canvas:
    """Places are in the scales' units, and colours are keys of COLOURS. What is drawn later lies on top."""

    def __init__(self, inches: tuple[float, float], x: Scale, y: Scale, x_ticks: Sequence[float] | None = None) -> None:
        self.x, self.y = x, y
        self._width, self._height = (round(_POINTS_PER_INCH * side) for side in inches)
        self._right, self._bottom = self._width - _EDGE, self._height - _BOTTOM
        self._font_size = 10 if inches == LARGE else 9
        self._x_ticks, self._y_ticks = x.ticks() if x_ticks is None else x_ticks, y.ticks()
        self._inside: list[str] = []
        self._over_edges: list[str] = []
        for tick in self._x_ticks:
            self.line([tick, tick], [y.low, y.high], "rule", 0.6)
        for tick in self._y_ticks:
            self.line([x.low, x.high], [tick, tick], "rule", 0.6)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, width: float, is_dashed: bool = False) -> None:
        """It breaks where a value is missing."""
        dashes = ' stroke-dasharray="4 3"' * is_dashed
        self._inside.append(f'<path d="{self._path(x, y)}" {_paint(None, colour, width)}{dashes}/>')

    def band(self, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, colour: str, edge: str | None = None) -> None:
        columns = np.array([x, lower, upper], dtype=float)
        for piece in _unbroken(columns.T):
            across, low, high = columns[:, piece]
            outline = self._path(np.r_[across, across[::-1]], np.r_[low, high[::-1]])
            self._inside.append(f'<path d="{outline}z" {_paint(colour, edge, 1)}/>')

    def marks(
        self,
        x: ArrayLike,
        y: ArrayLike,
        marker: str,
        size: float,
        *,
        fill: str | None = None,
        edge: str | None = None,
        width: float = 1,
        opacity: float = 1,
        stays_in_view: bool = False,
    ) -> None:
        """With `stays_in_view`, a mark beyond the scales is drawn at their edge."""
        if stays_in_view:
            x, y = np.clip(x, self.x.low, self.x.high), np.clip(y, self.y.low, self.y.high)
        places = self._places(x, y)
        name = f"m{len(self._inside) + len(self._over_edges)}"
        paint = f'{_paint(fill, edge, width / size)} fill-opacity="{opacity}"'
        shape = f'<defs><path id="{name}" d="{_MARKERS[marker]}" transform="scale({size})" {paint}/></defs>'
        uses = (f'<use href="#{name}" x="{a:g}" y="{b:g}"/>' for a, b in places[np.isfinite(places).all(axis=1)])
        (self._over_edges if stays_in_view else self._inside).append(shape + "".join(uses))

    def svg(self) -> str:
        """Without the scales' labels, which are users' text, and so belong to the page."""
        area = f'x="{_LEFT}" y="{_EDGE}" width="{self._right - _LEFT}" height="{self._bottom - _EDGE}"'
        across = self._places(self._x_ticks, np.zeros(len(self._x_ticks)))[:, 0]
        down = self._places(np.zeros(len(self._y_ticks)), self._y_ticks)[:, 1]
        numbers = [_text(tick, at, self._bottom + 10, "middle") for tick, at in zip(self._x_ticks, across, strict=True)]
        numbers += [_text(tick, _LEFT - 5, at, "end") for tick, at in zip(self._y_ticks, down, strict=True)]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self._width}pt" height="{self._height}pt" '
            f'viewBox="0 0 {self._width} {self._height}"><rect width="100%" height="100%" fill="white"/>'
            f'<clipPath id="area"><rect {area}/></clipPath>'
            f'<g clip-path="url(#area)" stroke-linejoin="round">{"".join(self._inside)}</g>{"".join(self._over_edges)}'
            f'<g font-family="system-ui, sans-serif" font-size="{self._font_size}" fill="{COLOURS["muted"]}">'
            f"{''.join(numbers)}</g></svg>"
        )

    @np.errstate(all="ignore")
    def _places(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """A row for each point: how far it lies from the left and from the top."""
        across, up = ((np.asarray(v, float) - s.low) / (s.high - s.low) for v, s in ((x, self.x), (y, self.y)))
        places = _LEFT + across * (self._right - _LEFT), self._bottom - up * (self._bottom - _EDGE)
        return np.column_stack(places).clip(-_FAR, _FAR).round(1)

    def _path(self, x: ArrayLike, y: ArrayLike) -> str:
        places = self._places(x, y)
        return "".join("M" + " ".join(f"{a:g},{b:g}" for a, b in places[piece]) for piece in _unbroken(places))


def _unbroken(rows: Floats) -> list[slice]:
    """The runs of rows that lack no value."""
    edges = np.flatnonzero(np.diff(np.isfinite(rows).all(axis=1), prepend=False, append=False))
    return [slice(*ends) for ends in edges.reshape(-1, 2)]


def _paint(fill: str | None, edge: str | None, width: float) -> str:
    stroke = f' stroke="{COLOURS[edge]}" stroke-width="{width:.3g}"' if edge else ""
    return f'fill="{COLOURS[fill] if fill else "none"}"{stroke}'


def _text(value: float, x: float, y: float, anchor: str) -> str:
    number = f"{value:zg}".replace("-", "−")
    return f'<text x="{x:g}" y="{y:g}" dy=".35em" text-anchor="{anchor}">{number}</text>'
