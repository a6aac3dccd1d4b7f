"""Numbers, sums and draws that belong to whole plots."""

from dataclasses import dataclass

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.inventory.keys import Key
from dendrofit.inventory.table import Grouping


@dataclass(frozen=True, eq=False)
class PlotValues:
    """Numbers that calibration found for each plot at one visit."""

    keys: list[Key]
    values: Floats  # plots by numbers

    def of(self, plots: Grouping) -> Floats:
        """Numbers by rows; NaN where the plot is unknown."""
        return np.vstack([self.values, np.full(self.values.shape[1], np.nan)])[plots.among(self.keys)].T


def plot_sums(plots: Grouping, *values: Floats) -> Floats:
    """Sums by plot, in which NaN counts as nothing."""
    sums = [np.bincount(plots.codes + 1, np.where(np.isnan(x), 0.0, x), plots.size + 1)[1:] for x in values]
    return np.array(sums, dtype=np.float64)


def shared_normals(codes: Ints, draws: int, rng: np.random.Generator) -> Floats:
    """Standard normal draws (rows by draws) that rows with one code share. A row with none stands alone."""
    alone = codes < 0
    codes = np.where(alone, codes.max(initial=-1) + alone.cumsum(), codes)
    return rng.standard_normal((codes.max(initial=-1) + 1, draws))[codes]
