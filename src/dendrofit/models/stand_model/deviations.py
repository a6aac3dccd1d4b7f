"""The stand model's local terms: shrunken deviations by plot visit, by site, and by species within a site."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from dendrofit.arrays import Floats, Ints
from dendrofit.inventory.keys import Keys
from dendrofit.inventory.table import Grouping, crossed
from dendrofit.models.stand_model.basis import Basis, Size
from dendrofit.models.stand_model.inputs import Inputs
from dendrofit.smooth.local import Local

# By kind of deviation: its grouping (plot, site, or site and species), its shape (level, slope or bend), and its
# variance before any data.
GROUPING = np.array([0, 0, 0, 1, 1, 2, 2])
SHAPE = np.array([0, 1, 2, 0, 1, 0, 1])
VARIANCES = np.array([0.15, 0.02, 0.02, 0.15, 0.02, 0.05, 0.01])
_PLACE_IN_GROUP = np.array([0, 1, 2, 0, 1, 0, 1])
_MOST_IN_SITE = 150  # visits, or species: a site's cost is cubic in them


def groupings(inputs: Inputs, with_sites: bool, with_species: bool) -> list[Grouping]:
    nothing = Grouping(np.full(len(inputs), -1), [])
    by_species = crossed(inputs.sites, inputs.categories["species"]) if with_species else nothing
    return [inputs.plots, inputs.sites if with_sites else nothing, by_species]


def shapes(basis: Basis, size: Size, dominant: Floats) -> Floats:
    """Level, slope and bend, on the last axis. The slope turns about the middle of the stand."""
    pivot = basis.size(dominant * np.exp(basis.scales["relative"].centre), dominant)
    columns = 1.0, 1.4 * (size.slope - pivot.slope), np.exp(-0.5 * size.relative**2) - 0.7
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


@dataclass(frozen=True, eq=False)
class Layout:
    """The groups that have measured trees, and the number of each one's first effect. Effects are sorted by site."""

    keys: list[Keys]
    firsts: list[Ints]

    @staticmethod
    def of(groups: list[Grouping], sites: Ints) -> tuple[Layout, Ints, Ints]:
        """The layout, and each effect's kind and cluster."""
        tables = []
        for at, grouping in enumerate(groups):
            labelled = grouping.codes >= 0
            present, examples, rows = np.unique(grouping.codes[labelled], return_index=True, return_counts=True)
            site = sites[labelled][examples]
            if np.bincount(site, minlength=1).max() > _MOST_IN_SITE:
                table = pd.DataFrame({"site": site, "rows": rows, "key": grouping.keys_of(present).ranks()})
                kept = table.sort_values(["rows", "key"], ascending=False).groupby("site").head(_MOST_IN_SITE).index
                present, site = present[kept], site[kept]
            tables.append((present, site, np.full(len(site), at)))
        codes, site, which = map(np.concatenate, zip(*tables, strict=True))
        order, widths = np.argsort(site, kind="stable"), np.bincount(GROUPING)[which]
        firsts = np.empty(len(order), dtype=np.int64)
        firsts[order] = widths[order].cumsum() - widths[order]
        kinds = (GROUPING.searchsorted(which) - firsts)[order].repeat(widths[order]) + np.arange(widths.sum())
        keys = [grouping.keys_of(codes[which == at]) for at, grouping in enumerate(groups)]
        layout = Layout(keys, [firsts[which == at] for at in range(len(groups))])
        return layout, kinds, site[order].repeat(widths[order])

    def effects(self, groups: list[Grouping]) -> Ints:
        """Rows by kinds: the effect's number, or -1 where the row's group has no measured tree."""
        parts = zip(groups, self.keys, self.firsts, strict=True)
        firsts = np.column_stack([np.append(first, -1)[grouping.among(keys)] for grouping, keys, first in parts])
        return np.where(firsts[:, GROUPING] >= 0, firsts[:, GROUPING] + _PLACE_IN_GROUP, -1)


def local_design(effects: Ints, shapes: Floats, count: int) -> sparse.csr_array:
    known = effects >= 0
    return sparse.csr_array(
        (shapes[:, SHAPE][known], effects[known], np.append(0, known.sum(axis=1).cumsum())), (len(effects), count)
    )


def local_of(groups: list[Grouping], sites: Ints, shapes: Floats) -> tuple[Layout, Local]:
    layout, kinds, clusters = Layout.of(groups, sites)
    return layout, Local(local_design(layout.effects(groups), shapes, len(kinds)), kinds, clusters)
