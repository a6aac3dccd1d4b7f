"""The Tucson format of ring widths: a series id, a year and a decade of widths on each line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.errors import DataError

# The marker that ends a series also gives its unit.
UNITS_PER_MM = {999: 100, -9999: 1000}
UNMEASURED = -999
HEADER_LINES = 3
FIELD = 6

# An id and a year fill 12 columns, and may touch. A year before -999 takes a column from the id.
FIXED = re.compile(r"(.{7}(?=-\d{4})|.{8})(-\d{4}|(?=[ \d-]{3}\d).{4})(.{1,60})(.*)", re.ASCII)
# Long ids and tabs leave the columns, and keep the spaces between values.
SPACED = re.compile(r"\s*(\S+)\s+(-?\d{1,5})((?:\s+-?\d{1,6}){1,11})", re.ASCII)
WHOLE = re.compile(r" *-?\d+", re.ASCII)


class Series(NamedTuple):
    """Measured rings from the inside out, each with its line in the file. Years may have gaps."""

    name: str
    years: Ints
    widths_mm: Floats
    lines: Ints


class _Row(NamedTuple):
    line: int
    name: str
    year: int
    values: list[int]


def parse_tucson(text: str, file: str, notes: list[str]) -> list[Series]:
    """The file's series in order. Two have one name only if the second does not come after the first in time."""
    found: list[Series] = []
    latest: dict[str, int] = {}
    for run in _runs(_rows(text, file, notes)):
        part = _series(run, file, notes)
        at = latest.get(part.name)
        if at is not None and found[at].years[-1] < part.years[0]:
            _, years, widths, lines = found[at]
            found[at] = Series(
                part.name, np.r_[years, part.years], np.r_[widths, part.widths_mm], np.r_[lines, part.lines]
            )
            notes.append(f"Series {part.name!r} resumes on line {run[0].line}, and was read as one core.")
        else:
            latest[part.name] = len(found)
            found.append(part)
    return found


def _rows(text: str, file: str, notes: list[str]) -> list[_Row]:
    # Files from DOS end in Ctrl-Z.
    lines = enumerate((line.rstrip() for line in re.split(r"\r\n?|\n", text.rstrip("\x1a\r\n"))), 1)
    filled = {number: line for number, line in lines if line and not line.startswith("#")}
    rows = {number: _row(number, line) for number, line in filled.items()}
    first = next((row for row in rows.values() if row), None)
    if not filled:
        raise DataError(f"{file} has no ring widths. Save or export it again.")
    for position, (number, line) in enumerate(filled.items()):
        # A header has the site's id, so a line with the first series' id is a damaged row.
        if first and number < first.line and position < HEADER_LINES and not _begins(line, first.name):
            continue
        if rows[number] is None:
            raise DataError(
                f"Line {number} of {file} is not a series id, a year and up to ten ring widths: {line[:80]!r}. "
                "Correct it, or begin it with # if it is a comment."
            )
    if first and (skipped := sum(number < first.line for number in filled)):
        notes.append(f"The lines before line {first.line} ({skipped}) were read as a header.")
    return [row for row in rows.values() if row]


def _begins(line: str, name: str) -> bool:
    return line.startswith(name) and not re.match(r".{6} [123] ", line)


def _row(number: int, line: str) -> _Row | None:
    if fixed := FIXED.fullmatch(line):
        name, year, body, rest = fixed.groups()
        fields = [body[start : start + FIELD] for start in range(0, len(body), FIELD)]
        # After the tenth width there may be a stop marker, or a remark.
        if rest.strip() in map(str, UNITS_PER_MM):
            fields.append(rest)
        while fields and fields[-1].isspace():
            fields.pop()
        is_aligned = len(body) % FIELD == 0 and not rest[:1].isdigit()
        are_whole = all(WHOLE.fullmatch(field) for field in (year, *fields) if not field.isspace())
        if name.strip() and fields and is_aligned and are_whole:
            return _Row(number, name.strip(), int(year), [UNMEASURED if f.isspace() else int(f) for f in fields])
    if spaced := SPACED.fullmatch(line):
        return _Row(number, spaced[1], int(spaced[2]), [int(value) for value in spaced[3].split()])
    return None


def _runs(rows: list[_Row]) -> Iterator[list[_Row]]:
    """Rows whose years follow on. Only this tells the marker 999 from a width of 999."""
    run = rows[:1]
    for row in rows[1:]:
        last = run[-1]
        if row.name != last.name or row.year != last.year + len(last.values) or -9999 in last.values:
            yield run
            run = []
        run.append(row)
    yield run


def _series(run: list[_Row], file: str, notes: list[str]) -> Series:
    last = run[-1]
    values = np.array([value for row in run for value in row.values])
    lines = np.array([row.line for row in run for _ in row.values], dtype=np.int64)
    # Some programs fill the last decade with zeros after the marker.
    stop = int(np.flatnonzero(values).max(initial=0))
    if values[stop] not in UNITS_PER_MM or -9999 in values[:stop]:
        raise DataError(
            f"Line {last.line} of {file} does not end series {last.name!r} with 999 or -9999, and no line for "
            f"{last.year + len(last.values)} follows it. Look there for a lost width, line or stop marker."
        )
    measured = np.flatnonzero(values[:stop] >= 0)
    if not len(measured):
        raise DataError(f"Line {last.line} of {file} ends series {last.name!r}, which has no rings. Remove it.")
    if values[stop] == 999 and len(doubtful := lines[:stop][values[:stop] == 999]):
        notes.append(f"The 999 within series {last.name!r}, on line {doubtful[0]}, was read as a ring of 9.99 mm.")
    return Series(last.name, run[0].year + measured, values[measured] / UNITS_PER_MM[values[stop]], lines[measured])
