"""Writing XLSX, in which text stays text."""

import datetime
import math
from pathlib import Path
from typing import Any

import pandas as pd

from dendrofit import progress
from dendrofit.errors import OutputError

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767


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
