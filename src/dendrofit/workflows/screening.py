"""An inventory made ready for a model: the measurements that may be learnt from, and why the others may not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools
from dendrofit.errors import DataError
from dendrofit.inventory import Inventory
from dendrofit.models.suspects import suspects


@dataclass(frozen=True, eq=False)
class Screened:
    inventory: Inventory
    response: str
    trees: pd.DataFrame  # with the response erased where it is suspect
    reasons: dict[str, Bools]

    @property
    def set_aside(self) -> Bools:
        return np.any([*self.reasons.values(), np.zeros(len(self.trees), dtype=bool)], axis=0)

    @property
    def notes(self) -> list[str]:
        count = int(self.set_aside.sum())
        rows = ", ".join(map(str, self.inventory.row_numbers[self.set_aside][:5])) + ", ..." * (count > 5)
        if count == 1:
            return [f"1 implausible tree was set aside (row {rows})."]
        return [f"{count:,} implausible trees were set aside (rows {rows})."] * (count > 0)

    def require_measurements(self) -> None:
        self.inventory.require(self.response)
        if self.trees[self.response].isna().all():
            raise DataError(
                f"{self.inventory.name} has no measured {self.response} to learn from. Measure some trees, "
                "or apply a model fitted elsewhere with `dendrofit predict`."
            )


def screen(inventory: Inventory, response: str, breast_height: float) -> Screened:
    trees = inventory.trees.reset_index(drop=True)
    # The file's own spelling of the response is a second copy of it, which hiding heights would miss.
    if (original := inventory.roles.get(response, response)) != response and original not in inventory.roles:
        trees = trees.drop(columns=original, errors="ignore")
    if response not in trees:
        trees[response] = np.nan
    reasons = suspects(trees, breast_height) if response == "height" and "dbh" in trees else {}
    screened = Screened(inventory, response, trees, reasons)
    trees[response] = trees[response].mask(screened.set_aside)
    return screened
