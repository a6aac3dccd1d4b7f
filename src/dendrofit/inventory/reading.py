"""The one path by which every command and library call reads trees."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.errors import DataError
from dendrofit.inventory.attributes import join
from dendrofit.inventory.cells import is_numeric, typed
from dendrofit.inventory.columns import JOIN_OPTIONS, LABELS, RING_OPTIONS, ROLES, STAND_VALUES, Columns
from dendrofit.inventory.inventory import Inventory
from dendrofit.inventory.labels import plot_columns, read_labels
from dendrofit.inventory.names import unused
from dendrofit.inventory.pith import offsets_table
from dendrofit.inventory.quantities import length_unit, read_quantity, square_metres, stand_value_unit
from dendrofit.inventory.roles import assign_roles
from dendrofit.inventory.source import Source, from_frame
from dendrofit.inventory.status import read_marks, status_columns
from dendrofit.inventory.units import STANDARD, check_units

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
RING_WIDTHS = ".rwl"


def read(source: str | PathLike[str] | pd.DataFrame | Inventory, **options: Any) -> Inventory:
    """Read trees from CSV, a workbook, Parquet, a .rwl file or a DataFrame. The options are those of `Columns`."""
    options = {name: value for name, value in options.items() if value is not None}
    has_rings = not isinstance(source, pd.DataFrame | Inventory) and Path(source).suffix.lower() == RING_WIDTHS
    if has_rings and options.setdefault("dbh_unit", "cm") != "cm":
        raise DataError("A .rwl file gives its own unit, and its diameters are in cm. Leave out --dbh-unit.")
    if not has_rings and (misplaced := [name for name in RING_OPTIONS if name in options]):
        raise DataError(f"{misplaced[0]} applies only while reading a .rwl file of ring widths. Leave it out.")
    if isinstance(source, Inventory):
        return _reinterpret(source, options) if options else source
    columns = Columns(**options)
    if isinstance(source, pd.DataFrame):
        return _interpret(_joined(from_frame(source), columns), columns)
    return _interpret(_joined(load_rows(source, columns), columns), columns)


def load_rows(file: str | PathLike[str], options: Columns) -> Source:
    path = Path(file).expanduser()
    loaded = replace(_load(path, options), path=path.absolute())
    if loaded.table.empty:
        raise DataError(f"{loaded.name} has no rows under its header. Check that it is the right file.")
    return loaded


def _joined(trees: Source, options: Columns) -> Source:
    if options.join is None and options.join_sheet is None:
        return trees
    if isinstance(options.join, pd.DataFrame):
        return join(trees, from_frame(options.join, "the joined table"), options)
    file, sheet = options.join or trees.path, options.join_sheet
    if file is None or (sheet is not None and Path(file).suffix.lower() not in WORKBOOKS):
        raise DataError("--join-sheet needs a workbook. Name one with --join.")
    plots = load_rows(file, Columns(sheet=sheet, encoding=options.encoding))
    return join(trees, plots if sheet is None else replace(plots, name=f"sheet {sheet!r} of {plots.name}"), options)


def _load(path: Path, options: Columns) -> Source:
    # Each format's library is imported only when it is needed.
    try:
        if path.suffix.lower() in WORKBOOKS:
            from dendrofit.inventory.workbook import read_workbook

            return read_workbook(path, options)
        if path.suffix.lower() in (".parquet", ".pq"):
            from dendrofit.inventory.parquet import read_parquet

            return read_parquet(path)
        if path.suffix.lower() == RING_WIDTHS:
            from dendrofit.inventory.rings import read_rings

            return read_rings(path, options, _load_offsets(options))
        from dendrofit.inventory.delimited import read_delimited

        return read_delimited(path, options)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}. Check its name and folder.") from error


def _load_offsets(options: Columns) -> Source | None:
    given = options.pith_offsets
    if isinstance(given, str | PathLike):
        return _load(Path(given).expanduser(), Columns())
    return None if given is None else offsets_table(given)


def _reinterpret(inventory: Inventory, changes: dict[str, Any]) -> Inventory:
    if any(changes.get(name) not in (None, getattr(inventory.options, name)) for name in ("sheet", "encoding")):
        raise DataError(f"{inventory.name} is already read. For another sheet or encoding, read the file again.")
    if "dbh" in changes or "girth" in changes:
        changes = {"dbh": None, "girth": None} | changes
    options = replace(inventory.options, **changes)
    if not changes.keys() & JOIN_OPTIONS:
        return _interpret(inventory.source, options)
    if any(getattr(inventory.options, name) is not None for name in JOIN_OPTIONS):
        raise DataError(f"A table is already joined to {inventory.name}. For another, read the file again.")
    return _interpret(_joined(inventory.source, options), options)


def _interpret(source: Source, options: Columns) -> Inventory:
    notes = list(source.notes)
    roles = assign_roles(source.header, options, notes)
    if "plot" in roles:
        roles["plot"] = plot_columns(source, roles["plot"], "plot" in options.named(), notes)

    roles |= {name: [name] for name in STAND_VALUES if name in source.header and name not in ROLES}

    labels = {role: read_labels(source, roles[role], role, notes).array for role in LABELS if role in roles}
    numbers = {
        role: values
        for role, names in roles.items()
        if role not in LABELS and (values := read_quantity(source, names[0], role, options, notes)) is not None
    }
    as_written = {roles[role][0]: values for role, values in numbers.items()}
    if "girth" in numbers:
        roles["dbh"], numbers["dbh"] = roles.pop("girth"), numbers.pop("girth") / np.pi
        notes.append(f"Column {roles['dbh'][0]!r} is a girth, and was divided by π to give the diameter.")
    dbh_unit, height_unit = _standardise(numbers, source, roles, options, notes)

    standard = {role: found[role] for role in ROLES for found in (numbers, labels) if role in found}
    roles = {role: roles[role] for role in standard}
    others = _other_columns(source, roles, as_written, notes)
    others |= {name: values for name, values in numbers.items() if name not in ROLES}
    trees = pd.DataFrame(standard | others, index=source.table.index)
    free = [name for name in source.header if not any(name in names for names in roles.values())]
    if status := status_columns(free, source.header, options):
        roles["status"] = status
    marks = read_marks(source, status, options, notes)
    shown = {role: names[0] if len(names) == 1 else tuple(names) for role, names in roles.items()}
    return Inventory(source, options, trees, shown, dbh_unit, height_unit, tuple(notes), marks)


def _standardise(
    numbers: dict[str, Floats], source: Source, roles: dict[str, list[str]], options: Columns, notes: list[str]
) -> tuple[str, str]:
    """Convert `numbers` to cm, m and m², and return the file's units of diameter and height."""

    def unit(role: str, stated: str | None, usual: str) -> str:
        return stated or (length_unit(source, roles[role][0], role) if role in roles else None) or usual

    units = dbh_unit, height_unit = unit("dbh", options.dbh_unit, "cm"), unit("height", options.height_unit, "m")
    absent = np.full(len(source.table), np.nan)
    check_units(numbers.get("dbh", absent), numbers.get("height", absent), units, options, notes)
    for measure, trees_unit in (("dbh", dbh_unit), ("height", height_unit)):
        for role in numbers:
            if role == measure:
                numbers[role] = numbers[role] * STANDARD[measure][trees_unit]
            elif STAND_VALUES.get(role) == measure:
                numbers[role] = numbers[role] * STANDARD[measure][stand_value_unit(source, roles[role][0], trees_unit)]
    if "plot_area" in numbers:
        numbers["plot_area"] = square_metres(numbers["plot_area"], source, roles["plot_area"][0], dbh_unit, notes)
    return units


def _other_columns(
    source: Source, roles: dict[str, list[str]], as_written: dict[str, Floats], notes: list[str]
) -> dict[str, Any]:
    """The file's columns under their own names, as numbers where they are, for equations to use."""
    others, header = {}, source.header
    for name, (_, column) in zip(header, source.table.items(), strict=True):
        if name in roles.get(name, ()):
            continue
        key = unused(f"{name}_input", header) if name in ROLES and name != "girth" else name
        if key != name:
            notes.append(f"Column {name!r} is not the {name} here. Equations know it as {key!r}.")
        others[key] = as_written[name] if name in as_written else _plain(column, source.decimal).array
    return others


def _plain(column: pd.Series, decimal: str) -> pd.Series:
    if pd.api.types.is_string_dtype(column.dtype):
        return typed(column, decimal)
    if is_numeric(column) and not isinstance(column.dtype, np.dtype):
        return column.astype("float64" if column.hasnans else column.dtype.numpy_dtype)  # Engines know NaN, not NA.
    return column
