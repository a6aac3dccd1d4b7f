"""Which trees of a plot have their heights measured. No choice looks at a height."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.checks import require_choice, require_count, seeded
from dendrofit.inventory.stand import diameter_variables
from dendrofit.inventory.table import Trees, as_frame, column, numbers, ranked, runs
from dendrofit.sampling.order import blind_places

type Unit = Literal["row", "tree"]


@dataclass(frozen=True, eq=False)
class Pool:
    """A table to choose from, with what is the same for every choice. Its arrays have a value for each row."""

    frame: pd.DataFrame
    unit: Unit

    @cached_property
    def plots(self) -> Ints:
        return ranked(self.frame, ["plot", "visit"] if self.unit == "row" else ["plot"])

    @cached_property
    def trees(self) -> Ints:
        """Codes of what is chosen whole, in an order that does not depend on the rows'."""
        if self.unit == "row":
            return blind_places(self.frame, self.plots)
        column(self.frame, "tree")  # `ranked` would pass over its absence
        return ranked(self.frame, ["plot", "tree"])

    @cached_property
    def dbh(self) -> Floats:
        return numbers(self.frame, "dbh")

    @cached_property
    def mean_dbh(self) -> Floats:
        """The plot's quadratic mean diameter."""
        stand = self.frame
        if self.unit == "tree":
            by_tree = pd.Series(self.dbh).groupby(self.trees)
            once_each = by_tree.transform("max").where(by_tree.cumcount() == 0).to_numpy()
            stand = stand.filter(["plot"]).assign(dbh=once_each)
        if "quadratic_mean_dbh" not in stand:
            stand = diameter_variables(stand)[0]
        return numbers(stand, "quadratic_mean_dbh")


@dataclass(frozen=True)
class Design(ABC):
    """`count` trees in each plot at each visit.

    For growth series, `unit="tree"` takes all the rows of `count` trees in each plot, each sized by its largest dbh.
    """

    count: int
    _: KW_ONLY
    unit: Unit = "row"

    is_random: ClassVar[bool] = False
    _manner: ClassVar[str]

    def __post_init__(self) -> None:
        require_count("count", self.count, 0)
        require_choice("unit", self.unit, ("row", "tree"))

    def choose(self, frame: pd.DataFrame, eligible: Bools, rng: np.random.Generator) -> Bools:
        """A mask of the chosen rows, all of them `eligible`. A plot with too few gives all that it has."""
        return self.choose_from(Pool(frame, self.unit), eligible, rng)

    def choose_from(self, pool: Pool, eligible: Bools, rng: np.random.Generator) -> Bools:
        if not self.count:
            return np.zeros(len(pool.frame), dtype=bool)
        plots, trees = pool.plots, pool.trees
        eligible = np.asarray(eligible, dtype=bool) & (plots >= 0) & (trees >= 0)
        if not self.is_random:
            eligible &= np.isfinite(pool.dbh)

        rows = np.flatnonzero(eligible)
        if self.unit == "tree" and not self.is_random:
            rows = rows[np.argsort(-pool.dbh[rows])]
        rows = rows[np.unique(trees[rows], return_index=True)[1]]
        rows = rows[np.lexsort([self._key(pool, rows, rng), plots[rows]])]
        edges = runs(plots[rows])
        return eligible & np.isin(trees, trees[rows[self._places(edges[:-1], np.diff(edges))]])

    def split(self, trees: Trees, seed: int = 0, response: str = "height") -> tuple[pd.DataFrame, pd.DataFrame]:
        """The sample, and the rest. It is taken from the measured rows or, if there are none yet, from all."""
        frame = as_frame(trees)
        measured = np.isfinite(numbers(frame, response)) if response in frame else np.zeros(len(frame), dtype=bool)
        chosen = self.choose(frame, measured | ~measured.any(), seeded(seed))
        return frame[chosen], frame[~chosen]

    @abstractmethod
    def _key(self, pool: Pool, rows: Ints, rng: np.random.Generator) -> Floats:
        """What the candidates, of which `rows` has one row each, are sorted by in each plot."""

    def _places(self, starts: Ints, sizes: Ints) -> Ints:
        """Which of the sorted candidates to take, from where each plot starts and how many it has."""
        return np.flatnonzero(np.arange(sizes.sum()) - starts.repeat(sizes) < self.count)

    def __str__(self) -> str:
        return f"{self.count} {self._manner}" + " (whole trees)" * (self.unit == "tree")


class RandomTrees(Design):
    """From one state of the generator, a smaller sample is part of a larger one."""

    is_random = True
    _manner = "random"

    def _key(self, pool: Pool, rows: Ints, rng: np.random.Generator) -> Floats:
        return rng.random(len(rows))


class Thickest(Design):
    _manner = "thickest"

    def _key(self, pool: Pool, rows: Ints, rng: np.random.Generator) -> Floats:
        return -pool.dbh[rows]


class NearestMean(Design):
    """Nearest the quadratic mean diameter of all the plot's trees, eligible or not, weighted by their expansion."""

    _manner = "nearest the mean"

    def _key(self, pool: Pool, rows: Ints, rng: np.random.Generator) -> Floats:
        return np.abs(pool.dbh - pool.mean_dbh)[rows]


class Spread(Design):
    """The middle tree of each of `count` diameter classes that hold equally many trees."""

    _manner = "spread over the diameters"

    def _key(self, pool: Pool, rows: Ints, rng: np.random.Generator) -> Floats:
        return pool.dbh[rows]

    def _places(self, starts: Ints, sizes: Ints) -> Ints:
        count = min(self.count, int(sizes.max(initial=1)))
        return (starts[:, None] + (2 * np.arange(count) + 1) * sizes[:, None] // (2 * count)).ravel()


@dataclass(frozen=True)
class NoTrees(Design):
    """Nothing is measured, so a model predicts for the population."""

    count: int = field(default=0, init=False, repr=False)

    def _key(self, pool: Pool, rows: Ints, rng: np.random.Generator) -> Floats:
        return np.zeros(len(rows))

    def __str__(self) -> str:
        return "no trees"
