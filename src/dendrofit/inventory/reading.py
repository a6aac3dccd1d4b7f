"""The one path by which every command and library call reads trees."""

from dataclasses import fields, replace
from functools import partial
from operator import is_
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.errors import DataError
from dendrofit.inventory.attributes import with_attributes
from dendrofit.inventory.cells import is_numeric, typed
from dendrofit.inventory.columns import JOIN_OPTIONS, LABELS, RING_OPTIONS, ROLES, STAND_VALUES, Columns
from dendrofit.inventory.inventory import Inventory
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.labels import is_blank, plot_columns, read_labels, subtotals, with_filled_down
from dendrofit.inventory.loading import RING_WIDTHS, load_rows
from dendrofit.inventory.names import unused
from dendrofit.inventory.notes import Counted
from dendrofit.inventory.quantities import area_unit, length_unit, read_quantity, stand_value_unit
from dendrofit.inventory.roles import assign_roles
from dendrofit.inventory.source import Source, from_frame
from dendrofit.inventory.status import read_marks, status_columns
from dendrofit.inventory.units import SQUARE_METRES, STANDARD, check_units


def read(source: str | PathLike[str] | pd.DataFrame | Inventory, **options: Any) -> Inventory:
    """Read trees from CSV, a workbook, Parquet, a .rwl file, a folder or a DataFrame. See `Columns` for the options."""
    options = given_options(source, options)
    if isinstance(source, Inventory):
        return _reinterpret(source, options) if options else source
    columns = Columns(**options)
    rows = from_frame(source) if isinstance(source, pd.DataFrame) else load_rows(source, columns)
    return interpret(with_attributes(with_filled_down(rows, columns), columns), columns)


def given_options(source: str | PathLike[str] | pd.DataFrame | Inventory, options: dict[str, Any]) -> dict[str, Any]:
    """Those that were given, if they suit this kind of source."""
    if not isinstance(source, str | PathLike | pd.DataFrame | Inventory):
        raise DataError(f"Trees are a file's name, a DataFrame or an Inventory, not a {type(source).__name__}.")
    options = {name: value for name, value in options.items() if value is not None}
    known = [field.name for field in fields(Columns)]
    if unknown := [name for name in options if name not in known]:
        raise DataError(f"There is no argument {unknown[0]!r}. The options for reading are {', '.join(known)}.")
    has_rings = not isinstance(source, pd.DataFrame | Inventory) and Path(source).suffix.lower() == RING_WIDTHS
    if has_rings and options.setdefault("dbh_unit", "cm") != "cm":
        raise DataError("A .rwl file gives its own unit, and its diameters are in cm. Leave out --dbh-unit.")
    if not has_rings and (misplaced := [name for name in RING_OPTIONS if name in options]):
        raise DataError(f"{misplaced[0]} applies only while reading a .rwl file of ring widths. Leave it out.")
    return options


def _reinterpret(inventory: Inventory, changes: dict[str, Any]) -> Inventory:
    if any(changes.get(name) not in (None, getattr(inventory.options, name)) for name in ("sheet", "encoding")):
        raise DataError(f"{inventory.name} is already read. For another sheet or encoding, read the file again.")
    if "dbh" in changes or "girth" in changes:
        changes = {"dbh": None, "girth": None} | changes
    options = replace(inventory.options, **changes)
    if not changes.keys() & JOIN_OPTIONS:
        return interpret(inventory.source, options)
    if any(getattr(inventory.options, name) is not None for name in JOIN_OPTIONS):
        raise DataError(f"A table is already joined to {inventory.name}. For another, read the file again.")
    return interpret(with_attributes(inventory.source, options), options)


def interpret(source: Source, options: Columns, judged: Judgements | None = None) -> Inventory:
    """Give the columns their meanings. What is already `judged` is not judged again, and gets no note."""
    notes, judged = list(source.notes), Judgements() if judged is None else judged
    roles = judged.of("roles", lambda: find_roles(source, options, notes)).copy()
    roles |= {name: [name] for name in STAND_VALUES if name in source.header and name not in ROLES}

    labels = read_labels(source, roles, notes, judged)
    numbers = {
        role: values
        for role, names in roles.items()
        if role not in LABELS and (values := read_quantity(source, names[0], role, options, notes, judged)) is not None
    }
    if (is_subtotal := subtotals(labels, len(source.table))).any():
        text = "Rows of totals or means ({count}, from row {first}) were not taken for trees."
        notes.append(Counted(text, is_subtotal.sum(), source.row_numbers[is_subtotal]))
        labels = {role: values.mask(is_subtotal) for role, values in labels.items()}
        numbers = {role: np.where(is_subtotal, np.nan, values) for role, values in numbers.items()}
    as_written = {roles[role][0]: values for role, values in numbers.items()}
    if "girth" in numbers:
        roles["dbh"], numbers["dbh"] = roles.pop("girth"), numbers.pop("girth") / np.pi
        notes.append(f"Column {roles['dbh'][0]!r} is a girth, and was divided by π to give the diameter.")
    dbh_unit, height_unit = _standardise(numbers, source, roles, options, notes, judged)

    found = numbers | {role: values.array for role, values in labels.items()}
    standard = {role: found[role] for role in ROLES if role in found}
    roles = {role: roles[role] for role in standard}
    others = _other_columns(source, roles, as_written, notes, judged)
    others |= {name: values for name, values in numbers.items() if name not in ROLES}
    trees = pd.DataFrame(standard | others, index=source.table.index)
    free = [name for name in source.header if not any(name in names for names in roles.values())]
    if status := status_columns(free, source.header, options):
        roles["status"] = status
    marks = read_marks(source, status, options, notes, judged)
    shown = {role: names[0] if len(names) == 1 else tuple(names) for role, names in roles.items()}
    return Inventory(source, options, trees, shown, dbh_unit, height_unit, tuple(notes), marks)


def find_roles(source: Source, options: Columns, notes: list[str]) -> dict[str, list[str]]:
    """Of the rows, only the distinct labels matter."""
    roles = assign_roles(source.header, options, notes)
    for role in "plot", "visit":
        if role in roles and role not in options.named() and is_blank(source, roles[role][0]):
            notes.append(f"Column {roles.pop(role)[0]!r} is empty, so it was not taken as the {role}.")
    if "plot" in roles:
        roles["plot"] = plot_columns(source, roles["plot"], "plot" in options.named(), notes)
    return roles


def _standardise(
    numbers: dict[str, Floats],
    source: Source,
    roles: dict[str, list[str]],
    options: Columns,
    notes: list[str],
    judged: Judgements,
) -> tuple[str, str]:
    """Convert `numbers` to cm, m and m², and return the file's units of diameter and height."""

    def unit(role: str, stated: str | None, usual: str) -> str:
        return stated or (length_unit(source, roles[role][0], role) if role in roles else None) or usual

    units = dbh_unit, height_unit = unit("dbh", options.dbh_unit, "cm"), unit("height", options.height_unit, "m")
    absent = np.full(len(source.table), np.nan)
    dbh, height = numbers.get("dbh", absent), numbers.get("height", absent)
    judged.of("units", lambda: check_units(dbh, height, units, options, notes))
    for measure, trees_unit in (("dbh", dbh_unit), ("height", height_unit)):
        for role in numbers:
            if role == measure:
                numbers[role] = numbers[role] * STANDARD[measure][trees_unit]
            elif STAND_VALUES.get(role) == measure:
                numbers[role] = numbers[role] * STANDARD[measure][stand_value_unit(source, roles[role][0], trees_unit)]
    if "plot_area" in numbers:
        areas, name = numbers["plot_area"], roles["plot_area"][0]
        unit_of_area = judged.of("area unit", lambda: area_unit(areas, source, name, dbh_unit, notes))
        numbers["plot_area"] = areas * SQUARE_METRES[unit_of_area]
    return units


def _other_columns(
    source: Source, roles: dict[str, list[str]], as_written: dict[str, Floats], notes: list[str], judged: Judgements
) -> dict[str, Any]:
    """The file's columns under their own names, as numbers where they are, for equations to use."""
    others, header = {}, source.header
    for name, (_, column) in zip(header, source.table.items(), strict=True):
        if name in roles.get(name, ()):
            continue
        key = unused(f"{name}_input", header) if name in ROLES and name != "girth" else name
        if key != name:
            notes.append(f"Column {name!r} is not the {name} here. Equations know it as {key!r}.")
        if name in as_written:
            others[key] = as_written[name]
        else:
            plain = _plain(column, source.decimal)
            others[key] = (column if judged.of(f"{name} stays", partial(is_, plain, column)) else plain).array
    return others


def _plain(column: pd.Series, decimal: str) -> pd.Series:
    if pd.api.types.is_string_dtype(column.dtype):
        return typed(column, decimal)
    if is_numeric(column) and not isinstance(column.dtype, np.dtype):
        return column.astype("float64" if column.hasnans else column.dtype.numpy_dtype)  # Engines know NaN, not NA.
    return column
