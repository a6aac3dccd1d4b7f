"""Limited-memory BFGS (Nocedal 1980), halving each step until the loss falls enough."""

from collections import deque

from dendrofit.arrays import Floats
from dendrofit.networks.objective import Epoch, Epochs, Objective, dot, steepness
from dendrofit.networks.settings import Settings

_MEMORY = 10
_HALVINGS = 40
_SUFFICIENT_DECREASE = 1e-4

type Pair = tuple[Floats, Floats, float]  # a step, the change in gradient over it, and their dot product


def lbfgs(objective: Objective, weights: Floats, settings: Settings) -> Epochs:
    pairs: deque[Pair] = deque(maxlen=_MEMORY)
    mse, gradient = objective.mse_and_gradient(weights)
    while True:
        loss = objective.loss(weights, mse)
        step = -_newton_step(gradient, pairs)
        for _ in range(_HALVINGS):
            trial = weights + step
            mse, trial_gradient = objective.mse_and_gradient(trial)
            if objective.loss(trial, mse) < loss + _SUFFICIENT_DECREASE * dot(gradient, step):
                break
            step = step / 2
        else:
            return
        change = trial_gradient - gradient
        curvature = dot(step, change)
        if curvature > 1e-10 * dot(change, change) > 0:
            pairs.append((step, change, curvature))
        else:  # the loss bends downwards here, so what was learnt of its shape no longer holds
            pairs.clear()
        weights, gradient = trial, trial_gradient
        yield Epoch(weights, mse, steepness(gradient))


def _newton_step(gradient: Floats, pairs: deque[Pair]) -> Floats:
    """The approximate inverse Hessian times the gradient, by the two-loop recursion."""
    if not pairs:
        return gradient / max(1, steepness(gradient))
    direction, shares = gradient.copy(), []
    for step, change, curvature in reversed(pairs):
        shares.append(dot(step, direction) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = pairs[-1]
    direction *= curvature / dot(change, change)
    for (step, change, curvature), share in zip(pairs, reversed(shares), strict=True):
        direction += (share - dot(change, direction) / curvature) * step
    return direction
