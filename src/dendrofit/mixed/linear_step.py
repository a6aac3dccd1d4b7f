"""The linear step: the covariance parameters that best suit a linearised model."""

from functools import cache
from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel
from dendrofit.mixed.deviance import REACH, minimise, profiled, unpack
from dendrofit.mixed.elimination import cholesky, inverse_root
from dendrofit.mixed.problem import Elimination, Point, Problem
from dendrofit.mixed.residuals import Whitening

_PROBE = 1e-3  # step of the differences in the error parameters
_LIFT = 1e-3  # a variance of zero has zero gradient, so each search starts a little above it
_TOLERANCE = 1e-6


class Dispersion(NamedTuple):
    """The covariance parameters."""

    factors: Floats  # by level: a root of the effects' covariance, relative to the residual variance
    errors: Floats  # the unconstrained parameters of the variance function and the correlation

    @property
    def covariances(self) -> Floats:
        return self.factors @ self.factors.swapaxes(1, 2)


class LinearFit(NamedTuple):
    dispersion: Dispersion
    moments: Floats
    deviance: float
    gain: float  # how far the deviance fell


def linear_step(problem: Problem, point: Point, dispersion: Dispersion, whitening: Whitening) -> LinearFit:
    """Maximise the likelihood of the model linearised at `point`, starting from `dispersion` and its `whitening`.

    The search never touches the rows: it works on cross-products, expanded to second order in the error parameters.
    """
    groups, rows, width = problem.groups, len(problem.response), len(point.columns)
    before = np.nan
    for expansions in range(12):
        moments = problem.moments(point, whitening)
        current = problem.eliminate(moments, width - 1, dispersion.factors)
        deviance = profiled(inverse_root(current.total), current.logdet, rows, problem.restricted)
        before = before if expansions else deviance
        if not (groups.levels or len(dispersion.errors)) or not abs(deviance) < 1e100:
            break
        bases, start, scales = coordinates(problem, current, dispersion)
        expansion = _expand(problem, point, dispersion.errors, moments)
        nesting = groups.random, groups.parent, groups.level
        deviance = minimise(
            start, np.diag(scales), expansion, width, bases, *nesting, rows, problem.restricted, _TOLERANCE
        )
        factors, change, moments = unpack(start, expansion, bases)
        dispersion = Dispersion(factors, dispersion.errors + change[1:])
        if max(map(abs, change.tolist()[1:]), default=0) < 0.25 * REACH:
            break
        whitening = problem.whitening(dispersion.errors)
    return LinearFit(dispersion, moments, deviance, before - deviance)


def coordinates(
    problem: Problem, current: Elimination, dispersion: Dispersion, widest: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Bases for the factors, the starting vector in them, and the diagonal of a first inverse Hessian.

    A level's basis is a root of the covariance of one group's estimated effects, but no wider than the relative
    standard deviations `widest`. There the deviance is about equally curved in all directions, in any units.
    """
    groups = problem.groups
    lift = _LIFT if dispersion.factors.any() else 1.0 if widest is None else 0.1
    least = np.zeros(len(groups.random)) if widest is None else widest**-2
    nesting = groups.free, groups.random, groups.level
    return _coordinates(
        current.left, dispersion.factors, *nesting, least, lift, len(dispersion.errors), len(problem.response)
    )


@kernel
def _coordinates(
    left: Floats,
    factors: Floats,
    free: Floats,
    random: Ints,
    level: Ints,
    least: Floats,
    lift: float,
    errors: int,
    rows: int,
) -> tuple[Floats, Floats, Floats]:
    size = len(random)
    bases, start, scales = np.zeros(free.shape), np.zeros(free.size + errors), np.full(free.size + errors, 0.4 / rows)
    for at in range(len(free)):
        information, standard, count = np.zeros((size, size)), np.zeros((size, size)), 0
        for g in range(len(level)):
            if level[g] == at:
                count += 1
                for i in range(size):
                    for j in range(i + 1):
                        information[i, j] += left[g, i, random[j]] + (least[i] if i == j else 0.0)
        for i in range(size):
            for j in range(i + 1):
                information[i, j] *= free[at, i, j] / count
        basis, inverse = inverse_root(information), cholesky(information, 1e-13, 1e-280)
        for k in range(size):  # the covariance in that basis, one column of the factor at a time
            column = np.zeros(size)
            for i in range(size):
                for j in range(size):
                    column[i] += inverse[j, i] * factors[at, j, k]
                for j in range(i + 1):
                    standard[i, j] += column[i] * column[j] * free[at, i, j]
        lifted = cholesky(standard, 0.0, lift)
        for i in range(size):
            for j in range(size):
                bases[at, i, j] = basis[i, j] * free[at, i, j]
                start[(at * size + i) * size + j] = lifted[i, j] * free[at, i, j]
                scales[(at * size + i) * size + j] = free[at, i, j] * 0.3 / count
    return bases, start, scales


def _expand(problem: Problem, point: Point, errors: Floats, moments: Floats) -> Floats:
    """The quadratic in the error parameters that passes through the moments at nearby values."""
    if not len(errors):
        return moments[None]
    probes, interpolation = _stencil(len(errors))
    return interpolation @ [moments, *(problem.moments(point, problem.whitening(errors + p)) for p in probes)]


@cache
def _stencil(size: int) -> tuple[Floats, Floats]:
    axes = np.eye(size)
    probes = _PROBE * np.array([*axes, *-axes, *(axes[i] + axes[j] for i in range(size) for j in range(i))])
    x = np.column_stack([np.ones(len(probes) + 1), [np.zeros(size), *probes]])
    first, second = np.tril_indices(size + 1)
    return probes, np.linalg.inv(x[:, first] * x[:, second])
