"""The linear step: the covariance parameters that best suit a linearised model."""

from functools import cache
from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.mixed.deviance import REACH, Coordinates, Search, profiled
from dendrofit.mixed.elimination import Elimination
from dendrofit.mixed.matrices import cholesky, exceeds, factored
from dendrofit.mixed.problem import Point, Problem
from dendrofit.mixed.residuals import Whitening

_PROBE = 1e-3  # step of the differences in the error parameters
_LIFT = 1e-3  # a variance of zero has zero gradient, so each search starts a little above it
_TOLERANCE = 1e-6
_NEAR = 30.0  # in deviance: a search that gained less has learnt a curvature that will serve the next


class Dispersion(NamedTuple):
    """The covariance parameters."""

    factors: Floats  # by level: a root of the effects' covariance, relative to the residual variance
    errors: Floats  # the unconstrained parameters of the variance function and the correlation

    @property
    def covariances(self) -> Floats:
        return self.factors @ self.factors.swapaxes(1, 2)


class LinearFit(NamedTuple):
    dispersion: Dispersion
    elimination: Elimination
    deviance: float
    gain: float  # how far the deviance fell


class LinearStep:
    """Maximises the likelihood of one linearisation after another.

    The search never touches the rows: it works on cross-products, expanded to second order in the error parameters.
    """

    def __init__(self, problem: Problem, width: int) -> None:
        self._problem, self._search = problem, Search(problem, width)
        self._resumable: Dispersion | None = None

    def __call__(self, point: Point, dispersion: Dispersion, whitening: Whitening) -> LinearFit:
        """At `point`, starting from `dispersion` and its `whitening`."""
        problem, search, gain = self._problem, self._search, 0.0
        for _ in range(12):
            moments, before = problem.moments(point, whitening), None
            if dispersion is not self._resumable:
                linear = problem.eliminate(moments, len(point.fixed), dispersion.factors)
                linear.factorise()
                before = profiled(linear.factor, linear.logdet, len(problem.response), problem.restricted)
                if not (problem.groups.levels or len(dispersion.errors)) or not abs(before) < 1e100:
                    return LinearFit(dispersion, linear, before, gain)
                search.restart(coordinates(problem, linear, dispersion))
            expansion = _expand(problem, point, dispersion.errors, moments)
            first, deviance = search.run(expansion, _TOLERANCE * problem.leeway)
            fall = (first if before is None else before) - deviance
            gain += fall
            dispersion = Dispersion(search.linear.factors.copy(), dispersion.errors + search.change)
            is_near = fall < _NEAR and all(
                exceeds(search.place @ search.place.swapaxes(1, 2) + problem.groups.unused, _LIFT)
            )
            self._resumable = dispersion if is_near else None
            if max(map(abs, search.change.tolist()), default=0) < 0.25 * REACH:
                break
            whitening = problem.whitening(dispersion.errors)
        return LinearFit(dispersion, search.linear, deviance, gain)


def coordinates(
    problem: Problem, current: Elimination, dispersion: Dispersion, widest: Floats | None = None
) -> Coordinates:
    """Coordinates in which the deviance is about equally curved in all directions, in any units.

    A level's basis is a root of the covariance of one group's estimated effects, but no wider than the relative
    standard deviations `widest`.
    """
    groups, free = problem.groups, problem.groups.free
    start, scales = np.zeros((2, free.size + len(dispersion.errors)))
    scales[free.size :] = 0.4 / len(problem.response)
    if not groups.levels:
        return Coordinates(free, start, scales)
    information = current.information() * groups.shares
    roots, inverses = factored(information if widest is None else information + np.diag(widest**-2), free.shape[1])
    standard = roots.swapaxes(1, 2) @ dispersion.factors
    lift = _LIFT if np.count_nonzero(dispersion.factors) else 1.0 if widest is None else 0.1
    start[: free.size] = (cholesky(standard @ standard.swapaxes(1, 2) * free, 0.0, lift) * free).ravel()
    scales[: free.size] = 0.3 * groups.shares.ravel()
    return Coordinates((inverses.swapaxes(1, 2) * free).copy(), start, scales)


def _expand(problem: Problem, point: Point, errors: Floats, moments: Floats) -> Floats:
    """The quadratic in the error parameters that passes through the moments at nearby values."""
    if not len(errors):
        return moments[None]
    probes, interpolation = _stencil(len(errors))
    return interpolation @ np.array([moments, *(problem.moments(point, problem.whitening(x)) for x in errors + probes)])


@cache
def _stencil(size: int) -> tuple[Floats, Floats]:
    axes = np.eye(size)
    probes = _PROBE * np.array([*axes, *-axes, *(axes[i] + axes[j] for i in range(size) for j in range(i))])
    x = np.column_stack([np.ones(len(probes) + 1), [np.zeros(size), *probes]])
    first, second = np.tril_indices(size + 1)
    return probes, np.linalg.inv(x[:, first] * x[:, second])
