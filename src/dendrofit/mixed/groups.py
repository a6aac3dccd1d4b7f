"""Nested groups of sorted rows, and which parameters are random in them."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Bools, Floats, Ints

_BLOCK = 1024  # without groups, short blocks of rows still keep the cross-products in the processor's cache


class Level(NamedTuple):
    """One level of random effects."""

    starts: Ints  # the first row of each group, then the number of rows
    parameters: tuple[int, ...]
    diagonal: bool = False


class Groups:
    """Nested levels. Groups are numbered innermost first, and one more, the last, stands for the population.

    Every level has a slot for every parameter that is random at any level, and for any further `slots`.
    Unused slots have zero variance.
    """

    def __init__(self, levels: Sequence[Level], rows: int, slots: Sequence[int] = ()) -> None:
        self.levels = tuple(levels)
        self.slots = tuple(sorted(set(slots).union(*(level.parameters for level in levels))))
        self.random = np.array(self.slots, dtype=np.int64)
        self.free = _free(self.slots, tuple(level[1:] for level in levels))  # 1 where a covariance is estimated
        self.counts = [len(level.starts) - 1 for level in levels]
        self.size = sum(self.counts)
        self.offsets = np.array([*accumulate(self.counts, initial=0)])
        self.starts = levels[0].starts if levels else np.array([*range(0, rows, _BLOCK), rows])
        self.parent = np.full(self.size, self.size)
        self.outermost = np.zeros(self.size + 1, dtype=np.int64)  # the outermost group's position in its own level
        for at in reversed(range(len(levels))):
            these = self.of(at)
            if at + 1 == len(levels):
                self.outermost[these] = np.arange(self.counts[at])
            else:
                self.parent[these] = (
                    these.stop - 1 + levels[at + 1].starts.searchsorted(levels[at].starts[:-1], "right")
                )
                self.outermost[these] = self.outermost[self.parent[these]]

    @cached_property
    def shares(self) -> Floats:
        """Where a covariance is estimated, one over its level's number of groups."""
        return self.free / np.array(self.counts)[:, None, None]

    @cached_property
    def unused(self) -> Floats:
        """By level, a diagonal matrix with 1 for each slot that has no variance there."""
        return np.eye(len(self.slots)) * (1 - self.free)

    def of(self, at: int) -> slice:
        """The numbers of one level's groups."""
        first = sum(self.counts[:at])
        return slice(first, first + self.counts[at])

    @cached_property
    def outermost_sizes(self) -> Ints:
        """The number of rows in each outermost group."""
        return np.diff(self.levels[-1].starts)

    def take(self, chosen: Bools) -> tuple[Groups, Ints, Ints]:
        """The `chosen` outermost groups with all that they hold, then their numbers here, and their rows."""
        is_kept = chosen[self.outermost]
        is_kept[-1] = True
        levels = [
            level._replace(starts=np.append(0, np.diff(level.starts)[is_kept[self.of(at)]].cumsum()))
            for at, level in enumerate(self.levels)
        ]
        rows = chosen.repeat(self.outermost_sizes).nonzero()[0]
        return Groups(levels, len(rows), self.slots), is_kept.nonzero()[0], rows

    def no_effects(self) -> Floats:
        return np.zeros((self.size + 1, len(self.slots)))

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


@lru_cache(maxsize=256)
def _free(slots: tuple[int, ...], levels: tuple[tuple[tuple[int, ...], bool], ...]) -> Floats:
    free = np.zeros((len(levels), len(slots), len(slots)))
    for at, (parameters, is_diagonal) in enumerate(levels):
        used = np.array([float(index in parameters) for index in slots])
        free[at] = np.diag(used) if is_diagonal else used[:, None] * used
    return free
