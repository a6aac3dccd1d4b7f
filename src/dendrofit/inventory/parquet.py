"""Reading and writing Parquet."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dendrofit.errors import DataError
from dendrofit.inventory.source import Source, from_frame


def read_parquet(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file).read()
    except pa.ArrowException as error:
        raise DataError(f"{path.name} cannot be opened as Parquet ({error}). Export it again.") from error
    # An index that pandas stored is a column like any other, unless it has no name.
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
    # As floats, long ids in a column with gaps would lose digits.
    return from_frame(table.to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get), path.name)


def write_parquet(frame: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        pq.write_table(pa.table({name: _of_one_type(column) for name, column in frame.items()}), file)


def _of_one_type(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # A workbook's column may mix numbers and text.
        return pa.array(column.astype("str"), from_pandas=True)
