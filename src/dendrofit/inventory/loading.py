"""From a path to the rows in it, whole or in batches. Each format's library is imported only when it is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from dendrofit.errors import DataError
from dendrofit.files import PARQUET
from dendrofit.inventory.columns import Columns
from dendrofit.inventory.folders import files_in, read_folder
from dendrofit.inventory.pith import offsets_table
from dendrofit.inventory.source import Source, stacked
lazy from dendrofit.inventory.delimited import read_delimited
lazy from dendrofit.inventory.parquet import common_types, count_rows, read_parquet
lazy from dendrofit.inventory.rings import read_rings
lazy from dendrofit.inventory.workbook import read_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
RING_WIDTHS = ".rwl"
BATCH_SIZE = 250_000
LARGE_ROWS, LARGE_BYTES = 1_000_000, 100_000_000


def load_rows(file: str | PathLike[str], options: Columns) -> Source:
    return stacked(list(load_batches(file, options, 2**30))).without_spare_columns()


def load_batches(file: str | PathLike[str], options: Columns, batch_size: int) -> Iterator[Source]:
    """At least one batch, and no empty one. A workbook or a file of ring widths is always one."""
    path = Path(file).expanduser()
    is_empty = True
    with _explaining(path):
        for batch in _batches(path, options, batch_size):
            if not batch.table.empty:
                is_empty = False
                yield replace(batch, path=path.absolute())
    if is_empty:
        raise DataError(f"{path.name} has no rows under its header. Check that it is the right file.")


def files_of(file: str | PathLike[str]) -> list[Path]:
    """The file, or the tables of a folder."""
    path = Path(file).expanduser()
    with _explaining(path):
        return files_in(path) if path.is_dir() else [path]


def inputs_of(*given: object) -> list[Path]:
    """What outputs must leave alone, for those of `given` that are paths: the files, then any folders of them."""
    paths = [Path(path).expanduser() for path in given if isinstance(path, str | PathLike) and path]
    files = [file for path in paths for file in files_of(path)]
    folders = [folder for path in paths if path.is_dir() for folder in (path, *(x.parent for x in files_of(path)))]
    return [*files, *dict.fromkeys(folders)]


def is_large(file: str | PathLike[str]) -> bool:
    """Whether the trees are better streamed than held in memory."""
    files = files_of(file)
    if files[0].suffix.lower() in (*WORKBOOKS, RING_WIDTHS):
        return False
    with _explaining(Path(file)):
        return sum(path.stat().st_size for path in files) > LARGE_BYTES or sum(map(_count_rows, files)) > LARGE_ROWS


def _count_rows(path: Path) -> int:
    if path.suffix.lower() in PARQUET:
        return count_rows(path)
    return path.read_bytes().count(b"\n") - 1 if path.is_file() else 0


def _batches(path: Path, options: Columns, batch_size: int) -> Iterator[Source]:
    if path.is_fifo() or path.is_char_device():
        raise DataError(f"{path} is a pipe or a device, which can be read only once. Save the trees in a file first.")
    files = files_of(path)
    ending = files[0].suffix.lower()
    if ending in WORKBOOKS:
        return iter([read_workbook(path, options)])
    if ending == RING_WIDTHS:
        return iter([read_rings(path, options, _load_offsets(options))])
    notes: list[str] = []
    if ending in PARQUET:
        types = common_types(files, notes) if len(files) > 1 else None
        read = partial(read_parquet, batch_size=batch_size, types=types)
    else:
        read = partial(read_delimited, options=options, batch_size=batch_size)
    return read_folder(path, files, read, notes) if path.is_dir() else read(path)


def _load_offsets(options: Columns) -> Source | None:
    given = options.pith_offsets
    if isinstance(given, str | PathLike):
        return load_rows(given, Columns())
    return None if given is None else offsets_table(given)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}. Check its name and folder.") from error
