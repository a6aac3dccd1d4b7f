"""The same jobs in other programs. Each gets starting values near the truth if it needs them."""

import atexit
import json
import subprocess
import warnings
from functools import cache


def pynlme_naslund(trees):
    import pynlme

    def height(phi, x):
        return 1.3 + (x[:, 0] / (phi[0] + phi[1] * x[:, 0])) ** 2

    x, y, plot = trees[["dbh"]].to_numpy(), trees["height"].to_numpy(), trees["plot"].to_numpy()
    return pynlme.nlmefit(x, y, plot, None, height, [1.5, 0.17], CovPattern=[[1, 1], [1, 1]], compat="r")


def sklearn_network(train, inputs, **settings):
    """A function from trees to their predicted heights."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    x = train[inputs].to_numpy()
    mean, sd = x.mean(axis=0), x.std(axis=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = MLPRegressor(random_state=1, **settings).fit((x - mean) / sd, train["height"].to_numpy())
    return lambda new: model.predict((new[inputs].to_numpy() - mean) / sd)


def h2o_frame(trees):
    return _h2o().H2OFrame(trees)


def h2o_network(frame, inputs, hidden, epochs):
    from h2o.estimators import H2ODeepLearningEstimator

    whole_epochs = -2 if epochs < 1 else -1
    model = H2ODeepLearningEstimator(
        hidden=list(hidden), epochs=epochs, stopping_rounds=0, train_samples_per_iteration=whole_epochs
    )
    return model.train(inputs, "height", frame)


@cache
def _h2o():
    """H2O starts a Java server that looks for others, so it runs only where there is no network to look in."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if [link["ifname"] for link in links if link] != ["lo"]:
        raise SystemExit("Run H2O in a network namespace of its own: unshare -n sh -c 'ip link set lo up; ...'")
    import h2o

    h2o.init(ip="127.0.0.1", bind_to_localhost=True, max_mem_size="4g", verbose=False, telemetry=False)
    atexit.register(h2o.cluster().shutdown)
    h2o.no_progress()
    return h2o
