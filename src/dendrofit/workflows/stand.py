"""Stand variables as columns to add to a file."""

import pandas as pd

from dendrofit.inventory import Inventory
from dendrofit.models.stand import STAND_VARIABLES
from dendrofit.workflows.screening import screen
from dendrofit.workflows.specification import usual_breast_height


def stand_columns(inventory: Inventory) -> tuple[pd.DataFrame, list[str]]:
    """Those that the file lacks, and notes. Diameters and heights are in the file's units; the rest are per hectare."""
    screened = screen(inventory, "height", STAND_VARIABLES, usual_breast_height(inventory))
    added = screened.trees[[name for name in STAND_VARIABLES if name not in inventory]]
    units = {name: inventory.in_standard_units(name.rsplit("_", 1)[-1]) for name in added}
    added = (added / pd.Series(units, dtype=float)).round(3)
    if "dominant_height" in added:
        added["dominant_height_rule"] = screened.trees["dominant_height_rule"]
    return added, [*inventory.notes, *screened.notes]
