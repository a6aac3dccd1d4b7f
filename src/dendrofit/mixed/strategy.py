"""Which starts to try, in which order, and which result to believe.

The alternation can have several resting points, far apart in likelihood, or none. So it is run from the pooled
curve and from the model in which only the curve's level varies. Where neither rests at least as high as those
simpler models, the Laplace approximation is maximised instead.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.mixed.alternation import Outcome, alternate
from dendrofit.mixed.laplace import laplace
from dendrofit.mixed.linear_step import Dispersion
from dendrofit.mixed.nonlinear_step import Penalised
from dendrofit.mixed.problem import Groups, Problem
from dendrofit.mixed.residuals import Residuals

_MARGIN = 1.0  # in deviance: how far a model may rest below one that it contains


def pooled(problem: Problem) -> Problem:
    """The same curve by ordinary least squares."""
    rows = len(problem.response)
    return Problem(problem.response, problem.mean, Groups((), rows), Residuals(rows))


@np.errstate(all="ignore")
def least_squares(problem: Problem, start: Floats, tolerance: float, iterations: int) -> tuple[Floats, float]:
    """A `pooled` problem's parameters and sum of squares, when a step gains under `tolerance` in deviance."""
    penalised = Penalised(problem, problem.groups.free, problem.whitening(problem.residuals.start))
    point = penalised.minimise(problem.at(start, problem.groups.no_effects()), tolerance, iterations)
    return point.fixed, penalised.cost(point)


@np.errstate(all="ignore")
def from_start(problem: Problem, start: Floats, dispersion: Dispersion | None = None) -> Outcome:
    """The alternation alone, as nlme runs it."""
    return _attempt(problem, start, dispersion, by_laplace=False)


@np.errstate(all="ignore")
def search(problem: Problem, start: Floats, floor: float, submodels: Sequence[Outcome] = ()) -> Outcome:
    """The best fit that can be found from a rough pooled `start`.

    `floor` is the deviance of a model that this one contains; `submodels` are fits of others, in this one's layout.
    """
    attempts = [from_start(problem, start)]
    if not problem.groups.levels:
        return attempts[0]
    attempts += [from_start(problem, submodel.point.fixed, submodel.dispersion) for submodel in submodels]
    floor = min([floor, *(submodel.deviance for submodel in submodels)])
    simpler, is_contained = _level_only(problem, start)
    base = None
    # With two parameters there is no ridge for the pooled curve to be lost on.
    if simpler is not problem and (len(start) > 2 or not attempts[0].converged):
        base = from_start(simpler, start)
        if not base.converged:
            base = _attempt(simpler, start, None, by_laplace=True)
        if base.converged:
            attempts.append(from_start(problem, base.point.fixed))
            floor = min(floor, base.deviance) if is_contained else floor
    if not is_sound(best := _best(attempts), floor) and not problem.restricted:
        origins: list[tuple[Floats, Dispersion | None]] = [(start, None)]
        if base and base.converged:
            origins.insert(0, (base.point.fixed, widened(base.dispersion, simpler, problem) if is_contained else None))
        origins[:0] = [(submodel.point.fixed, submodel.dispersion) for submodel in submodels]
        for fixed, dispersion in origins:
            attempts.append(_attempt(problem, fixed, dispersion, by_laplace=True))
            if is_sound(best := _best(attempts), floor):
                break
    return best


def is_sound(outcome: Outcome, floor: float) -> bool:
    return outcome.converged and outcome.deviance < floor + _MARGIN


def widened(dispersion: Dispersion, small: Problem, large: Problem) -> Dispersion:
    """A submodel's covariances, with zeros for the effects that only the larger model has."""
    factors = np.zeros_like(large.groups.free)
    slots = large.groups.random.searchsorted(small.groups.random)
    factors[np.ix_(np.arange(len(factors)), slots, slots)] = dispersion.factors
    return Dispersion(factors, dispersion.errors)


def _attempt(problem: Problem, fixed: Floats, dispersion: Dispersion | None, by_laplace: bool) -> Outcome:
    point = problem.at(fixed, problem.groups.no_effects())
    dispersion = dispersion or Dispersion(np.zeros_like(problem.groups.free), problem.residuals.start)
    with suppress(np.linalg.LinAlgError):
        return (laplace if by_laplace else alternate)(problem, point, dispersion)
    return Outcome(point, dispersion, np.inf, 0, "the curve became undefined")


def _best(attempts: Sequence[Outcome]) -> Outcome:
    return min(attempts, key=lambda outcome: (not outcome.converged, outcome.deviance if outcome.converged else 0))


def _level_only(problem: Problem, start: Floats) -> tuple[Problem, bool]:
    """The model in which only the parameter that scales the curve is random, and whether `problem` contains it."""
    point = problem.at(start, problem.groups.no_effects())
    derivatives, levels = point.columns[:-1], problem.groups.levels
    scale = int(np.argmax(np.nan_to_num(np.abs(derivatives @ point.fitted) / np.linalg.norm(derivatives, axis=1))))
    is_contained = all(scale in level.parameters for level in levels)
    if all(level.parameters == (scale,) for level in levels):
        return problem, is_contained
    groups = Groups([level._replace(parameters=(scale,)) for level in levels], len(problem.response))
    return replace(problem, groups=groups), is_contained
