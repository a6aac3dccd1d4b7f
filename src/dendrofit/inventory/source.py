"""A table as it came, before any column is given a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Ints
from dendrofit.inventory.names import distinct
from dendrofit.inventory.notes import added_up


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal: str = "."


@dataclass(frozen=True, eq=False)
class Source:
    """A whole table, or one batch of its rows."""

    name: str
    table: pd.DataFrame
    row_numbers: Ints
    dialect: Dialect | None = None  # Only a text file has one, and then every cell of `table` is text.
    units: dict[str, str] = field(default_factory=dict)  # By column, from a row of units under the header.
    notes: tuple[str, ...] = ()
    path: Path | None = None
    joined_path: Path | None = None  # The file of plot attributes, whose columns end `table`.
    types: dict[str, Any] = field(default_factory=dict)  # Arrow's, for the columns of a Parquet file.
    spare: frozenset[str] = frozenset()  # Columns with neither title nor value, so far.
    filled_down: frozenset[str] = frozenset()  # Columns whose label stands only on the first row that it is for.
    unread: tuple[str, ...] = ()  # Columns of the file that `table` leaves out.
    files: tuple[tuple[str, int], ...] = ()  # Of a folder: each file's name, and what was added to its rows' numbers.
    is_part: bool = False  # Whether the file has other rows too.

    @property
    def header(self) -> list[str]:
        return distinct(map(str, self.table.columns))

    @property
    def decimal(self) -> str:
        return (self.dialect or Dialect()).decimal

    def column(self, name: str) -> pd.Series:
        return self.table.iloc[:, self.header.index(name)]

    def place(self, position: int) -> str:
        """Where a user finds this row."""
        number = self.row_numbers[position]
        name, offset = next((x for x in reversed(self.files) if x[1] + 1 < number), (self.name, 0))
        return f"Row {number - offset} of {name}"

    def take(self, rows: Ints | slice) -> Source:
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True), row_numbers=self.row_numbers[rows])

    def without_spare_columns(self) -> Source:
        return replace(self, table=self.table.drop(columns=list(self.spare)), spare=frozenset()) if self.spare else self


def from_frame(frame: pd.DataFrame, name: str = "table") -> Source:
    # Copy-on-write makes this free, and keeps the caller's later edits out. Row 1 of a spreadsheet is the header.
    return Source(name, frame.copy(deep=False), np.arange(len(frame), dtype=np.int64) + 2)


def stacked(batches: Sequence[Source]) -> Source:
    if len(batches) == 1:
        return batches[0]
    return replace(
        batches[-1],
        table=pd.concat([batch.table for batch in batches], ignore_index=True),
        row_numbers=np.concatenate([batch.row_numbers for batch in batches]),
        notes=tuple(added_up(note for batch in batches for note in batch.notes)),
        spare=frozenset.intersection(*(batch.spare for batch in batches)),
    )
