"""Predicting new groups' random effects from their measured rows (EBLUP)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dendrofit.arrays import Bools, Floats
from dendrofit.inventory.keys import Key
from dendrofit.inventory.table import runs
from dendrofit.mixed.nonlinear_step import Penalised
from dendrofit.mixed.problem import Mean, Point, Problem
from dendrofit.models.estimates import Effects, Estimates, Tails, effects_of
from dendrofit.models.form import Form, Rows
from dendrofit.models.plausible import behaves_like_trees
from dendrofit.models.series import tails_of

_FREEDOMS = (0.5, 0.25, 0.1, 0.03, 0.0)  # how much of its shape a misbehaving curve may keep, tried in turn


@dataclass(frozen=True, eq=False)
class Calibration:
    """What is known of particular groups."""

    effects: list[Effects]  # by level, outermost first
    tails: Tails | None = None
    restrained: frozenset[Key] = frozenset()  # innermost groups whose shape was held back


@np.errstate(all="ignore")
def calibrate(
    form: Form, estimates: Estimates, recurring: Sequence[Effects], every: Rows, iterate: bool, restrain: bool
) -> Calibration:
    """The effects of every group with a measured row. Those in `recurring` are known, and stay as they are."""
    usable = every.finite() & np.isfinite(form.equation.transformed(every.numbers))
    usable &= np.isfinite(form.mean(every)(estimates.fixed.tolist())).all(axis=0)
    for groups in every.every_grouping:
        usable &= groups.codes >= 0
    found = [groups.among(known.keys) for groups, known in zip(every.groupings, recurring, strict=True)]
    depth = np.sum([positions >= 0 for positions in found], axis=0) if found else np.zeros(len(every), dtype=int)
    inherited = np.zeros((len(every), len(form.slots)))
    for positions, known in zip(found, recurring, strict=True):
        inherited[positions >= 0] += known.values[positions[positions >= 0]]

    result = Calibration(list(recurring))
    for first in np.unique(depth[usable]).tolist():
        pending = form.sorted(every, usable & (depth == first))
        for freedom in (1.0, *_FREEDOMS):
            attempt = Modes(form, estimates, pending, inherited[pending.positions], first, freedom, iterate)
            result = attempt.added_to(result)
            if not (restrain and attempt.problem.groups.levels and (again := attempt.misbehaving()).any()):
                break
            pending = pending.take(again.nonzero()[0])
    return result


class Modes:
    """The modes of sorted rows' effects from level `first` inward, with the curves' shapes given this `freedom`."""

    def __init__(
        self, form: Form, estimates: Estimates, rows: Rows, inherited: Floats, first: int, freedom: float, iterate: bool
    ) -> None:
        self.form, self.estimates, self.rows, self.inherited = form, estimates, rows, inherited
        self.first, self.freedom = first, freedom
        problem = form.problem(rows, form.equation.transformed(rows.numbers), range(first, len(form.random)))
        self.problem = replace(problem, mean=_shifted(problem.mean, form.slots, inherited)) if first else problem
        self.point = self.problem.at(estimates.fixed, problem.groups.no_effects())
        roots = _restrained(estimates.random_roots[first:][::-1], self.point.columns[form.slots], freedom)
        # Weights that follow the fitted value are updated until they settle.
        for _ in range(30 if iterate and problem.residuals.follows_fit else 1):
            before = self.point.fitted
            self.penalised, self.sigma = _penalised(self.problem, estimates, roots, self.point)
            if not problem.groups.levels:
                break
            if iterate:
                self.point = self.penalised.modes(self.point, 1e-11 * len(rows) * self.sigma**2, 100)
            else:
                step = self.penalised.step(self.penalised.linearised(self.point), np.inf)
                self.point = self.problem.at(estimates.fixed, step.effects)
            if np.allclose(self.point.fitted, before, rtol=1e-7, atol=0):
                break

    def added_to(self, earlier: Calibration) -> Calibration:
        found = effects_of(
            self.problem, self.rows, self.point.effects, self.penalised.linearised(self.point), self.sigma
        )
        inner = [old.updated(new) for old, new in zip(earlier.effects[self.first :], found, strict=True)]
        restrained = earlier.restrained.union(found[-1].keys) if self.freedom < 1 else earlier.restrained
        tails = tails_of(self.form, self.estimates, self.rows, self.point, earlier.tails)
        return Calibration(earlier.effects[: self.first] + inner, tails, restrained)

    def misbehaving(self) -> Bools:
        """The rows of the outermost groups in which a curve is implausible, although the typical one is not."""
        groups = self.problem.groups
        firsts = groups.starts[:-1]
        examples, typical = self.rows.take(firsts), self.inherited[firsts]
        own = typical + self.point.effects[groups.of(0)]
        is_bad = ~behaves_like_trees(self.form, self.estimates, examples, self.estimates.fixed, own)
        if is_bad.any():
            is_bad &= behaves_like_trees(self.form, self.estimates, examples, self.estimates.fixed, typical)
        outermost = np.bincount(groups.outermost[groups.of(0)], is_bad) > 0
        return outermost.repeat(np.diff(runs(self.rows.groupings[self.first].codes)))


def _penalised(problem: Problem, estimates: Estimates, roots: Floats, point: Point) -> tuple[Penalised, float]:
    problem.residuals.follow(point.fitted)
    whitening = problem.residuals.whitening(estimates.variance, estimates.correlation)
    sigma = estimates.sigma * float(np.exp(whitening.log_scale))
    return Penalised(problem, np.ascontiguousarray(roots / sigma), whitening), sigma


def _restrained(roots: Floats, derivatives: Floats, freedom: float) -> Floats:
    """Covariance roots that keep their variance along the curve's level, and `freedom` of their spread across it."""
    if freedom == 1:
        return roots
    level = derivatives.mean(axis=1) @ roots
    level /= np.linalg.norm(level, axis=1, keepdims=True) + 1e-280
    return freedom * roots + (1 - freedom) * roots @ (level[:, :, None] * level[:, None, :])


def _shifted(mean: Mean, slots: Sequence[int], shifts: Floats) -> Mean:
    by_index = dict(zip(slots, shifts.T, strict=True))
    return lambda values: mean([value + by_index.get(index, 0.0) for index, value in enumerate(values)])
