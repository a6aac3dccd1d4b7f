"""Which plot visit each tree is in, and which stand each plot visit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Ints
from dendrofit.errors import DataError
from dendrofit.inventory import Inventory
from dendrofit.inventory.roles import candidates
from dendrofit.inventory.table import Grouping, grouping, plots_of
from dendrofit.workflows.totals import require_column


class Strata(NamedTuple):
    plots: Grouping  # of the trees
    stands: Ints  # each plot visit's row in `stand_labels`
    plot_labels: pd.DataFrame
    stand_labels: pd.DataFrame
    column: str | None  # that names the stands


def strata(inventory: Inventory, stand: str | None) -> Strata:
    """With no `stand`, a column with a usual name serves if it groups the plots. With "", none does."""
    trees, plots = inventory.trees.reset_index(drop=True), plots_of(inventory.trees)
    labels = trees[[name for name in ("plot", "visit") if name in trees]]
    if column := _usual_column(inventory, plots) if stand is None else stand:
        labels = labels.assign(stand=_stand_of_each_tree(inventory, column, plots))[["stand", *labels]]
    labelled = np.flatnonzero(plots.codes >= 0)
    labels = labels.iloc[labelled[np.unique(plots.codes[labelled], return_index=True)[1]]].reset_index(drop=True)
    by = [name for name in labels if name != "plot"]
    stands = labels.groupby(by, dropna=False, observed=True).ngroup().to_numpy() if by else np.zeros(len(labels), int)
    stand_labels = labels[by].iloc[np.unique(stands, return_index=True)[1]].reset_index(drop=True)
    return Strata(plots, stands, labels, stand_labels, column or None)


def in_label_order(table: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """Sorted as a person would, with plot 2 before plot 10."""

    def padded(values: pd.Series) -> pd.Series:
        text = values.astype(str)
        return text.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True) + " " + text

    return table.sort_values(labels, key=padded, ignore_index=True) if labels else table


def _usual_column(inventory: Inventory, plots: Grouping) -> str | None:
    for name in candidates([name for name in inventory.table if isinstance(name, str)], "stand"):
        pairs = _pairs(grouping(inventory.table, [name]), plots)
        if pairs["plot"].is_unique and 0 < pairs["stand"].nunique() < len(pairs):
            return name
    return None


def _stand_of_each_tree(inventory: Inventory, name: str, plots: Grouping) -> pd.Series:
    """A stand that is written on one row of a plot holds for the others."""
    require_column(inventory, name, "the stands")
    table = inventory.table if name in inventory.table else inventory.trees
    pairs = _pairs(grouping(table, [name]), plots)
    if len(split := pairs["plot"][pairs["plot"].duplicated()]):
        raise DataError(
            f"Plot {' '.join(plots.keys[split.iloc[0]]) or 1} lies in several stands of column {name!r}. "
            f"If plots are numbered within stands, name both columns, as in --plot {name},PLOT."
        )
    by_plot = table[name].iloc[pairs.index].set_axis(pairs["plot"])
    return by_plot.reindex(plots.codes).reset_index(drop=True)


def _pairs(stands: Grouping, plots: Grouping) -> pd.DataFrame:
    pairs = pd.DataFrame({"stand": stands.codes, "plot": plots.codes})
    return pairs[(pairs >= 0).all(axis=1)].drop_duplicates()
