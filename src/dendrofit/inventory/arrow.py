"""DataFrames to and from Arrow's tables, with no value changed."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa

# As floats, long ids in a column with gaps would lose digits.
_LONG = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def to_frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(ignore_metadata=True, types_mapper=_LONG.get, use_threads=False)


def to_arrow(frame: pd.DataFrame, types: Mapping[str, pa.DataType]) -> pa.Table:
    """Columns that `types` does not name take the type of their values."""
    return pa.table({name: _of_one_type(column, types.get(name)) for name, column in frame.items()})


def in_one_piece(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _of_one_type(column: pd.Series, wanted: pa.DataType | None) -> pa.Array:
    is_inferred = wanted is None or column.dtype != object or pa.types.is_dictionary(wanted)
    try:
        values = pa.array(column, None if is_inferred else wanted, from_pandas=True)
    except pa.ArrowException, OverflowError:  # A workbook's column may mix numbers and text.
        values = pa.array(column.astype("str"), from_pandas=True)
    return values if wanted is None else values.cast(wanted)
