"""Writing XLSX, in which text stays text.

XlsxWriter makes the workbook with its header, but would write the rows cell by cell, in Python. So they are added to
its sheet here: each distinct value is spelt once, and Arrow joins the cells.
"""

import datetime
import math
import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import xlsxwriter
lazy from xlsxwriter.utility import xl_col_to_name

from dendrofit import progress
from dendrofit.errors import OutputError

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767
_CELLS_AT_ONCE = 500_000
_EXACT = 10**15  # a sheet rounds longer whole numbers
# Excel counts days as if 1900 had been a leap year, so readers disagree on earlier dates.
_DAY_ZERO, _FIRST_DAY = datetime.datetime(1899, 12, 30), datetime.datetime(1900, 3, 1)
# What XML cannot hold is written as _x0007_, and so the underscore of text that looks like that must be too.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_SHEET = "xl/worksheets/sheet1.xml"
# The workbook's styles, after the default and the header's. A datetime is also a date, so it comes first.
_TIME_FORMATS = {datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.date: "yyyy-mm-dd", datetime.time: "hh:mm:ss"}


def check_sheet_size(frame: pd.DataFrame) -> None:
    if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise OutputError(
            f"A sheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns, and this table has {len(frame):,} "
            f"and {frame.shape[1]:,}. Write it as .csv or .parquet."
        )


def write_xlsx(frame: pd.DataFrame, path: Path) -> None:
    check_sheet_size(frame)
    with _without_rows(frame) as empty, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in empty.namelist():
            with book.open(name, "w") as part:
                part.writelines(_bounded(_sheet(empty.read(name), frame)) if name == _SHEET else [empty.read(name)])


def _bounded(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Spreadsheets do not all open the longer form of archive that a larger sheet needs."""
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > zipfile.ZIP64_LIMIT:
            raise OutputError("This table is too large for a workbook. Write it as .csv or .parquet.")
        yield piece


def _without_rows(frame: pd.DataFrame) -> zipfile.ZipFile:
    with xlsxwriter.Workbook(file := BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, (name, column) in enumerate(frame.items()):
            sheet.set_column(number, number, 19 if column.dtype.kind == "M" else min(max(len(name) + 2, 11), 40))
        # A style is saved only if it is used, and is numbered by its first use. These cells are then replaced.
        for number, style in enumerate([{"bold": True}, *({"num_format": x} for x in _TIME_FORMATS.values())]):
            sheet.write_blank(0, number, None, book.add_format(style))
    return zipfile.ZipFile(file)


def _sheet(empty: bytes, frame: pd.DataFrame) -> Iterator[bytes]:
    letters = [xl_col_to_name(number) for number in range(frame.shape[1])]
    before, after = re.split(rb"<sheetData>.*</sheetData>", empty)
    extent = f'<dimension ref="A1:{"".join(letters[-1:]) or "A"}{len(frame) + 1}"/>'
    yield re.sub(rb"<dimension [^>]*>", extent.encode(), before)
    header = (f'<c r="{letter}1" s="1{_text(name)}' for letter, name in zip(letters, frame, strict=True))
    yield f'<sheetData><row r="1">{"".join(header)}</row>'.encode()
    step = _CELLS_AT_ONCE // (len(letters) or 1)
    for start in range(0, len(frame), step):
        progress.report(f"Writing the workbook (row {start:,} of {len(frame):,})")
        yield _rows(frame.iloc[start : start + step], letters, start + 2)
    yield b"</sheetData>" + after


def _rows(frame: pd.DataFrame, letters: list[str], first: int) -> bytes:
    numbers = pa.array(np.arange(first, first + len(frame))).cast(pa.string())
    # A missing value makes its whole cell null, which the row then skips.
    cells = (
        pc.binary_join_element_wise(f'<c r="{letter}', numbers, _contents(column, first), "")
        for letter, (_, column) in zip(letters, frame.items(), strict=True)
    )
    rows = pc.binary_join_element_wise('<row r="', numbers, '">', *cells, "</row>", "", null_handling="skip")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer().to_pybytes()


def _contents(column: pd.Series, first: int) -> pa.Array:
    """Each cell's XML, from the quote that closes its address."""
    if column.dtype == object:  # 1 and True are equal, and some values cannot be hashed
        codes, values = np.where(column.isna(), -1, np.arange(len(column))), column
    else:
        codes, values = pd.factorize(column)
    if column.dtype.kind in "iuf" and (np.abs(values.to_numpy(float)) < _EXACT).all():
        spelt = pc.binary_join_element_wise('"><v>', pa.array(values).cast(pa.string()), "</v></c>", "")
    else:
        listed = values.tolist()
        if long := [at for at, value in enumerate(listed) if isinstance(value, str) and len(value) > LONGEST_TEXT]:
            row = first + np.argmax(codes == long[0])
            raise OutputError(f"Row {row} has more text than a cell can hold. Write the table as .csv or .parquet.")
        spelt = pa.array(map(_content, listed), pa.string(), size=len(listed))
    return spelt.take(pa.array(codes, mask=codes < 0))


def _content(value: object) -> str | None:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, bool):
        return f'" t="b"><v>{value:d}</v></c>'
    if (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int) and abs(value) < _EXACT):
        return f'"><v>{value}</v></c>'
    for style, kind in enumerate(_TIME_FORMATS, 2):
        if isinstance(value, kind) and (days := _days(value)) is not None:
            return f'" s="{style}"><v>{days}</v></c>'
    return _text(text) if (text := str(value)) else None


def _days(value: object) -> float | None:
    """As a sheet counts them, in the value's own time zone. None for a date that it cannot hold."""
    if isinstance(value, datetime.time):
        moment = datetime.datetime.combine(_DAY_ZERO, value, tzinfo=None)
    elif isinstance(value, datetime.date) and value is not pd.NaT and value.toordinal() >= _FIRST_DAY.toordinal():
        time = value.time() if isinstance(value, datetime.datetime) else datetime.time()
        moment = datetime.datetime.combine(value, time)
    else:
        return None
    return (moment - _DAY_ZERO) / datetime.timedelta(days=1)


def _text(text: str) -> str:
    safe = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text))
    return f'" t="inlineStr"><is><t xml:space="preserve">{safe}</t></is></c>'
