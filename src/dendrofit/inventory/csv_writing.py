"""Writing CSV that opens properly in a spreadsheet, and runs nothing there."""

import codecs
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit.inventory.arrow import in_one_piece
from dendrofit.inventory.cells import is_numeric, matches, spellings
from dendrofit.inventory.source import Dialect
from dendrofit.threads import on_threads

FORMULA = r"^(\s*[-+=@]|[\t\r])"
# A signed number, or the dash that stands for a blank.
HARMLESS = r"^\s*([-+]?[\d.,]+([eE][-+]?\d+)?|-*)\s*$"
_BLOCK_BYTES = 2**24
_FRAMES_AHEAD = 3


def write_csv(frames: Iterable[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    with path.open("w+b") as file:
        is_marked = False
        for header, lines in on_threads(_rendered, ((frame, dialect) for frame in frames), _FRAMES_AHEAD):
            for text in [lines] if file.tell() else [header, lines]:
                # Excel needs this mark to read accents. Some programs trip on it, so plain ASCII goes without.
                if not is_marked and not pc.string_is_ascii(text)[0].as_py():
                    _prepend(codecs.BOM_UTF8, file)
                    is_marked = True
                file.write(text[0].as_buffer())


def _rendered(frame: pd.DataFrame, dialect: Dialect) -> tuple[pa.Array, pa.Array]:
    # Arrow's CSV writer quotes all text or none, and a text file's numbers are text here. So Arrow joins the cells.
    header = dialect.separator.join(_fields(frame.columns.to_series(), dialect).to_pylist())
    columns = [_fields(column, dialect) for _, column in frame.items()]
    lines = [pc.binary_join_element_wise(*columns, _scalar(dialect.separator))] if columns else []
    ended = pa.concat_arrays([*lines, pa.array([""], pa.large_string())])
    content = pc.binary_join(pa.LargeListArray.from_arrays([0, len(ended)], ended), _scalar("\n"))
    return pa.array([header + "\n"], pa.large_string()), content


def _prepend(mark: bytes, file: BinaryIO) -> None:
    """Move what is written along, from the end and a block at a time."""
    end = file.tell()
    for start in reversed(range(0, end, _BLOCK_BYTES)):
        file.seek(start)
        block = file.read(min(_BLOCK_BYTES, end - start))
        file.seek(start + len(mark))
        file.write(block)
    file.seek(0)
    file.write(mark)
    file.seek(0, os.SEEK_END)


def _fields(column: pd.Series, dialect: Dialect) -> pa.Array:
    if isinstance(column.dtype, pd.StringDtype):
        text = in_one_piece(pa.array(column, pa.large_string())).fill_null("")
        if _is_plain(text, dialect.separator):
            return text
    text, rows = spellings(column)
    if is_numeric(column):
        text = pc.replace_substring(text, ".", dialect.decimal)
    else:
        would_run = matches(text, FORMULA) & ~matches(text, HARMLESS)
        text = pc.if_else(would_run, pc.utf8_replace_slice(text, 0, 0, "'"), text)
    return _quote(text, dialect.separator).take(rows)


def _is_plain(text: pa.Array, separator: str) -> bool:
    """Whether no cell can need quotes or an apostrophe. Most columns are, and bytes are far quicker than patterns."""
    starts = np.frombuffer(text.buffers()[1], np.int64)[text.offset :][: len(text) + 1]
    content = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    every, firsts = content[starts[0] : starts[-1]].tobytes(), content[starts[:-1][np.diff(starts) > 0]].tobytes()
    return not any(x in every for x in f'"\r\n{separator}'.encode()) and not any(x in firsts for x in b"-+=@ \t\f")


def _quote(text: pa.Array, separator: str) -> pa.Array:
    needs_quotes = matches(text, f'["\\r\\n]|{re.escape(separator)}')
    if not needs_quotes.any():
        return text
    quote = _scalar('"')
    enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(text, '"', '""'), quote, _scalar(""))
    return pc.if_else(needs_quotes, enclosed, text)


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())
