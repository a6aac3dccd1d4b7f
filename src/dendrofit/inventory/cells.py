"""What a column's cells say: numbers, labels or nothing."""

from collections.abc import Sequence
from contextlib import suppress
from enum import Flag, auto
from functools import cache, cached_property, reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.inventory.arrow import in_one_piece

BLANKS = ("", "na", "n/a", "#n/a", "<na>", "n.a.", "nan", "null", "-", "--", "–", "—", ".", "?")
NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
# 1.234 and 1,234 are a little over one in some countries, and over a thousand in others.
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# Thousands marks that cannot be anything else, since a decimal mark follows or they are spaces.
GROUPED = {
    ".": r"^[-+]?\d{1,3}(\.\d{3})+,\d+$",
    ",": r"^[-+]?\d{1,3}(,\d{3})+\.\d+$",
    " ": r"^[-+]?\d{1,3}( \d{3})+([.,]\d+)?$",
}
# As numbers, these would lose a leading zero or their last digits.
CODE = r"^(0\d+|\d{16,})$"
PADDING = ' \t\r\n\0"\u200b\ufeff'


class Trait(Flag):
    """What some cell of a column is. The traits of a column's batches add up to its own."""

    TEXT = auto()  # neither blank nor a number
    CODE = auto()
    SIGN = auto()  # anything at all, even a "?"
    NUMBER = auto()
    FRACTION = auto()  # anything but a blank or a whole number
    GAP = auto()
    CLEAR_POINT = auto()
    CLEAR_COMMA = auto()
    AMBIGUOUS_POINT = auto()
    AMBIGUOUS_COMMA = auto()
    TIME = auto()  # a date with a time of day

    def doubtful_marks(self, decimal: str) -> list[str]:
        """The column's own clear cases show its decimal mark. Without any, the file's mark stands."""
        shown = [mark for mark, (clear, _) in _MARKS.items() if clear in self] or [decimal]
        return [mark for mark, (_, ambiguous) in _MARKS.items() if ambiguous in self and mark not in shown]


_MARKS = {".": (Trait.CLEAR_POINT, Trait.AMBIGUOUS_POINT), ",": (Trait.CLEAR_COMMA, Trait.AMBIGUOUS_COMMA)}


class _Parsed(NamedTuple):
    numbers: Floats  # with every point or comma taken as a decimal mark
    marks: Trait
    ambiguous: dict[str, Bools]


class Cells:
    """A column as text. Each distinct spelling is examined once, which is what makes a large file quick."""

    def __init__(self, column: pd.Series, decimal: str = ".", missing: Sequence[str] = ()) -> None:
        text, self._rows = spellings(column)
        self._text = pc.utf8_trim(pc.utf8_normalize(text, "NFKC"), PADDING)
        self._decimal = decimal
        blanks = pa.array([*BLANKS, *(code.strip().lower() for code in missing)], self._text.type)
        self._blank = flags(pc.is_in(pc.utf8_lower(self._text), blanks))

    def numbers(self) -> Floats:
        """NaN where a cell is blank or is not a number."""
        return self._numbers[self._rows]

    def decimals(self) -> Floats:
        """The numbers, with no doubt that a point or comma is a decimal mark."""
        return self._parsed.numbers[self._rows]

    def unreadable(self) -> Bools:
        """Where a cell is neither blank nor a number."""
        return (np.isnan(self._numbers) & ~self._blank)[self._rows]

    def traits(self) -> Trait:
        is_number = np.isfinite(self._parsed.numbers)
        found = {
            Trait.TEXT: ~is_number & ~self._blank,
            Trait.CODE: matches(self._text, CODE),
            Trait.SIGN: flags(pc.not_equal(self._text, "")),
            Trait.NUMBER: is_number,
            Trait.FRACTION: ~matches(self._text, r"^-?\d+$") & ~self._blank,
            Trait.GAP: ~is_number[self._rows],
        }
        return reduce(or_, (trait for trait, cells in found.items() if cells.any()), self._parsed.marks)

    def labels(self) -> pd.Series:
        """Text that is the same from every file format: 7, 7.0 and " 7" are "7", while 007 stays."""
        text = pc.replace_substring_regex(self._text, r"^(-?\d+)[.,]0+$", r"\1")
        return pc.if_else(self._blank, None, text).take(self._rows).to_pandas()

    @cached_property
    def _numbers(self) -> Floats:
        numbers, marks, ambiguous = self._parsed
        for mark in marks.doubtful_marks(self._decimal):
            numbers = np.where(ambiguous[mark], np.nan, numbers)
        return numbers

    @cached_property
    def _parsed(self) -> _Parsed:
        text = self._text
        if not ((readable := matches(text, NUMBER)) | self._blank).all():
            text = pc.replace_substring(text, "−", "-")
            for mark, pattern in GROUPED.items():
                if (grouped := matches(text, pattern)).any():
                    text = pc.if_else(grouped, pc.replace_substring(text, mark, ""), text)
            readable = matches(text, NUMBER)
        readable = readable & ~self._blank
        is_ambiguous, marks, ambiguous = matches(text, AMBIGUOUS), Trait(0), {}
        for mark, (clear, unclear) in _MARKS.items():
            marked = flags(pc.match_substring(text, mark)) & readable
            ambiguous[mark] = marked & is_ambiguous
            marks |= clear if (marked & ~is_ambiguous).any() else marks
            marks |= unclear if ambiguous[mark].any() else marks
        numbers = pc.if_else(readable, pc.replace_substring(text, ",", "."), "nan").cast(pa.float64()).to_numpy()
        return _Parsed(np.where(np.isfinite(numbers), numbers, np.nan), marks, ambiguous)


def typed(column: pd.Series, decimal: str = ".", *, is_label: bool = False, traits: Trait | None = None) -> pd.Series:
    """A column of text as numbers, if that loses nothing. Labels 1.1 and 1.10 differ, so they stay text.

    `traits` are those of the whole column, where this is a batch of it.
    """
    cells = cache(lambda: Cells(column, decimal))
    traits = cells().traits() if traits is None else traits
    is_whole = Trait.FRACTION not in traits
    are_signs = Trait.SIGN in traits and Trait.NUMBER not in traits  # A lone "?" has a meaning of its own.
    if traits & (Trait.TEXT | Trait.CODE) or are_signs or traits.doubtful_marks(decimal) or (is_label and not is_whole):
        return column
    numbers = pd.Series(cells().decimals(), index=column.index, name=column.name)
    return numbers.astype("int64") if is_whole and Trait.GAP not in traits else numbers


def has_times(column: pd.Series) -> bool:
    if column.dtype.kind != "M":
        return False
    local = column.dt.tz_localize(None)  # Where summer time starts at midnight, that day has none.
    return bool((local > local.dt.normalize()).any())


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def spellings(column: pd.Series) -> tuple[pa.Array, Ints]:
    """The column's distinct values as text, with "" for an empty cell, and which of them each row holds."""
    rows, values = pd.factorize(column if is_numeric(column) else as_text(column))
    distinct = in_one_piece(pa.array(values))
    text = distinct.cast(pa.large_string())
    if pa.types.is_floating(distinct.type):  # A long id would otherwise be written with an exponent.
        is_whole = _are_whole(distinct.to_numpy())
        text = pc.replace_with_mask(text, is_whole, distinct.filter(is_whole).cast(pa.int64()).cast(text.type))
    return pa.concat_arrays([pa.array([""], text.type), text]), rows + 1


def as_text(column: pd.Series) -> pd.Series:
    """Bytes that are no text, such as a geometry, become hexadecimal, as a GIS writes them."""
    if column.dtype == object and pd.api.types.infer_dtype(column) == "bytes":
        column = column.map(_decoded, na_action="ignore")
    return column.astype("str")


def matches(text: pa.Array, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(text, pattern))


def flags(truths: pa.Array) -> Bools:
    return truths.to_numpy(zero_copy_only=False)


def _decoded(value: bytes) -> str:
    with suppress(UnicodeError):
        if b"\0" not in value:
            return value.decode()
    return value.hex().upper()


def _are_whole(numbers: Floats) -> Bools:
    return (np.abs(numbers) < 2**53) & (numbers == np.trunc(numbers))
