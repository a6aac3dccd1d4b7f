"""Climate as columns to add to a file."""

import re
from collections.abc import Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.climate import URL
from dendrofit.climate.annual import Wanted, annual_values, download, units_of
from dendrofit.climate.grids import RADIATION, VARIABLES, WEATHER
from dendrofit.climate.replies import read_reply
from dendrofit.errors import DataError
from dendrofit.files import Location
from dendrofit.inventory import Inventory, joined, read
from dendrofit.inventory.roles import candidates, find_columns
from dendrofit.inventory.table import Trees, numbers

USUAL_YEARS = "2001-2020"  # fixed, so that a model fitted now meets the same climate later
# Alone, or in a date such as 2012-05-03, 20120503 or 3.5.2012.
_YEAR = r"(?<![\d.])((?:1[5-9]|20)\d\d)(?:(?:0[1-9]|1[0-2])[0-3]\d)?(?!\d)|\.((?:19|20)\d\d)(?:$|\s)"


class ClimateColumns(NamedTuple):
    added: pd.DataFrame
    units: dict[str, str]
    notes: list[str]


def add_climate(
    trees: Trees | Location,
    *,
    year: str | int | None = None,
    power: Location | Sequence[Location] | None = None,
    cache: Location | None = None,
    url: str = URL,
    **reading: Any,
) -> pd.DataFrame:
    """The table with NASA POWER's annual variables, and with `notes` and `units` in its `.attrs`.

    `year` is a column, one year, or a period to average, such as "2009-2016". Unless `power` names downloaded files,
    this SENDS COORDINATES over the internet: the centres of the grid cells that hold the trees.
    """
    inventory = read(trees, **reading)
    files = [power] if isinstance(power, str | PathLike) else power
    added, units, notes = climate_columns(inventory, year, files, cache, url)
    table = joined(inventory, added)
    table.attrs = {"notes": notes, "units": units}
    return table


def climate_columns(
    inventory: Inventory, year: str | int | None, files: Sequence[Location] | None, cache: Location | None, url: str
) -> ClimateColumns:
    """From `files`, or from the service if that is None."""
    lat, lon = _coordinates(inventory)
    first, last, note = _years(inventory, year)
    wanted = Wanted(lat, lon, first, last)
    replies = download(wanted, url, cache) if files is None else [read_reply(file) for file in files]
    units, added = units_of(replies), annual_values(wanted, replies)
    reason = (
        f"POWER's weather begins in {WEATHER.first_year} and its radiation in {RADIATION.first_year} or later, "
        "and a year must be over"
        if files is None
        else "a POWER file serves only its own grid cell and years"
    )
    if not added.notna().any(axis=None):
        raise DataError(f"No row got any climate: {reason}. {note}")
    notes = [*inventory.notes, note]
    if (is_unplaced := np.isnan(wanted).any(axis=0)).any():
        row = inventory.row_numbers[is_unplaced.argmax()]
        notes.append(f"Some rows ({is_unplaced.sum():,}, from row {row}) lack coordinates or a year, and so climate.")
    if (gaps := added[~is_unplaced].isna()).any(axis=None):
        codes = "every variable" if gaps.any().all() else ", ".join(added.columns[gaps.any()])
        notes.append(f"Some rows ({gaps.any(axis=1).sum():,}) have gaps in {codes}: {reason}.")
    if absent := [code for code in VARIABLES if code not in added]:
        notes.append(f"There are no data for {', '.join(absent)}, so those columns are left out.")
    return ClimateColumns(added, {code: units.get(code, "") for code in added}, notes)


def _coordinates(inventory: Inventory) -> tuple[Floats, Floats]:
    inventory.require("lat", "lon")
    lat, lon = numbers(inventory.trees, "lat"), numbers(inventory.trees, "lon")
    if (is_wrong := (np.abs(lat) > 90) | (lon < -180) | (lon > 360)).any():
        at = is_wrong.argmax()
        raise DataError(
            f"Row {inventory.row_numbers[at]} has latitude {lat[at]:.10g} and longitude {lon[at]:.10g}, which is no "
            "place on Earth. Give decimal degrees (WGS 84), not projected metres, and check that they are not swapped."
        )
    return lat, lon


def _years(inventory: Inventory, year: str | int | None) -> tuple[Floats, Floats, str]:
    """Each row's first and last year, and a note on where they came from."""
    header = inventory.source.header
    if year is None:
        # Visits may be merely numbered, beside a column that has their years.
        visits = inventory.columns_of("visit") if "visit" in inventory.roles else ()
        usual = (name for name in (*visits, *candidates(header, "visit")) if _holds_years(inventory, name))
        if not (year := next(usual, None)):
            first, last, note = _years(inventory, USUAL_YEARS)
            return first, last, f"No column of years was found. {note}"
    if str(year) not in header and (period := re.fullmatch(r"(\d{4})(?:\s*[-–:]\s*(\d{4}))?", str(year).strip())):
        start, end = sorted((int(period[1]), int(period[2] or period[1])))
        span = f"the year {start}" if start == end else f"the mean of {start}-{end}"
        every = np.ones(len(inventory))
        return start * every, end * every, f"Every row gets {span}; --year changes that."
    (name,) = find_columns([str(year)], header, "year")
    if not _holds_years(inventory, name):
        raise DataError(f"Column {name!r} does not hold years or dates. Give --year another, or a period: 2009-2016.")
    years = _read_years(inventory, name)
    return years, years, f"Years are from column {name!r}; --year changes that."


def _read_years(inventory: Inventory, name: str) -> Floats:
    codes, labels = pd.factorize(inventory.table.iloc[:, inventory.source.header.index(name)])
    found = (re.search(_YEAR, str(label).strip()) for label in labels)
    return np.array([*(float(x[1] or x[2]) if x else np.nan for x in found), np.nan])[codes]


def _holds_years(inventory: Inventory, name: str) -> bool:
    return bool(np.isfinite(_read_years(inventory, name)).any())
