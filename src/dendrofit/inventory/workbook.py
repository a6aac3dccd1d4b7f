"""Reading XLSX, XLS and ODS. Every cell keeps the type that it had."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dendrofit.errors import DataError
from dendrofit.inventory.capacity import check_capacity
from dendrofit.inventory.columns import Columns, quoted
from dendrofit.inventory.layout import Header, find_header, lay_out
from dendrofit.inventory.source import Source

type Rows = list[list[Any]]
_EXACT = 2**53


def read_workbook(path: Path, options: Columns) -> Source:
    check_capacity(path)
    sheets = _load(path, options.sheet)
    headers = {name: find_header(rows, options) for name, rows in sheets.items() if rows}
    if not headers:
        raise DataError(
            f"There is nothing on sheet {quoted(sheets, ' or ')} of {path.name}. Check the file and --sheet."
        )
    name = _sheet_with_trees(headers)
    rows, first = sheets[name], headers[name].position + 1

    width = len(rows[0])
    filled = [number for number in range(first, len(rows)) if rows[number].count("") < width]
    body = pd.DataFrame([rows[number] for number in filled], columns=range(width), dtype=object)
    source = lay_out(path.name, list(map(_as_shown, rows[first - 1])), body, np.array(filled, dtype=np.int64) + 1)
    table = pd.DataFrame({name: _typed(cells) for name, cells in source.table.items()}, source.table.index)
    notes = [f"The trees were read from sheet {name!r}; --sheet changes that."] if len(headers) > 1 else []
    return replace(source, table=table, notes=(*notes, *source.notes))


def _load(path: Path, wanted: str | int | None) -> dict[str, Rows]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            can_merge = path.suffix.lower() != ".ods"
            return {
                name: _rows(book.get_sheet_by_name(name, load_merged_cells=can_merge), can_merge)
                for name in _sheet_names(book, wanted)
            }
    except CalamineError as error:
        raise DataError(
            f"{path.name} cannot be opened as a workbook ({error}). Save it again as .xlsx or .csv, with no password."
        ) from error


def _sheet_names(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is None:
        return visible
    by_position = {str(number): name for number, name in enumerate(visible, 1)}
    by_name = {sheet.name.strip().casefold(): sheet.name for sheet in sheets}
    if name := (by_position | by_name).get(str(wanted).strip().casefold()):
        return [name]
    raise DataError(f"There is no sheet {wanted!r} for --sheet. The sheets are {quoted(by_name.values())}.")


def _rows(sheet: CalamineSheet, can_merge: bool) -> Rows:
    rows: Rows = sheet.to_python(skip_empty_area=False)
    # A plot number merged down the side of its trees belongs to each of them.
    merged = sheet.merged_cell_ranges if can_merge else None
    for (top, left), (bottom, right) in merged or ():
        for row in rows[top + 1 : bottom + 1]:
            if left == right < len(row):
                row[left] = rows[top][left]
    return rows


def _typed(cells: pd.Series) -> pd.Series:
    column = cells.mask(cells.to_numpy() == "").infer_objects()
    if column.dtype == object:
        return pd.Series(list(map(_as_shown, column)), column.index, object)
    is_whole = column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < _EXACT)).all()
    return column.astype("int64") if is_whole else column


def _as_shown(cell: object) -> object:
    """A workbook stores every number as a float, but shows plot 7.0 as 7."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT else cell


def _sheet_with_trees(headers: dict[str, Header]) -> str:
    best = max(headers, key=lambda name: headers[name][:3])
    rivals = [name for name, header in headers.items() if header.measures == headers[best].measures > 0]
    if len(rivals) > 1:
        raise DataError(f"Sheets {quoted(rivals, ' and ')} could each hold the trees. Choose one with --sheet.")
    return best
