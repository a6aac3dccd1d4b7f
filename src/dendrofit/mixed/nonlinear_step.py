"""The nonlinear step: penalised least squares in the fixed and random effects, at given covariances."""

from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.mixed.elimination import inverse_root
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
        self._precision_roots = [inverse_root(factor @ factor.T) for factor in factors]

    def cost(self, point: Point) -> float:
        total = float(self.squares(point).sum()) + sum(float(penalty.sum()) for penalty in self._penalties(point))
        return total if total == total else np.inf

    def group_costs(self, point: Point) -> Floats:
        """The cost of each outermost group; infinite where the mean or a derivative is undefined."""
        groups = self.problem.groups
        costs = np.concatenate([penalty.sum(axis=1) for penalty in self._penalties(point)])
        costs[groups.of(0)] += np.add.reduceat(self.squares(point) + 0 * point.columns[-1], groups.starts[:-1])
        costs = np.bincount(groups.outermost, costs)
        return np.where(costs == costs, costs, np.inf)

    def squares(self, point: Point) -> Floats:
        squares = np.square(self.whitening.apply(point.residual[None])[0])
        squares *= self.whitening.weights
        return squares

    def _penalties(self, point: Point) -> list[Floats]:
        groups = self.problem.groups
        own = groups.own(point.effects)
        return [np.square(own[groups.of(at)] @ root) for at, root in enumerate(self._precision_roots)]

    def linearised(self, point: Point, moments: Floats | None = None) -> Elimination:
        moments = self.problem.moments(point, self.whitening) if moments is None else moments
        return self.problem.eliminate(moments, len(point.fixed), self.factors)

    def step(self, linear: Elimination, damping: float = 0.0) -> Step:
        """Marquardt's `damping` shortens the change in the fixed effects; infinity holds them still."""
        total = linear.total
        if damping == np.inf:
            top = np.zeros(len(total))
            top[-1] = -1
            cost = total[-1, -1]
        else:
            extra = damping * total.diagonal()
            extra[-1] = 0
            root = inverse_root(total + np.diag(extra) if damping else total)
            top = root[:, -1] / -root[-1, -1]
            cost = root[-1, -1] ** -2 - extra @ top**2
        return Step(top[:-1], self.problem.carry_down(top[None], linear)[0][:, 0], float(cost))

    def modes(self, point: Point, tolerance: float, iterations: int = 50) -> Point:
        """The best effects at these fixed effects, to within `tolerance` in cost. Each group halves its own step."""
        problem, outermost = self.problem, np.append(self.problem.groups.outermost, 0)
        costs = self.group_costs(point)
        length = np.ones(len(costs))
        for _ in range(iterations):
            step = self.step(self.linearised(point), np.inf)
            if not costs.sum() - step.cost > tolerance:
                break
            direction = np.nan_to_num(step.effects - point.effects, posinf=0, neginf=0)
            for halvings in range(30):
                trial = problem.at(point.fixed, point.effects + length[outermost, None] * direction)
                trial_costs = self.group_costs(trial)
                worse = trial_costs > costs + 1e-3 * tolerance / len(costs) + 1e-14 * costs
                if not worse.any():
                    break
                length[worse] *= 0.5 if halvings < 2 else 0.2 if halvings < 12 else 0.0
            fall = costs.sum() - trial_costs.sum()
            point, costs = trial, trial_costs
            if not fall > 1e-3 * tolerance:
                break
            length = np.minimum(1.0, np.maximum(1.5 * length, 0.01))
        return point

    def modes_near(self, point: Point, fixed: Floats) -> Point:
        """The modes at other fixed effects, sought from where the model linearised at `point` expects them."""
        effects = self.problem.carry_down(np.append(fixed - point.fixed, -1)[None], self.linearised(point))[0][:, 0]
        trial = self.problem.at(fixed, np.nan_to_num(effects, posinf=0, neginf=0))
        tolerance = 1e-6 * self.squares(point).mean()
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
            if problem.groups.levels and trial_cost - step.cost > max(min(0.5 * expected, 0.1 * step.cost), negligible):
                trial = self._rescue(point, trial, max(negligible, 0.02 * min(expected, step.cost)))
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
                damping = max(4 * damping, 1e-5)
        return point

    def _rescue(self, point: Point, trial: Point, tolerance: float, iterations: int = 6) -> Point:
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
