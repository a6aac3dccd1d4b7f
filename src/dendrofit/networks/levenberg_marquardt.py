"""Levenberg-Marquardt (Hagan and Menhaj 1994): the step is -(J'J + mu I)⁻¹ J'e."""

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel
from dendrofit.networks.objective import Epoch, Epochs, Objective, steepness
from dendrofit.networks.passes import BLOCK, Workspace, linearise
from dendrofit.networks.product import multiply, padded
from dendrofit.networks.settings import Settings

_LEAST_MU = 1e-20  # at zero it could never rise again
_LEAST_WEIGHT = 1e-6
_STRIP = 16  # rows of J'J at a time


def levenberg_marquardt(objective: Objective, weights: Floats, settings: Settings) -> Epochs:
    rows, mu = len(objective.rows), settings.mu
    factor = np.empty((len(weights), len(weights)))
    mse = objective.mse(weights)
    gram, gradient = _normal_equations(objective, weights)
    while True:
        loss = objective.loss(weights, mse)
        # |w| has no curvature, so the parabola that touches it from above at w stands in.
        ridge = rows * (settings.l2 + settings.l1 / np.maximum(np.abs(weights), _LEAST_WEIGHT))
        while True:
            step = -rows * gradient
            _solve(gram, ridge + mu, step, factor)
            trial = weights + step
            mse = objective.mse(trial)
            if objective.loss(trial, mse) < loss:
                break
            mu *= settings.mu_increase
            if mu > settings.mu_max:
                return
        weights, mu = trial, max(mu * settings.mu_decrease, _LEAST_MU)
        gram, gradient = _normal_equations(objective, weights)
        yield Epoch(weights, mse, steepness(gradient))


def _normal_equations(objective: Objective, weights: Floats) -> tuple[Floats, Floats]:
    """J'J in the lower triangle, and the gradient of the loss."""
    side = len(weights) + 1
    gram = np.zeros((side, side))
    lines, strip = padded(BLOCK * side, np.float64), padded(_STRIP * side, np.float64)
    objective.net.weights[:] = weights
    _accumulate(objective.net, objective.x, objective.y, objective.rows, gram, lines, strip)
    return gram, gram[-1, :-1] / len(objective.rows) + objective.penalty_gradient(weights)


@kernel
def _accumulate(net: Workspace, x: Floats, y: Floats, chosen: Ints, gram: Floats, lines: Floats, strip: Floats) -> None:
    """Add the cross-products of [J e] to `gram`, holding only a block of J at a time."""
    side = len(gram)
    for first in range(0, len(chosen), BLOCK):
        block = chosen[first : first + BLOCK]
        linearise(net, x, y, block, lines)
        for top in range(0, side, _STRIP):
            height = min(_STRIP, side - top)
            multiply(strip, net.zeros, lines[top:], lines, height, len(block), side, 1, side)
            for i in range(height):
                target, source = gram[top + i], strip[i * side :]
                for j in range(top + i + 1):
                    target[j] += source[j]


@kernel
def _solve(gram: Floats, damping: Floats, vector: Floats, factor: Floats) -> None:
    """Divide `vector` by gram + diag(damping), through its Cholesky `factor`. NaN results if that is singular."""
    size = len(vector)
    for i in range(size):
        for j in range(i + 1):
            rest = gram[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest / factor[j, j] if j < i else np.sqrt(rest + damping[i])
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest / factor[i, i]
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * vector[i]
