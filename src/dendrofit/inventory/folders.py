"""A folder of CSV or Parquet files, read as one table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from dendrofit.errors import DataError
from dendrofit.files import PARQUET, TABLES
from dendrofit.inventory.columns import abridged, quoted
from dendrofit.inventory.notes import Counted
from dendrofit.inventory.source import Source

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def files_in(folder: Path) -> list[Path]:
    """The tables in a folder, and in subfolders that are named as in state=ME, by name."""
    files = [path for path in _entries(folder) if path.suffix.lower() in TABLES and not path.is_dir()]
    if not files:
        raise DataError(f"The folder {folder} holds no {', '.join(TABLES)} file. Check its name.")
    if len({path.suffix.lower() in PARQUET for path in files}) > 1:
        raise DataError(f"The folder {folder} holds both text and Parquet files. Move one kind out of it.")
    return files


def read_folder(
    folder: Path, files: list[Path], read: Callable[[Path], Iterator[Source]], notes: list[str]
) -> Iterator[Source]:
    """The files' batches, with their rows numbered on from one file to the next. The first has the `notes`."""
    as_one = f"The {len(files):,} files were read as one table, so a plot's label means the same plot in them all."
    notes, first, last, offsets = [as_one] * (len(files) > 1) + notes, None, 1, list[tuple[str, int]]()
    if unread := [path.relative_to(folder).as_posix() for path in sorted(set(_entries(folder)) - set(files))]:
        notes.append(f"Only CSV, TSV and Parquet files count in a folder, so these were not read: {abridged(unread)}.")
    for path in files:
        name, offset = path.relative_to(folder).as_posix(), last - 1
        offsets.append((name, offset))
        for batch in read(path):
            if batch.table.empty:
                continue
            batch = replace(batch, name=name, table=_with_folder_values(batch.table, name))
            first = first or batch.take(slice(0))
            batch = _with_spare_columns_of(first, batch)
            _require_alike(batch, first)
            last = offset + int(batch.row_numbers[-1])
            yield replace(
                batch,
                name=folder.resolve().name,
                table=batch.table[first.table.columns],
                row_numbers=batch.row_numbers + offset,
                dialect=first.dialect,
                notes=(*notes, *(_naming(name, note) for note in batch.notes)),
                files=tuple(offsets),
            )
            notes = []


def _entries(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_", "~$")):
            continue
        yield from _entries(path) if "=" in path.name and path.is_dir() else [path]


def _with_folder_values(table: pd.DataFrame, name: str) -> pd.DataFrame:
    for column, _, value in (map(unquote, folder.partition("=")) for folder in name.split("/")[:-1]):
        if column not in table:
            table = table.assign(**{column: "" if value == _NO_VALUE else value})
    return table


def _with_spare_columns_of(first: Source, batch: Source) -> Source:
    """A spreadsheet ends one file's rows in empty cells, and not the next one's."""
    extra, lacking = batch.spare.difference(first.header), first.spare.difference(batch.header)
    table = batch.table.drop(columns=list(extra)).assign(**dict.fromkeys(lacking, ""))
    return replace(batch, table=table, spare=(batch.spare - extra) | lacking)


def _require_alike(batch: Source, first: Source) -> None:
    if odd := sorted(set(batch.header) ^ set(first.header)):
        difference = f"do not both have {quoted(odd)}"
    elif batch.dialect and first.dialect and batch.dialect.separator != first.dialect.separator:
        difference = "have different separators"
    elif batch.units != first.units:
        difference = "have different rows of units"
    else:
        return
    raise DataError(f"{first.name} and {batch.name} {difference}. Save them alike, or move one out of the folder.")


def _naming(file: str, note: str) -> str:
    if isinstance(note, Counted):
        template, count, rows, fields = note.parts
        return Counted("In {file}: " + template, count, rows, file=file, **fields)
    return f"In {file}: {note}"
