"""The trees and the curve of one plot, or one species, at a time."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, reactive, render, req, ui

from dendrofit.app.pieces import chart, fields, long_list, quiet
from dendrofit.inventory.table import Grouping
from dendrofit.reporting.curves import overview, representative_groups
from dendrofit.reporting.view import View
from dendrofit.workflows.imputation import Imputation

_ALL = ""


@dataclass(frozen=True, eq=False)
class _Selection(View):
    """Some of a view's rows. The report draws a lone group with its own curve, and several with the population's."""

    whole: View
    group: str
    species: str

    @cached_property
    def groups(self) -> Grouping:
        groups = self.whole.groups
        return Grouping(groups.codes, [groups.keys[int(self.group)]]) if self.group else groups

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = self.whole.rows
        wanted = np.ones(len(rows), dtype=bool)
        if self.group:
            wanted &= rows["group"].to_numpy() == int(self.group)
        if self.species:
            wanted &= self.result.screened.trees["species"].isin([self.species]).to_numpy()
        return rows[wanted]


def browser_ui(view: View) -> Tag:
    trees = view.result.screened.trees
    count = view.groups.size
    groups = {str(number): view.group_name(number) for number in range(count)}
    typical = str((representative_groups(view.rows) or [0])[0]) if count > 1 else _ALL
    group = long_list("group", view.group_noun.capitalize(), {_ALL: "All together"} | groups, typical)
    names = sorted(map(str, trees["species"].dropna().unique())) if "species" in trees else []
    species = long_list("species", "Species", {_ALL: "All species"} | {name: name for name in names}, _ALL)
    lists = fields(tags.div(group, hidden=count <= 1), tags.div(species, hidden=not names))
    return tags.div(lists, ui.output_ui("curve"), class_="browser")


def browser_server(input: Inputs, result: Callable[[], Imputation | None]) -> None:
    @reactive.calc
    def view() -> View:
        found = result()
        req(found is not None)
        assert found is not None
        return View(found)

    @reactive.extended_task
    async def draw(selection: _Selection) -> TagChild:
        return await asyncio.to_thread(_figure, selection)

    @reactive.effect
    def redraw() -> None:
        req(int(input.group() or 0) < max(len(view().groups.keys), 1))  # the list may still be an earlier result's
        selection = _Selection(view().result, view(), input.group(), input.species())
        with reactive.isolate():
            draw.cancel()
            draw(selection)

    @render.ui
    def curve() -> TagChild:
        if draw.status() == "error":
            return quiet(f"This curve cannot be drawn: {draw.error()}")
        # The last figure stays until the next is ready, so that stepping through plots does not flicker.
        req(draw.status() == "success", cancel_output=True)
        return draw.value()


def _figure(selection: _Selection) -> TagChild:
    if (panel := overview(selection)) is None:
        return quiet("There are no such trees here.")
    is_population = selection.groups.size > 1
    keys = {
        "measured": panel.measured and f"{panel.measured:,} measured",
        "filled": panel.filled and f"{panel.filled:,} filled in",
        "aside": panel.aside and f"{panel.aside:,} suspect, and set aside",
        "curve": "The population’s curve" if is_population else "The curve",
        "band": f"{100 * selection.result.level:g}% interval for one tree",
    }
    legend = (tags.li(tags.span(class_=f"mark {mark}"), meaning) for mark, meaning in keys.items() if meaning)
    remarks = TagList(
        quiet("An even sample of the trees is drawn.") if panel.is_thinned else None,
        quiet(f"The curve is for trees like the one in row {panel.typical_row}. Others may lie off it.")
        if len(selection.result.model.inputs) > 1
        else None,
    )
    name = selection.whole.group_name(int(selection.group)) if selection.group else "All together"
    picture = chart(panel.picture, ", ".join(filter(None, [f"Curve and trees: {name}", selection.species])))
    return tags.figure(picture, tags.figcaption(tags.ul(*legend, class_="key"), remarks), class_="beside")
