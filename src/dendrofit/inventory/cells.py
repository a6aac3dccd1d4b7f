"""What a column's cells say: numbers, labels or nothing."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit.arrays import Bools, Floats, Ints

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

    def unreadable(self) -> Bools:
        """Where a cell is neither blank nor a number."""
        return (np.isnan(self._numbers) & ~self._blank)[self._rows]

    def are_codes(self) -> bool:
        return bool(matches(self._text, CODE).any())

    def are_marks(self) -> bool:
        """Whether there is no number, but some sign such as "?" that has a meaning of its own."""
        return bool(np.isnan(self._numbers).all() and matches(self._text, ".").any())

    def are_whole(self) -> bool:
        return bool((matches(self._text, r"^-?\d+$") | self._blank).all())

    def labels(self) -> pd.Series:
        """Text that is the same from every file format: 7, 7.0 and " 7" are "7", while 007 stays."""
        text = pc.replace_substring_regex(self._text, r"^(-?\d+)[.,]0+$", r"\1")
        return pc.if_else(self._blank, None, text).take(self._rows).to_pandas()

    @cached_property
    def _numbers(self) -> Floats:
        text = pc.replace_substring(self._text, "−", "-")
        for mark, pattern in GROUPED.items():
            if (grouped := matches(text, pattern)).any():
                text = pc.if_else(grouped, pc.replace_substring(text, mark, ""), text)
        readable = matches(text, NUMBER) & ~self._blank
        ambiguous = matches(text, AMBIGUOUS)
        marked = {mark: flags(pc.match_substring(text, mark)) for mark in ".,"}
        # The column's own clear cases show its decimal mark. Without any, the file's mark stands.
        shown = [mark for mark, cells in marked.items() if (cells & readable & ~ambiguous).any()] or [self._decimal]
        for mark in marked.keys() - shown:
            readable &= ~(ambiguous & marked[mark])
        numbers = pc.if_else(readable, pc.replace_substring(text, ",", "."), "nan").cast(pa.float64()).to_numpy()
        return np.where(np.isfinite(numbers), numbers, np.nan)


def typed(column: pd.Series, decimal: str = ".", *, is_label: bool = False) -> pd.Series:
    """A column of text as numbers, if that loses nothing. Labels 1.1 and 1.10 differ, so they stay text."""
    cells = Cells(column, decimal)
    if cells.unreadable().any() or cells.are_codes() or cells.are_marks() or (is_label and not cells.are_whole()):
        return column
    numbers = pd.Series(cells.numbers(), index=column.index, name=column.name)
    return numbers.astype("int64") if cells.are_whole() and not numbers.hasnans else numbers


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def spellings(column: pd.Series) -> tuple[pa.Array, Ints]:
    """The column's distinct values as text, with "" for an empty cell, and which of them each row holds."""
    rows, values = pd.factorize(column if is_numeric(column) else column.astype("str"))
    distinct = pa.array(values)
    if isinstance(distinct, pa.ChunkedArray):
        distinct = distinct.combine_chunks()
    if pa.types.is_floating(distinct.type) and _are_whole(distinct.to_numpy()):
        distinct = distinct.cast(pa.int64())  # A long id would otherwise be written with an exponent.
    text = pa.concat_arrays([pa.array([""], pa.large_string()), distinct.cast(pa.large_string())])
    return text, rows + 1


def matches(text: pa.Array, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(text, pattern))


def flags(truths: pa.Array) -> Bools:
    return truths.to_numpy(zero_copy_only=False)


def _are_whole(numbers: Floats) -> bool:
    return bool(((np.abs(numbers) < 2**53) & (numbers == np.trunc(numbers))).all())
