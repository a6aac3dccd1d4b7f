"""Reading and writing Parquet."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dendrofit.errors import DataError
from dendrofit.inventory.arrow import to_arrow, to_frame
from dendrofit.inventory.columns import abridged
from dendrofit.inventory.source import Source

_MOST_CELLS = 2**22  # in a batch, however wide its rows


def read_parquet(path: Path, batch_size: int, types: Mapping[str, pa.DataType] | None = None) -> Iterator[Source]:
    """In batches of up to `batch_size` rows. `types` replace the file's own."""
    with _opened(path) as file:
        schema, first = _schema(file), 2  # Row 1 of a spreadsheet is the header.
        schema = pa.schema((x.name, (types or {}).get(x.name, x.type)) for x in schema)
        size = min(batch_size, _MOST_CELLS // max(len(schema), 1))
        for batch in file.iter_batches(size) if file.metadata.num_rows else ():
            kept = batch.select([at for at, name in enumerate(batch.schema.names) if name in schema.names])
            table = pa.table([_cast(*pair, path) for pair in zip(kept.columns, schema, strict=True)], schema=schema)
            numbers, first = np.arange(first, first + len(table)), first + len(table)
            yield Source(path.name, to_frame(table), numbers, types={x.name: x.type for x in schema})


def common_types(paths: Iterable[Path], notes: list[str]) -> dict[str, pa.DataType]:
    """Types that hold the values of all these files: a column may be numbers in one, and empty or text in the next."""
    found: dict[str, pa.DataType] = {}
    guessed, mixed = dict[str, pa.DataType](), set[str]()
    for path in paths:
        with _opened(path) as file:
            fields, empty = _schema(file), _empty_columns(file.metadata)
        for field in fields:
            kinds = found.get(field.name, pa.null()), field.type
            # The type of an empty column is only its writer's guess.
            if field.name in empty:
                guessed.setdefault(field.name, field.type)
            elif (kind := _holding(*kinds)) is not None:
                found[field.name] = kind
            elif any(map(pa.types.is_nested, kinds)):
                raise DataError(f"Column {field.name!r} of {path.name} is unlike the files before it. Save them alike.")
            else:
                found[field.name] = pa.large_string()
                mixed.add(field.name)
    if mixed:
        notes.append(f"Columns whose type differs between the files were read as text: {abridged(sorted(mixed))}.")
    return guessed | found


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


def _empty_columns(metadata: pq.FileMetaData) -> set[str]:
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]

    def is_empty(at: int) -> bool:
        return all(getattr(group.column(at).statistics, "null_count", 0) == group.num_rows for group in groups)

    return {metadata.schema.column(at).path for at in range(metadata.num_columns) if is_empty(at)}


def _holding(*kinds: pa.DataType) -> pa.DataType | None:
    """The type that holds values of all these, if there is one. Categories give way to their values."""
    for tried in kinds, [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]:
        with suppress(pa.ArrowException):
            return pa.unify_schemas([pa.schema({"": kind}) for kind in tried], promote_options="permissive").types[0]
    return None


def _cast(values: pa.Array, field: pa.Field, path: Path) -> pa.Array:
    if values.type == field.type:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), field.type)
    try:
        # Widened directly, a single-precision 45.4 becomes 45.400001525878906.
        return (values.cast(pa.string()) if values.type == pa.float32() else values).cast(field.type)
    except pa.ArrowException as error:
        raise DataError(
            f"Column {field.name!r} of {path.name} does not fit the type that it has in the other files, {field.type}. "
            "Save them alike, with long ids as text."
        ) from error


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
