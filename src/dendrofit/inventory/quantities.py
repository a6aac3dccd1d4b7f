"""The columns that must hold numbers: diameter, height, age, area and place."""

import re

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.errors import DataError
from dendrofit.inventory.cells import AMBIGUOUS, Cells, is_numeric
from dendrofit.inventory.columns import MEASURES, STAND_VALUES, Columns, flag
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.names import unit_of
from dendrofit.inventory.notes import Counted
from dendrofit.inventory.source import Source
from dendrofit.inventory.units import METRES, SQUARE_METRES

POSITIVE = (*MEASURES, *STAND_VALUES, "plot_area")
NOT_NEGATIVE = ("age", "expansion")
_DISPENSABLE = ("age", "lat", "lon")  # A gap in one weights no tree wrongly.
SMALLEST_PLOT_M2 = 2


def read_quantity(
    source: Source, name: str, role: str, options: Columns, notes: list[str], judged: Judgements
) -> Floats | None:
    """A column's numbers in its own unit, with NaN for not measured. None if it only has the name of a number."""
    column, codes = source.column(name), options.missing_codes(source.decimal)
    if is_numeric(column):
        values = column.to_numpy(float, na_value=np.nan)
        unreadable = np.isinf(values)
    else:
        cells = Cells(column, source.decimal, codes)
        values, unreadable = cells.numbers(), cells.unreadable()

    def is_text() -> bool:
        if role in MEASURES or role in options.named() or not unreadable.any():
            return False
        return role in STAND_VALUES or bool(unreadable.sum() >= np.isfinite(values).sum())

    if judged.of(f"{role} is text", is_text):
        notes.append(f"Column {name!r} holds text, so it was not taken as the {role}.")
        return None
    if unreadable.any() and (role not in _DISPENSABLE or role in options.named()):
        raise DataError(_not_a_number(source, name, unreadable))
    if unreadable.any():
        text = "Cells of column {name!r} that are not numbers ({count}, from row {first}) were read as blank."
        notes.append(Counted(text, unreadable.sum(), source.row_numbers[unreadable], name=name))
        values = np.where(unreadable, np.nan, values)

    if codes:
        values = np.where(np.isin(values, Cells(pd.Series(codes), source.decimal).numbers()), np.nan, values)
    impossible = values <= 0 if role in POSITIVE else (values < 0) & (role in NOT_NEGATIVE)
    if impossible.any():
        kind = "Zero and negative" if role in POSITIVE else "Negative"
        text = kind + " values in column {name!r} ({count}) were read as not measured."
        notes.append(Counted(text, impossible.sum(), name=name))
    return np.where(impossible, np.nan, values)


def length_unit(source: Source, name: str, role: str) -> str | None:
    """The unit that the file gives for a diameter or a height."""
    unit = _unit(source, name)
    if unit and unit not in METRES:
        raise DataError(f"Column {name!r} is in {unit}, which is no length. Name another with {flag(role)}.")
    return unit


def stand_value_unit(source: Source, name: str, trees_unit: str) -> str:
    """The unit of a user's stand value: its own if the file gives one, else that of the trees."""
    unit = _unit(source, name)
    return unit if unit and unit in METRES else trees_unit


def area_unit(areas: Floats, source: Source, name: str, dbh_unit: str, notes: list[str]) -> str:
    unit = _unit(source, name)
    if unit not in SQUARE_METRES:
        unit = "m2"
        if (areas <= SMALLEST_PLOT_M2).any() and not (areas > SMALLEST_PLOT_M2).any():
            unit = "ac" if dbh_unit == "in" else "ha"
            notes.append(f"Column {name!r} is too small for m², so it was read in {unit}. End its name in the unit.")
    return unit


def _unit(source: Source, name: str) -> str | None:
    return unit_of(name) or source.units.get(name)


def _not_a_number(source: Source, name: str, unreadable: Bools) -> str:
    first = int(unreadable.argmax())
    value = str(source.column(name).iloc[first]).strip()
    more = unreadable.sum() - 1
    others = f" Rows like it: {'at least ' * source.is_part}{more:,} more." if more else ""
    where = f"{source.place(first)} has {value[:60]!r} in column {name!r}"
    if re.match(AMBIGUOUS, value):
        return f"{where}, which could be a decimal or thousands.{others} Save it without thousands separators."
    return f"{where}, which is not a number.{others} Correct it or, if it means not measured, pass it to --missing."
