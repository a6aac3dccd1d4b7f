"""A nonlinear mixed model on sorted rows, and its linearisation at given parameters and effects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.compiled import kernel
from dendrofit.mixed.elimination import Elimination
from dendrofit.mixed.groups import Groups
from dendrofit.mixed.matrices import cross_products
from dendrofit.mixed.residuals import Residuals, Whitening

# From each parameter's value (a number, or one per row) to an array by rows: each derivative, then the mean itself.
type Mean = Callable[[Sequence[float | Floats]], Floats]


@dataclass(frozen=True)
class DivisibleMean:
    """A mean that can be narrowed to some of its rows, which spares work on large problems."""

    evaluate: Mean
    take: Callable[[Ints], Mean]

    def __call__(self, values: Sequence[float | Floats]) -> Floats:
        return self.evaluate(values)


class Point(NamedTuple):
    """The model, linearised at some fixed and random effects."""

    fixed: Floats
    effects: Floats  # by group, summed with those of the groups that hold it
    fitted: Floats
    residual: Floats
    columns: Floats  # the derivatives, then the working response: residual + Z·effects


@dataclass(frozen=True)
class Problem:
    response: Floats
    mean: Mean
    groups: Groups
    residuals: Residuals
    restricted: bool = False  # REML
    _rooms: dict[int, Elimination] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        # A read-only or strided array would have every kernel compiled again.
        if not self.response.flags.carray:
            object.__setattr__(self, "response", self.response.copy())

    @property
    def leeway(self) -> float:
        """The factor on tolerances in deviance, whose rounding and roughness grow with the rows."""
        return max(1.0, len(self.response) / 20_000)

    def at(self, fixed: Floats, effects: Floats) -> Point:
        groups, rows = self.groups, len(self.response)
        values: list[float | Floats] = fixed.tolist()
        if groups.levels:
            by_row = np.empty((len(groups.slots), rows))
            _spread(fixed, effects, groups.random, groups.starts, by_row)
            for slot, index in enumerate(groups.slots):
                values[index] = by_row[slot]
        columns, fitted, residual = self.mean(values), np.empty(rows), np.empty(rows)
        _linearise(self.response, effects, groups.random, groups.starts, columns, fitted, residual)
        return Point(fixed, effects, fitted, residual, columns)

    def take(self, chosen: Bools) -> tuple[Problem, Ints, Ints]:
        """The problem of the `chosen` outermost groups, then the numbers here of its groups, and of its rows."""
        assert isinstance(self.mean, DivisibleMean)
        groups, numbers, rows = self.groups.take(chosen)
        part = Problem(self.response[rows], self.mean.take(rows), groups, self.residuals.take(rows), self.restricted)
        return part, numbers, rows

    def whitening(self, free: Floats) -> Whitening:
        return self.residuals.whitening(*self.residuals.natural(free))

    def moments(self, point: Point, whitening: Whitening) -> Floats:
        columns, starts, room = whitening.apply(point.columns), self.groups.starts, self._room(len(point.columns))
        moments = np.zeros(room.length)
        cross_products(columns, whitening.weights, starts, room.plan.slot_of, room.present, moments)
        return moments

    def eliminate(self, moments: Floats, fixed: int, factors: Floats) -> Elimination:
        """The result lasts until the next call, which uses the same memory."""
        return self._room(fixed + 1).run(moments, factors)

    def _room(self, width: int) -> Elimination:
        if width not in self._rooms:
            self._rooms[width] = Elimination(self.groups, self.groups.slots, width)
        return self._rooms[width]


@kernel
def _spread(fixed: Floats, effects: Floats, random: Ints, starts: Ints, by_row: Floats) -> None:
    for slot in range(len(random)):
        for g in range(len(starts) - 1):
            value = fixed[random[slot]] + effects[g, slot]
            for row in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
                by_row[slot, row] = value


@kernel
def _linearise(
    response: Floats, effects: Floats, random: Ints, starts: Ints, columns: Floats, fitted: Floats, residual: Floats
) -> None:
    """Move the mean from the last of `columns` to `fitted`, and put the working response in its place."""
    last = np.uint64(len(columns) - 1)
    for row in range(len(response)):
        fitted[row] = columns[last, row]
        residual[row] = columns[last, row] = response[row] - fitted[row]
    for slot in range(len(random) if len(effects) > 1 else 0):
        index = np.uint64(random[slot])
        for g in range(len(starts) - 1):
            effect = effects[g, slot]
            for row in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
                columns[last, row] += effect * columns[index, row]
