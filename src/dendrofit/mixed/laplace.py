"""Maximum likelihood by the Laplace approximation, for models on which the alternation has no resting point.

The objective is the one that the alternation reports, N·log(cost) + log|V| at the conditional modes. The alternation
ignores how log|V| depends on the point of linearisation, and so can drift for ever. Here it is minimised outright.
"""

from contextlib import suppress

import numpy as np
lazy from scipy.optimize import minimize

from dendrofit.arrays import Floats
from dendrofit.mixed.alternation import TOLERANCE, Outcome
from dendrofit.mixed.elimination import solve
from dendrofit.mixed.linear_step import Dispersion, coordinates
from dendrofit.mixed.matrices import inverse_root
from dendrofit.mixed.nonlinear_step import Penalised
from dendrofit.mixed.problem import Point, Problem

LAPLACE = "Laplace"

_ROUNDS = 15
_FLAT = 0.3  # the largest gradient that passes for a peak: a step from there would gain under 0.05 in deviance
_STRIDE = 1.5  # of an error parameter in one round: a correlation thrown to 1 finds no gradient to come back by
_PATIENCE = 10  # trials in a row that gain nothing: the search has reached the noise in the modes
_PROBE = 1e-5  # of a standard error, for the differences that give second derivatives


def laplace(problem: Problem, point: Point, dispersion: Dispersion) -> Outcome:
    """Rounds of BFGS, each in coordinates made afresh, because scales change a thousandfold along a ridge."""
    previous, iterations, ease = np.inf, 0, problem.leeway
    for _ in range(_ROUNDS):
        problem.residuals.follow(point.fitted)
        search = _Search(problem, point, dispersion)
        options = {"maxiter": 40, "gtol": 2e-3 * ease, "xrtol": 1e-7, "c2": 0.95}
        with suppress(_StalledError):
            minimize(search, np.zeros(search.size), jac=True, method="BFGS", options=options)
        iterations += search.steps
        if search.deviance == np.inf:
            return Outcome(point, dispersion, np.inf, iterations, "the curve became undefined", LAPLACE)
        point, dispersion = search.point, search.dispersion
        fall, previous = previous - search.deviance, search.deviance
        if (abs(fall) if problem.residuals.follows_fit else fall) < 5 * TOLERANCE * ease:
            status = "converged" if search.steepness < _FLAT * ease**0.5 else "the likelihood has no smooth peak"
            return Outcome(point, dispersion, search.deviance, iterations, status, LAPLACE)
    return Outcome(point, dispersion, previous, iterations, "the likelihood kept rising", LAPLACE)


class _StalledError(Exception):
    """Ends a line search that would go on for a hundred trials."""


class _Search:
    """The deviance and its gradient, in units of about one standard error. Remembers the best place visited."""

    def __init__(self, problem: Problem, point: Point, dispersion: Dispersion) -> None:
        self.problem, self.point, self.dispersion, self.deviance = problem, point, dispersion, np.inf
        self.steepness, self.steps, self._idle = np.inf, 0, 0
        self._origin = point.fixed, dispersion.errors
        linear = Penalised(problem, dispersion.factors, problem.whitening(dispersion.errors)).linearised(point)
        variance = linear.total[-1, -1] / len(problem.response)
        spread = np.sqrt(dispersion.covariances.diagonal(0, 1, 2).max(axis=0))
        widest = 0.3 * np.abs(point.fixed[problem.groups.random]) / np.sqrt(variance) + 2 * spread + 1e-100
        self._bases, self._start, scales = coordinates(problem, linear, dispersion, widest)
        self._units = np.sqrt(scales)
        information = linear.total[:-1, :-1] / variance
        self._probes = _PROBE / np.sqrt(information.diagonal() + 1e-280)
        # An unidentified direction gets a finite unit: the size of the parameters themselves.
        limit = np.diag(np.minimum(information.diagonal(), 25 / (point.fixed**2 + 1e-280)))
        self._axes = inverse_root(information + limit) / np.sqrt(2)
        self.size = len(point.fixed) + len(scales)

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        self._idle += 1
        if self._idle > _PATIENCE:
            raise _StalledError
        count, split = len(self._axes), self._bases.size
        fixed = self._origin[0] + self._axes @ x[:count]
        free = self._start + self._units * x[count:]
        if np.abs(free[split:]).max(initial=0) > _STRIDE:
            return self._refusal(x)
        dispersion = Dispersion(self._bases @ free[:split].reshape(self._bases.shape), self._origin[1] + free[split:])
        penalised = Penalised(self.problem, dispersion.factors, self.problem.whitening(dispersion.errors))
        point = penalised.modes_near(self.point, fixed)
        deviance, by_fixed, by_covariance, by_errors = deviance_and_gradient(
            penalised, point, dispersion.errors, self._probes
        )
        by_free = np.append(2 * self._bases.swapaxes(1, 2) @ by_covariance @ dispersion.factors, by_errors)
        gradient = np.append(by_fixed @ self._axes, by_free * self._units)
        if not np.isfinite(deviance + gradient.sum()):
            return self._refusal(x)
        if deviance < self.deviance - TOLERANCE * self.problem.leeway / 30:
            self.steps, self._idle = self.steps + 1, 0
        if deviance < self.deviance:
            self.point, self.dispersion, self.deviance = point, dispersion, deviance
            self.steepness = float(np.linalg.norm(gradient))
        return deviance, gradient

    def _refusal(self, x: Floats) -> tuple[float, Floats]:
        return min(self.deviance + 1e3, 1e100), np.zeros(len(x))


def deviance_and_gradient(
    penalised: Penalised, point: Point, errors: Floats, probes: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """At the modes `point`: the deviance, and its derivatives by fixed effects, covariances and error parameters.

    The modes solve Z'·R^-1·r = D^-1·b and move with every parameter, taking log|V| with them. The multiplier
    m = H^-1·(d log|V|/db), with H the exact Hessian, accounts for that in one solve.
    """
    problem, groups = penalised.problem, penalised.problem.groups
    rows, count, size = len(problem.response), len(point.fixed), len(groups.random)

    def by_group(point: Point, errors: Floats | None = None) -> Floats:
        """Each innermost group's Z'·R^-1·[Z, r], flat, and then the sum of squares."""
        columns = np.vstack([point.columns[:-1], point.residual])
        whitening = penalised.whitening if errors is None else problem.whitening(errors)
        moments = problem.moments(point._replace(columns=columns), whitening)
        blocks = moments[: -((count + 1) ** 2)].reshape(size, count + 1, -1)[:, [*groups.slots, count]]
        return np.append(blocks.transpose(2, 0, 1), moments[-1])

    here = by_group(point)
    slopes = np.array(
        [(by_group(problem.at(point.fixed + probe, point.effects)) - here) / probe.sum() for probe in np.diag(probes)]
        + [(by_group(point, errors + probe) - here) / 1e-7 for probe in 1e-7 * np.eye(len(errors))]
    )
    # The sum of squares is too sharply curved for a one-sided difference, and its slope is known: -2·X'·R^-1·r.
    whitened = penalised.whitening.apply(np.vstack([point.columns[:-1], point.residual]))
    slopes[:count, -1] = -2 * whitened[:-1] @ (penalised.whitening.weights * whitened[-1])
    block_slopes = slopes[:, :-1].reshape(len(slopes), -1, size, size + 1)

    linear = penalised.linearised(point)
    conditional, by_covariance = linear.conditional()
    by_logdet = np.einsum("gij,agij->ag", conditional[groups.of(0)], block_slopes[..., :size])

    # A random effect moves its group's rows just as its fixed effect does, so the same slopes serve for both.
    hessians = -block_slopes[groups.random, :, :, size].transpose(1, 2, 0)
    pushes = by_logdet[groups.random].T
    multipliers = solve(groups, hessians, pushes, penalised.factors)
    if not np.isfinite(multipliers).all():  # not quite at a mode: the Gauss-Newton Hessian is always positive
        hessians = here[:-1].reshape(-1, size, size + 1)[..., :size]
        multipliers = solve(groups, hessians, pushes, penalised.factors)

    cost = penalised.cost(point)
    scores = groups.sum_up(here[:-1].reshape(-1, size, size + 1)[..., size])  # D^-1·b
    pulls = groups.sum_up(pushes - np.einsum("gij,gj->gi", hessians, multipliers))  # D^-1·m
    for at in range(len(groups.levels)):
        score, pull = scores[groups.of(at)], pulls[groups.of(at)]
        by_covariance[at] += (pull.T @ score + score.T @ pull) / 2 - rows / cost * score.T @ score
    by_others = rows / cost * slopes[:, -1] + by_logdet.sum(axis=1)
    by_others += np.einsum("gi,agi->a", multipliers, block_slopes[..., size])
    # The modes are found only to a tolerance; the same multiplier corrects log|V| for what remains.
    remaining = np.sum(multipliers * scores[groups.of(0)]) - np.sum(pulls * groups.own(point.effects))
    deviance = (
        rows * (1 + np.log(2 * np.pi * cost / rows)) + linear.logdet + (remaining if abs(remaining) < 0.05 else 0)
    )
    return float(deviance), by_others[:count], by_covariance, by_others[count:]
