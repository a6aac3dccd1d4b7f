"""An inventory made ready for a model: the measurements that may be learnt from, and why the others may not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools
from dendrofit.errors import DataError
from dendrofit.inventory import Inventory, diameter_variables, plot_codes
from dendrofit.inventory.doubts import at_breast_height, duplicated
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.notes import Counted
from dendrofit.inventory.stand import PER_PLOT
from dendrofit.inventory.status import DEAD
from dendrofit.models.contract import any_of
from dendrofit.models.stand import (
    DOMINANT_SHARE,
    HEIGHT_RULE,
    HEIGHT_VARIABLES,
    STAND_VARIABLES,
    with_diameter_variables,
    with_stand_variables,
)
from dendrofit.models.suspects import TOO_THICK, TOO_THIN, marked, suspects

_WEIGHTS = ["plot_area", "expansion"]
_PER_HECTARE = frozenset({"stems", "basal_area", "basal_area_larger"})


@dataclass(frozen=True, eq=False)
class Screened:
    inventory: Inventory
    response: str
    trees: pd.DataFrame  # with the response erased where it is suspect
    reasons: dict[str, Bools]
    assumptions: tuple[str, ...] = ()
    breast_height: float = 1.3

    @property
    def set_aside(self) -> Bools:
        return any_of(self.reasons.values(), len(self.trees))

    @property
    def wrong_diameter(self) -> Bools:
        return self._any_of(TOO_THICK, TOO_THIN)

    @property
    def uncounted(self) -> Bools:
        """Trees that are no part of the living stand's figures. A broken or leaning tree still takes up room."""
        return self.wrong_diameter | self.inventory.marks.get(DEAD, False)

    @property
    def notes(self) -> list[str]:
        return list(map(str, self.counted_notes))

    @cached_property
    def counted_notes(self) -> list[str]:
        inventory = self.inventory
        is_marked = self._any_of(*marked(inventory))
        kinds = {
            f"{{count}} {state} {{trees_were}} set aside": rows
            for state, rows in inventory.marks.items()
            if self.reasons
        }
        kinds["{count} implausible {trees_were} set aside"] = self.set_aside & ~is_marked
        if self.response == "height":
            kinds["{count} {trees_were} exactly at breast height"] = (
                at_breast_height(inventory, self.breast_height) & ~self.set_aside
            )
        # Unnumbered trees are often alike, and an unread column may tell two stems of one tree apart.
        if "tree" in inventory and not inventory.source.unread:
            kinds["{count} {trees_were} listed before with the same values, and kept"] = duplicated(inventory)
        found = {text: inventory.row_numbers[rows] for text, rows in kinds.items() if rows.any()}
        return [*self.assumptions, *(Counted(text + " ({rows}).", len(rows), rows) for text, rows in found.items())]

    def _any_of(self, *reasons: str) -> Bools:
        return any_of((self.reasons[reason] for reason in reasons if reason in self.reasons), len(self.trees))

    def require_measurements(self) -> None:
        self.inventory.require(self.response)
        if self.trees[self.response].isna().all():
            raise DataError(
                f"{self.inventory.name} has no measured {self.response} to learn from. Measure some trees, "
                "or apply a model fitted elsewhere with `dendrofit predict`."
            )


def screen(
    inventory: Inventory,
    response: str,
    inputs: Sequence[str],
    breast_height: float,
    per_hectare: bool | None = None,
    norms: Judgements | None = None,
) -> Screened:
    """With the stand variables among `inputs` derived: as a fitted model had them, where `per_hectare` tells how."""
    trees = inventory.trees.reset_index(drop=True)
    # The file's own spelling of the response is a second copy of it, which hiding heights would miss.
    if (original := inventory.roles.get(response, response)) != response and original not in inventory.roles:
        trees = trees.drop(columns=original, errors="ignore")
    if response not in trees:
        trees[response] = np.nan
    reasons = (
        suspects(trees, breast_height, norms) | marked(inventory) if response == "height" and "dbh" in trees else {}
    )
    screened = Screened(inventory, response, trees, reasons, breast_height=breast_height)
    trees[response] = trees[response].mask(screened.set_aside)
    if "age" in inputs and {"plot", "tree"} <= set(trees) and (trees.groupby("tree")["plot"].nunique() > 1).any():
        trees["tree"] = trees["plot"] + "/" + trees["tree"]  # tree 1 of one plot is not tree 1 of the next
    _refuse_tree_values(trees, inputs)
    lacking = [name for name in inputs if name not in trees]
    inventory.require(*(name for name in lacking if name not in (*STAND_VARIABLES, DOMINANT_SHARE, HEIGHT_RULE)))
    if not lacking:
        return screened
    inventory.require("dbh")
    # A mistyped diameter would distort its whole plot's basal area, and a dead tree competes with none.
    credible = trees.assign(dbh=trees["dbh"].mask(screened.uncounted))
    credible = credible.drop(columns=_WEIGHTS, errors="ignore") if per_hectare is False else credible
    if set(lacking) & {*HEIGHT_VARIABLES, HEIGHT_RULE}:  # for a model that cannot derive them, such as a published one
        derived, notes = with_stand_variables(credible, breast_height)
    else:
        derived, notes = with_diameter_variables(credible)
    if "basal_area_larger" in lacking and screened.uncounted.any():  # Such a tree still needs a prediction.
        among_all = diameter_variables(credible.assign(dbh=trees["dbh"]))[0]["basal_area_larger"]
        derived["basal_area_larger"] = derived["basal_area_larger"].mask(screened.uncounted, among_all)
    if per_hectare is False:
        notes = ["The model was fitted without plot areas, so its stand variables are per plot, whatever its size."]
    elif per_hectare and PER_PLOT in notes and (unknown := _PER_HECTARE.intersection(lacking)):
        derived[sorted(unknown)] = np.nan
        notes = [f"The model uses {', '.join(sorted(unknown))} per hectare: give --plot-area or --expansion."]
    return replace(screened, trees=derived.assign(**trees.filter(["dbh", *_WEIGHTS])), assumptions=tuple(notes))


def _refuse_tree_values(trees: pd.DataFrame, inputs: Sequence[str]) -> None:
    """A column called basal_area or stems is as often one tree's as the plot's."""
    for name in sorted({"basal_area", "stems"}.intersection(inputs, trees.columns)):
        if "plot" in trees and (trees[name].groupby(plot_codes(trees)).nunique().drop(-1, errors="ignore") > 1).any():
            raise DataError(
                f"Column {name!r} varies within plots, but in a model that name means the plot's value per hectare. "
                "Rename the column, and the plot's value will be derived."
            )
