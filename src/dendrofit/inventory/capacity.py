"""Refusing a workbook that would exhaust memory. The reader lays out each sheet whole, empty cells included."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from dendrofit.errors import DataError

LARGEST = 2**30  # bytes, unpacked
MOST_CELLS = 20_000_000
_CHUNK = 2**22
# Cells that are only formatted end in "/>", and take no room.
_ROW = re.compile(rb' r="[A-Z]+(\d{1,10})"[^>/]*>')
# Up to column S, even a full sheet is within the limit.
_FAR_COLUMN = re.compile(rb' r="([T-Z]|[A-Z]{2,3})\d+"[^>/]*>')


def check_capacity(path: Path) -> None:
    if not zipfile.is_zipfile(path):  # An .xls file is not packed, and its sheets are small.
        _check_size(path, path.stat().st_size)
        return
    try:
        with zipfile.ZipFile(path) as book:
            _check_size(path, sum(part.file_size for part in book.infolist()))
            for name in book.namelist():
                if name == "content.xml":
                    _check_open_document(path, _chunks(book, name))
                elif re.search(r"worksheets/[^/]+\.xml$", name):
                    _check_sheet(path, book, name)
    except (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, RuntimeError, ValueError) as error:
        raise DataError(f"{path.name} is damaged ({error}). Save it again as .xlsx or .csv.") from error


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST:
        raise DataError(
            f"{path.name} unpacks to {size / 2**20:,.0f} MB, over the limit of {LARGEST // 2**20:,} MB. "
            "Save the trees as CSV or Parquet."
        )


def _check_grid(path: Path, rows: int, columns: int, earlier: int = 0) -> None:
    if earlier + rows * columns > MOST_CELLS:
        raise DataError(
            f"A sheet of {path.name} reaches row {rows:,} and column {columns:,}, over the limit of {MOST_CELLS:,} "
            "cells. Delete any stray cell far from the table (Ctrl+End finds it), or save the trees as CSV."
        )


def _chunks(book: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """The part in pieces, none of which ends within a tag."""
    with book.open(name) as part:
        while chunk := part.read(_CHUNK):
            while not chunk.endswith(b">") and len(chunk) < _CHUNK + 200 and (more := part.read(1)):
                chunk += more
            yield chunk


def _check_sheet(path: Path, book: zipfile.ZipFile, name: str) -> None:
    if far := {letters for chunk in _chunks(book, name) for letters in _FAR_COLUMN.findall(chunk)}:
        columns = max(sum((x - ord("@")) * 26**place for place, x in enumerate(letters[::-1])) for letters in far)
        for chunk in _chunks(book, name):
            _check_grid(path, max(map(int, _ROW.findall(chunk)), default=0), columns)


def _check_open_document(path: Path, chunks: Iterator[bytes]) -> None:
    """One row or cell can stand for a million repeats. All sheets are laid out at once, so their cells add up."""
    earlier = row = column = rows = columns = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal earlier, row, column, rows, columns
        if tag == "table:table":
            earlier, row, rows, columns = earlier + rows * columns, 0, 0, 0
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                rows, columns = row, max(columns, column)
                _check_grid(path, rows, columns, earlier)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    for chunk in chunks:
        parser.Parse(chunk)
