"""Reading CSV and its relatives. Every cell stays the text that it was."""

import csv
import io
import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from dendrofit.arrays import Ints
from dendrofit.errors import DataError
from dendrofit.inventory.cells import AMBIGUOUS, NUMBER
from dendrofit.inventory.columns import Columns
from dendrofit.inventory.layout import find_header, lay_out
from dendrofit.inventory.source import Dialect, Source

SEPARATORS = ",;\t|"
# Those of the languages whose column names are known. A table has too few words to choose well among all encodings.
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "gb18030"]
SAMPLE_CHARACTERS = 65_536


def read_delimited(path: Path, options: Columns) -> Source:
    text, notes = decode(path, options.encoding)
    if "```" in text:  # Pasted from Markdown. The emptied lines keep the rows' numbers.
        text = re.sub(r"(?m)^```\w*", "", text)
    if not text or text.isspace():
        raise DataError(f"{path.name} is empty. Save or export it again.")

    samples = {separator: list(_split(text[:SAMPLE_CHARACTERS], separator)) for separator in SEPARATORS}
    headers = {separator: find_header(rows, options) for separator, rows in samples.items()}
    separator = max(headers, key=lambda separator: headers[separator][:3])
    if not headers[separator].texts:
        raise DataError(f"{path.name} has no header. Add a first row that names the columns, such as dbh and height.")
    rows, position = samples[separator], headers[separator].position
    dialect = Dialect(separator, _decimal_mark(rows[position + 1 :], separator))

    body, row_numbers = _parse(text, separator, len(rows[position]), position + 1, notes)
    source = lay_out(path.name, rows[position], body.to_pandas(), row_numbers, dialect)
    return replace(source, notes=(*notes, *source.notes))


def decode(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    content = path.read_bytes()
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), []
        except (LookupError, UnicodeError) as error:
            raise DataError(f"{path.name} cannot be read as {encoding}: {error}. Try another --encoding.") from error
    # Odd symbols are no fault in a table, so none rules an encoding out. Other text is hardly ever valid UTF-8.
    matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda x: (x.encoding != "utf_8", x.chaos, ENCODINGS.index(x.encoding)), default=None)
    if match is None:
        raise DataError(
            f"{path.name} is not text in a known encoding. Name one with --encoding or, "
            "if it is a workbook or Parquet, end its name in .xlsx, .xls, .ods or .parquet."
        )
    is_certain = match.encoding == "ascii" or match.encoding.startswith("utf")
    guess = f"The text was read as {match.encoding}. If letters look wrong, name another with --encoding."
    return str(match), [] if is_certain else [guess]


def _split(text: str, separator: str, *, strict: bool = False) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(
            csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
        )
    except csv.Error as error:
        raise DataError(f'Row {len(rows) + 1} opens a quotation mark (") and does not close it. Remove it.') from error
    return rows


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    numbers = [cell for cell in {cell.strip() for row in rows for cell in row} if re.match(NUMBER, cell)]
    clear = Counter("".join(number for number in numbers if not re.match(AMBIGUOUS, number)))
    seen = Counter("" if separator == "," else "".join(numbers))
    usual = "," if separator == ";" else "."
    return max(".,", key=lambda mark: (clear[mark], seen[mark], mark == usual))


def _parse(text: str, separator: str, width: int, header_row: int, notes: list[str]) -> tuple[pa.Table, Ints]:
    """The rows under the header, and their numbers in a spreadsheet."""
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number] = row.text
        return "skip"

    content = text.encode()
    schema = pa.schema((str(number), pa.large_string()) for number in range(width))
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        # Rows are numbered only on one thread.
        pyarrow.csv.ReadOptions(column_names=schema.names, use_threads=False, block_size=min(len(content) + 1, 2**30)),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
    )
    count = len(table) + len(uneven)
    if count < content.count(b"\n" if b"\n" in content else b"\r") + (text[-1] not in "\r\n"):
        _split(text, separator, strict=True)  # Some cell spans lines: a stray quote must not swallow trees.

    numbers = np.delete(np.arange(1, count + 1), np.array(list(uneven), dtype=int) - 1)
    if mended := _mend({row: line for row, line in uneven.items() if row > header_row}, separator, width, notes):
        table = pa.concat_tables([table, pa.table(list(zip(*mended.values(), strict=True)), schema=schema)])
        numbers = np.append(numbers, list(mended))
        table, numbers = table.take(numbers.argsort()), np.sort(numbers)
    first = np.searchsorted(numbers, header_row, side="right")
    return table.slice(first), numbers[first:]


def _mend(lines: dict[int, str], separator: str, width: int, notes: list[str]) -> dict[int, list[str]]:
    """Rows of another length than the header, evened out where only empty cells at the end can be the cause."""
    rows = {number: _split(line, separator)[0] for number, line in lines.items()}
    for number, cells in rows.items():
        if "".join(cells[width:]).strip():
            raise DataError(
                f"Row {number} has {len(cells)} cells, but the header has {width}: {lines[number][:80]!r}. "
                f"Name every column, and put quotes around any value that holds {separator!r}."
            )
    if short := [number for number, cells in rows.items() if len(cells) < width and "".join(cells).strip()]:
        notes.append(
            f"Rows shorter than the header ({len(short):,}, from row {short[0]}) were read as ending in blanks."
        )
    return {number: (cells + [""] * width)[:width] for number, cells in rows.items()}
