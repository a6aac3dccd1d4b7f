"""A simulated inventory of mixed European forest, for examples, tests and benchmarks. No tree in it is real."""

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.checks import seeded

BREAST_HEIGHT_M = 1.3
SMALLEST_DBH_CM = 5
SHARE_WITHOUT_HEIGHTS = 1 / 6

# Height and diameter relative to the stand's, and the shape of a Chapman-Richards curve between them.
SPECIES = pd.DataFrame(
    {
        "stature": [1.06, 0.95, 1.0, 0.9],
        "stoutness": [1.0, 1.05, 1.0, 0.8],
        "rate": [1.5, 2.0, 1.9, 2.3],
        "shape": [1.35, 1.05, 1.15, 0.95],
    },
    index=["Picea abies", "Pinus sylvestris", "Fagus sylvatica", "Betula pendula"],
)


def example(seed: int = 1, *, plots: int = 60, truth: bool = False) -> pd.DataFrame:
    """About 37 trees a plot: dbh in cm, height in m for a subsample, plot_area in m² and stand age in years.

    With `truth`, the column `true_height` holds what measuring each tree would have given.
    """
    random = seeded(seed)
    age = random.integers(25, 121, plots)
    site = random.normal(1, 0.12, plots).clip(0.65, 1.35)
    crowding = random.lognormal(0, 0.2, plots)
    stand_height = 34 * site * (1 - np.exp(-0.022 * age)) ** 1.35
    stand_dbh = 1.15 * stand_height * (age / 60) ** 0.25 / crowding**0.5

    # Reineke's rule thins a stand as its trees thicken, and crews lay out larger plots where trees are few.
    stems_per_m2 = 0.08 * crowding * (stand_dbh / 25) ** -1.605
    area = np.select([stems_per_m2 > 0.15, stems_per_m2 > 0.075], [200, 400], 800)
    counts = random.poisson(stems_per_m2 * area).clip(8)
    plot = np.repeat(np.arange(plots), counts)
    tree = np.arange(len(plot)) - (counts.cumsum() - counts)[plot]

    species = _draw_species(random, plot, plots)
    stature, stoutness, rate, shape = SPECIES.to_numpy()[species].T
    spread = random.uniform(2.5, 4.5, plots)[plot]
    typical = stand_dbh[plot] * stoutness
    dbh = SMALLEST_DBH_CM + (typical - SMALLEST_DBH_CM).clip(2) * 1.12 * random.weibull(spread)

    rate = rate * random.lognormal(0, 0.15, plots)[plot]
    relative = (np.expm1(-rate * dbh / typical) / np.expm1(-rate)) ** shape
    above_breast = (0.9 * stand_height[plot] * stature - BREAST_HEIGHT_M) * relative
    height = (BREAST_HEIGHT_M + _scatter(random, above_breast)).round(1)

    trees = pd.DataFrame(
        {
            "plot": plot + 1,
            "tree": tree + 1,
            "species": SPECIES.index.take(species),
            "dbh": dbh.round(1),
            "height": np.where(_measured(random, plot, tree, plots), height, np.nan),
            "plot_area": area[plot],
            "age": age[plot],
        }
    )
    return trees.assign(true_height=height) if truth else trees


def _draw_species(random: np.random.Generator, plot: Ints, plots: int) -> Ints:
    shares = random.dirichlet([0.8, 0.6, 0.5, 0.3], plots).cumsum(axis=1)
    return (random.random((len(plot), 1)) > shares[plot, :-1]).sum(axis=1)


def _scatter(random: np.random.Generator, heights: Floats) -> Floats:
    """Tall trees vary more in metres, and less in proportion."""
    return heights * random.lognormal(0, 0.3 / np.sqrt(heights + 2))


def _measured(random: np.random.Generator, plot: Ints, tree: Ints, plots: int) -> Bools:
    """Every third to fifth tree, in the plots where heights were taken at all."""
    has_heights = random.permutation(plots) >= round(plots * SHARE_WITHOUT_HEIGHTS)
    return has_heights[plot] & (tree % random.integers(3, 6, plots)[plot] == 0)
