"""What a notebook shows of any result: a title, a few figures, sentences, the first rows of tables, and notes."""

from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats

MOST_ROWS, MOST_COLUMNS, MOST_NOTES = 12, 14, 8
_LONGEST_UNBROKEN, _LONGEST_CELL, _LONGEST_TEXT = 40, 120, 600  # characters


class Column(NamedTuple):
    heading: str
    cells: list[str]
    is_number: bool

    @property
    def is_prose(self) -> bool:
        return max(map(len, self.cells)) > _LONGEST_UNBROKEN


class Table(NamedTuple):
    caption: str
    attribute: str  # where the result has the whole of it
    columns: list[Column]
    left_out: str
    best: int | None  # the row to stress


class Card(NamedTuple):
    title: str
    subject: str = ""
    figures: Mapping[str, str] = {}  # by their meanings
    sentences: Sequence[str] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()


@singledispatch
def card_of(result: object) -> Card:
    """A result with no card of its own shows what it prints."""
    return Card(type(result).__name__, sentences=repr(result).splitlines()[:MOST_ROWS])


def table(
    caption: str,
    attribute: str,
    frame: pd.DataFrame,
    *,
    rows: int | None = None,
    most: int = MOST_ROWS,
    styles: Mapping[str, str] = {},
    best: int | None = None,
) -> Table:
    """The start of `frame`, without blank columns. `rows` is the whole's length, if `frame` is only its start.

    A named index is shown. `styles` are format specifications by column.
    """
    rows, start = len(frame) if rows is None else rows, frame.head(most)
    labels = [(start.index.name, start.index.to_series())] * (start.index.name is not None)
    shown = [*labels, *start.iloc[:, :MOST_COLUMNS].items()]
    columns = (_column(str(name), values.infer_objects(), styles.get(name)) for name, values in shown)
    sizes = (len(start), rows, "rows"), (MOST_COLUMNS, frame.shape[1], "columns")
    left_out = ", ".join(f"{count} of {whole:,} {noun}" for count, whole, noun in sizes if count < whole)
    return Table(caption, attribute, [column for column in columns if any(column.cells)], left_out, best)


def shortened(text: str, most: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _column(name: str, values: pd.Series, style: str | None) -> Column:
    if values.dtype.kind == "f" and style is None:
        style = _style(values.to_numpy(float, na_value=np.nan))
    cells = [
        "" if missing else shortened(format(value, style) if style else str(value), _LONGEST_CELL)
        for value, missing in zip(values, values.isna(), strict=True)
    ]
    return Column(shortened(name, _LONGEST_CELL), cells, style is not None or values.dtype.kind in "iu")


def _style(values: Floats) -> str:
    """The fewest decimals that give the largest value four figures, or that lose nothing; one number lines them up."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not sizes.size or not 1e-3 < sizes.max() < 1e9:
        return "z.4g"
    most = max(3 - int(np.floor(np.log10(sizes.max()))), 0)
    return f"z.{next((at for at in range(most) if np.array_equal(sizes.round(at), sizes)), most)}f"
