"""Any study as a folder: one HTML report, its tables as CSV, and its figures for print."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dendrofit import progress
from dendrofit.files import Location, check_outputs, output_folder, staged
from dendrofit.inventory import write_table
from dendrofit.reporting.embedding import data_uri
from dendrofit.reporting.rendering import render
from dendrofit.reporting.study_figures import FORMATS, printed
from dendrofit.studies.result import Study

_CAPITALS = {word: word.upper() for word in ("rmse", "mse", "mae", "aic", "bic", "sd", "se", "cv")}
_WORDS = _CAPITALS | {"percent": "%", "r2": "R²", "minus": "−", "2ll": "2LL"}


class Column(NamedTuple):
    heading: str
    is_number: bool
    cells: list[str]


def write_study(study: Study, folder: Location) -> list[Path]:
    """Write every file or, after any failure, none. The report comes first in the list of paths."""
    tables, figures = study.tables, study.figures
    names = ["report.html", *(f"{x}.csv" for x in tables), *(f"{x}.{ending}" for x in figures for ending in FORMATS)]
    paths = [Path(folder, name) for name in names]
    with output_folder(folder):
        check_outputs(paths, study.inventory.paths)
        with staged(*paths) as files:
            drafts, pictures = dict(zip(names, files, strict=True)), {}
            for name, table in tables.items():
                write_table(table, drafts[f"{name}.csv"], study.inventory)
            for name in progress.track("Drawing", list(figures)):
                drawn = printed(figures[name])
                for ending, content in drawn.items():
                    drafts[f"{name}.{ending}"].write_bytes(content)
                pictures[name] = data_uri(drawn["svg"])
            shown = {name: _columns(table) for name, table in tables.items()}
            page = render("study.html", study=study, tables=shown, pictures=pictures)
            drafts["report.html"].write_text(page, encoding="utf-8")
    return paths


def _columns(table: pd.DataFrame) -> list[Column]:
    """Without those that are blank throughout."""
    table = table.reset_index(drop=table.index.names == [None])
    columns = (_column(str(name), values.infer_objects()) for name, values in table.items())
    return [column for column in columns if any(column.cells)]


def _column(name: str, values: pd.Series) -> Column:
    heading = " ".join(_WORDS.get(word, word) for word in name.split("_"))
    is_number = values.dtype.kind in "fi"
    # One number of decimals lines a column up, unless its values differ too much in size.
    sizes = np.abs(values[values != 0].dropna()) if values.dtype.kind == "f" else pd.Series([], dtype=float)
    pattern = ".4g" if name in ("estimate", "se") else "z,.1f" if sizes.median() >= 100 else "z,.3f"
    return Column(heading, is_number, [_cell(value, pattern, name == "p" or name.endswith("_p")) for value in values])


def _cell(value: Any, pattern: str, is_p: bool) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "<0.001" if is_p and value < 0.001 else format(value, pattern)
    return f"{value:,}" if isinstance(value, int) else str(value)
