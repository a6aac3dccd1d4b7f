"""Writing the input back with new columns, in the format that the file's ending names."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dendrofit.errors import OutputError
from dendrofit.inventory.cells import Cells, Trait, has_times, typed
from dendrofit.inventory.columns import LABELS
from dendrofit.inventory.csv_writing import write_csv
from dendrofit.inventory.inventory import Inventory
from dendrofit.inventory.names import distinct, unused
from dendrofit.inventory.source import Dialect
from dendrofit.inventory.xlsx_writing import write_xlsx
lazy from dendrofit.inventory.parquet import write_parquet

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")


def check_format(path: str | PathLike[str]) -> str:
    """The path's ending in lower case, if it is one that can be written."""
    ending = Path(path).suffix.lower()
    if ending not in FORMATS:
        raise OutputError(f"Cannot tell which format to write {Path(path).name} in. End it in {', '.join(FORMATS)}.")
    return ending


def joined(inventory: Inventory, added: pd.DataFrame) -> pd.DataFrame:
    """The input, with numbers as numbers, and then the added columns. Rows are matched by position."""
    return _beside(_typed_table(inventory, inventory.table, {}), added)


def write(inventory: Inventory, added: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write the input, with its values unchanged, and then the added columns."""
    write_batches(inventory, [(inventory.table, added)], path, {})


def write_batches(
    like: Inventory,
    batches: Iterable[tuple[pd.DataFrame, pd.DataFrame]],
    path: str | PathLike[str],
    traits: Mapping[str, Trait],
) -> None:
    """The same, for an input in batches whose columns have these `traits` and the roles that they have in `like`."""
    ending = check_format(path)
    types = dict(like.source.types)

    def frames() -> Iterator[pd.DataFrame]:
        for table, added in batches:
            for name in added:  # An earlier run's column of this name has stepped aside.
                types.pop(name, None)
            if ending in (".csv", ".tsv"):
                yield _beside(_with_times(table, traits), added)
            else:
                yield _beside(_typed_table(like, table, traits, ending == ".xlsx"), added)

    _save(frames(), Path(path), like.source.dialect or Dialect(), types)


def write_table(frame: pd.DataFrame, path: str | PathLike[str], like: Inventory | None = None) -> None:
    """Write any table, with the separator and decimal mark of `like`. Its index is written only if it has a name."""
    _save([frame], Path(path), (like.source.dialect if like is not None else None) or Dialect(), {})


def _save(frames: Iterable[pd.DataFrame], path: Path, dialect: Dialect, types: Mapping[str, Any]) -> None:
    ending, frames = check_format(path), map(_with_plain_columns, frames)
    if ending == ".parquet":
        write_parquet(frames, path, types)
    elif ending == ".xlsx":
        write_xlsx(pd.concat(frames), path)
    else:
        write_csv(frames, path, Dialect("\t", dialect.decimal) if ending == ".tsv" else dialect)


def _with_plain_columns(frame: pd.DataFrame) -> pd.DataFrame:
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    return frame.set_axis(distinct(map(str, frame.columns)), axis=1)


def _beside(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    # In a file that was filled before, the new results take the usual names and the old ones step aside.
    earlier = {name: unused(f"{name}_previous", [*table, *added]) for name in added if name in table}
    return pd.concat([table.rename(columns=earlier), added.set_axis(table.index)], axis=1)


def _with_times(table: pd.DataFrame, traits: Mapping[str, Trait]) -> pd.DataFrame:
    """pandas drops the time of day, or adds fractions of a second, by what else the batch holds."""
    table = table.copy(deep=False)
    for at, (name, column) in enumerate(list(table.items())):
        if Trait.TIME in traits.get(name, Trait(0)) or has_times(column):
            rows, moments = pd.factorize(column)
            table.isetitem(at, pd.array(list(map(str, moments)), "str").take(rows, allow_fill=True))
    return table


def _typed_table(
    inventory: Inventory, table: pd.DataFrame, traits: Mapping[str, Trait], cell_by_cell: bool = False
) -> pd.DataFrame:
    source = inventory.source
    if source.dialect is None:
        return table
    roles = {name: role for role in inventory.roles for name in inventory.columns_of(role)}

    def convert(name: str, text: pd.Series) -> pd.Series:
        column = typed(text, source.decimal, is_label=roles.get(name) in LABELS, traits=traits.get(name))
        if column is not text:
            return column
        if cell_by_cell and name in roles and roles[name] not in LABELS:  # One "dead" leaves the other heights numbers.
            cells = Cells(text, source.decimal)
            return text.astype(object).where(cells.unreadable(), cells.numbers())
        return text.mask(text == "")

    return pd.DataFrame({name: convert(name, text) for name, text in table.items()})
