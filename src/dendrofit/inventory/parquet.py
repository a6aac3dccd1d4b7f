"""Reading and writing Parquet."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dendrofit.errors import DataError
from dendrofit.inventory.arrow import to_arrow, to_frame
from dendrofit.inventory.source import Source

_MOST_CELLS = 2**22  # in a batch, however wide its rows


def read_parquet(path: Path, batch_size: int, types: Mapping[str, pa.DataType] | None = None) -> Iterator[Source]:
    """In batches of up to `batch_size` rows. `types` replace the file's own."""
    with _opened(path) as file:
        schema, first = _schema(file), 2  # Row 1 of a spreadsheet is the header.
        schema = pa.schema((x.name, (types or {}).get(x.name, x.type)) for x in schema)
        size = min(batch_size, _MOST_CELLS // max(len(schema), 1))
        for batch in file.iter_batches(size) if file.metadata.num_rows else ():
            table = pa.table(batch).select([at for at, name in enumerate(batch.schema.names) if name in schema.names])
            numbers, first = np.arange(first, first + len(table)), first + len(table)
            yield Source(path.name, to_frame(table.cast(schema)), numbers, types={x.name: x.type for x in schema})


def common_types(paths: Iterable[Path]) -> dict[str, pa.DataType]:
    """Types that hold the values of all these files: a column may be whole numbers in one, and empty in the next."""
    schema = pa.schema([])
    for path in paths:
        with _opened(path) as file:
            try:
                schema = pa.unify_schemas([schema, _schema(file)], promote_options="permissive")
            except pa.ArrowException as error:
                raise DataError(f"{path.name} is unlike the files before it ({error}). Save them alike.") from error
    return {field.name: field.type for field in schema}


def count_rows(path: Path) -> int:
    with _opened(path) as file:
        return file.metadata.num_rows


def write_parquet(frames: Iterable[pd.DataFrame], path: Path, types: Mapping[str, pa.DataType]) -> None:
    """A column takes its type from `types`, or else from the first frame."""
    with path.open("wb") as file, ExitStack() as stack:
        writer = None
        for frame in frames:
            table = to_arrow(frame, types)
            types = {field.name: field.type for field in table.schema}
            writer = writer or stack.enter_context(pq.ParquetWriter(file, table.schema))
            writer.write_table(table)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Unbuffered, a whole row group is read at once, and a file may be a single one.
        with path.open("rb") as file:
            yield pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
    except pa.ArrowException as error:
        raise DataError(f"{path.name} cannot be opened as Parquet ({error}). Export it again.") from error


def _schema(file: pq.ParquetFile) -> pa.Schema:
    # An index that pandas stored is a column like any other, unless it has no name.
    return pa.schema(field for field in file.schema_arrow if not field.name.startswith("__index_level_"))
