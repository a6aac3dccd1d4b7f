"""Stand variables as columns to add to a file."""

from typing import Any

import pandas as pd

from dendrofit.inventory import Inventory
from dendrofit.inventory.columns import LABELS
from dendrofit.models.stand import DOMINANT_SHARE, HEIGHT_RULE, STAND_VARIABLES
from dendrofit.workflows.reading import TreeSource, read_trees
from dendrofit.workflows.screening import screen

_EVERY = (*STAND_VARIABLES, DOMINANT_SHARE, HEIGHT_RULE)


def stand_variables(trees: TreeSource, breast_height: float | None = None, **reading: Any) -> pd.DataFrame:
    """The trees in standard names and units, with each plot visit's stand variables. Give whole plots.

    `dominant_height_rule` says whether that height was "given", all dominant trees were "measured", the plot's
    "curve" stood in for the others, or the plot had "none" to go by. Assumptions are listed in `.attrs["notes"]`.
    """
    inventory = read_trees(trees, reading)
    screened = screen(inventory, "height", _EVERY, breast_height or inventory.breast_height)
    table = inventory.trees.assign(**{name: screened.trees[name].array for name in _EVERY})
    if isinstance(trees, pd.DataFrame):  # a caller's own labels keep their type
        table = table.assign(**{name: trees[name].array for name in LABELS if inventory.roles.get(name) == name})
    table.attrs = {"notes": [*inventory.notes, *screened.notes]}
    return table


def stand_columns(inventory: Inventory) -> tuple[pd.DataFrame, list[str]]:
    """Those that the file lacks, and notes. Diameters and heights are in the file's units; the rest are per hectare."""
    screened = screen(inventory, "height", _EVERY, inventory.breast_height)
    added = screened.trees[[name for name in STAND_VARIABLES if name not in inventory]]
    units = {name: inventory.in_standard_units(name.rsplit("_", 1)[-1]) for name in added}
    added = (added / pd.Series(units, dtype=float)).round(3)
    if "dominant_height" in added:
        added["dominant_height_rule"] = screened.trees["dominant_height_rule"]
    return added, [*inventory.notes, *screened.notes]
