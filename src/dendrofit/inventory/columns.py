"""What a user can say about a file that its header does not."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from os import PathLike
from typing import Any

import pandas as pd

from dendrofit.errors import DataError

LABELS = ("plot", "visit", "tree", "species")
MEASURES = ("dbh", "girth", "height")
ROLES = (*MEASURES, *LABELS, "age", "plot_area", "expansion", "dominant_height", "lat", "lon")
# A user's own stand values, and the measure whose unit each shares. Few jobs use them, so they never stop a reading.
STAND_VALUES = {
    "dominant_height": "height",
    "mean_height": "height",
    "dominant_dbh": "dbh",
    "quadratic_mean_dbh": "dbh",
}

JOIN_OPTIONS = ("join", "join_sheet", "join_on")
MOST_LISTED = 5
RING_OPTIONS = ("pith_offsets", "breast_height_age")

DIAMETER_VARIABLES = ("stems", "basal_area", "basal_area_larger", "quadratic_mean_dbh", "dominant_dbh", "lower_dbh")

DBH_UNITS = ("cm", "mm", "in", "m")
HEIGHT_UNITS = ("m", "dm", "ft", "cm")


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The reading options. A role that is left out is looked for under its usual names."""

    dbh: str | None = None
    girth: str | None = None
    height: str | None = None
    plot: str | Sequence[str] | None = None
    tree: str | None = None
    species: str | None = None
    visit: str | None = None
    age: str | None = None
    plot_area: str | None = None
    expansion: str | None = None
    dominant_height: str | None = None
    lat: str | None = None
    lon: str | None = None
    status: str | Sequence[str] | None = None  # "none" ignores columns with a usual name.
    status_codes: str | Mapping[Any, str] | None = None  # As "2=dead,B=broken", or {2: "dead"}.
    # A table of plot attributes: a file, a sheet of that file or else of the trees' own, and the columns to match.
    join: str | PathLike[str] | pd.DataFrame | None = field(default=None, compare=False)
    join_sheet: str | int | None = None
    join_on: str | Sequence[str] | None = None
    dbh_unit: str | None = None  # Also the unit of a girth.
    height_unit: str | None = None
    sheet: str | int | None = None  # A name, or a position counted from 1.
    encoding: str | None = None
    missing: str | float | Sequence[str | float] | None = None
    # For ring widths: what each series missed of the pith, and the years that a tree took to reach breast height.
    pith_offsets: str | PathLike[str] | pd.DataFrame | Mapping[Any, Any] | None = field(default=None, compare=False)
    breast_height_age: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.pith_offsets, str | PathLike | pd.DataFrame | pd.Series | Mapping | None):
            raise DataError("pith_offsets must be a file, a DataFrame or a mapping by series.")
        if (age := self.breast_height_age) is not None and not (isinstance(age, Real) and age in range(1000)):
            raise DataError(f"breast_height_age must be a whole number of years from 0 to 999, not {age!r}.")
        if not isinstance(self.join, str | PathLike | pd.DataFrame | None):
            raise DataError("join must be a file or a DataFrame.")
        if self.join_on and self.join is None and self.join_sheet is None:
            raise DataError("--join-on needs a table. Name it with --join or --join-sheet.")
        if self.dbh and self.girth:
            raise DataError("Give either --dbh or --girth, not both.")
        for name, units in (("dbh_unit", DBH_UNITS), ("height_unit", HEIGHT_UNITS)):
            if (unit := getattr(self, name)) not in (None, *units):
                raise DataError(f"{flag(name)} must be one of {', '.join(units)}, not {unit!r}.")

    def named(self) -> dict[str, list[str]]:
        """The columns that were named, by role."""
        return {role: names for role in ROLES if (names := texts(getattr(self, role)))}

    def missing_codes(self, decimal: str) -> list[str]:
        """For a file with this decimal mark."""
        if not isinstance(self.missing, str):
            return texts(self.missing)
        if decimal == "," and re.fullmatch(r"\s*-?\d+,\d+\s*", self.missing):
            first, second = self.missing.strip().split(",")
            raise DataError(
                f'--missing {first},{second} could be one code or two. Write {first}.{second} or "{first}, {second}".'
            )
        return self.missing.split(",")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def quoted(names: Iterable[object], between: str = ", ") -> str:
    return between.join(repr(str(name)) for name in names)


def abridged(values: Sequence[object]) -> str:
    more = len(values) - MOST_LISTED
    return ", ".join(map(repr, values[:MOST_LISTED])) + (f" and {more:,} more" if more > 0 else "")


def texts(given: object) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [str(item) for item in given]
    return [] if given is None else [str(given)]
