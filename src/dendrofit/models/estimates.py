"""What fitting and calibration learn, as plain numbers."""

from dataclasses import dataclass

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.inventory.keys import Key, Keys
from dendrofit.mixed.elimination import Elimination
from dendrofit.mixed.problem import Problem
from dendrofit.models.form import Rows


@dataclass(frozen=True, eq=False)
class Estimates:
    """Covariances of random effects have a row and column for each of the form's slots."""

    fixed: Floats
    covariance: Floats  # of the fixed effects
    sigma: float
    random_roots: Floats  # by level, outermost first: R, where the covariance is R·R'
    variance: tuple[float, ...]
    correlation: tuple[float, ...]
    marginal: Floats  # the curve fitted without regard to groups: the mean of a tree from any of them
    marginal_variance: float
    ranges: dict[str, tuple[float, float]]  # of the inputs and the response
    rows: int
    groups: tuple[int, ...]  # by level
    drift: float = 0.0  # a forecast's further standard deviation, for each unit of time ahead


@dataclass(frozen=True, eq=False)
class Record:
    """How a fit went."""

    loglik: float
    method: str
    restricted: bool
    iterations: int
    freedom: tuple[int, ...]  # of each fixed effect's t statistic
    fingerprint: str  # of the responses, so that only fits to the same rows are compared
    notes: tuple[str, ...]
    dispersion_errors: tuple[float, ...] = ()  # as saved; a fresh fit finds them when asked


@dataclass(frozen=True, eq=False)
class Effects:
    """One level's calibrated groups.

    If the parameters that a group inherits (the fixed effects, plus the effects of the groups that hold it) are off
    by d, its own effect is off by slope·d + root'·z, with z standard normal.
    """

    keys: list[Key]
    values: Floats  # groups by slots
    roots: Floats  # groups by slots by slots
    slopes: Floats  # groups by slots by fixed effects

    @staticmethod
    def none(slots: int, fixed: int) -> Effects:
        return Effects([], np.zeros((0, slots)), np.zeros((0, slots, slots)), np.zeros((0, slots, fixed)))

    def take(self, chosen: list[int]) -> Effects:
        return Effects([self.keys[at] for at in chosen], self.values[chosen], self.roots[chosen], self.slopes[chosen])

    def updated(self, newer: Effects) -> Effects:
        replaced = set(newer.keys)
        kept = self.take([at for at, key in enumerate(self.keys) if key not in replaced])
        arrays = ((kept.values, newer.values), (kept.roots, newer.roots), (kept.slopes, newer.slopes))
        return Effects(kept.keys + newer.keys, *map(np.concatenate, arrays))


@dataclass(frozen=True, eq=False)
class Tails:
    """What each calibrated series' errors say of its next step, in units of their standard deviation."""

    keys: list[Key]
    times: Floats  # of the last measurement
    forecasts: Floats  # series by (derivative by each fixed effect, then residual)
    explained: Floats  # the share of the next error's variance that is known


def own_effects(problem: Problem, rows: Rows, effects: Floats) -> list[tuple[Keys, Floats]]:
    """A problem's groups and their effects by level, outermost first. Its levels are the rows' innermost groupings."""
    groups, own = problem.groups, problem.groups.own(effects)
    return [
        (labels.keys_of(labels.codes[level.starts[:-1]]), own[groups.of(at)])
        for at, (level, labels) in enumerate(zip(groups.levels, reversed(rows.groupings), strict=False))
    ][::-1]


def effects_of(problem: Problem, rows: Rows, effects: Floats, linear: Elimination, sigma: float) -> list[Effects]:
    """The `own_effects`, with their errors."""
    levels, gains = own_effects(problem, rows, effects), linear.gains()
    slopes = -gains.swapaxes(1, 2) @ linear.taken()[:, :, :-1]
    places = map(problem.groups.of, reversed(range(len(levels))))
    return [
        Effects(keys.tuples, own, sigma * gains[at], slopes[at]) for (keys, own), at in zip(levels, places, strict=True)
    ]
