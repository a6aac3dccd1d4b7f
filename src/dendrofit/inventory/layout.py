"""Where the trees lie on a page that may also hold titles, units, gaps and totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Ints
from dendrofit.inventory.cells import NUMBER
from dendrofit.inventory.columns import MEASURES, Columns
from dendrofit.inventory.names import distinct, role_of, unit_called, words
from dendrofit.inventory.source import Dialect, Source, stacked

SEARCHED_ROWS = 50
_MOST_SUMMARIES = 20
SUMMARY = re.compile(
    "(grand |sub ?)?(totals?|totale|totaux|sum|soma|suma|summe|gesamt|mean|average|media|promedio|mittel|mittelwert"
    "|moyenne|合计|总计|平均)( geral| general)?"
)


class Header(NamedTuple):
    """A row that might be the header. The likeliest compares greatest."""

    measures: int
    roles: int
    texts: int
    position: int


def find_header(rows: Sequence[Sequence[object]], options: Columns) -> Header:
    named = {tuple(words(name)): role for role, names in options.named().items() for name in names}

    def weigh(position: int, row: Sequence[object]) -> Header:
        filled = [text for cell in row if (text := str(cell).strip())]
        texts = [text for text in filled if not re.match(NUMBER, text)]
        roles = {role for text in texts if (role := named.get(tuple(words(text))) or role_of(text))}
        if len(roles) <= len(filled) - len(texts):  # "Plot:, 12" is a title, and a tree's class may be "D".
            roles = set()
        return Header(len(roles.intersection(MEASURES)), len(roles), len(texts), position)

    headers = [weigh(position, row) for position, row in enumerate(rows[:SEARCHED_ROWS])]
    return max(headers, key=lambda header: header[:3], default=Header(0, 0, 0, 0))


def lay_out(
    name: str, header: Sequence[object], body: pd.DataFrame, row_numbers: Ints, dialect: Dialect | None = None
) -> Source:
    """The table in `body`, which holds every row under the header with "" for an empty cell."""
    return next(lay_out_batches(name, header, [(body, row_numbers)], dialect)).without_spare_columns()


def lay_out_batches(
    name: str, header: Sequence[object], bodies: Iterable[tuple[pd.DataFrame, Ints]], dialect: Dialect | None
) -> Iterator[Source]:
    """The same, for rows that come in batches."""
    titles = [" ".join(str(cell).split()) for cell in header]
    names = distinct(title or f"column_{number}" for number, title in enumerate(titles, 1))
    untitled = [name for name, title in zip(names, titles, strict=True) if not title]
    held = Source(name, pd.DataFrame(columns=names), np.zeros(0, dtype=np.int64), dialect)
    is_first = True
    for body, row_numbers in bodies:
        body = body.set_axis(names, axis=1)
        spare = frozenset(column for column in untitled if not _filled(body[column]).any())
        batch = _without_blank_rows(Source(name, body, row_numbers, dialect, held.units, spare=spare))
        if batch.table.empty:
            continue
        if is_first:
            held, is_first = _without_units(batch), False
        elif len(batch.table) > _MOST_SUMMARIES and len(held.table):
            yield held
            held = batch
        else:  # The closing rows must end up in one batch, with the tree before them.
            held = stacked([held, batch])
    yield _without_summaries(held)


def _without_blank_rows(batch: Source) -> Source:
    blank = np.arange(len(batch.table))
    for _, column in batch.table.items():
        blank = blank[~_filled(column if len(blank) == len(column) else column.iloc[blank])]
    return batch.take(np.delete(np.arange(len(batch.table)), blank)) if len(blank) else batch


def _without_units(batch: Source) -> Source:
    if (units := _units(batch.table.iloc[0])) is None:
        return batch
    note = f"Row {batch.row_numbers[0]} was read as the columns' units."
    return replace(batch.take(slice(1, None)), units=units, notes=(note,))


def _without_summaries(batch: Source) -> Source:
    for _ in range(_MOST_SUMMARIES):
        if batch.table.empty or not _ends_in_summary(batch.table.iloc[-2:]):
            break
        note = f"Row {batch.row_numbers[-1]} is a total or a mean, not a tree, and was left out."
        batch = replace(batch.take(slice(-1)), notes=(*batch.notes, note))
    return batch


def _filled(column: pd.Series) -> Bools:
    text = column.astype("str").str
    return ((text.len() != 0) & ~text.isspace()).to_numpy()


def _units(row: pd.Series) -> dict[str, str] | None:
    """Each column's unit, if this is a row of units. A dash there means that a column has none."""
    if any(re.match(NUMBER, str(cell).strip()) for cell in row):
        return None
    units = {name: unit for name, cell in row.items() if (unit := unit_called(str(cell)))}
    # A lone "M" or "in" elsewhere could be a code.
    measured = any(role_of(name) in MEASURES for name in units)
    only_dashes = not any(str(cell).strip(" -") for cell in row)
    return units if measured or len(units) > 1 or only_dashes else None


def is_summary(text: str) -> bool:
    return bool(SUMMARY.fullmatch(" ".join(words(text))))


def _ends_in_summary(rows: pd.DataFrame) -> bool:
    firsts = [next((cell for cell in row if str(cell).strip()), "") for row in rows.to_numpy()]
    # A plot may be called "Media", but then the tree before is in it too.
    return firsts.count(firsts[-1]) == 1 and is_summary(str(firsts[-1]))
