"""What a core missed between its innermost ring and the pith."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.errors import DataError
from dendrofit.inventory.cells import Cells
from dendrofit.inventory.columns import quoted
from dendrofit.inventory.names import words
from dendrofit.inventory.source import Source, from_frame

SERIES = ("series", "seriesid", "core", "coreid", "id")
RINGS = ("missingrings", "rings", "yearstopith")
RADIUS = ("missingradiusmm", "missingradius", "radiusmm", "d2pith", "distancetopith", "distancetopithmm")
# dplR's pith.offset is the age of the innermost ring, so it is 1 where nothing is missing.
FIRST_AGE = ("pithoffset",)
MOST_MISSING = 10_000  # in rings or mm
INNERMOST_RINGS = 10


class Offset(NamedTuple):
    """NaN is not given."""

    missing_rings: float = np.nan
    missing_radius_mm: float = np.nan

    def completed(self, widths_mm: Floats) -> Offset:
        """The missing rings are taken to be as wide as the innermost measured ones."""
        rings, radius = self
        grown = widths_mm[:INNERMOST_RINGS] if widths_mm[:INNERMOST_RINGS].any() else widths_mm
        width = float(grown.mean())
        if np.isnan(rings):
            rings = round(radius / width) if radius > 0 and width > 0 else 0
        return Offset(rings, rings * width if np.isnan(radius) else radius)


def offsets_table(given: pd.DataFrame | pd.Series | Mapping[Any, Any]) -> Source:
    """A mapping's values are missing rings, pairs of rings and radius, or mappings by column name."""
    if not isinstance(given, pd.DataFrame):
        given = pd.DataFrame([{"series": name, **_as_row(value)} for name, value in given.items()])
    return from_frame(given if given.index.name is None else given.reset_index(allow_duplicates=True), "pith_offsets")


def read_offsets(source: Source, notes: list[str]) -> dict[str, Offset]:
    series, rings, radius, first_age = (_called(source, names) for names in (SERIES, RINGS, RADIUS, FIRST_AGE))
    if not series or not (rings or radius or first_age):
        raise DataError(
            f"{source.name} needs the column 'series', and 'missing_rings' or 'missing_radius_mm'. "
            f"Its columns are {quoted(source.header) or 'none'}."
        )
    if first_age and not rings:
        counts = _amounts(source, first_age, least=1, are_whole=True) - 1
        notes.append(f"Column {first_age!r} was read as dplR does: 1 means that no ring is missing.")
    else:
        counts = _amounts(source, rings, are_whole=True)
    names = Cells(source.column(series)).labels()
    if (faulty := (names.isna() | names.duplicated()).to_numpy()).any():
        row = source.row_numbers[faulty.argmax()]
        raise DataError(f"Row {row} of {source.name} has a blank or repeated series. Give each series one row.")
    return dict(zip(names, map(Offset, counts, _amounts(source, radius), strict=True), strict=True))


def _as_row(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple | list) and len(value) == len(Offset._fields):
        return Offset(*value)._asdict()
    return {"missing_rings": value}


def _called(source: Source, names: tuple[str, ...]) -> str | None:
    return next((column for name in names for column in source.header if "".join(words(column)) == name), None)


def _amounts(source: Source, name: str | None, *, least: int = 0, are_whole: bool = False) -> Floats:
    if name is None:
        return np.full(len(source.table), np.nan)
    cells = Cells(source.column(name), source.decimal)
    values = cells.numbers()
    faulty = cells.unreadable() | (values < least) | (values > MOST_MISSING) | (are_whole & (values % 1 > 0))
    if faulty.any():
        first = int(faulty.argmax())
        raise DataError(
            f"Row {source.row_numbers[first]} of {source.name} has {str(source.column(name).iloc[first])!r} in column "
            f"{name!r}. Give a {'whole ' * are_whole}number from {least} to {MOST_MISSING:,}, or leave it blank."
        )
    return values
