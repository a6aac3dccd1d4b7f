"""Where the trees lie on a page that may also hold titles, units, gaps and totals."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Ints
from dendrofit.inventory.cells import NUMBER
from dendrofit.inventory.columns import MEASURES, Columns
from dendrofit.inventory.names import distinct, role_of, unit_called, words
from dendrofit.inventory.source import Dialect, Source

SEARCHED_ROWS = 50
SUMMARY = re.compile(
    "(grand )?(totals?|totale|totaux|sum|soma|suma|summe|gesamt|mean|average|media|promedio|mittel|mittelwert|moyenne"
    "|合计|总计|平均)( geral| general)?"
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
    titles = [" ".join(str(cell).split()) for cell in header]
    filled = np.array([_filled(body[column]) for column in body.columns], dtype=bool)
    wanted = filled.any(axis=1) | np.array([bool(title) for title in titles])
    names = distinct(title or f"column_{number}" for number, title in enumerate(titles, 1))
    body = body.set_axis(names, axis=1).loc[:, wanted]

    kept = np.flatnonzero(filled.any(axis=0))
    notes = []
    units = _units(body.iloc[kept[0]]) if len(kept) else None
    if units is not None:
        notes.append(f"Row {row_numbers[kept[0]]} was read as the columns' units.")
        kept = kept[1:]
    while len(kept) and _ends_in_summary(body.iloc[kept[-2:]]):
        notes.append(f"Row {row_numbers[kept[-1]]} is a total or a mean, not a tree, and was left out.")
        kept = kept[:-1]
    table = body if len(kept) == len(body) else body.iloc[kept].reset_index(drop=True)
    return Source(name, table, row_numbers[kept], dialect, units or {}, tuple(notes))


def _filled(column: pd.Series) -> Bools:
    return (column.astype("str").str.strip() != "").to_numpy()


def _units(row: pd.Series) -> dict[str, str] | None:
    """Each column's unit, if this is a row of units. A dash there means that a column has none."""
    if any(re.match(NUMBER, str(cell).strip()) for cell in row):
        return None
    units = {name: unit for name, cell in row.items() if (unit := unit_called(str(cell)))}
    # A lone "M" or "in" elsewhere could be a code.
    measured = any(role_of(name) in MEASURES for name in units)
    only_dashes = not any(str(cell).strip(" -") for cell in row)
    return units if measured or len(units) > 1 or only_dashes else None


def _ends_in_summary(rows: pd.DataFrame) -> bool:
    firsts = [next((cell for cell in row if str(cell).strip()), "") for row in rows.to_numpy()]
    # A plot may be called "Media", but then the tree before is in it too.
    return firsts.count(firsts[-1]) == 1 and bool(SUMMARY.fullmatch(" ".join(words(str(firsts[-1])))))
