"""Random starting weights."""

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.networks.architecture import Architecture


def initial_weights(architecture: Architecture, trainer: str, rng: np.random.Generator) -> Floats:
    """Uniform weights of Glorot and Bengio (2010). ADADELTA gets H2O's biases, so that its settings carry over."""
    weights = rng.uniform(-1, 1, architecture.size)
    layers = zip(architecture.layers(weights), (*architecture.activations, "linear"), strict=True)
    for depth, ((matrix, bias), activation) in enumerate(layers):
        matrix *= np.sqrt(6 / sum(matrix.shape))
        if trainer == "adadelta":
            bias[:] = (1 if depth else 0.5) if activation in ("relu", "maxout") else 0
        elif depth:
            bias[:] = 0
        else:
            # As Nguyen and Widrow (1990) do, spread the first layer's bends over the range of the inputs.
            bias *= np.linalg.norm(matrix, axis=0)
    return weights
