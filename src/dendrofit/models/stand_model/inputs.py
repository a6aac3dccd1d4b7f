"""What the stand model reads from a table, on the scales that it works in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.inventory.table import Grouping, grouping, numbers, plots_of, sites_of

STRUCTURE = ("dominant_dbh", "quadratic_mean_dbh", "lower_dbh", "basal_area")


@dataclass(frozen=True)
class Scale:
    """A number, standardised, and held near the range that was fitted. A gap is the mean."""

    is_log: bool
    centre: float
    spread: float
    low: float
    high: float

    @staticmethod
    def of(values: Floats, is_log: bool) -> Scale:
        plain = np.sort(np.log(values[values > 0]) if is_log else values[np.isfinite(values)])
        if not len(plain) or np.ptp(plain) <= 1e-9 * np.abs(plain).max():
            return Scale(is_log, 0.0, 1.0, 0.0, 0.0)
        centre, spread = float(plain.mean()), float(plain.std())
        return Scale(is_log, centre, spread, (plain[0] - centre) / spread - 0.5, (plain[-1] - centre) / spread + 0.5)

    @property
    def varies(self) -> bool:
        return self.high > self.low

    def __call__(self, values: Floats) -> Floats:
        plain = np.log(np.maximum(values, 1e-300)) if self.is_log else values
        scaled = np.clip((plain - self.centre) / self.spread, self.low, self.high)
        return np.where(scaled == scaled, scaled, 0.0)


@dataclass(frozen=True, eq=False)
class Inputs:
    dbh: Floats
    dominant: Floats  # the plot's dominant diameter, or the tree's own where it has no plot
    quantities: dict[str, Floats]  # the stand's structure, and numeric covariates
    categories: dict[str, Grouping]
    plots: Grouping  # at one visit
    sites: Grouping  # across visits

    @staticmethod
    def of(frame: pd.DataFrame, numeric: Sequence[str], categorical: Sequence[str]) -> Inputs:
        """From a table that has the STRUCTURE columns. A covariate that it lacks is all gaps."""

        def read(name: str) -> Floats:
            values = numbers(frame, name) if name in frame else np.full(len(frame), np.nan)
            return np.where(np.isfinite(values), values, np.nan)

        dbh, dominant, mean, lower, basal_area = map(read, ("dbh", *STRUCTURE))
        with np.errstate(all="ignore"):
            quantities = {
                "dominant_dbh": dominant,
                "basal_area": basal_area,
                "upper": dominant / mean,
                "lower": lower / mean,
            }
        nothing = Grouping(np.full(len(frame), -1), [])
        categories = {name: grouping(frame, [name]) if name in frame else nothing for name in categorical}
        quantities |= {f"={name}": read(name) for name in numeric}
        plots = plots_of(frame)
        sites = sites_of(frame, plots)
        return Inputs(
            np.where(dbh > 0, dbh, np.nan), np.where(dominant > 0, dominant, dbh), quantities, categories, plots, sites
        )

    def __len__(self) -> int:
        return len(self.dbh)

    def take(self, rows: Ints | Bools | slice) -> Inputs:
        return Inputs(
            self.dbh[rows],
            self.dominant[rows],
            {name: values[rows] for name, values in self.quantities.items()},
            {name: groups._replace(codes=groups.codes[rows]) for name, groups in self.categories.items()},
            self.plots._replace(codes=self.plots.codes[rows]),
            self.sites._replace(codes=self.sites.codes[rows]),
        )

    def cells(self) -> tuple[Ints, Ints]:
        """Trees that differ in diameter alone share a curve. Returns a row of each such cell, and each row's cell."""
        codes = [groups.codes for groups in (self.plots, *self.categories.values())]
        return distinct_rows([*codes, self.dominant, *self.quantities.values()])


def distinct_rows(columns: Sequence[Floats | Ints]) -> tuple[Ints, Ints]:
    mixed = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        mixed = pd.util.hash_array(mixed ^ np.ascontiguousarray(values).view(np.uint64))
    cells, distinct = pd.factorize(mixed)
    examples = np.empty(len(distinct), dtype=np.int64)
    examples[cells] = np.arange(len(cells))
    return examples, cells
