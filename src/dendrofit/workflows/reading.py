"""The trees that a job is given."""

from typing import Any

import pandas as pd

from dendrofit import progress
from dendrofit.files import Location
from dendrofit.inventory import Inventory, read

type TreeSource = Location | pd.DataFrame | Inventory


def read_trees(trees: TreeSource, reading: dict[str, Any]) -> Inventory:
    progress.report("Reading")
    return read(trees, **reading)
