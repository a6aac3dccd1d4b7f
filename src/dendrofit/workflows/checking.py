"""What was read from a file, and every doubt about it. No model is fitted, so nothing slow is imported."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from dendrofit.checks import require_breast_height
from dendrofit.display import Displayed
from dendrofit.inventory import Inventory, plot_codes, read
from dendrofit.inventory.columns import LABELS
from dendrofit.inventory.doubts import AT_BREAST_HEIGHT, at_breast_height, duplicated
from dendrofit.models.suspects import marked, suspects
from dendrofit.workflows.reading import TreeSource

_EXPECTED = ("dbh", "height", "plot")
_STATISTICS = {"count": "n", "min": "minimum", "mean": "mean", "max": "maximum", "std": "sd"}
_MOST_RUNS = 30


class Doubt(NamedTuple):
    reason: str
    set_aside: bool
    rows: list[int]  # as a spreadsheet numbers them

    def __str__(self) -> str:
        count = len(self.rows)
        outcome = "set aside" if self.set_aside else "kept"
        return f"{self.reason.capitalize()} ({count:,}, {outcome}): row{'s' * (count > 1)} {_runs(self.rows)}"


@dataclass(frozen=True, eq=False, repr=False)
class Check(Displayed):
    """What `check` returns. `table` summarises every measured value, doubtful or not, in the file's units."""

    inventory: Inventory
    table: pd.DataFrame
    doubts: tuple[Doubt, ...]
    notes: tuple[str, ...]

    @property
    def plots(self) -> int:
        """A plot counts once, however often it was visited. A file with no plot column is one plot."""
        return int(self.inventory["plot"].nunique()) if "plot" in self.inventory else 1

    @property
    def mean_dbh_cm(self) -> float | None:
        return _number(self.inventory["dbh"].mean()) if "dbh" in self.inventory else None

    def as_dict(self) -> dict[str, Any]:
        """Everything, in types that JSON has."""
        inventory = self.inventory
        return {
            "file": inventory.name,
            "rows": len(inventory),
            "plots": self.plots,
            "plot_visits": int(plot_codes(inventory.trees).max(initial=-1)) + 1,
            "mean_dbh_cm": self.mean_dbh_cm,
            "columns": inventory.roles,
            "other_columns": self._other_columns(),
            "summary": self.table.astype(object).where(self.table.notna(), None).to_dict("index"),
            "doubts": [doubt._asdict() for doubt in self.doubts],
            "notes": list(self.notes),
        }

    def summary(self) -> str:
        inventory = self.inventory
        columns = [f"  {role:16}{' + '.join(inventory.columns_of(role))}" for role in inventory.roles]
        if others := self._other_columns():
            columns.append(f"  {'not recognised':16}{', '.join(others)}")
        parts = [
            [f"{inventory.name}: {len(inventory):,} rows in {self.plots:,} plot{'s' * (self.plots != 1)}."],
            ["Columns:", *columns],
            [self.table.to_string(float_format="{:.2f}".format, na_rep="-")] * (not self.table.empty),
            ["Doubts:", *(f"  {doubt}" for doubt in self.doubts)] if self.doubts else ["No row is in doubt."],
            [f"Note: {note}" for note in self.notes],
        ]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    __repr__ = summary

    def _other_columns(self) -> list[str]:
        used = {name for role in self.inventory.roles for name in self.inventory.columns_of(role)}
        return [name for name in self.inventory.source.header if name not in used]


def check(trees: TreeSource, *, breast_height: float | None = None, **reading: Any) -> Check:
    """Read trees as every other call does, and say what was found. `reading` takes the options of `read`."""
    inventory = read(trees, **reading)
    frame = inventory.trees
    breast_height = inventory.breast_height if breast_height is None else breast_height
    require_breast_height(breast_height)
    aside = (suspects(frame, breast_height) if "dbh" in frame else {}) | marked(inventory)
    kept = {
        AT_BREAST_HEIGHT: at_breast_height(inventory, breast_height),
        "the row repeats an earlier one": duplicated(inventory),
        **{f"there is no {role}": frame[role].isna().to_numpy() for role in ("dbh", "plot", "visit") if role in frame},
    }
    doubts = [
        Doubt(reason, reason in aside, inventory.row_numbers[rows].tolist())
        for reason, rows in (aside | kept).items()
        if rows.any()
    ]
    absent = [f"No {role} column was found. Name it with --{role}." for role in _EXPECTED if role not in frame]
    return Check(inventory, _summary_table(inventory), tuple(doubts), (*absent, *inventory.notes))


def _summary_table(inventory: Inventory) -> pd.DataFrame:
    units = {"dbh": inventory.dbh_unit, "plot_area": "m2", "expansion": "trees/ha", "lat": "deg", "lon": "deg"}
    units |= dict.fromkeys(("height", "dominant_height"), inventory.height_unit)
    rows = {
        role: [units.get(role, ""), *(inventory[role] / inventory.in_standard_units(role)).agg(list(_STATISTICS))]
        for role in inventory.roles
        if role not in (*LABELS, "status")
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["unit", *_STATISTICS.values()]).astype({"n": int})


def _number(value: float) -> float | None:
    return None if pd.isna(value) else float(value)


def _runs(rows: list[int]) -> str:
    """As in "2, 5-9"."""
    present = set(rows)
    firsts, lasts = (sorted(row for row in present if row + step not in present) for step in (-1, 1))
    runs = [str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)]
    return ", ".join(runs[:_MOST_RUNS]) + ", ... (--json lists all)" * (len(runs) > _MOST_RUNS)
