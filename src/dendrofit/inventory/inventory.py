"""An inventory: the input as it came, beside its trees in standard names and units."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dendrofit.arrays import Bools, Ints
from dendrofit.display import Displayed
from dendrofit.errors import DataError
from dendrofit.inventory.columns import ROLES, STAND_VALUES, Columns, flag, quoted
from dendrofit.inventory.loading import inputs_of
from dendrofit.inventory.source import Source
from dendrofit.inventory.units import CENTIMETRES, METRES


@dataclass(frozen=True, eq=False, repr=False)
class Inventory(Displayed):
    """What `read` returns.

    `trees` has a row for each row of `table`. Its dbh is in cm, height in m and plot_area in m², with NaN for not
    measured. `roles` gives the column behind each standard name, or a tuple where several make up the plot.
    """

    source: Source
    options: Columns
    trees: pd.DataFrame
    roles: dict[str, str | tuple[str, ...]]
    dbh_unit: str
    height_unit: str
    counted_notes: tuple[str, ...]  # `notes`, in the form that adds up over the parts of a file
    marks: dict[str, Bools] = field(default_factory=dict)  # The rows that are "dead", "broken" or "leaning".

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or left out."""
        return tuple(map(str, self.counted_notes))

    @property
    def table(self) -> pd.DataFrame:
        """The input, unchanged, and then any joined columns. From a text file, every cell is text."""
        return self.source.table

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def row_numbers(self) -> Ints:
        """Each row's number as a spreadsheet shows it."""
        return self.source.row_numbers

    @property
    def metres_per_height_unit(self) -> float:
        return METRES[self.height_unit]

    @property
    def path(self) -> Path | None:
        return self.source.path

    @property
    def paths(self) -> list[Path]:
        """Every file and folder that was read, none of which an output may change."""
        return inputs_of(self.path, self.source.joined_path, self.options.pith_offsets)

    @property
    def breast_height(self) -> float:
        """In metres, as is usual where the file's unit of diameter is used."""
        return 1.37 if self.dbh_unit == "in" else 1.3

    def columns_of(self, role: str) -> tuple[str, ...]:
        names = self.roles[role]
        return (names,) if isinstance(names, str) else names

    def in_standard_units(self, column: str) -> float:
        """The size of the file's unit for a column of `trees`."""
        sizes = {"height": self.metres_per_height_unit, "dbh": CENTIMETRES[self.dbh_unit]}
        return sizes.get(STAND_VALUES.get(column, column), 1.0)

    def require(self, *roles: str) -> None:
        """Refuse an inventory that lacks one of these roles or other columns."""
        for role in roles:
            if role not in self.trees:
                flags = "--dbh, or --girth for a circumference" if role == "dbh" else flag(role)
                remedy = f" Name it with {flags}." if role in ROLES else ""
                names = [*self.source.header, *self.source.unread]
                raise DataError(f"No {role} column was found in {self.name}.{remedy} The columns are {quoted(names)}.")

    def __len__(self) -> int:
        return len(self.trees)

    def __getitem__(self, key: Any) -> Any:
        return self.trees[key]

    def __contains__(self, name: object) -> bool:
        return name in self.trees

    def __repr__(self) -> str:
        return f"<Inventory {self.name!r}: {len(self):,} rows; {', '.join(self.roles) or 'no column recognised'}>"
