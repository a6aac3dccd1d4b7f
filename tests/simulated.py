"""Trees drawn from known models, with the curves written in plain NumPy.

The draws come from RandomState, whose stream NumPy never changes: answers stored from R depend on it.
"""

import numpy as np
import pandas as pd

NASLUND = {"a": 1.4, "b": 0.2}
NASLUND_COVARIANCE = np.array([[0.2**2, 0.3 * 0.2 * 0.015], [0.3 * 0.2 * 0.015, 0.015**2]])
KORF = {"a": 60.0, "b": 9.0, "c": 0.7}
KORF_FORMULA = "dbh ~ a*exp(-b*age^(-c))"
KORF_SD = {"plot": {"a": 5.0, "c": 0.03}, "plot/tree": {"a": 4.0, "c": 0.025}}
AGES = np.arange(10.0, 70, 5)


def naslund(trees, a, b):
    dbh = trees["dbh"].to_numpy()
    return 1.3 + dbh**2 / (a + b * dbh) ** 2


def korf(trees, a, b, c):
    return a * np.exp(-b * trees["age"].to_numpy() ** -c)


def inventory(plots=25, trees=12, seed=1, sigma=0.9, power=0.0, first_plot=1):
    """Näslund heights with random a and b by plot. A 20 cm tree's error has the standard deviation `sigma`."""
    rng = np.random.RandomState(seed)
    effects = rng.standard_normal((plots, 2)) @ np.linalg.cholesky(NASLUND_COVARIANCE).T
    plot = np.arange(plots).repeat(trees)
    frame = pd.DataFrame({"plot": plot + first_plot, "dbh": rng.uniform(5, 45, len(plot))})
    mean = naslund(frame, NASLUND["a"] + effects[plot, 0], NASLUND["b"] + effects[plot, 1])
    return frame.assign(height=mean + sigma * (frame["dbh"] / 20) ** power * rng.standard_normal(len(plot)))


def mixed_stands(plots=24, trees=12, seed=1):
    """An inventory in which pines, and trees on high plots, are shorter."""
    frame, rng = inventory(plots, trees, seed), np.random.RandomState(seed + 1000)
    frame["species"] = rng.choice(["fir", "pine"], len(frame), p=[0.65, 0.35])
    frame["elevation"] = rng.uniform(0, 2, plots).repeat(trees)
    frame["height"] *= 1 - 0.1 * (frame["species"] == "pine") - 0.06 * frame["elevation"]
    return frame


def growth(plots=8, trees=4, seed=1, phi=0.0, theta=0.0, exponent=0.0, sigma=0.4, times="even"):
    """Korf diameters with random a and c by plot and by tree, and ARMA(1,1) errors in steps of five years.

    `times` may also be "gaps", which drops a fifth of the rows, or "uneven", which moves each age a little.
    """
    rng, count, burn_in = np.random.RandomState(seed), plots * trees, 60
    tree = np.arange(count).repeat(len(AGES))
    frame = pd.DataFrame({"plot": tree // trees + 1, "tree": tree % trees + 1, "age": np.tile(AGES, count)})
    values = dict(KORF)
    for by, group in ("plot", tree // trees), ("plot/tree", tree):
        for name, sd in KORF_SD[by].items():
            values[name] = values[name] + rng.normal(0, sd, group.max() + 1)[group]
    shocks = rng.standard_normal((count, burn_in + len(AGES)))
    errors = np.zeros_like(shocks)
    for step in range(1, shocks.shape[1]):
        errors[:, step] = phi * errors[:, step - 1] + shocks[:, step] + theta * shocks[:, step - 1]
    errors = errors[:, burn_in:].ravel() / np.sqrt((1 + theta**2 + 2 * phi * theta) / (1 - phi**2))
    if times == "uneven":
        frame["age"] += rng.uniform(-1.5, 1.5, len(frame))
    frame["dbh"] = korf(frame, **values) + sigma * np.exp(exponent * frame["age"]) * errors
    return frame[rng.uniform(size=len(frame)) > 0.2].reset_index(drop=True) if times == "gaps" else frame
