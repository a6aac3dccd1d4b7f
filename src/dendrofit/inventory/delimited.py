"""Reading CSV and its relatives. Every cell stays the text that it was."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dendrofit.arrays import Ints
from dendrofit.errors import DataError
from dendrofit.inventory.cells import AMBIGUOUS, NUMBER
from dendrofit.inventory.columns import Columns
from dendrofit.inventory.layout import find_header, lay_out_batches
from dendrofit.inventory.notes import Counted, added_up
from dendrofit.inventory.source import Dialect, Source
from dendrofit.inventory.text import opened

SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 65_536
_MOST_CHARACTERS = 2**24  # in a batch, however wide its rows


def read_delimited(path: Path, options: Columns, batch_size: int) -> Iterator[Source]:
    """In batches of about `batch_size` rows."""
    with opened(path, options.encoding) as (file, notes):
        start = file.tell()
        sample = _unfenced(file.read(SAMPLE_CHARACTERS))
        file.seek(start)
        if not sample or sample.isspace():
            raise DataError(f"{path.name} is empty. Save or export it again.")

        samples = {separator: _split(sample, separator) for separator in SEPARATORS}
        headers = {separator: find_header(rows, options) for separator, rows in samples.items()}
        separator = max(headers, key=lambda separator: headers[separator][:3])
        if not headers[separator].texts:
            raise DataError(
                f"{path.name} has no header. Add a first row that names the columns, such as dbh and height."
            )
        rows, position = samples[separator], headers[separator].position
        # Whole numbers show no decimal mark, and a large file's first rows may have nothing else.
        is_shown = separator == "," or _has_fraction(sample, separator)
        later = [] if is_shown else _first_fractions(file, separator)
        file.seek(start)
        dialect = Dialect(separator, _decimal_mark(rows[position + 1 :] + later, separator))

        size = min(-(-batch_size * len(sample) // len(rows)), _MOST_CHARACTERS)
        bodies = _bodies(file, size, separator, len(rows[position]), position + 1, notes)
        for batch in lay_out_batches(path.name, rows[position], bodies, dialect):
            yield replace(batch, notes=(*added_up(notes), *batch.notes))
            notes.clear()


def _unfenced(text: str) -> str:
    """Without the fences of text pasted from Markdown. The emptied lines keep the rows' numbers."""
    return re.sub(r"(?m)^```\w*", "", text) if "`" in text else text


def _rows(lines: Iterable[str], separator: str, *, strict: bool = False, before: int = 0) -> Iterator[list[str]]:
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            before += 1
            yield row
    except csv.Error as error:
        raise DataError(f'Row {before + 1} opens a quotation mark (") and does not close it. Remove it.') from error


def _split(text: str, separator: str) -> list[list[str]]:
    return list(_rows(io.StringIO(text, newline=""), separator))


def _has_fraction(text: str, separator: str) -> bool:
    if "." not in text and "," not in text:
        return False
    pattern = rf'(^|[{separator}\r\n]) *"?[-+]?\d+[.,]\d+"? *([{separator}\r\n]|$)'
    return pc.match_substring_regex(text, pattern).as_py()


def _first_fractions(file: io.TextIOBase, separator: str) -> list[list[str]]:
    """The first block of rows that has a number with decimals, split roughly."""
    while text := file.read(SAMPLE_CHARACTERS) + file.readline():
        if _has_fraction(text, separator):
            return [line.replace('"', "").split(separator) for line in text.splitlines()]
    return []


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    numbers = [cell for cell in {cell.strip() for row in rows for cell in row} if re.match(NUMBER, cell)]
    clear = Counter("".join(number for number in numbers if not re.match(AMBIGUOUS, number)))
    seen = Counter("" if separator == "," else "".join(numbers))
    usual = "," if separator == ";" else "."
    return max(".,", key=lambda mark: (clear[mark], seen[mark], mark == usual))


def _bodies(
    file: io.TextIOBase, size: int, separator: str, width: int, header_row: int, notes: list[str]
) -> Iterator[tuple[pd.DataFrame, Ints]]:
    """The rows under the header, `size` characters at a time, and their numbers in a spreadsheet."""
    before = 0
    while text := file.read(size) + file.readline():
        text = _unfenced(text)
        table, uneven = _parse(text, separator, width)
        if '"' in text and _has_cell_of_several_lines(text, len(table) + len(uneven), table, uneven):
            table, uneven = _parse(_to_end_of_row(text, file, separator, before), separator, width)
        numbers = before + np.delete(np.arange(1, len(table) + len(uneven) + 1), np.array(list(uneven), dtype=int) - 1)
        lines = {before + row: line for row, line in uneven.items() if before + row > header_row}
        before += len(table) + len(uneven)
        if mended := _mend(lines, separator, width, notes):
            table = pa.concat_tables([table, pa.table(list(zip(*mended.values(), strict=True)), schema=table.schema)])
            numbers = np.append(numbers, list(mended))
            table, numbers = table.take(numbers.argsort()), np.sort(numbers)
        first = np.searchsorted(numbers, header_row, side="right")
        yield table.slice(first).to_pandas(), numbers[first:]


def _parse(text: str, separator: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """The rows of `width` cells, and the others by their numbers."""
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number] = row.text
        return "skip"

    content = text.encode() or b"\n"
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
    return table, uneven


def _has_cell_of_several_lines(text: str, rows: int, table: pa.Table, uneven: dict[int, str]) -> bool:
    if rows < text.count("\n" if "\n" in text else "\r") + (text[-1] not in "\r\n"):
        return True
    # One that opens on the last line leaves the count right.
    return '"' in uneven[rows] if rows in uneven else table.columns[-1][-1].as_py().endswith(("\r", "\n"))


def _to_end_of_row(text: str, file: io.TextIOBase, separator: str, before: int) -> str:
    """The text, with the lines that finish its last row. A stray quote must not swallow trees, so it is refused."""
    every, own, length = list[str](), list[str](), 0

    def lines() -> Iterator[str]:
        for line in chain(io.StringIO(text, newline=""), iter(file.readline, "")):
            own.append(line)
            yield line

    for number, row in enumerate(_rows(lines(), separator, before=before), before):
        if len(own) > 1 or (row and row[-1].endswith(("\r", "\n"))):
            next(_rows(own, separator, strict=True, before=number))
        every.append("".join(own))
        own.clear()
        if (length := length + len(every[-1])) >= len(text):
            break
    return "".join(every)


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
        text = "Rows shorter than the header ({count}, from row {first}) were read as ending in blanks."
        notes.append(Counted(text, len(short), short))
    return {number: (cells + [""] * width)[:width] for number, cells in rows.items()}
