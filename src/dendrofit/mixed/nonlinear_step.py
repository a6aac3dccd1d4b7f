"""The nonlinear step: penalised least squares in the fixed and random effects, at given covariances."""

from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel
from dendrofit.mixed.elimination import back_substitute, inverse_root
from dendrofit.mixed.problem import Elimination, Point, Problem
from dendrofit.mixed.residuals import Whitening


class Step(NamedTuple):
    """Where Gauss-Newton leads."""

    change: Floats  # in the fixed effects
    effects: Floats
    cost: float  # that the linearised model expects there


class Penalised:
    """The cost r'·R^-1·r + Σ b'·D^-1·b, and the ways of lowering it."""

    def __init__(self, problem: Problem, factors: Floats, whitening: Whitening) -> None:
        self.problem, self.factors, self.whitening = problem, factors, whitening
        self._precision_roots = _precision_roots(factors)
        self._costed: tuple[Point | None, tuple[float, Floats, float]] = None, (0.0, factors, 0.0)

    def cost(self, point: Point) -> float:
        return self._costs(point)[0]

    def group_costs(self, point: Point) -> Floats:
        """The cost of each outermost group; infinite where the mean or a derivative is undefined."""
        return self._costs(point)[1]

    def squares(self, point: Point) -> float:
        """The cost without its penalties."""
        return self._costs(point)[2]

    def _costs(self, point: Point) -> tuple[float, Floats, float]:
        if point is not self._costed[0]:
            groups, residuals = self.problem.groups, self.whitening.apply(point.residual[None])[0]
            rows = residuals, self.whitening.weights, point.columns[-1], groups.starts
            nesting = groups.parent, groups.level, groups.outermost
            self._costed = point, _costs(*rows, point.effects, self._precision_roots, *nesting)
        return self._costed[1]

    def linearised(self, point: Point, moments: Floats | None = None) -> Elimination:
        moments = self.problem.moments(point, self.whitening) if moments is None else moments
        return self.problem.eliminate(moments, len(point.fixed), self.factors)

    def step(self, linear: Elimination, damping: float = 0.0) -> Step:
        """Marquardt's `damping` shortens the change in the fixed effects; infinity holds them still."""
        groups = self.problem.groups
        return Step(*_step(linear.total, linear.gains, linear.taken, groups.random, groups.parent, damping))

    def modes(self, point: Point, tolerance: float, iterations: int = 50) -> Point:
        """The best effects at these fixed effects, to within `tolerance` in cost. Each group halves its own step."""
        problem, outermost = self.problem, np.append(self.problem.groups.outermost, 0)
        costs = self.group_costs(point)
        length = np.ones(len(costs))
        for _ in range(iterations):
            step = self.step(self.linearised(point), np.inf)
            if not costs.sum() - step.cost > tolerance:
                break
            direction = _finite(step.effects - point.effects)
            for halvings in range(9):
                trial = problem.at(point.fixed, point.effects + length[outermost, None] * direction)
                trial_costs = self.group_costs(trial)
                worse = trial_costs > costs + 1e-3 * tolerance / len(costs) + 1e-14 * costs
                if not worse.any():
                    break
                length[worse] *= 0.4 if halvings < 2 else 0.1 if halvings < 7 else 0.0
            fall = costs.sum() - trial_costs.sum()
            point, costs = trial, trial_costs
            if not fall > 1e-3 * tolerance:
                break
            length = np.minimum(1.0, np.maximum(1.5 * length, 0.01))
        return point

    def modes_near(self, point: Point, fixed: Floats) -> Point:
        """The modes at other fixed effects, sought from where the model linearised at `point` expects them."""
        effects = self.problem.carry_down(np.append(fixed - point.fixed, -1)[None], self.linearised(point))[0][:, 0]
        trial = self.problem.at(fixed, _finite(effects))
        tolerance = 1e-6 * self.squares(point) / len(point.residual)
        if self.cost(trial) < 1.2 * self.cost(point):
            return self.modes(trial, tolerance, 20)
        return self._rescue(point, trial, tolerance, 20)

    def minimise(
        self, point: Point, tolerance: float, iterations: int, linear: Elimination | None = None, slack: float = 0.0
    ) -> Point:
        """Levenberg-Marquardt, until the cost stops falling.

        `tolerance` is in units of the residual variance. With `slack`, a step that does what the linearised model
        expected, to within that share of its gain, is the last: the caller is about to move the target anyway.
        """
        problem, cost, damping = self.problem, self.cost(point), 0.0
        for _ in range(iterations):
            linear = linear or self.linearised(point)
            step = self.step(linear, damping)
            expected, negligible = cost - step.cost, tolerance * cost / len(problem.response)
            if not np.isfinite(step.cost):
                break
            trial = problem.at(point.fixed + step.change, step.effects)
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
                point, cost, linear = trial, trial_cost, None
            if not damping and (expected < negligible or abs(fall - expected) < slack * min(expected, cost)):
                break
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
        outermost = np.append(groups.outermost, 0)
        costs = self.group_costs(trial)
        for effects in 0.5 * (point.effects + trial.effects), groups.no_effects():
            other = self.group_costs(self.problem.at(trial.fixed, effects))
            if (better := other < costs).any():
                trial = self.problem.at(trial.fixed, np.where(better[outermost, None], effects, trial.effects))
                costs = np.minimum(costs, other)
            if costs.max() < np.inf:
                return self.modes(trial, tolerance, iterations)
        return trial


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)


def _precision_roots(factors: Floats) -> Floats:
    return np.array([inverse_root(factor @ factor.T) for factor in factors]).reshape(factors.shape)


@kernel
def _costs(
    residuals: Floats,
    weights: Floats,
    working: Floats,
    starts: Ints,
    effects: Floats,
    precision_roots: Floats,
    parent: Ints,
    level: Ints,
    outermost: Ints,
) -> tuple[float, Floats, float]:
    """The total cost, each outermost group's, and the weighted sum of squares."""
    costs = np.zeros(outermost[-1] + 1 if len(parent) else 1)
    squares, total = 0.0, 0.0
    for g in range(len(starts) - 1):
        value = 0.0
        for row in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
            # An undefined derivative shows in the working response, and must spoil the cost too.
            value += weights[row] * residuals[row] ** 2 if abs(working[row]) < np.inf else np.inf
        costs[outermost[g] if len(parent) else 0] += value
        squares += value
    for g in range(len(parent)):
        for j in range(effects.shape[1]):
            value = 0.0
            for i in range(j + 1):
                value += (effects[g, i] - effects[parent[g], i]) * precision_roots[level[g], i, j]
            costs[outermost[g]] += value**2
    for g in range(len(costs)):
        costs[g] = costs[g] if costs[g] < np.inf else np.inf
        total += costs[g]
    return total, costs, squares


@kernel
def _step(
    total: Floats, gains: Floats, taken: Floats, random: Ints, parent: Ints, damping: float
) -> tuple[Floats, Floats, float]:
    last = len(total) - 1
    top, cost = np.zeros((1, last + 1)), total[last, last]
    top[0, last] = -1
    if damping < np.inf:
        damped = total.copy()
        for a in range(last):
            damped[a, a] *= 1 + damping
        root = inverse_root(damped)
        cost = 1 / root[last, last] ** 2
        for a in range(last):
            top[0, a] = -root[a, last] / root[last, last]
            cost -= damping * total[a, a] * top[0, a] ** 2
    shifts = back_substitute(top, gains, taken, random, parent)[0]
    return top[0, :last], shifts.reshape((len(shifts), len(random))), cost
