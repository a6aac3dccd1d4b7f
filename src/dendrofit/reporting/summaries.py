"""Plot and stand summaries as the report's tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.workflows.summaries import Summaries

MOST_STANDS, MOST_PLOTS = 40, 12
_HEIGHTS = {"mean_height": "Mean height", "lorey_height": "Lorey’s height", "dominant_height": "Dominant height"}


class Cell(NamedTuple):
    value: str
    margin: str  # the interval's reach above the value; empty where there is none to show


class Row(NamedTuple):
    label: str
    size: int  # a stand's plots, or a plot's trees
    measured: int
    cells: list[Cell]


class Table(NamedTuple):
    labels: str
    headings: list[tuple[str, str]]  # with their units
    rows: list[Row]
    total: int


def summary_tables(summaries: Summaries, height_unit: str) -> dict[str, Table]:
    per = summaries.per
    headings = {
        f"stems_per_{per}": ("Stems", f"per\N{NO-BREAK SPACE}{per}"),
        f"basal_area_per_{per}": ("Basal area", f"m²/{per}"),
    }
    headings |= {column: (words, height_unit) for column, words in _HEIGHTS.items()}
    headings |= {f"{name}_per_{per}": (name, f"per\N{NO-BREAK SPACE}{per}") for name in summaries.totals}
    return {
        "stands": _table(summaries.stands, "plots", headings, MOST_STANDS),
        "plots": _table(summaries.plots, "trees", headings, MOST_PLOTS),
    }


def _table(frame: pd.DataFrame, size: str, headings: dict[str, tuple[str, str]], most: int) -> Table:
    labels = [name for name in ("stand", "plot", "visit") if name in frame]
    decimals = {name: 1 if name in _HEIGHTS else _decimals(frame[name]) for name in headings}

    def cell(row: pd.Series, name: str) -> Cell:
        value, margin = row[name], row.get(f"{name}_upper", np.nan) - row[name]
        text = f"{value:z,.{decimals[name]}f}" if np.isfinite(value) else "–"
        return Cell(text, f"{margin:,.{decimals[name]}f}" if margin > 0 else "")

    rows = [
        Row(
            ", ".join("(blank)" if pd.isna(row[name]) else str(row[name]) for name in labels) or "Whole file",
            row[size],
            row["heights_measured"],
            [cell(row, name) for name in headings],
        )
        for _, row in frame.head(most).iterrows()
    ]
    return Table(", ".join(labels).capitalize(), list(headings.values()), rows, len(frame))


def _decimals(values: pd.Series) -> int:
    """Enough for three figures of a typical value."""
    typical = values.abs().median()
    return int(np.clip(2 - np.floor(np.log10(typical)), 0, 8)) if typical > 0 else 0
