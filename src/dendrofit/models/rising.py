"""Height curves that behave like trees, made from any model's values on a grid of diameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.models.plausible import REACH, TALLEST


@dataclass(frozen=True)
class Grid:
    ranges: Mapping[str, tuple[float, float]]  # of the fitted diameters and heights
    breast_height: float
    nodes: int = 32

    @cached_property
    def dbh(self) -> Floats:
        low, high = self.ranges["dbh"]
        return np.geomspace(low + 1, REACH * high + 1.1, self.nodes) - 1

    def heights(
        self, curves: Floats, dominant: Floats, cells: Ints, dbh: Floats, along: Callable[[Floats], Floats] = np.log1p
    ) -> Floats:
        """Each row's height on its cell's curve (cells by nodes), interpolated `along` a rising function of diameter.

        A curve is trusted most just below its stand's `dominant` diameter, and may not turn back on either side of
        that. Below the grid it runs down to breast height, and above it stays level.
        """
        curves = np.clip(curves, self.breast_height, max(TALLEST * self.ranges["height"][1], self.breast_height))
        middle = np.minimum(self.dbh.searchsorted(0.7 * dominant), self.nodes - 1)[:, None]
        above = np.maximum.accumulate(np.where(np.arange(self.nodes) >= middle, curves, -np.inf), axis=1)
        below = np.minimum.accumulate(np.where(np.arange(self.nodes) <= middle, curves, np.inf)[:, ::-1], axis=1)[
            :, ::-1
        ]
        roots = np.sqrt(np.where(np.arange(self.nodes) >= middle, above, below))
        roots = np.column_stack([np.full(len(roots), np.sqrt(self.breast_height)), roots])
        place = np.interp(along(dbh), along(np.append(0.0, self.dbh)), np.arange(self.nodes + 1))
        left = np.minimum(np.nan_to_num(place).astype(np.int64), self.nodes - 1)
        root = roots[cells, left] + (place - left) * (roots[cells, left + 1] - roots[cells, left])
        return np.maximum(root**2, self.breast_height)
