"""Which of a large file's trees are worked on together. Only the trees decide: not their order, nor the batch size."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dendrofit.arrays import Bools, Ints
from dendrofit.inventory.table import MOST_VISITS

PARTITION_TREES = 125_000
SAMPLE_TREES, SAMPLE_HEIGHTS = 250_000, 50_000  # in plots with heights
SAMPLE_BARE_TREES = 50_000  # in plots without


@dataclass(frozen=True, eq=False)
class Units:
    """Sets of cells that cannot be parted, numbered in an order that is as good as random."""

    of_cells: Ints
    trees: Ints
    heights: Ints

    @staticmethod
    def of(cells: pd.DataFrame, trees: Ints, heights: Ints, links: Iterable[Ints] = ()) -> Units:
        """A plot's visits stay together, as do plots at one place, and cells that share a code in any of `links`."""
        labels = cells["plot"].fillna("").to_numpy(object) if "plot" in cells else np.zeros(len(cells))
        lots = pd.util.hash_array(labels, categorize=False)
        plots = np.unique(lots, return_inverse=True)[1]
        edges = [(np.flatnonzero(codes >= 0), codes[codes >= 0]) for codes in (plots, _places(cells, plots), *links)]
        # Each cell is tied to the first that has its code.
        ties = [(rows, rows[first[same]]) for rows, codes in edges for _, first, same in [np.unique(codes, True, True)]]
        starts, ends = np.concatenate(ties, axis=1)
        graph = sparse.coo_array((np.ones(len(starts)), (starts, ends)), (len(cells), len(cells)))
        linked = connected_components(graph, directed=False)[1]
        places = pd.Series(plots).groupby(linked).min().to_numpy()
        units = places.argsort().argsort()[linked]
        return Units(units, *(np.bincount(units, counts).astype(np.int64) for counts in (trees, heights)))

    def sample(self, fewest: int) -> Bools:
        """By cell, with at least `fewest` units that have heights, however large. A small file is its own sample."""
        if self.trees.sum() <= SAMPLE_TREES + SAMPLE_BARE_TREES:
            return np.ones(len(self.of_cells), dtype=bool)
        has_heights = self.heights > 0
        fits = ((self.trees * has_heights).cumsum() <= SAMPLE_TREES) & (self.heights.cumsum() <= SAMPLE_HEIGHTS)
        bare_fits = (self.trees * ~has_heights).cumsum() <= SAMPLE_BARE_TREES
        chosen = np.where(has_heights, fits | (has_heights.cumsum() <= fewest), bare_fits)
        chosen[0] |= not chosen.any()
        return chosen[self.of_cells]

    def partitions(self) -> Ints:
        """Each cell's, numbered from 0. They are of about equal size."""
        total = int(self.trees.sum())
        count, before = -(-total // PARTITION_TREES), self.trees.cumsum() - self.trees
        return np.unique(before * count // total, return_inverse=True)[1][self.of_cells]


def _places(cells: pd.DataFrame, plots: Ints) -> Ints:
    """Codes that keep a site's plots together, and enough of a district's that they cannot be taken for a site."""
    if "visit" in cells or not {"lat", "lon"} <= set(cells):
        return np.full(len(cells), -1)
    places = cells[["lat", "lon"]].groupby(plots).min().dropna()
    together, size = places.groupby(["lat", "lon"]), MOST_VISITS + 1
    part = np.minimum(together.cumcount() // size, together["lat"].transform("size") // size - 1)
    codes = places.assign(part=part).groupby(["lat", "lon", "part"]).ngroup()
    return codes.reindex(plots, fill_value=-1).to_numpy()
