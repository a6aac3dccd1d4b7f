"""What a trainer minimises, and what it reports after each epoch."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from dendrofit.arrays import Floats, Reals
from dendrofit.errors import DataError
from dendrofit.networks import passes
from dendrofit.networks.architecture import Architecture
from dendrofit.networks.settings import Settings


class Epoch(NamedTuple):
    weights: Reals  # the next epoch may overwrite them
    mse: float
    steepness: float = math.inf  # the length of the penalised MSE's gradient, where it is known


type Epochs = Iterator[Epoch]  # ends only when no step lowers the loss


def dot(left: Reals, right: Reals) -> float:
    """Without BLAS, whose sums vary with its threads."""
    return float(np.add.reduce(left * right))


def steepness(gradient: Floats) -> float:
    """From the gradient of the loss, which is half the penalised MSE."""
    return 2 * math.sqrt(dot(gradient, gradient))


class Objective:
    """A network's loss on given rows: half the mean squared error, plus the penalty."""

    def __init__(self, architecture: Architecture, x: Floats, y: Floats, settings: Settings, dtype: DTypeLike) -> None:
        architecture.require_inputs(x)
        if y.shape != (len(x),) or not len(y):
            raise DataError(f"A network needs at least one row and a response for each, not {y.shape} for {len(x)}.")
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise DataError("A network cannot learn from missing or infinite values. Fill them in or drop their rows.")
        self.x, self.y = np.require(x, dtype, ["C", "W"]), np.require(y, dtype, ["C", "W"])
        self.rows = np.arange(len(y))
        self.l1, self.l2 = settings.l1, settings.l2
        self.net = passes.workspace(architecture.plan, np.zeros(architecture.size), dtype)

    def mse(self, weights: Reals) -> float:
        self.net.weights[:] = weights
        return passes.squared_errors(self.net, self.x, self.y, self.rows) / len(self.rows)

    def loss(self, weights: Reals, mse: float) -> float:
        if not (self.l1 or self.l2):
            return mse / 2
        return mse / 2 + dot(weights, self.l1 * np.sign(weights) + self.l2 / 2 * weights)

    def mse_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """The gradient is that of the loss."""
        self.net.weights[:] = weights
        squares = passes.backpropagate(self.net, self.x, self.y, self.rows)
        return squares / len(self.rows), self.net.gradient + self.penalty_gradient(weights)

    def penalty_gradient(self, weights: Floats) -> Floats:
        return self.l1 * np.sign(weights) + self.l2 * weights
