"""Which starts to try, in which order, and which result to believe.

The alternation can have several resting points, far apart in likelihood, or none. So it is run from the pooled
curve and from the model in which only the curve's level varies. Where neither rests at least as high as those
simpler models, the Laplace approximation is maximised instead.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.mixed.alternation import Outcome, alternate
from dendrofit.mixed.groups import Groups
from dendrofit.mixed.laplace import laplace
from dendrofit.mixed.linear_step import Dispersion
from dendrofit.mixed.nonlinear_step import Penalised
from dendrofit.mixed.problem import Problem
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
    attempts = [from_start(problem, start), *(from_start(problem, x.point.fixed, x.dispersion) for x in submodels)]
    if not problem.groups.levels:
        return _best(attempts)
    submodels, origins = list(submodels), [start]

    def is_done() -> bool:
        return is_sound(_best(attempts), min([floor, *(submodel.deviance for submodel in submodels)]))

    scale, rough = _scale_parameter(problem, start), start
    is_simplest = all(level.parameters == (scale,) for level in problem.groups.levels)
    # With two parameters there is no ridge for the pooled curve to be lost on.
    if not is_simplest and (len(start) > 2 or not attempts[0].converged):
        simpler = _with_random(problem, [(scale,)] * len(problem.groups.levels))
        base = from_start(simpler, start)
        base = base if base.converged else _attempt(simpler, start, None, by_laplace=True)
        if base.converged:
            attempts.append(from_start(problem, rough := base.point.fixed))
            if all(scale in level.parameters for level in problem.groups.levels):
                submodels.append(_widened(base, simpler, problem))
            else:
                origins.insert(0, rough)
    if is_done() or problem.restricted:
        return _best(attempts)

    # The Laplace approximation has many peaks, so it starts from the best model with one effect fewer.
    unfitted = []
    for smaller in _one_effect_fewer(problem):
        if (fit := from_start(smaller, rough)).converged:
            submodels.append(_widened(fit, smaller, problem))
        else:
            unfitted.append(smaller)

    def laplace_starts() -> Iterator[tuple[Floats, Dispersion | None]]:
        yield from ((x.point.fixed, x.dispersion) for x in sorted(submodels, key=lambda x: x.deviance))
        yield from ((fixed, None) for fixed in origins)
        for smaller in unfitted:
            if (fit := search(smaller, start, floor)).converged:
                yield fit.point.fixed, _widened(fit, smaller, problem).dispersion

    for origin in laplace_starts():
        attempts.append(_attempt(problem, *origin, by_laplace=True))
        if is_done():
            break
    return _best(attempts)


def is_sound(outcome: Outcome, floor: float) -> bool:
    return outcome.converged and outcome.deviance < floor + _MARGIN


def _widened(outcome: Outcome, small: Problem, large: Problem) -> Outcome:
    """A submodel's outcome, with zero covariances for the effects that only the larger model has."""
    factors = np.zeros_like(large.groups.free)
    slots = large.groups.random.searchsorted(small.groups.random)
    factors[np.ix_(np.arange(len(factors)), slots, slots)] = outcome.dispersion.factors
    return outcome._replace(dispersion=Dispersion(factors, outcome.dispersion.errors))


def _attempt(problem: Problem, fixed: Floats, dispersion: Dispersion | None, by_laplace: bool) -> Outcome:
    point = problem.at(fixed, problem.groups.no_effects())
    dispersion = dispersion or Dispersion(np.zeros_like(problem.groups.free), problem.residuals.start)
    with suppress(np.linalg.LinAlgError):
        outcome = (laplace if by_laplace else alternate)(problem, point, dispersion)
        derivatives = outcome.point.columns[:-1]
        # A parameter that has run off until it moves nothing also stands still.
        if outcome.converged and not np.vecdot(derivatives, derivatives).min() > 1e-200:
            return outcome._replace(status="a parameter ceased to have any effect")
        return outcome
    return Outcome(point, dispersion, np.inf, 0, "the curve became undefined")


def _best(attempts: Sequence[Outcome]) -> Outcome:
    return min(attempts, key=lambda outcome: (not outcome.converged, outcome.deviance if outcome.converged else 0))


def _scale_parameter(problem: Problem, start: Floats) -> int:
    """The parameter that comes nearest to multiplying the whole curve, such as an asymptote."""
    point = problem.at(start, problem.groups.no_effects())
    derivatives = point.columns[:-1]
    return int(np.argmax(np.nan_to_num(np.abs(derivatives @ point.fitted) / np.linalg.norm(derivatives, axis=1))))


def _one_effect_fewer(problem: Problem) -> Iterator[Problem]:
    """Nothing for two random parameters, whose submodel is the one in which only the level varies."""
    for dropped in problem.groups.slots if len(problem.groups.slots) > 2 else ():
        kept = [tuple(index for index in level.parameters if index != dropped) for level in problem.groups.levels]
        if all(kept):
            yield _with_random(problem, kept)


def _with_random(problem: Problem, parameters: Sequence[tuple[int, ...]]) -> Problem:
    levels = [level._replace(parameters=kept) for level, kept in zip(problem.groups.levels, parameters, strict=True)]
    return replace(problem, groups=Groups(levels, len(problem.response)))
