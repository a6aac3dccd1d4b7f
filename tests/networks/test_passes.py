"""The compiled passes against plain NumPy and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from dendrofit.errors import ModelError
from dendrofit.networks import ACTIVATIONS, Architecture, Settings
from dendrofit.networks.objective import Objective
from dendrofit.networks.passes import BLOCK, linearise
from dendrofit.networks.product import padded

PLAIN = {
    "tanh": np.tanh,
    "logistic": expit,
    "relu": lambda sums: np.maximum(sums, 0),
    "maxout": lambda sums: np.maximum(sums[:, ::2], sums[:, 1::2]),
}
# The widths fall short of, match and overrun the vectors of both precisions.
NETWORKS = [Architecture(3, (17, 2), (name, name)) for name in ACTIVATIONS] + [
    Architecture(1, (1,), ("tanh",)),
    Architecture(5, (8, 16, 3, 9), ACTIVATIONS),
]

# Table 2 of the study of Guazuma crinita with climate: counts with 2, 3 and 24 inputs, then the same for maxout.
PUBLISHED_SIZES = {
    (10, 10): [151, 161, 371, 291, 311, 731],
    (10, 5): [91, 101, 311, 176, 196, 616],
    (10, 5, 2): [100, 110, 320, 197, 217, 637],
    (50, 50): [2751, 2801, 3851, 5451, 5551, 7651],
    (50, 25): [1451, 1501, 2551, 2876, 2976, 5076],
    (50, 25, 5): [1561, 1611, 2661, 3116, 3216, 5316],
    (10, 5, 2, 5, 10): [183, 193, 403, 355, 375, 795],
    (50, 25, 5, 25, 50): [3056, 3106, 4156, 6061, 6161, 8261],
}


def case(network, rows):
    rng = np.random.default_rng(rows)
    return rng.normal(0, 0.5, network.size), rng.normal(size=(rows, network.inputs)), rng.normal(size=rows)


def differences(function, weights):
    steps = 1e-6 * np.eye(len(weights))
    return np.array([(function(weights + step) - function(weights - step)) / 2e-6 for step in steps]).T


@pytest.mark.parametrize("hidden", PUBLISHED_SIZES)
@pytest.mark.parametrize("single", ["tanh", "relu"])
def test_sizes_are_the_published_ones(hidden, single):
    sizes = [Architecture(n, hidden, (name,) * len(hidden)).size for name in (single, "maxout") for n in (2, 3, 24)]
    assert sizes == PUBLISHED_SIZES[hidden]


def test_layout_never_changes():
    weights = np.arange(15.0)
    layers = Architecture(2, (2,), ("maxout",)).layers(weights)
    assert [(matrix.tolist(), bias.tolist()) for matrix, bias in layers] == [
        ([[0, 1, 2, 3], [4, 5, 6, 7]], [8, 9, 10, 11]),
        ([[12], [13]], [14]),
    ]
    assert all(np.shares_memory(part, weights) for layer in layers for part in layer)


@pytest.mark.parametrize("network", NETWORKS, ids=str)
@pytest.mark.parametrize("rows", [0, 1, 2 * BLOCK + 7])
def test_forward_matches_numpy(network, rows):
    weights, x, _ = case(network, rows)
    *hidden, (last, offset) = network.layers(weights)
    values = x
    for (matrix, bias), name in zip(hidden, network.activations, strict=True):
        values = PLAIN[name](values @ matrix + bias)
    assert_allclose(network.forward(weights, np.asfortranarray(x)), (values @ last + offset)[:, 0], atol=1e-13)


@pytest.mark.parametrize("name", ["tanh", "logistic", "relu"])
def test_activations_have_double_precision_and_keep_nan(name):
    z = np.r_[np.linspace(-50, 50, 20_001), 1e300, -1e300, np.nan]
    values = Architecture(1, (1,), (name,)).forward(np.array([1.0, 0, 1, 0]), z[:, None])
    assert_allclose(values, PLAIN[name](z), rtol=0, atol=2e-15)


@pytest.mark.parametrize("network", NETWORKS, ids=str)
@pytest.mark.parametrize("rows", [1, BLOCK + 7])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 1e-4)])
def test_gradient_matches_finite_differences(network, rows, dtype, tolerance):
    weights, x, y = case(network, rows)

    def loss(w):
        return np.mean((network.forward(w, x) - y) ** 2) / 2 + 0.01 * np.abs(w).sum() + 0.02 * (w @ w) / 2

    objective = Objective(network, x, y, Settings(l1=0.01, l2=0.02), dtype)
    mse, gradient = objective.mse_and_gradient(weights)
    assert objective.loss(weights, mse) == pytest.approx(loss(weights), rel=tolerance)
    assert_allclose(gradient, differences(loss, weights), atol=tolerance)


@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_jacobian_matches_finite_differences(network):
    weights, x, y = case(network, 11)
    objective, lines = Objective(network, x, y, Settings(), np.float64), padded(11 * (network.size + 1), np.float64)
    objective.net.weights[:] = weights
    linearise(objective.net, x, y, objective.rows, lines)
    expected = np.c_[differences(lambda w: network.forward(w, x), weights), network.forward(weights, x) - y]
    assert_allclose(lines.reshape(11, -1), expected, atol=1e-7)


@pytest.mark.parametrize(
    "arguments",
    [
        (0, (3,), ("tanh",)),
        (2, (), ()),
        (2, (0,), ("tanh",)),
        (2, (2.5,), ("tanh",)),
        (2, (3,), ("swish",)),
        (2, (3, 3), ("tanh",)),
        (2, (3,) * 51, ("tanh",) * 51),
        (2, (2000, 2000), ("tanh",) * 2),
    ],
)
def test_invalid_architectures_are_refused(arguments):
    with pytest.raises(ModelError):
        Architecture(*arguments)


@pytest.mark.parametrize(("size", "inputs"), [(3, 1), (4, 2)])
def test_misshapen_arrays_never_reach_the_kernels(size, inputs):
    with pytest.raises(ModelError):
        Architecture(1, (1,), ("tanh",)).forward(np.zeros(size), np.zeros((5, inputs)))
