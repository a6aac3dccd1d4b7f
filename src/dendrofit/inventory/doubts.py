"""Rows that deserve a second look, but are used as they are."""

import numpy as np

from dendrofit.arrays import Bools
from dendrofit.inventory.cells import as_text
from dendrofit.inventory.inventory import Inventory

AT_BREAST_HEIGHT = "the measured height is exactly breast height"


def at_breast_height(inventory: Inventory, breast_height: float) -> Bools:
    if "height" not in inventory:
        return np.zeros(len(inventory), dtype=bool)
    return np.abs(inventory["height"].to_numpy() - breast_height) < 0.005  # 4.5 ft is 1.3716 m.


def duplicated(inventory: Inventory) -> Bools:
    """Rows that equal an earlier one in every column. Two trees, or two stems of one, can really be alike."""
    # Few rows agree in their roles, and only those need comparing whole.
    roles = inventory.trees.filter(["plot", "tree", "dbh", "height"])
    found = roles.duplicated(keep=False).to_numpy(copy=True) if roles.size else np.ones(len(inventory), dtype=bool)
    found[found] = inventory.table[found].apply(as_text).duplicated().to_numpy()
    return found
