"""The profiled deviance of a linear mixed model, and its minimum by BFGS with the exact gradient.

Fixed effects and the residual variance are profiled out. What remains is one vector: for each level a square
matrix T, with L = basis·T, and then a change in the error parameters. T is not kept triangular, because a
triangle has false minima wherever a leading pivot vanishes.
"""

from typing import Any, NamedTuple

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import inner, kernel, pasted_kernel
from dendrofit.mixed.elimination import Elimination
from dendrofit.mixed.matrices import SMALLEST_PIVOT, TINY, cross_products, factorise
from dendrofit.mixed.problem import Problem
from dendrofit.mixed.tape import play

REACH = 0.4  # how far the error parameters may move on one quadratic expansion of the moments
_MOST_EVALUATIONS = 400
_SLACK = 1e-4  # the share of its gain that a search may leave to the next, whose model will have moved anyway


class Coordinates(NamedTuple):
    bases: Floats  # by level
    start: Floats
    scales: Floats  # the diagonal of a first inverse Hessian; zero for an entry that stays as it is


@inner
def profiled(factor: Floats, logdet: float, rows: int, restricted: bool) -> float:
    """-2 log-likelihood, from a stack of one Cholesky factor of C'·V^-1·C."""
    fixed = factor.shape[1] - 1
    freedom = rows - fixed if restricted else rows
    value = logdet + freedom * (1 + np.log(2 * np.pi / freedom) + 2 * np.log(factor[0, fixed, fixed]))
    for a in range(fixed if restricted else 0):
        value += 2 * np.log(factor[0, a, a])
    return value


_PLACE, _GRADIENT, _TRIAL, _SLOPE, _DIRECTION, _BENT = range(6)


class Search:
    """The search for the least deviance. It keeps its place and its inverse Hessian from one `run` to the next."""

    def __init__(self, problem: Problem, width: int) -> None:
        groups, errors = problem.groups, len(problem.residuals.start)
        terms, count = (errors + 1) * (errors + 2) // 2, groups.free.size + errors
        self.linear = linear = Elimination(groups, groups.slots, width, terms, width if problem.restricted else 1)
        self._vectors = np.zeros((6, count))
        self.place = self._vectors[_PLACE, : groups.free.size].reshape(groups.free.shape)  # each level's T
        self.change = self._vectors[_PLACE, groups.free.size :]  # in the error parameters
        self._model: tuple[Any, ...] = (
            len(problem.response),
            problem.restricted,
            linear.plan.upward,
            linear.plan.adjoints,
        )
        self._model += (*linear.playing, *linear.subtracting, linear.total[None], linear.factor, linear.top)

    def restart(self, axes: Coordinates) -> None:
        self._bases, self._vectors[_PLACE], self._inverse_hessian = axes.bases, axes.start, np.diag(axes.scales)

    def run(self, expansion: Floats, tolerance: float) -> tuple[float, float]:
        """The deviance at first, and when it can fall by less than `tolerance`. `linear` is the model there.

        With x = (1, change), `expansion` holds the moments' coefficient of x[i]·x[j] for each j <= i.
        """
        self.linear.load(expansion)
        self.change[:] = self._vectors[_DIRECTION] = 0
        arguments = self._vectors, self._inverse_hessian, tolerance, self._bases, expansion
        first, least, self.linear.logdet = _search(*arguments, *self._model)
        return first, least


@kernel
def _search(
    vectors: Floats,
    inverse_hessian: Floats,
    tolerance: float,
    bases: Floats,
    expansion: Floats,
    rows: int,
    restricted: bool,
    upward: Ints,
    adjoints: Ints,
    offsets: Ints,
    parent: Ints,
    shared: Floats,
    memory: Floats,
    sums: Floats,
    taken: Floats,
    signs: Floats,
    blocks: Ints,
    no_slots: Ints,
    present: Ints,
    flat_total: Floats,
    total: Floats,
    factor: Floats,
    top: Floats,
) -> tuple[float, float, float]:
    """BFGS with backtracking. Returns the first and the least deviance, and log|V|. It ends at the best place."""
    place, gradient, trial, slope = vectors[_PLACE], vectors[_GRADIENT], vectors[_TRIAL], vectors[_SLOPE]
    direction, count = vectors[_DIRECTION], vectors.shape[1]
    first, best, length, descent, settled, logdet = np.inf, np.inf, 1.0, 0.0, 0, 0.0
    for evaluations in range(_MOST_EVALUATIONS + 1):
        is_over = evaluations == _MOST_EVALUATIONS or length == 0
        for i in range(count):
            trial[i], slope[i] = place[i] if is_over else place[i] + length * direction[i], 0.0
        _unpack(trial, bases, expansion, shared, flat_total)
        play(upward, offsets, parent, shared, memory, sums)
        cross_products(taken, signs, blocks, no_slots, present, flat_total)
        factorise(total, SMALLEST_PIVOT, TINY, factor, top)
        logdet = sums[0]
        value = profiled(factor, logdet, rows, restricted)
        for i in range(bases.size, count):
            excess = trial[i] - min(max(trial[i], -REACH), REACH)  # a soft wall where the expansion is not trusted
            value += 10 * rows * excess * excess
            slope[i] = 20 * rows * excess
        first = first if evaluations else value
        if is_over:
            break
        if not value <= best + 1e-4 * length * descent:
            overshoot = value - best - length * descent
            length *= max(0.1, -0.5 * length * descent / overshoot) if overshoot < np.inf else 0.1
            length = length if -length * descent > 1e-3 * tolerance else 0.0
            continue

        for a in range(top.shape[2]):  # the sum of squares enters the deviance once for each degree of freedom
            top[0, -1, a] *= np.sqrt(rows - top.shape[1] + 1)
        play(adjoints, offsets, parent, shared, memory, sums)
        _add_slopes(trial, bases, expansion, shared, top, sums, slope)
        _learn_curvature(inverse_hessian, direction, length, descent, gradient, slope, vectors[_BENT])
        best, descent, longest = value, 0.0, 1.0
        for i in range(count):
            place[i], gradient[i], direction[i] = trial[i], slope[i], 0.0
            for j in range(count):
                direction[i] -= inverse_hessian[i, j] * slope[j]
            descent += direction[i] * slope[i]
            # A linearised likelihood can have a false peak at zero variance. Approach zero; never leap there.
            room = 0.1 + 0.5 * abs(place[i]) if direction[i] * place[i] < 0 else 1 + abs(place[i])
            longest = max(longest, abs(direction[i]) / room)
        # One small forecast may only mean that the Hessian has not yet met a flat direction.
        settled = settled + 1 if -descent < tolerance + _SLACK * (first - best) else 0
        if settled == 2 or not abs(descent) > 0:
            break
        length = 1 / longest
    return first, best, logdet


@pasted_kernel
def _unpack(place: Floats, bases: Floats, expansion: Floats, shared: Floats, total: Floats) -> None:
    """Put each L = basis·T and each term's weight in `shared`, and the weighted sum of the terms' totals in `total`."""
    split, size, corner = bases.size, np.uint64(bases.shape[1]), expansion.shape[1] - len(total)
    for entry in range(np.uint64(split)):
        at, row, column = entry // (size * size), entry // size % size, entry % size
        value = 0.0
        for k in range(size):
            value += bases[at, row, k] * place[(at * size + k) * size + column]
        shared[entry] = value
    i = j = 0
    for term in range(len(expansion)):
        weight = shared[split + term] = (place[split + i - 1] if i else 1.0) * (place[split + j - 1] if j else 1.0)
        for cell in range(len(total)):
            total[cell] = (total[cell] if term else 0.0) + weight * expansion[term, corner + cell]
        i, j = (i, j + 1) if j < i else (i + 1, 0)


@pasted_kernel
def _add_slopes(
    place: Floats, bases: Floats, expansion: Floats, shared: Floats, top: Floats, adjoints: Floats, slope: Floats
) -> None:
    """The chain rule back through `_unpack`, from the derivatives by each term's weight and by each L·L'."""
    split, size, terms, width = bases.size, np.uint64(bases.shape[1]), np.uint64(len(expansion)), top.shape[2]
    for entry in range(np.uint64(split)):
        at, row, column = entry // (size * size), entry // size % size, entry % size
        for pair in range(size * size):
            by_factor = adjoints[terms + at * size * size + pair] * shared[(at * size + pair % size) * size + column]
            slope[entry] += 2 * bases[at, pair // size, row] * by_factor
    i, j, corner = 1, 0, expansion.shape[1] - width * width
    for term in range(1, len(expansion)):
        by_term = adjoints[term]
        for t in range(top.shape[1]):
            for a in range(width):
                for b in range(a + 1):
                    product = top[0, t, a] * top[0, t, b] * expansion[term, corner + a * width + b]
                    by_term += product if a == b else 2 * product
        slope[split + i - 1] += by_term * (place[split + j - 1] if j else 1.0)
        if j:
            slope[split + j - 1] += by_term * place[split + i - 1]
        i, j = (i, j + 1) if j < i else (i + 1, 0)


@pasted_kernel
def _learn_curvature(
    inverse_hessian: Floats, step: Floats, length: float, descent: float, before: Floats, after: Floats, bent: Floats
) -> None:
    """The BFGS update, from the gradient `before` and `after` a `length` of a `step`."""
    curvature, bending = 0.0, 0.0
    for i in range(len(step)):
        step[i] *= length
        bent[i] = 0.0
        for j in range(len(step)):
            bent[i] += inverse_hessian[i, j] * (after[j] - before[j])
        curvature += (after[i] - before[i]) * step[i]
        bending += (after[i] - before[i]) * bent[i]
    # Where there is no curvature, the search is leaving a saddle, and strides out.
    turn = 1 / curvature if curvature > 0 else 0.0
    stretch = (1 + bending * turn) * turn if turn else -2 / (length * descent) if descent < 0 else 0.0
    for i in range(len(step)):
        for j in range(len(step)):
            inverse_hessian[i, j] += stretch * step[i] * step[j] - turn * (bent[i] * step[j] + step[i] * bent[j])
