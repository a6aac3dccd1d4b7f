"""Each trainer against its first steps, worked in plain NumPy on a 2-3-1 tanh network."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dendrofit.networks import Architecture, Settings, train
from dendrofit.networks.initial import initial_weights

NETWORK = Architecture(2, (3,), ("tanh",))
ROWS, SEED = 70, 3
X = np.random.default_rng(0).normal(size=(ROWS, 2))
Y = np.sin(X[:, 0]) + X[:, 1] ** 2 / 3


def errors_and_jacobian(w, rows=slice(None)):
    x = X[rows]
    hidden = np.tanh(x @ w[:6].reshape(2, 3) + w[6:9])
    slopes = (1 - hidden**2) * w[9:12]
    jacobian = np.c_[x[:, :1] * slopes, x[:, 1:] * slopes, slopes, hidden, np.ones(len(x))]
    return hidden @ w[9:12] + w[12] - Y[rows], jacobian


def mse(w):
    return np.mean(errors_and_jacobian(w)[0] ** 2)


def gradient(w, rows=slice(None), l1=0, l2=0):
    errors, jacobian = errors_and_jacobian(w, rows)
    return jacobian.T @ errors / len(errors) + l1 * np.sign(w) + l2 * w


def start(trainer):
    rng = np.random.default_rng(SEED)
    return initial_weights(NETWORK, trainer, rng), rng


def batches(rng, order, size):
    for i, j in enumerate((rng.random(ROWS) * np.arange(1, ROWS + 1)).astype(int)):
        order[[i, j]] = order[[j, i]]
    return np.split(order, range(size, ROWS, size))


def assert_follows(path, tolerance=1e-7, **settings):
    trained = train(NETWORK, X, Y, Settings(epochs=len(path), **settings), SEED)
    assert_allclose(trained.history[:, 0], [mse(w) for w in path], rtol=tolerance)
    assert_allclose(trained.weights, path[trained.best_epoch - 1], atol=tolerance)


@pytest.mark.parametrize("l2", [0, 0.01])
def test_levenberg_marquardt(l2):
    (w, _), mu, path = start("lm"), 1e-3, []
    while len(path) < 8:
        errors, jacobian = errors_and_jacobian(w)
        curvature = jacobian.T @ jacobian + (mu + ROWS * l2) * np.eye(13)
        trial = w - np.linalg.solve(curvature, jacobian.T @ errors + ROWS * l2 * w)
        if mse(trial) + l2 * trial @ trial < mse(w) + l2 * w @ w:
            w, mu = trial, mu / 10
            path.append(w)
        else:
            mu *= 10
    assert_follows(path, trainer="lm", l2=l2)


def test_rprop():
    (w, _), steps, previous, path = start("rprop"), np.full(13, 0.07), np.zeros(13), []
    for _ in range(20):
        slope = gradient(w)
        steps[slope * previous > 0] *= 1.2
        steps[slope * previous < 0] *= 0.5
        steps = steps.clip(max=0.1)
        w, previous = w - np.sign(slope) * steps, slope
        path.append(w)
    assert_follows(path, trainer="rprop", rprop_max=0.1)


def test_lbfgs_matches_dense_bfgs():
    (w, _), pairs, path = start("lbfgs"), [], []
    for _ in range(15):
        slope = gradient(w)
        if pairs:
            s, y = pairs[-1]
            inverse = np.eye(13) * (s @ y) / (y @ y)
        else:
            inverse = np.eye(13) / max(1, 2 * np.linalg.norm(slope))
        for s, y in pairs[-10:]:
            projection = np.eye(13) - np.outer(s, y) / (s @ y)
            inverse = projection @ inverse @ projection.T + np.outer(s, s) / (s @ y)
        step = -inverse @ slope
        while mse(w + step) / 2 >= mse(w) / 2 + 1e-4 * slope @ step:
            step /= 2
        w = w + step
        change = gradient(w) - slope
        pairs = [*pairs, (step, change)] if step @ change > 0 else []
        path.append(w)
    assert_follows(path, trainer="lbfgs")


@pytest.mark.parametrize("size", [1, 16])
def test_adadelta(size):
    (w, rng), order, slopes, moves, path = start("adadelta"), np.arange(ROWS), 0, 0, []
    for _ in range(3):
        for rows in batches(rng, order, size):
            slope = gradient(w, rows, l1=1e-3, l2=1e-2)
            slopes = 0.95 * slopes + 0.05 * slope**2
            move = -slope * np.sqrt((moves + 1e-6) / (slopes + 1e-6))
            moves = 0.95 * moves + 0.05 * move**2
            w = w + move
        path.append(w)
    assert_follows(path, 1e-4, trainer="adadelta", batch_size=size, rho=0.95, epsilon=1e-6, l1=1e-3, l2=1e-2)


@pytest.mark.parametrize(("size", "rate"), [(1, 0.01), (ROWS, 0.01), (7, None)])
def test_adam(size, rate):
    (w, rng), order, mean, square, step, path = start("adam"), np.arange(ROWS), 0, 0, 0, []
    for _ in range(3):
        for rows in batches(rng, order, size):
            slope, step = gradient(w, rows), step + 1
            mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
            now = rate or np.interp(step / 31, [0, 0.05, 1], [0, 0.05, 0])
            w = w - now * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        path.append(w)
    assert_follows(path, 1e-4, trainer="adam", batch_size=size, learning_rate=rate)
