"""An order of the rows that owes nothing to the file's order, or to any height."""

import numpy as np
import pandas as pd

from dendrofit.arrays import Ints
from dendrofit.inventory.table import content_order

_TELL_ROWS_APART = ("dbh", "tree", "species", "age", "year")


def blind_places(frame: pd.DataFrame, plots: Ints) -> Ints:
    """Each row's place in that order. Only rows that are alike in everything looked at can swap places."""
    # Other columns may be made from the height, so they serve only in a table that has none of the standard ones.
    names = [name for name in _TELL_ROWS_APART if name in frame] or sorted(set(frame) - {"height"}, key=str)
    places = np.empty(len(frame), dtype=np.int64)
    places[content_order(frame, names, plots)] = np.arange(len(frame))
    return places
