"""Stopping, divergence, refusals and seeds."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dendrofit import progress
from dendrofit.errors import DataError, ModelError
from dendrofit.networks import TRAINERS, Architecture, Settings, train, training
from dendrofit.networks.stopping import levelled_off

NETWORK = Architecture(2, (6, 4), ("tanh", "relu"))
RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 300, 2))
Y, NEW_Y = (np.sin(x[:, 0]) + x[:, 1] / 2 + RNG.normal(0, 0.1, 300) for x in (X, NEW))


def fit(seed=1, validation=(NEW, NEW_Y), **settings):
    return train(NETWORK, X, Y, Settings(**settings), seed, validation)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_learns_and_keeps_the_best_validation_weights(trainer):
    trained = fit(trainer=trainer, epochs=100, max_fail=20)
    error = np.mean((NETWORK.forward(trained.weights, NEW) - NEW_Y) ** 2)
    assert error < 0.04
    assert error == pytest.approx(trained.history[:, 1].min(), rel=1e-4)
    assert trained.best_epoch == trained.history[:, 1].argmin() + 1
    assert trained.samples == 300 * trained.epochs == 300 * len(trained.history)
    assert (trained.batch_size is None) == (trainer in ("lm", "rprop", "lbfgs"))
    assert trained.weights.dtype == np.float64
    assert not trained.diverged


@pytest.mark.parametrize("trainer", TRAINERS)
def test_weights_depend_on_the_seed_alone(trainer):
    def weights(seed):
        return fit(seed, trainer=trainer, epochs=5).weights

    alone = [weights(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(weights, range(4))), alone)
    assert not np.array_equal(alone[0], alone[1])


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_penalties_shrink_the_weights(trainer, penalty):
    free, shrunk = (fit(validation=None, trainer=trainer, epochs=40, **{penalty: size}) for size in (0, 0.02))
    assert np.abs(shrunk.weights).sum() < 0.7 * np.abs(free.weights).sum()


@pytest.mark.parametrize(
    ("scores", "rounds", "tolerance", "stops"),
    [
        ([1, 1, 1, 1], 2, 0, False),  # too few, as the first is ignored
        ([9, 1, 1, 1, 1], 2, 0, True),
        ([0, 4, 4, 4, 3], 2, 0, False),  # averages 4, 4, 3.5
        ([0, 4, 4, 4, 3], 2, 0.125, True),
        ([0, 4, 4, 4, 3], 2, 0.12, False),
        ([9, 4, 4, 3, 9], 2, 0, False),  # averages 4, 3.5, 6: the smallest counts, not the last
        ([9, 9, 9, 4, 2, 5, 2], 2, 0, True),  # averages 3, 3.5, 3.5
        ([1, 1, 1], 0, 0, False),
    ],
)
def test_moving_average_rule(scores, rounds, tolerance, stops):
    assert levelled_off(scores, rounds, tolerance) == stops


@pytest.mark.parametrize(("metric", "power"), [("mse", 1), ("rmse", 0.5)])
def test_moving_average_watches_training_error_without_validation(metric, power):
    trained = fit(1, None, trainer="rprop", stopping_rounds=3, stopping_tolerance=0.05, stopping_metric=metric)
    scores = trained.history[:, 0] ** power
    assert [n for n in range(len(scores) + 1) if levelled_off(scores[:n], 3, 0.05)] == [trained.epochs]
    assert np.isnan(trained.history[:, 1]).all()


def test_stops_after_validation_failures():
    trained = fit(trainer="lm")
    assert trained.epochs == trained.best_epoch + 6
    assert "validation" in trained.status


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"goal": 0.05}, "goal"),
        ({"min_gradient": 0.1}, "gradient"),
        ({"epochs": 2}, "limit"),
        ({"mu_max": 1e-3}, "step"),
    ],
)
def test_status_says_why(settings, words):
    assert words in fit(validation=None, trainer="lm", **settings).status


@pytest.mark.parametrize(
    "settings",
    [{"learning_rate": 1e6}, {"learning_rate": 1e38}, {"trainer": "rprop", "rprop_initial": 1e200, "rprop_max": 1e300}],
)
@pytest.mark.parametrize("validation", [None, (NEW, NEW_Y)])
def test_divergence_is_reported_and_leaves_finite_weights(settings, validation):
    trained = fit(1, validation, **settings)
    assert trained.diverged
    assert "diverged" in trained.status
    assert np.isfinite(NETWORK.forward(trained.weights, X)).all()


@pytest.mark.parametrize("trainer", TRAINERS)
def test_one_constant_row_is_learnt_calmly(trainer):
    trained = train(NETWORK, np.zeros((1, 2)), np.zeros(1), Settings(trainer=trainer), 1)
    assert not trained.diverged
    assert np.isfinite(trained.weights).all()


def test_large_levenberg_marquardt_is_refused_before_taking_memory():
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match="91,301"):
            train(Architecture(2, (100,) * 10, ("relu",) * 10), X, Y, Settings(trainer="lm"), 1)
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "settings",
    [
        {"trainer": "sgd"},
        {"epochs": 0},
        {"epochs": 2.5},
        {"l1": -1},
        {"l2": None},
        {"rho": 1},
        {"mu": float("nan")},
        {"mu_increase": 1},
        {"stopping_metric": "mae"},
        {"trainer": "lm", "batch_size": 8},
    ],
)
def test_invalid_settings_are_named(settings):
    with pytest.raises(ModelError, match=list(settings)[-1]):
        Settings(**settings)


@pytest.mark.parametrize(("x", "y"), [(X[:0], Y[:0]), (X, Y[:5]), (X, Y * np.nan)])
def test_unusable_rows_are_refused(x, y):
    with pytest.raises(DataError):
        train(NETWORK, x, y, Settings(), 1)


def test_long_runs_report_their_epoch(monkeypatch):
    monkeypatch.setattr(training, "_QUIET_SECONDS", -1)
    heard = []
    with progress.listening(heard.append):
        fit(epochs=3)
    assert "Training the network (epoch 2 of at most 3)" in heard
