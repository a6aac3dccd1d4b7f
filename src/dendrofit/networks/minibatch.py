"""ADADELTA (Zeiler 2012) and Adam (Kingma and Ba 2015), on shuffled mini-batches in float32."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from dendrofit.arrays import Floats, Ints, Reals
from dendrofit.compiled import inner, kernel
from dendrofit.networks.objective import Epoch, Epochs, Objective
from dendrofit.networks.passes import Workspace, backpropagate
from dendrofit.networks.recipe import Recipe
from dendrofit.networks.settings import Settings

_MEAN_MEMORY, _SQUARE_MEMORY = 0.9, 0.999  # Adam's beta 1 and beta 2
_WARM_UP = 0.05  # the share of the steps over which the rate rises

# Whatever belongs to an idle unit decays towards denormal numbers, on which processors are many times slower.
_NEGLIGIBLE = 1e-15


class _Rule(NamedTuple):
    adam: bool
    batch_size: int
    rate: float
    planned_steps: int  # 0 holds the rate constant
    rho: float
    epsilon: float
    l1: float
    l2: float


def minibatch(
    objective: Objective, weights: Floats, settings: Settings, recipe: Recipe, rng: np.random.Generator
) -> Epochs:
    """Each epoch's MSE is averaged over its batches, as they were met."""
    net, order = objective.net, objective.rows.copy()
    batch_size = int(recipe.batch_size or len(order))
    batches = math.ceil(len(order) / batch_size)
    rule = _Rule(
        recipe.trainer == "adam",
        batch_size,
        float(settings.learning_rate or recipe.peak_rate),
        0 if settings.learning_rate else int(recipe.epochs * batches),
        *map(float, (settings.rho, settings.epsilon, settings.l1, settings.l2)),
    )
    net.weights[:] = weights
    averages = np.zeros((2, len(weights)), np.float32)
    for steps in itertools.count(0, batches):
        squares = _epoch(net, objective.x, objective.y, order, rng.random(len(order)), averages, rule, steps)
        yield Epoch(net.weights, squares / len(order))


@inner
def _shuffle(order: Ints, draws: Floats) -> None:
    """Fisher and Yates's shuffle, from uniform draws. NumPy's own would take a third of a small network's epoch."""
    for i in range(len(order)):
        j = int(draws[i] * (i + 1))
        order[i], order[j] = order[j], order[i]


@kernel
def _epoch(
    net: Workspace, x: Reals, y: Reals, order: Ints, draws: Floats, averages: Reals, rule: _Rule, steps: int
) -> float:
    _shuffle(order, draws)
    squares = 0.0
    for first in range(0, len(order), rule.batch_size):
        squares += backpropagate(net, x, y, order[first : first + rule.batch_size])
        steps += 1
        if rule.l1 or rule.l2:
            _penalise(net.weights, net.gradient, np.float32(rule.l1), np.float32(rule.l2))
        if rule.adam:
            _adam(net.weights, net.gradient, averages[0], averages[1], rule, steps)
        else:
            _adadelta(net.weights, net.gradient, averages[0], averages[1], rule)
    return squares


@inner
def _flushed(value: Any) -> Any:
    return np.float32(0) if abs(value) < np.float32(_NEGLIGIBLE) else value


@inner
def _mean_square(average: Any, value: Any, memory: Any) -> Any:
    square, least = value * value, np.float32(_NEGLIGIBLE**2)
    return memory * average + (np.float32(1) - memory) * (least if square < least else square)


@inner
def _penalise(weights: Reals, gradient: Reals, l1: Any, l2: Any) -> None:
    for i in range(len(weights)):
        weights[i] = weight = _flushed(weights[i])
        gradient[i] += l2 * weight + (l1 if weight > 0 else -l1 if weight < 0 else np.float32(0))


@inner
def _adadelta(weights: Reals, gradient: Reals, slopes: Reals, moves: Reals, rule: _Rule) -> None:
    rho, epsilon = np.float32(rule.rho), np.float32(rule.epsilon)
    for i in range(len(weights)):
        slopes[i] = square = _mean_square(slopes[i], gradient[i], rho)
        move = gradient[i] * np.sqrt((moves[i] + epsilon) / (square + epsilon))
        moves[i] = _mean_square(moves[i], move, rho)
        weights[i] -= move


@inner
def _adam(weights: Reals, gradient: Reals, means: Reals, squares: Reals, rule: _Rule, step: int) -> None:
    rate = rule.rate
    if rule.planned_steps:
        done = step / (rule.planned_steps + 1)
        rate *= min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
    # Both averages start at zero; their corrections are folded into the rate and epsilon.
    root = math.sqrt(1 - _SQUARE_MEMORY ** float(step))
    size, epsilon = np.float32(rate * root / (1 - _MEAN_MEMORY ** float(step))), np.float32(rule.epsilon * root)
    for i in range(len(weights)):
        means[i] = mean = _flushed(means[i] + np.float32(1 - _MEAN_MEMORY) * (gradient[i] - means[i]))
        squares[i] = square = _mean_square(squares[i], gradient[i], np.float32(_SQUARE_MEMORY))
        weights[i] -= size * mean / (np.sqrt(square) + epsilon)
