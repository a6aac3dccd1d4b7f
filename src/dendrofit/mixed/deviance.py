"""The profiled deviance of a linear mixed model, and its minimum by BFGS with the exact gradient.

Fixed effects and the residual variance are profiled out. What remains is one vector: for each level a square
matrix T, with L = basis·T, and then a change in the error parameters. T is not kept triangular, because a
triangle has false minima wherever a leading pivot vanishes.
"""

from typing import Any, NamedTuple

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import inner, kernel
from dendrofit.mixed.elimination import Elimination
from dendrofit.mixed.matrices import SMALLEST_PIVOT, TINY, cross_products, factorise
from dendrofit.mixed.problem import Problem
from dendrofit.mixed.tape import play

REACH = 0.4  # how far the error parameters may move on one quadratic expansion of the moments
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
    value = logdet + freedom * (1 + np.log(2 * np.pi / freedom * factor[0, fixed, fixed] ** 2))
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
    direction, bent = vectors[_DIRECTION], vectors[_BENT]
    count, split, size, width, tops = len(place), bases.size, bases.shape[1], top.shape[2], top.shape[1]
    terms, corner = len(expansion), expansion.shape[1] - width * width
    first, best, length, descent, settled, logdet = np.inf, np.inf, 1.0, 0.0, 0, 0.0
    for evaluations in range(401):
        is_over = evaluations == 400 or length == 0
        for i in range(count):
            trial[i], slope[i] = place[i] if is_over else place[i] + length * direction[i], 0.0
        for entry in range(split):  # L = basis·T
            at, i, j = entry // (size * size), entry // size % size, entry % size
            shared[entry] = 0.0
            for k in range(size):
                shared[entry] += bases[at, i, k] * trial[(at * size + k) * size + j]
        i = j = 0
        for term in range(terms):
            weight = shared[split + term] = (trial[split + i - 1] if i else 1.0) * (trial[split + j - 1] if j else 1.0)
            for entry in range(width * width):
                flat_total[entry] = (flat_total[entry] if term else 0.0) + weight * expansion[term, corner + entry]
            i, j = (i, j + 1) if j < i else (i + 1, 0)
        play(upward, offsets, parent, shared, memory, sums)
        cross_products(taken, signs, blocks, no_slots, present, flat_total)
        factorise(total, SMALLEST_PIVOT, TINY, factor, top)
        logdet = sums[0]
        value = profiled(factor, logdet, rows, restricted)
        for i in range(split, count):
            excess = trial[i] - min(max(trial[i], -REACH), REACH)  # a soft wall where the expansion is not trusted
            value += 10 * rows * excess**2
            slope[i] = 20 * rows * excess
        first = first if evaluations else value
        if is_over:
            break
        if not value <= best + 1e-4 * length * descent:
            overshoot = value - best - length * descent
            length *= max(0.1, -0.5 * length * descent / overshoot) if overshoot < np.inf else 0.1
            length = length if -length * descent > 1e-3 * tolerance else 0.0
            continue

        for a in range(width):
            top[0, tops - 1, a] *= np.sqrt(rows - tops + 1)
        play(adjoints, offsets, parent, shared, memory, sums)
        for entry in range(split):  # 2·basis'·(derivative by L·L')·L
            at, k, j = entry // (size * size), entry // size % size, entry % size
            for pair in range(size * size):
                by_factor = sums[terms + at * size * size + pair] * shared[(at * size + pair % size) * size + j]
                slope[entry] += 2 * bases[at, pair // size, k] * by_factor
        i, j = 1, 0
        for term in range(1, terms):
            by_term = sums[term]
            for t in range(tops):
                for a in range(width):
                    for b in range(a + 1):
                        by_term += (
                            (1 + (a != b)) * top[0, t, a] * top[0, t, b] * expansion[term, corner + a * width + b]
                        )
            slope[split + i - 1] += by_term * (trial[split + j - 1] if j else 1.0)
            if j:
                slope[split + j - 1] += by_term * trial[split + i - 1]
            i, j = (i, j + 1) if j < i else (i + 1, 0)

        curvature, bending = 0.0, 0.0
        for i in range(count):
            direction[i] *= length
            bent[i] = 0.0
            for j in range(count):
                bent[i] += inverse_hessian[i, j] * (slope[j] - gradient[j])
            curvature += (slope[i] - gradient[i]) * direction[i]
            bending += (slope[i] - gradient[i]) * bent[i]
        # Where there is no curvature, the search is leaving a saddle, and strides out.
        turn = 1 / curvature if curvature > 0 else 0.0
        stretch = (1 + bending * turn) * turn if turn else -2 / (length * descent) if descent < 0 else 0.0
        for i in range(count):
            for j in range(count):
                crossed = bent[i] * direction[j] + direction[i] * bent[j]
                inverse_hessian[i, j] += stretch * direction[i] * direction[j] - turn * crossed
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
