"""Time to an equal error on real trees: a grid of small networks against scikit-learn, and a deep one against H2O.

H2O starts a Java server that looks for others, so --h2o needs a network namespace of its own:
    unshare -n sh -c 'ip link set lo up; python benchmarks/networks.py --h2o'
"""

import argparse
import itertools
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from timing import peers

import dendrofit as dn
from dendrofit.parallel import Runner

INPUTS = ["dbh", "lat", "lon"]
WIDTHS, CURVES, FOLDS = (3, 6, 9, 12), ("tanh", "logistic"), 5
DEEP = (100,) * 8
H2O_EPOCHS = 3


def rmse(predicted, test):
    return float(np.sqrt(np.mean((np.asarray(predicted).ravel() - test["height"].to_numpy()) ** 2)))


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def our_fold(hidden, activations, train, test):
    fit = dn.Network(INPUTS, hidden=hidden, activation=activations).fit(train, seed=1)
    return rmse(fit.predict(test)["estimate"], test)


def their_fold(hidden, activations, train, test):
    """scikit-learn has one activation for all layers, so it gets the first."""
    predict = peers.sklearn_network(train, INPUTS, hidden_layer_sizes=hidden, activation=activations[0], solver="lbfgs")
    return rmse(predict(test), test)


def grid(trees, workers):
    """64 architectures by 5 folds on 1,000 trees, with the same workers for both."""
    trees = trees.sample(1000, random_state=1).reset_index(drop=True)
    folds = [(trees[trees.index % FOLDS != fold], trees[trees.index % FOLDS == fold]) for fold in range(FOLDS)]
    shapes, pairs = itertools.product(WIDTHS, repeat=2), itertools.product(CURVES, repeat=2)
    jobs = [(hidden, pair, *fold) for hidden, pair, fold in itertools.product(shapes, pairs, folds)]

    def measure(name, function):
        runner = Runner(len(jobs), workers)
        list(runner.map(function, jobs[: 8 * workers]))  # start the workers and load the kernels
        with threadpool_limits(1):  # at this size, threads in BLAS only slow scikit-learn down
            seconds, errors = timed(lambda: list(runner.map(function, jobs)))
        errors = np.reshape(errors, (-1, FOLDS)).mean(axis=1)
        print(f"{name:32}{seconds:7.2f} s   RMSE {errors.mean():.3f}, best architecture {errors.min():.3f}")
        return seconds, errors.mean()

    ours, theirs = measure("grid, dendrofit", our_fold), measure("grid, scikit-learn L-BFGS", their_fold)
    print(f"{theirs[0] / ours[0]:.1f}x scikit-learn at {ours[1] / theirs[1]:.3f} of its RMSE")
    return theirs[0] >= 10 * ours[0] and ours[1] <= theirs[1]


def their_deep(train, test):
    frame = peers.h2o_frame(train)
    peers.h2o_network(frame, INPUTS, DEEP, 0.1)  # warm the Java compiler
    seconds, model = timed(lambda: peers.h2o_network(frame, INPUTS, DEEP, H2O_EPOCHS))
    return seconds, rmse(model.predict(peers.h2o_frame(test)).as_data_frame(), test)


def deep(trees):
    """Eight layers of 100: double our epochs until the test error is as low as H2O's."""
    train, test = trees[trees.index % 10 < 7], trees[trees.index % 10 >= 7]
    their_seconds, target = their_deep(train, test)
    print(f"{f'deep, H2O, {H2O_EPOCHS} epochs':32}{their_seconds:7.2f} s   RMSE {target:.3f}")
    for epochs in (1, 2, 4, 8, 16):
        network = dn.Network(INPUTS, hidden=DEEP, activation="relu", epochs=epochs)
        seconds, fit = timed(lambda network=network: network.fit(train, seed=1))
        error = rmse(fit.predict(test)["estimate"], test)
        print(f"{f'deep, dendrofit, {epochs} epochs':32}{seconds:7.2f} s   RMSE {error:.3f}")
        if error <= target:
            print(f"{their_seconds / seconds:.1f}x H2O to the same test error")
            return their_seconds >= 10 * seconds
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--h2o", action="store_true")
    parser.add_argument("--workers", type=int, default=1, help="for both sides of the grid")
    arguments = parser.parse_args()
    trees = pd.read_csv(arguments.data / "hd_spain_nfi_barcelona.csv", usecols=[*INPUTS, "height"])
    trees = trees.query("height > 1.3").dropna().reset_index(drop=True)

    holds = grid(trees, arguments.workers)
    if arguments.h2o:
        holds &= deep(trees)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"peak memory of this process {megabytes:.0f} MB")
    sys.exit(0 if holds and megabytes < 1000 else "A target was missed.")


if __name__ == "__main__":
    main()
