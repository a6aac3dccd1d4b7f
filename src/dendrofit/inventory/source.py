"""A table as it came, before any column is given a meaning."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from dendrofit.arrays import Ints
from dendrofit.inventory.names import distinct


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal: str = "."


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    table: pd.DataFrame
    row_numbers: Ints
    dialect: Dialect | None = None  # Only a text file has one, and then every cell of `table` is text.
    units: dict[str, str] = field(default_factory=dict)  # By column, from a row of units under the header.
    notes: tuple[str, ...] = ()
    path: Path | None = None
    joined_path: Path | None = None  # The file of plot attributes, whose columns end `table`.

    @property
    def header(self) -> list[str]:
        return distinct(map(str, self.table.columns))

    @property
    def decimal(self) -> str:
        return (self.dialect or Dialect()).decimal

    def column(self, name: str) -> pd.Series:
        return self.table.iloc[:, self.header.index(name)]


def from_frame(frame: pd.DataFrame, name: str = "table") -> Source:
    # Copy-on-write makes this free, and keeps the caller's later edits out. Row 1 of a spreadsheet is the header.
    return Source(name, frame.copy(deep=False), np.arange(len(frame), dtype=np.int64) + 2)
