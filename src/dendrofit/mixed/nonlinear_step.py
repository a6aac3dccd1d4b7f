"""The nonlinear step: penalised least squares in the fixed and random effects, at given covariances."""

import math
from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.compiled import kernel
from dendrofit.mixed.elimination import Elimination
from dendrofit.mixed.matrices import factored
from dendrofit.mixed.problem import DivisibleMean, Point, Problem
from dendrofit.mixed.residuals import Whitening

_MODE_ITERATIONS = 60  # a group stopped in a flat valley makes the Laplace approximation rough
_FEWEST_DIVIDED = 3000  # rows: with fewer, a smaller problem costs more to set up than it saves


class Step(NamedTuple):
    """Where Gauss-Newton leads."""

    change: Floats  # in the fixed effects
    effects: Floats
    cost: float  # that the linearised model expects there


class Costs(NamedTuple):
    total: float
    by_group: Floats  # of each outermost group; infinite where the mean or a derivative is undefined
    squares: float  # the total without its penalties


class Penalised:
    """The cost r'·R^-1·r + Σ b'·D^-1·b, and the ways of lowering it."""

    def __init__(self, problem: Problem, factors: Floats, whitening: Whitening) -> None:
        self.problem, self.factors, self.whitening = problem, factors, whitening
        self._precision_roots = factored(factors @ factors.swapaxes(1, 2), factors.shape[1])[1]
        self._costed: Point | None = None

    def cost(self, point: Point) -> float:
        return self.costs(point).total

    def costs(self, point: Point) -> Costs:
        if point is not self._costed:
            self._costed, self._last = point, self._sums(point.residual, point.columns[-1], point.effects)
        return self._last

    def _sums(self, residuals: Floats, working: Floats, effects: Floats) -> Costs:
        groups = self.problem.groups
        residuals = self.whitening.apply(residuals[None])[0] if self.whitening.filter else residuals
        costs = np.zeros(groups.counts[-1] if groups.levels else 1)
        rows = residuals, self.whitening.weights, working, groups.starts
        total, squares = _costs(
            *rows, effects, self._precision_roots, groups.offsets, groups.parent, groups.outermost, costs
        )
        return Costs(total, costs, squares)

    def linearised(self, point: Point) -> Elimination:
        return self.problem.eliminate(self.problem.moments(point, self.whitening), len(point.fixed), self.factors)

    def step(self, linear: Elimination, damping: float = 0.0) -> Step:
        """Marquardt's `damping` shortens the change in the fixed effects; infinity holds them still."""
        if damping == np.inf:
            row, cost = np.zeros(len(linear.total)), linear.total[-1, -1]
            row[-1] = -1
        else:
            row, cost = linear.least_squares(np.append(damping * linear.total.diagonal()[:-1], 0) if damping else None)
        return Step(row[:-1], linear.effects(row), cost)

    def modes(self, point: Point, tolerance: float, iterations: int = 50) -> Point:
        """The best effects at these fixed effects, to within `tolerance` in cost.

        Each outermost group has a step length of its own. A few that lag behind go on without the others.
        """
        problem, outermost = self.problem, self.problem.groups.outermost
        costs = self.costs(point).by_group
        length, share = np.ones(len(costs)), tolerance / len(costs)
        for done in range(iterations):
            linear = self.linearised(point)
            step = self.step(linear, np.inf)
            if not costs.sum() - step.cost > tolerance:
                break
            expected = costs - self._least_costs(point, linear)
            if self._are_few(lagging := expected > share / 2):
                return self._modes_of(lagging, point, point.effects, tolerance / 2, iterations - done)
            direction = _finite(step.effects - point.effects)
            for halvings in range(9):
                trial = problem.at(point.fixed, point.effects + length[outermost, None] * direction)
                worse = self.costs(trial).by_group > (1 + 1e-14) * costs + 1e-3 * share
                if self._are_few(worse):
                    trial = self._modes_of(worse, trial, point.effects, share * worse.sum() / 2, iterations - done)
                    break
                if not worse.any():
                    break
                length[worse] *= 0.4 if halvings < 2 else 0.1 if halvings < 7 else 0.0
            point, costs, falls = trial, self.costs(trial).by_group, costs - self.costs(trial).by_group
            if not falls.sum() > 1e-3 * tolerance:
                break
            length = np.where(expected > 1e-3 * share, _best_length(length, expected, falls), 1.0)
        return point

    def _least_costs(self, point: Point, linear: Elimination) -> Floats:
        """Each outermost group's, if the model were as linearised."""
        groups, working = self.problem.groups, point.columns[-1]
        squares = self._sums(working, working, groups.no_effects()).by_group
        return squares - np.bincount(groups.outermost[:-1], linear.explained())

    def _are_few(self, chosen: Bools) -> bool:
        problem, rows = self.problem, len(self.problem.response)
        is_divisible = rows >= _FEWEST_DIVIDED and isinstance(problem.mean, DivisibleMean)
        return is_divisible and bool(0 < problem.groups.outermost_sizes @ chosen < rows / 3)

    def _modes_of(self, chosen: Bools, point: Point, start: Floats, tolerance: float, iterations: int) -> Point:
        """`point`, with the `chosen` outermost groups at the modes that they reach from the effects `start`."""
        part, numbers, rows = self.problem.take(chosen)
        penalised = Penalised(part, self.factors, self.whitening.take(rows))
        moved = penalised.modes(part.at(point.fixed, start[numbers]), tolerance, iterations)
        whole = Point(*(array.copy() for array in point))
        whole.effects[numbers], whole.columns[:, rows] = moved.effects, moved.columns
        whole.fitted[rows], whole.residual[rows] = moved.fitted, moved.residual
        return whole

    def modes_near(self, point: Point, fixed: Floats) -> Point:
        """The modes at other fixed effects, sought from where the model linearised at `point` expects them."""
        effects = self.linearised(point).effects(np.append(fixed - point.fixed, -1))
        trial = self.problem.at(fixed, _finite(effects))
        tolerance = 1e-6 * self.costs(point).squares / len(point.residual)
        if self.cost(trial) < 1.2 * self.cost(point):
            return self.modes(trial, tolerance, _MODE_ITERATIONS)
        return self._rescue(point, trial, tolerance, _MODE_ITERATIONS)

    def minimise(
        self, point: Point, tolerance: float, iterations: int, linear: Elimination | None = None, slack: float = 0.0
    ) -> Point:
        """Levenberg-Marquardt, until the cost stops falling.

        `tolerance` is in units of the residual variance. With `slack`, a step that does what the linearised model
        expected, to within that share of its gain, is the last, and so is one that can gain almost nothing beside the
        first: the caller is about to move the target anyway.
        """
        problem, cost, damping = self.problem, self.cost(point), 0.0
        enough, length = None, 1.0
        for _ in range(iterations):
            linear = linear or self.linearised(point)
            step = self.step(linear, damping)
            expected, negligible = cost - step.cost, tolerance * cost / len(problem.response)
            enough = slack**3 * min(expected, cost / len(problem.response)) if enough is None else enough
            if not math.isfinite(step.cost):
                break
            effects = step.effects if length == 1 else point.effects + length * (step.effects - point.effects)
            trial = problem.at(point.fixed + length * step.change, effects)
            trial_cost = self.cost(trial)
            is_poor = trial_cost - step.cost > max(min(0.75 * expected, 0.1 * step.cost), negligible)
            if is_poor and problem.groups.levels:
                trial = self._rescue(point, trial, max(negligible, 0.02 * min(expected, step.cost)))
                trial_cost = self.cost(trial)
            elif is_poor and trial_cost < np.inf:
                # A long step leaves a curved valley. A damped one from there drops back to its floor, further along.
                back = self.step(self.linearised(trial), max(10 * damping, 1e-3))
                trial = problem.at(trial.fixed + back.change, back.effects)
                trial_cost = self.cost(trial)
            fall = cost - trial_cost
            if fall > 0:
                point, cost = trial, trial_cost
            if fall > 0 or is_poor:  # mending a trial uses the linearisation's memory
                linear = None
            was_foreseen = abs(fall - expected) < slack * min(expected, cost)
            if not damping and (was_foreseen or expected < max(negligible, enough)):
                break
            is_smooth = not (damping or is_poor) and 0.25 * expected < fall < 0.05 * cost
            length = float(_best_length(length, expected, fall)) if is_smooth else 1.0
            if fall > 0.25 * expected:
                damping = damping / 5 if damping > 1e-9 and expected > negligible else 0.0
            elif expected < negligible or damping > 1e6:
                break
            else:
                damping = max(8 * damping, 1e-4)
        return point

    def _rescue(self, point: Point, trial: Point, tolerance: float, iterations: int = 4) -> Point:
        """Keep a step in the fixed effects, but mend the groups that it threw too far."""
        groups = self.problem.groups
        costs = self.costs(trial).by_group
        for effects in 0.5 * (point.effects + trial.effects), groups.no_effects():
            other = self.costs(self.problem.at(trial.fixed, effects)).by_group
            if (better := other < costs).any():
                trial = self.problem.at(trial.fixed, np.where(better[groups.outermost, None], effects, trial.effects))
                costs = np.minimum(costs, other)
            if costs.max() < np.inf:
                return self.modes(trial, tolerance, iterations)
        return trial


def _best_length(length: Floats | float, expected: Floats | float, fall: Floats | float) -> Floats:
    """Where a parabola along the last step has its foot. Gauss-Newton's next step will err in much the same way."""
    foot = expected * length**2 / np.maximum(2 * expected * length - fall, 1e-280)
    return np.maximum(np.minimum(foot, np.minimum(3 * length, 2)), 0.01)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)


@kernel
def _costs(
    residuals: Floats,
    weights: Floats,
    working: Floats,
    starts: Ints,
    effects: Floats,
    precision_roots: Floats,
    offsets: Ints,
    parent: Ints,
    outermost: Ints,
    costs: Floats,
) -> tuple[float, float]:
    """Add each outermost group's cost to `costs`. Returns their total, and the weighted sum of squares."""
    squares, total = 0.0, 0.0
    for g in range(len(starts) - 1):
        value = 0.0
        for row in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
            # An undefined derivative shows in the working response, and must spoil the cost too.
            value += weights[row] * residuals[row] * residuals[row] + 0.0 * working[row]
        costs[outermost[g] if len(parent) else 0] += value
        squares += value if value < np.inf else np.inf
    level = 0
    for g in range(len(parent)):
        level += g == offsets[level + 1]
        for i in range(effects.shape[1]):
            value = 0.0
            for j in range(i + 1):
                value += precision_roots[level, i, j] * (effects[g, j] - effects[parent[g], j])
            costs[outermost[g]] += value * value
    for g in range(len(costs)):
        costs[g] = costs[g] if costs[g] < np.inf else np.inf
        total += costs[g]
    return total, squares
