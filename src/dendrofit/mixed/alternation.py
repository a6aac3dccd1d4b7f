"""Lindstrom and Bates's (1990) algorithm: alternate the linear and the nonlinear step until neither moves."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dendrofit.mixed.linear_step import Dispersion, linear_step, square_root
from dendrofit.mixed.nonlinear_step import Penalised
from dendrofit.mixed.problem import Point, Problem

TOLERANCE = 2e-3  # in deviance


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
    tolerance = TOLERANCE * max(1.0, rows / 20_000)
    residuals.follow(point.fitted)
    whitening = problem.whitening(dispersion.errors)
    previous, share, last_move = np.inf, 1.0, None
    motions: list[float] = []
    while True:
        linear = linear_step(problem, point, dispersion, whitening)
        dispersion = linear.dispersion if share == 1 else _between(dispersion, linear.dispersion, share)
        if len(dispersion.errors):
            whitening = problem.whitening(dispersion.errors)
        penalised = Penalised(problem, dispersion.factors, whitening)
        eliminated = penalised.linearised(point, linear.moments if share == 1 else None)
        distance = (eliminated.total[-1, -1] / penalised.step(eliminated).cost - 1) * rows
        motions.append(abs(previous - linear.deviance) + 10 * abs(linear.gain) + 10 * abs(distance))
        if not np.isfinite(linear.deviance + distance):
            return Outcome(point, dispersion, np.inf, len(motions), "the curve became undefined")
        if motions[-1] < tolerance:
            # Cross-products of a diverged fit are rounding error, and can stand still. The rows tell.
            is_sound = penalised.squares(point).sum() < 1.01 * eliminated.total[-1, -1]
            status = "converged" if is_sound else "the estimates diverged"
            return Outcome(point, linear.dispersion, linear.deviance, len(motions), status)
        if _has_stalled(motions):
            return Outcome(point, dispersion, linear.deviance, len(motions), "the estimates kept moving")
        previous = linear.deviance
        moved = penalised.minimise(point, 1e-6, 8 if is_mixed else 100, eliminated, slack=0.1 * is_mixed)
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
    return len(motions) > 100 or (len(motions) > 8 and max(motions[-2:]) > 0.7 * min(map(max, pairwise(motions[:-5]))))


def _between(old: Dispersion, new: Dispersion, share: float) -> Dispersion:
    covariances = (1 - share) * old.covariances + share * new.covariances
    scale = np.sqrt(covariances.diagonal(0, 1, 2))[..., None]  # parameters differ in size by many orders
    correlations = np.nan_to_num(covariances / scale / scale.swapaxes(1, 2), posinf=0, neginf=0)
    factors = np.nan_to_num(scale) * square_root(correlations)
    return Dispersion(factors, (1 - share) * old.errors + share * new.errors)
