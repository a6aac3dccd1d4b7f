"""Lindstrom and Bates's (1990) algorithm: alternate the linear and the nonlinear step until neither moves."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dendrofit.mixed.linear_step import Dispersion, LinearStep
from dendrofit.mixed.matrices import cholesky
from dendrofit.mixed.nonlinear_step import Penalised
from dendrofit.mixed.problem import Point, Problem

TOLERANCE = 3e-3  # in deviance


class Outcome(NamedTuple):
    """Where one attempt ended."""

    point: Point
    dispersion: Dispersion
    deviance: float
    iterations: int
    status: str  # "converged", or why not
    method: str = "Lindstrom-Bates"

    @property
    def converged(self) -> bool:
        return self.status == "converged"


def alternate(problem: Problem, point: Point, dispersion: Dispersion) -> Outcome:
    residuals, rows, is_mixed = problem.residuals, len(problem.response), bool(problem.groups.levels)
    tolerance = TOLERANCE * problem.leeway
    residuals.follow(point.fitted)
    whitening = problem.whitening(dispersion.errors)
    previous, last_change, share, last_move = np.inf, np.inf, 1.0, None
    motions: list[float] = []
    linear_step = LinearStep(problem, len(point.columns))
    while True:
        linear = linear_step(point, dispersion, whitening)
        dispersion = linear.dispersion if share == 1 else _between(dispersion, linear.dispersion, share)
        if len(dispersion.errors):
            whitening = problem.whitening(dispersion.errors)
        penalised = Penalised(problem, dispersion.factors, whitening)
        eliminated = linear.elimination if share == 1 else penalised.linearised(point)
        distance = (eliminated.total[-1, -1] / eliminated.factorise() - 1) * rows
        change, pending = abs(previous - linear.deviance), 10 * abs(linear.gain) + 10 * abs(distance)
        motions.append(change + pending)
        if not math.isfinite(linear.deviance + distance):
            return Outcome(point, dispersion, np.inf, len(motions), "the curve became undefined")
        # The change in deviance measures the last round's error. This round's is smaller by the rate of convergence.
        rate = min(1.0, 0.03 + 3 * change / last_change) if 0 < last_change < np.inf and share == 1 else 1.0
        if rate * change + pending < tolerance:
            # Cross-products of a diverged fit are rounding error, and can stand still. The rows tell.
            is_sound = penalised.costs(point).squares < 1.01 * eliminated.total[-1, -1]
            status = "converged" if is_sound else "the estimates diverged"
            return Outcome(point, linear.dispersion, linear.deviance, len(motions), status)
        if _has_stalled(motions):
            return Outcome(point, dispersion, linear.deviance, len(motions), "the estimates kept moving")
        previous, last_change = linear.deviance, change
        moved = penalised.minimise(
            point, 1e-6 * problem.leeway, 8 if is_mixed else 100, eliminated, slack=0.1 * is_mixed
        )
        move = moved.fitted - point.fitted
        if last_move is not None:
            turn = float(move @ last_move) / float(last_move @ last_move + 1e-300)
            if turn < -0.5:
                share = max(share / (1 - max(turn, -2)), 0.02)
            elif turn > 0.6:
                share = min(1.0, 1.3 * share)
        point, last_move = moved, move
        if residuals.follows_fit:
            residuals.follow(point.fitted)
            whitening = problem.whitening(dispersion.errors)


def _has_stalled(motions: list[float]) -> bool:
    """Whether the last few rounds brought the fit no nearer to rest. A drift is abandoned early: it never ends."""
    earlier = [max(pair) for pair in pairwise(motions[:-5])]
    return len(motions) > 100 or (len(earlier) > 1 and max(motions[-2:]) > 0.75 * min(earlier))


def _between(old: Dispersion, new: Dispersion, share: float) -> Dispersion:
    covariances = (1 - share) * old.covariances + share * new.covariances
    factors = cholesky(covariances, 1e-14)
    factors *= covariances.diagonal(0, 1, 2)[..., None] > 0
    return Dispersion(factors, (1 - share) * old.errors + share * new.errors)
