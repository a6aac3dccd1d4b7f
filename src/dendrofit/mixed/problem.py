"""A nonlinear mixed model on sorted rows: its groups, and its mean at given parameters and effects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.mixed.elimination import back_substitute, cross_products, eliminate
from dendrofit.mixed.residuals import Residuals, Whitening

# From each parameter's value (a number, or one per row) to an array by rows: each derivative, then the mean itself.
Mean: TypeAlias = Callable[[Sequence[float | Floats]], Floats]


class Level(NamedTuple):
    """One level of random effects."""

    starts: Ints  # the first row of each group, then the number of rows
    parameters: tuple[int, ...]
    diagonal: bool = False


class Groups:
    """Nested levels, innermost first, numbered as `elimination` needs them.

    Every level has a slot for every parameter that is random at any level, and for any further `slots`.
    Unused slots have zero variance.
    """

    def __init__(self, levels: Sequence[Level], rows: int, slots: Sequence[int] = ()) -> None:
        self.levels = tuple(levels)
        self.random = np.array(sorted(set(slots).union(*(level.parameters for level in levels))), dtype=np.int64)
        self.counts = [len(level.starts) - 1 for level in levels]
        self.offsets = [sum(self.counts[:at]) for at in range(len(levels) + 1)]
        self.level = np.repeat(np.arange(len(levels)), self.counts)
        self.parent = np.full(len(self.level), len(self.level))
        self.outermost = np.zeros(len(self.level), dtype=np.int64)
        # Without groups, short blocks of rows still keep the cross-products in the processor's cache.
        self.starts = levels[0].starts if levels else np.append(np.arange(0, rows, 1024), rows)
        self.sizes = self.starts[1:] - self.starts[:-1]
        self.free = np.zeros((len(levels), len(self.random), len(self.random)))  # 1 where a covariance is estimated
        for at, level in enumerate(levels):
            used = np.array([float(index in level.parameters) for index in self.random])
            self.free[at] = np.diag(used) if level.diagonal else used[:, None] * used
            self.outermost[self.of(at)] = levels[-1].starts.searchsorted(level.starts[:-1], "right") - 1
            if at + 1 < len(levels):
                holder = levels[at + 1].starts.searchsorted(level.starts[:-1], "right") - 1
                self.parent[self.of(at)] = self.offsets[at + 1] + holder

    def of(self, at: int) -> slice:
        """The numbers of one level's groups."""
        return slice(self.offsets[at], self.offsets[at + 1])

    def no_effects(self) -> Floats:
        return np.zeros((len(self.level) + 1, len(self.random)))

    def own(self, effects: Floats) -> Floats:
        """Each group's effects without those of the groups that hold it."""
        return effects[:-1] - effects[self.parent] if len(self.levels) > 1 else effects[:-1]

    def sum_up(self, innermost: Floats) -> Floats:
        """For every group, the sum of the values of the innermost groups within it."""
        sums = self.no_effects()
        sums[self.of(0)] = innermost
        for at in range(len(self.levels) - 1):
            np.add.at(sums, self.parent[self.of(at)], sums[self.of(at)].copy())
        return sums[:-1]

    def solve(self, blocks: Floats, right: Floats, factors: Floats) -> Floats:
        """The innermost groups' summed entries of (blocks + D^-1)^-1·right, both given by innermost group."""
        size = len(self.random)
        slots, top = np.arange(size), np.zeros((1, size + 1))
        top[0, -1] = -1
        moments = np.append(np.zeros((size + 1) ** 2), np.concatenate([blocks, right[..., None]], axis=2))
        _, _, gains, taken, _ = eliminate(moments, size + 1, factors, slots, self.parent, self.level)
        return back_substitute(top, gains, taken, slots, self.parent)[0][self.of(0), 0]


class Point(NamedTuple):
    """The model, linearised at some fixed and random effects."""

    fixed: Floats
    effects: Floats  # by group, summed with those of the groups that hold it
    fitted: Floats
    residual: Floats
    columns: Floats  # the derivatives, then the working response: residual + Z·effects


class Elimination(NamedTuple):
    """A linearised model with its random effects integrated out; `elimination.eliminate` explains the parts."""

    total: Floats
    logdet: float
    gains: Floats
    taken: Floats
    left: Floats


@dataclass(frozen=True)
class Problem:
    response: Floats
    mean: Mean
    groups: Groups
    residuals: Residuals
    restricted: bool = False  # REML

    def at(self, fixed: Floats, effects: Floats) -> Point:
        values: list[float | Floats] = fixed.tolist()
        random = self.groups.random.tolist()
        sizes = self.groups.sizes if self.groups.levels else [len(self.response)]
        by_row = effects[: len(sizes)].T.repeat(sizes, axis=1) if random else effects.T
        for slot, index in enumerate(random):
            values[index] = by_row[slot] + values[index]
        columns = self.mean(values)
        fitted = columns[-1].copy()
        residual = columns[-1] = self.response - fitted
        for slot, index in enumerate(random):
            by_row[slot] *= columns[index]
            columns[-1] += by_row[slot]
        return Point(fixed, effects, fitted, residual, columns)

    def whitening(self, free: Floats) -> Whitening:
        return self.residuals.whitening(*self.residuals.natural(free))

    def moments(self, point: Point, whitening: Whitening) -> Floats:
        columns = whitening.apply(point.columns)
        return cross_products(columns, whitening.weights, self.groups.starts, self.groups.random)

    def eliminate(self, moments: Floats, fixed: int, factors: Floats) -> Elimination:
        groups = self.groups
        return Elimination(*eliminate(moments, fixed + 1, factors, groups.random, groups.parent, groups.level))

    def carry_down(self, top: Floats, elimination: Elimination) -> tuple[Floats, Floats]:
        return back_substitute(top, elimination.gains, elimination.taken, self.groups.random, self.groups.parent)
