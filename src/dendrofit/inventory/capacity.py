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
MOST_SPARSE_CELLS = 2_000_000  # A larger sheet must have a byte of content for each cell; a value takes over 20.
_CHUNK = 2**22
# Cells that are only formatted end in "/>", and take no room.
_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^>/]*>')
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})([1-9]\d{0,9})"')
_USUAL_EXTENT = b"S", b"99999"  # within which any sheet is within the limits


def check_capacity(path: Path) -> None:
    if not zipfile.is_zipfile(path):  # An .xls file is not packed, and its sheets are small.
        _check_size(path, path.stat().st_size)
        return
    try:
        with zipfile.ZipFile(path) as book:
            _check_size(path, sum(part.file_size for part in book.infolist()))
            for name in book.namelist():
                if name == "content.xml":
                    _check_open_document(path, book, name)
                elif re.search(r"worksheets/[^/]+\.xml$", name):
                    _check_sheet(path, book, name)
    except DataError:
        raise
    except (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, RuntimeError, ValueError) as error:
        raise DataError(f"{path.name} is damaged ({error}). Save it again as .xlsx or .csv.") from error


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST:
        raise DataError(
            f"{path.name} unpacks to {size / 2**20:,.0f} MB, over the limit of {LARGEST // 2**20:,} MB. "
            "Save the trees as CSV or Parquet."
        )


def _most_cells(content_bytes: int) -> int:
    return min(MOST_CELLS, max(MOST_SPARSE_CELLS, content_bytes))


def _check_grid(path: Path, rows: int, columns: int, content_bytes: int, earlier: int = 0) -> None:
    if earlier + rows * columns > (limit := _most_cells(content_bytes)):
        raise DataError(
            f"A sheet of {path.name} reaches row {rows:,} and column {columns:,}, over the limit of {limit:,} "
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
    if _is_clearly_within(book, name):
        return
    rows = columns = 0
    for chunk in _chunks(book, name):
        cells = _CELL.findall(chunk)
        rows = max([rows, *map(int, {row for _, row in cells})])
        columns = max([columns, *map(_column_number, {letters for letters, _ in cells})])
        _check_grid(path, rows, columns, book.getinfo(name).file_size)


def _is_clearly_within(book: zipfile.ZipFile, name: str) -> bool:
    """Looking for one cell beyond the extent that a sheet declares is quicker than reading every cell's place."""
    with book.open(name) as part:
        declared = _EXTENT.search(part.read(4096))
    letters, row = declared.groups() if declared else _USUAL_EXTENT
    if _column_number(letters) * int(row) > _most_cells(book.getinfo(name).file_size):
        letters, row = _USUAL_EXTENT
    beyond = re.compile(rb' r="(?:(?:%b)\d+|[A-Z]+(?:%b))"[^>/]*>' % (_above(letters, b"AZ"), _above(row, b"09")))
    return not any(map(beyond.search, _chunks(book, name)))


def _above(number: bytes, digits: bytes) -> bytes:
    """A pattern for the greater numbers, in the digits from the first of `digits` to the last."""
    any_digit = b"[%c-%c]" % tuple(digits)
    same_length = (
        number[:at] + b"[%c-%c]" % (digit + 1, digits[1]) + any_digit * (len(number) - at - 1)
        for at, digit in enumerate(number)
        if digit < digits[1]
    )
    return b"|".join([*same_length, any_digit + b"{%d,}" % (len(number) + 1)])


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _check_open_document(path: Path, book: zipfile.ZipFile, part: str) -> None:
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
                _check_grid(path, rows, columns, book.getinfo(part).file_size, earlier)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    for chunk in _chunks(book, part):
        parser.Parse(chunk)
