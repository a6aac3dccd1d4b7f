"""Writing CSV that opens properly in a spreadsheet, and runs nothing there."""

import codecs
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit.inventory.cells import is_numeric, matches, spellings
from dendrofit.inventory.source import Dialect

FORMULA = r"^(\s*[-+=@]|[\t\r])"
# A signed number, or the dash that stands for a blank.
HARMLESS = r"^\s*([-+]?[\d.,]+([eE][-+]?\d+)?|-*)\s*$"


def write_csv(frame: pd.DataFrame, path: Path, dialect: Dialect) -> None:
    # Arrow's CSV writer quotes all text or none, and a text file's numbers are text here. So Arrow joins the cells.
    header = dialect.separator.join(_fields(frame.columns.to_series(), dialect).to_pylist())
    columns = [_fields(column, dialect) for _, column in frame.items()]
    lines = (
        pc.binary_join_element_wise(*columns, _scalar(dialect.separator))
        if columns
        else pa.array([], pa.large_string())
    )
    lines = pa.concat_arrays([pa.array([header], lines.type), lines, pa.array([""], lines.type)])
    content = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), _scalar("\n"))
    with path.open("wb") as file:
        # Excel needs this mark to read accents. Some programs trip on it, so plain ASCII goes without.
        if not pc.string_is_ascii(content)[0].as_py():
            file.write(codecs.BOM_UTF8)
        file.write(content[0].as_buffer())


def _fields(column: pd.Series, dialect: Dialect) -> pa.Array:
    text, rows = spellings(column)
    if is_numeric(column):
        text = pc.replace_substring(text, ".", dialect.decimal)
    else:
        would_run = matches(text, FORMULA) & ~matches(text, HARMLESS)
        text = pc.if_else(would_run, pc.utf8_replace_slice(text, 0, 0, "'"), text)
    return _quote(text, dialect.separator).take(rows)


def _quote(text: pa.Array, separator: str) -> pa.Array:
    needs_quotes = matches(text, f'["\\r\\n]|{re.escape(separator)}')
    if not needs_quotes.any():
        return text
    quote = _scalar('"')
    enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(text, '"', '""'), quote, _scalar(""))
    return pc.if_else(needs_quotes, enclosed, text)


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())
