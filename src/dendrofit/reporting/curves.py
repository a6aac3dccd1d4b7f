"""The curves of an imputation over its trees: the population's, and those of a few plots."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.reporting.canvas import Scale
from dendrofit.reporting.embedding import Picture, embedded
from dendrofit.reporting.figures import curve_figure, thinned
from dendrofit.reporting.style import LARGE, SMALL
from dendrofit.reporting.view import View

PANELS = 6
_MOST_POINTS = {LARGE: 2000, SMALL: 120}  # of each kind of tree
_MOST_FILLED = {LARGE: 80, SMALL: 60}  # they lie along one line, where more would hide it


class Panel(NamedTuple):
    picture: Picture
    name: str
    measured: int
    filled: int
    aside: int
    is_thinned: bool
    typical_row: int  # as a spreadsheet numbers it


def overview(view: View) -> Panel | None:
    """The population's curve over the measured trees, or the filled ones for want of those. One plot gets its own."""
    rows = _drawable(view)
    is_one_group = view.groups.size <= 1
    if not is_one_group and _usable(rows)["y"].count() > 1:
        rows = rows[rows["y"].notna()]
    if (usable := _usable(rows)).empty:
        return None
    curve = view.curve(view.result.calibrated if is_one_group else view.result.model, usable)
    return _panel(view, "", rows, usable, curve, _scales(view, [usable], [curve]), LARGE)


def examples(view: View) -> list[Panel]:
    """A few plots, on common scales."""
    rows = _drawable(view)
    if view.groups.size <= 1 or not (chosen := representative_groups(_usable(rows))):
        return []
    plots = [rows[rows["group"] == group] for group in chosen]
    usable = [_usable(plot) for plot in plots]
    curves = [view.curve(view.result.calibrated, plot) for plot in usable]
    scales = _scales(view, usable, curves)
    return [
        _panel(view, view.group_name(group), plot, kept, curve, scales, SMALL)
        for group, plot, kept, curve in zip(chosen, plots, usable, curves, strict=True)
    ]


def representative_groups(rows: pd.DataFrame) -> list[int]:
    """Plots spread from short to tall, and last one without measurements. How well they fit plays no part."""
    by_group = rows[rows["group"] >= 0].groupby("group")
    groups = pd.DataFrame({"level": by_group["estimate"].mean(), "n": by_group.size(), "known": by_group["y"].count()})
    with_values, without = groups[groups["known"] > 0], groups[groups["known"] == 0]
    first = _spread(with_values, PANELS - (len(without) > 0))
    return first + _spread(without, PANELS - len(first))


def _spread(groups: pd.DataFrame, count: int) -> list[int]:
    # A plot of very few trees, or with none to fill, shows little.
    for telling in groups["n"] > groups["known"], groups["n"] >= groups["n"].median():
        if len(kept := groups[telling[groups.index]]) >= count:
            groups = kept
    count = min(count, len(groups))
    middles = (np.arange(count) + 0.5) * len(groups) / max(count, 1)
    return groups.sort_values("level", kind="stable").index[middles.astype(int)].tolist()


def _drawable(view: View) -> pd.DataFrame:
    return view.rows.dropna(subset="x") if view.across else view.rows[:0]


def _usable(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows["aside"] & rows["estimate"].notna()]


def _scales(view: View, plots: list[pd.DataFrame], curves: list[pd.DataFrame]) -> tuple[Scale, Scale]:
    rows, curve = pd.concat(plots), pd.concat(curves)
    # An interval that flares at the far end may run off the top, rather than flatten everything else.
    upper = curve["upper"].clip(upper=1.5 * pd.concat([rows["y"], curve["estimate"]]).max())
    return (
        Scale.covering(view.label(view.across or ""), curve["x"]),
        Scale.covering(view.label(view.response), rows["y"], rows["estimate"], curve["lower"], upper),
    )


def _panel(
    view: View,
    name: str,
    rows: pd.DataFrame,
    usable: pd.DataFrame,
    curve: pd.DataFrame,
    scales: tuple[Scale, Scale],
    size: tuple[float, float],
) -> Panel:
    has_value = rows["y"].notna()
    kinds = (
        rows[has_value & ~rows["aside"]],
        rows[~has_value & rows["estimate"].notna()].assign(y=lambda filled: filled["estimate"]),
        rows[has_value & rows["aside"]],
    )
    limits = _MOST_POINTS[size], _MOST_FILLED[size], _MOST_POINTS[SMALL]
    measured, filled, aside = map(thinned, kinds, limits, strict=True)
    return Panel(
        embedded(curve_figure(curve, measured, filled, aside, *scales, size)),
        name,
        measured=len(kinds[0]),
        filled=len(kinds[1]),
        aside=len(kinds[2]),
        is_thinned=len(measured) + len(filled) + len(aside) < sum(map(len, kinds)),
        typical_row=int(view.result.inventory.row_numbers[view.typical_row(usable)]),
    )
