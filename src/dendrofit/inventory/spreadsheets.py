"""Writing CSV and XLSX that open properly in a spreadsheet, and run nothing there."""

import codecs
import datetime
import math
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit import progress
from dendrofit.errors import OutputError
from dendrofit.inventory.cells import is_numeric, matches, spellings
from dendrofit.inventory.source import Dialect

FORMULA = r"^(\s*[-+=@]|[\t\r])"
# A signed number, or the dash that stands for a blank.
HARMLESS = r"^\s*([-+]?[\d.,]+([eE][-+]?\d+)?|-*)\s*$"

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767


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


def write_xlsx(frame: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise OutputError(
            f"A sheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns, and this table has {len(frame):,} "
            f"and {frame.shape[1]:,}. Write it as .csv or .parquet."
        )
    settings = {"constant_memory": True, "remove_timezone": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, settings) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        times = {
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
        }
        sheet.set_row(0, None, bold)
        for number, (name, column) in enumerate(frame.items()):
            sheet.set_column(number, number, 19 if column.dtype.kind == "M" else min(max(len(name) + 2, 11), 40))
            _write_text(sheet, 0, number, name)
        for row, cells in enumerate(frame.to_numpy(object, na_value=None), 1):
            if row % 10_000 == 0:
                progress.report(f"Writing the workbook (row {row:,} of {len(frame):,}; CSV and Parquet are faster)")
            for number, cell in enumerate(cells):
                if cell is not None:
                    _write_cell(sheet, row, number, cell, times)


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


def _write_cell(sheet: Any, row: int, column: int, cell: Any, times: dict[type, Any]) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif (isinstance(cell, float) and math.isfinite(cell)) or (isinstance(cell, int) and abs(cell) < 10**15):
        sheet.write_number(row, column, cell)
    elif style := next((style for kind, style in times.items() if isinstance(cell, kind)), None):
        sheet.write_datetime(row, column, cell, style)
    else:
        _write_text(sheet, row, column, str(cell))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise OutputError(f"Row {row + 1} has more text than a cell can hold. Write the table as .csv or .parquet.")
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and leave it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
