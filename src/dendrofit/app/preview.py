"""A first look at a file: how it was read, its first rows, its trees and the doubts about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from htmltools import Tag, TagChild, TagList, tags

from dendrofit.app.pieces import chart, folded, listing, quiet
from dendrofit.errors import DendrofitError
from dendrofit.inventory import Columns, Inventory
from dendrofit.inventory.captions import caption
from dendrofit.inventory.loading import load_rows
from dendrofit.inventory.source import Source
from dendrofit.reporting.canvas import Scale
from dendrofit.reporting.embedding import embedded
from dendrofit.reporting.figures import scatter_figure, thinned
from dendrofit.reporting.rendering import counted
from dendrofit.workflows.checking import Check, check

_ROWS, _MOST_COLUMNS, _MOST_POINTS = 5, 40, 1500


@dataclass(frozen=True)
class Preview:
    header: list[str]
    content: TagChild
    recognised: dict[str, str] = field(default_factory=dict)  # by reading option: columns, or a unit
    error: DendrofitError | None = None


def preview(file: Path, reading: Mapping[str, Any]) -> Preview:
    try:
        checked = check(file, **reading)
    except DendrofitError as error:
        try:  # the rows alone may be readable, and the user needs them to name the right columns
            source = load_rows(file, Columns(sheet=reading.get("sheet"), encoding=reading.get("encoding")))
        except DendrofitError:
            return Preview([], None, error=error)
        return Preview(source.header, _first_rows(source), error=error)
    inventory = checked.inventory
    look = tags.div(_first_rows(inventory.source), _scatter(inventory), class_="look")
    recognised = {role: " + ".join(inventory.columns_of(role)) for role in inventory.roles}
    recognised |= {"dbh_unit": inventory.dbh_unit, "height_unit": inventory.height_unit}
    return Preview(inventory.source.header, TagList(_counts(checked), look, _doubts(checked)), recognised)


def _counts(checked: Check) -> Tag:
    inventory = checked.inventory
    heights = counted(inventory["height"].count() if "height" in inventory else 0, "measured height")
    rest = f": {counted(len(inventory), 'row')} in {counted(checked.plots, 'plot')}, with {heights}."
    return tags.p(tags.b(inventory.name), rest, class_="counts")


def _first_rows(source: Source) -> Tag:
    shown = source.table.iloc[:_ROWS, :_MOST_COLUMNS].astype(object)
    rows = (tags.tr(*(tags.td("" if pd.isna(cell) else str(cell)) for cell in row)) for row in shown.to_numpy())
    head = tags.thead(tags.tr(*map(tags.th, source.header[:_MOST_COLUMNS])))
    table = tags.table(head, tags.tbody(*rows))
    return tags.div(table, class_="wide rows", tabindex="0", role="region", aria_label="The first rows")


def _scatter(inventory: Inventory) -> Tag | None:
    """Height by diameter or, failing those, size by age."""
    for pair in ("dbh", "height"), ("age", "dbh"), ("age", "height"):
        if not all(name in inventory for name in pair):
            continue
        values = (inventory[name] / inventory.in_standard_units(name) for name in pair)
        points = pd.DataFrame(dict(zip("xy", values, strict=True))).dropna()
        if len(points):
            x, y = (Scale.covering(caption(inventory, n), points[axis]) for n, axis in zip(pair, "xy", strict=True))
            figure = scatter_figure(thinned(points, _MOST_POINTS), x, y)
            return chart(embedded(figure), f"The measured trees: {y.label} against {x.label}")
    return None


def _doubts(checked: Check) -> TagList:
    doubts = tags.div("Worth a second look:", listing(checked.doubts), class_="caution")
    notes = folded(f"{counted(len(checked.notes), 'note')} on how the file was read", listing(checked.notes))
    if "dbh" not in checked.inventory or "height" not in checked.inventory:
        notes.attrs["open"] = ""  # they say which column is missing
    return TagList(doubts if checked.doubts else quiet("No row is in doubt."), notes if checked.notes else None)
