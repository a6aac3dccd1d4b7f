"""Resilient propagation (Riedmiller and Braun 1993), without undoing a step after the gradient changes sign."""

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.networks.objective import Epoch, Epochs, Objective, steepness
from dendrofit.networks.settings import Settings


def rprop(objective: Objective, weights: Floats, settings: Settings) -> Epochs:
    steps = np.full_like(weights, settings.rprop_initial)
    factors = np.array([settings.rprop_decrease, 1, settings.rprop_increase])
    previous = np.zeros_like(weights)
    _, gradient = objective.mse_and_gradient(weights)
    while True:
        signs = np.sign(gradient)
        agreement = np.nan_to_num(signs * previous).astype(np.int64)
        steps = np.minimum(steps * factors[agreement + 1], settings.rprop_max)
        weights, previous = weights - signs * steps, signs
        mse, gradient = objective.mse_and_gradient(weights)
        yield Epoch(weights, mse, steepness(gradient))
