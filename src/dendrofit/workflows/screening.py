"""An inventory made ready for a model: the measurements that may be learnt from, and why the others may not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools
from dendrofit.errors import DataError
from dendrofit.inventory import Inventory, plot_codes
from dendrofit.models.contract import any_of
from dendrofit.models.stand import (
    DOMINANT_SHARE,
    HEIGHT_VARIABLES,
    STAND_VARIABLES,
    stand_variables,
    with_diameter_variables,
)
from dendrofit.models.suspects import TOO_THICK, suspects


@dataclass(frozen=True, eq=False)
class Screened:
    inventory: Inventory
    response: str
    trees: pd.DataFrame  # with the response erased where it is suspect
    reasons: dict[str, Bools]
    assumptions: tuple[str, ...] = ()

    @property
    def set_aside(self) -> Bools:
        return any_of(self.reasons.values(), len(self.trees))

    @property
    def notes(self) -> list[str]:
        count = int(self.set_aside.sum())
        rows = ", ".join(map(str, self.inventory.row_numbers[self.set_aside][:5])) + ", ..." * (count > 5)
        what = "tree was set aside (row" if count == 1 else "trees were set aside (rows"
        return [*self.assumptions, *[f"{count:,} implausible {what} {rows})."] * (count > 0)]

    def require_measurements(self) -> None:
        self.inventory.require(self.response)
        if self.trees[self.response].isna().all():
            raise DataError(
                f"{self.inventory.name} has no measured {self.response} to learn from. Measure some trees, "
                "or apply a model fitted elsewhere with `dendrofit predict`."
            )


def screen(inventory: Inventory, response: str, inputs: Sequence[str], breast_height: float) -> Screened:
    trees = inventory.trees.reset_index(drop=True)
    # The file's own spelling of the response is a second copy of it, which hiding heights would miss.
    if (original := inventory.roles.get(response, response)) != response and original not in inventory.roles:
        trees = trees.drop(columns=original, errors="ignore")
    if response not in trees:
        trees[response] = np.nan
    reasons = suspects(trees, breast_height) if response == "height" and "dbh" in trees else {}
    screened = Screened(inventory, response, trees, reasons)
    trees[response] = trees[response].mask(screened.set_aside)
    _refuse_tree_values(trees, inputs)
    lacking = [name for name in inputs if name not in trees]
    inventory.require(*(name for name in lacking if name not in (*STAND_VARIABLES, DOMINANT_SHARE)))
    if not lacking:
        return screened
    inventory.require("dbh")
    # A mistyped diameter would distort its whole plot's basal area.
    credible = trees.assign(dbh=trees["dbh"].mask(reasons.get(TOO_THICK, np.zeros(len(trees), dtype=bool))))
    if set(lacking) & set(HEIGHT_VARIABLES):  # for a model that cannot derive them, such as a published one
        derived = stand_variables(credible, breast_height)
        notes = derived.attrs.pop("notes")
    else:
        derived, notes = with_diameter_variables(credible)
    return replace(screened, trees=derived.assign(dbh=trees["dbh"]), assumptions=tuple(notes))


def _refuse_tree_values(trees: pd.DataFrame, inputs: Sequence[str]) -> None:
    """A column called basal_area or stems is as often one tree's as the plot's."""
    for name in sorted({"basal_area", "stems"}.intersection(inputs, trees.columns)):
        if "plot" in trees and (trees[name].groupby(plot_codes(trees)).nunique().drop(-1, errors="ignore") > 1).any():
            raise DataError(
                f"Column {name!r} varies within plots, but in a model that name means the plot's value per hectare. "
                "Rename the column, and the plot's value will be derived."
            )
