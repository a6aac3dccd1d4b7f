"""Annual values for places and years, from the service or from files."""

from collections.abc import Iterable
from contextlib import closing
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit import progress
from dendrofit.arrays import Floats
from dendrofit.climate.cache import Cache
from dendrofit.climate.grids import GRIDS, Grid
from dendrofit.climate.replies import Reply
from dendrofit.climate.service import Service
from dendrofit.errors import DataError
from dendrofit.files import Location


class Wanted(NamedTuple):
    """By rows: a place in degrees, and the years to average. A row with any NaN gets nothing."""

    lat: Floats
    lon: Floats
    first: Floats
    last: Floats

    def in_cells(self, grid: Grid) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(self._fields, (*grid.centres(self.lat, self.lon), *self[2:]), strict=True)))


def download(wanted: Wanted, url: str, cache: Location | None = None) -> list[Reply]:
    """A reply for each cell of each grid, spanning those of the cell's years that POWER can have."""
    requests = []
    for grid in GRIDS:
        rows = wanted.in_cells(grid)
        rows = rows[(rows["first"] >= grid.first_year) & (rows["last"] < date.today().year)]
        spans = rows.groupby(["lat", "lon"]).agg({"first": "min", "last": "max"})
        requests += [
            (grid.codes, lat, lon, range(int(first), int(last) + 1)) for (lat, lon), first, last in spans.itertuples()
        ]
    with closing(Service(url)) as service:
        kept = Cache(service, cache)
        return [kept.reply(*request) for request in progress.track("Fetching climate", requests)]


def annual_values(wanted: Wanted, replies: list[Reply]) -> pd.DataFrame:
    """A column for each variable that a reply holds. A reply serves its whole cell; a mean needs all of its years."""
    columns = {}
    for grid in GRIDS:
        cells: dict[tuple[float, float], dict[str, dict[int, float]]] = {}
        for reply in replies:
            lat, lon = grid.centres(np.array(reply.lat), np.array(reply.lon))
            for code in reply.annual.keys() & grid.codes:
                years = cells.setdefault((float(lat), float(lon)), {}).setdefault(code, {})
                years |= {year: value for year, value in reply.annual[code].items() if not np.isnan(value)}
        groups = wanted.in_cells(grid).groupby(list(Wanted._fields))
        distinct, positions = groups.size().index.tolist(), groups.ngroup().fillna(-1).to_numpy(int)
        for code in (code for code in grid.codes if any(code in cell for cell in cells.values())):
            means = [
                _mean(cells.get((y, x), {}).get(code, {}), int(first), int(last)) for y, x, first, last in distinct
            ]
            columns[code] = np.array([*means, np.nan])[positions]
    return pd.DataFrame(columns, range(len(wanted.lat)))


def _mean(values: dict[int, float], first: int, last: int) -> float:
    return round(sum(values.get(year, np.nan) for year in range(first, last + 1)) / (last + 1 - first), 4)


def units_of(replies: Iterable[Reply]) -> dict[str, str]:
    units: dict[str, str] = {}
    for code, unit in (pair for reply in replies for pair in reply.units.items()):
        if units.setdefault(code, unit) != unit:
            raise DataError(
                f"{code} is in {units[code]} in one POWER file and in {unit} in another. "
                "Download them all for the same user community."
            )
    return units
