"""Time and peak memory of mixed fits at ten times the size: many plots, and long ring series."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import dendrofit as dn


def plots(count):
    """25 trees a plot, with Richards heights."""
    rng = np.random.default_rng(7)
    plot = np.arange(count).repeat(25)
    a, c = rng.multivariate_normal([26, 1.2], [[8, 0.1], [0.1, 0.02]], count)[plot].T
    dbh = 4 + rng.gamma(6, rng.uniform(1.5, 5, count)[plot])
    height = 1.3 + a * (1 - np.exp(-0.06 * dbh)) ** c + rng.normal(0, 0.3 * dbh**0.5)
    curve = dn.Curve("richards", random=[dn.Random(["a", "c"])], variance=dn.Power("dbh"))
    return curve, pd.DataFrame({"plot": plot, "dbh": dbh, "height": height})


def rings(years):
    """200 trees in 20 plots, with Korf diameters and ARMA(1,1) errors."""
    from scipy.signal import lfilter

    rng = np.random.default_rng(7)
    tree, age = np.arange(200).repeat(years), np.tile(np.arange(1, years + 1), 200) * 300 / years
    a = 90 + rng.normal(0, 6, 20)[tree // 10] + rng.normal(0, 8, 200)[tree]
    c = 0.6 + rng.normal(0, 0.02, 20)[tree // 10] + rng.normal(0, 0.02, 200)[tree]
    errors = lfilter([1, 0.3], [1, -0.7], rng.normal(0, 0.2, (200, years + 50)))[:, 50:].ravel()
    dbh = a * np.exp(-10 * age**-c) + errors * np.exp(0.002 * age)
    random = [dn.Random(["a", "c"], by) for by in ("plot", "plot/tree")]
    curve = dn.Curve("growth_korf", random=random, variance=dn.Exponential("age"), correlation=dn.ARMA11("age"))
    return curve, pd.DataFrame({"plot": tree // 10, "tree": tree, "age": age, "dbh": dbh})


def measure(make, size):
    curve, trees = make(size)
    curve.fit(make(30)[1])  # load the kernels
    began = time.perf_counter()
    curve.fit(trees)
    return len(trees), time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    holds = True
    for make, size in (plots, 4000), (rings, 30):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            small, large = pool.map(measure, [make] * 2, [size, 10 * size])
        for rows, seconds, gigabytes in small, large:
            print(f"{make.__name__:6}{rows:>10,} rows {seconds:7.2f} s {gigabytes:6.2f} GB")
        print(f"{make.__name__:6}ten times the rows take {large[1] / small[1]:.1f} times as long")
        holds &= large[1] <= 15 * small[1] and large[2] < 2
    sys.exit(not holds)
