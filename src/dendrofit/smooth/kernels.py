"""Smooth functions as a few columns: a squared-exponential kernel through inducing points."""

from dataclasses import dataclass

import numpy as np

from dendrofit.arrays import Floats

_NEGLIGIBLE = 2e-3  # of the largest eigenvalue


@dataclass(frozen=True, eq=False)
class Kernel:
    """Columns whose independent standard normal weights give a Gaussian process of about unit variance."""

    knots: Floats  # knots by dimensions
    length: float
    mixing: Floats  # knots by columns

    @staticmethod
    def through(knots: Floats, length: float) -> Kernel:
        values, vectors = np.linalg.eigh(_similarity(knots, knots, length))
        kept = values > _NEGLIGIBLE * values[-1]
        return Kernel(knots, float(length), vectors[:, kept] / np.sqrt(values[kept]))

    @staticmethod
    def along(values: Floats, length: float) -> Kernel:
        return Kernel.through(np.linspace(values.min(), values.max(), 7)[:, None], length)

    @staticmethod
    def among(points: Floats, most: int, length: float) -> Kernel:
        """With knots at the centres of clusters of the distinct points, whatever their order."""
        points = np.unique(points.round(6), axis=0)
        knots = points[np.random.default_rng(0).permutation(len(points))[:most]]
        for _ in range(4 * (len(points) > most)):
            nearest = _squared_distances(points, knots).argmin(axis=1)
            counts = np.bincount(nearest, minlength=most)[:, None]
            sums = np.column_stack([np.bincount(nearest, values, most) for values in points.T])
            knots = np.where(counts > 0, sums / np.maximum(counts, 1), knots)
        return Kernel.through(knots, length)

    def __call__(self, points: Floats) -> Floats:
        """Rows by columns."""
        return _similarity(points.reshape(len(points), self.knots.shape[1]), self.knots, self.length) @ self.mixing


def _squared_distances(points: Floats, knots: Floats) -> Floats:
    return (points**2).sum(axis=1)[:, None] - 2 * points @ knots.T + (knots**2).sum(axis=1)


def _similarity(points: Floats, knots: Floats, length: float) -> Floats:
    return np.exp(_squared_distances(points, knots) * (-0.5 / length**2))
