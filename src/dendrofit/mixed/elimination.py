"""Linear mixed models from cross-products, by eliminating the groups' effects, innermost first.

The columns are C = [X, y], and each random effect acts on a column of X, listed in `random`. A group with
cross-products G = C'C and random-effect covariance L·L' (relative to the residual variance) leaves

    G+ = G - W'W,    W = F·G[random],    F = chol(I + L'·G[random, random]·L)^-1 · L'

to the group that holds it. L may be singular. Only G[random] is kept for each group, beside the sum of all G, so
the cost is linear in the number of groups at any depth of nesting.

"Moments" are one flat vector: the innermost groups' G[random], by slot, column and group, and then the sum of G.
"""

import math
from functools import lru_cache

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.mixed.groups import Groups
from dendrofit.mixed.matrices import SMALLEST_PIVOT, TINY, cross_products, factorise
from dendrofit.mixed.tape import LANES, Matrix, Tape, Value, play


class Plan:
    """The algebra of one shape of model, on tapes, and where its numbers lie.

    The moments are a weighted sum of `terms` vectors. `top` has `tops` rows, each a combination of the columns.
    The numbers that groups share are each level's L, the terms' weights, and `top`.
    """

    def __init__(self, levels: int, random: tuple[int, ...], width: int, terms: int, tops: int) -> None:
        self.levels, self.random, self.width, self.terms, self.tops = levels, list(random), width, terms, tops
        size = len(random)
        self.factors, self.weights, self.top = _numbered((levels, size, size), (terms,), (tops, width))
        # The sums of either tape. The first is log|V| on the way up, and the first term's weight never changes.
        self.by_term, self.by_level = _numbered((terms,), (levels, size, size))
        kept = _numbered((width, size), (size, size), (size, width), (size, size), (tops, size), (terms, size, width))
        self.taken, self.gains, self.left, self.covariances, self.shifts, self.moments = kept[0].T, *kept[1:]
        self.rows = sum(rows.size for rows in kept)
        tapes = self._upward(), self._downward(with_adjoints=False), self._downward(with_adjoints=True)
        self.upward, self.downward, self.adjoints = (tape.code() for tape in tapes)
        self.temporaries = max(tape.temporaries for tape in tapes)
        self.no_slots, self.slot_of = np.full((2, width), -1)
        self.slot_of[self.random] = range(size) if levels else -1

    def _upward(self) -> Tape:
        """Keeps each group's F, W and G+[random], and sums log|V| and each level's G+[random, random]."""
        tape, random, received = Tape(), self.random, self.moments[0]
        for level in range(1, self.levels):
            tape.begin(level)
            tape.keep(np.zeros(received.shape, dtype=object), received)
        for level in range(self.levels):
            tape.begin(level)
            products = tape.read(received)
            if level == 0 and self.terms > 1:
                products = np.moveaxis(tape.read(self.moments), 0, -1) @ tape.shared(self.weights)
            factor = tape.shared(self.factors[level])
            gains, determinant = _solved(tape, self._identity() + factor.T @ products[:, random] @ factor, factor.T)
            tape.add_up_log(determinant, 0)
            taken = tape.keep(tape.keep(gains, self.gains) @ products, self.taken)
            left = tape.keep(products - taken[:, random].T @ taken, self.left)
            tape.add_up(left[:, random], self.by_level[level])
            if level + 1 < self.levels:
                tape.pass_up(left, received)
        return tape

    def _downward(self, with_adjoints: bool) -> Tape:
        """Carries the last row of `top` down, or all for the adjoints, and keeps each group's shift in them.

        The adjoints are the derivatives of log|V| + the sum of t·(C'·V^-1·C)·t' over the rows t of `top`. That by a
        group's G is S = U'U + K, where U is `top` carried down to the group and K is the conditional covariance of its
        summed effects. Since G+ = (G^-1 + L·L')^-1, that by L·L' is the sum of G+ - G+·S·G+, with the holder's S.
        """
        tape, random, carried = Tape(), self.random, slice(0 if with_adjoints else -1, None)
        rows = self.shifts[carried]
        for level in reversed(range(self.levels)):
            tape.begin(level)
            is_held = level + 1 < self.levels
            top, gains, taken = tape.shared(self.top[carried]), tape.read(self.gains), tape.read(self.taken)
            above = tape.inherit(rows) if is_held else np.zeros(rows.shape, dtype=object)
            shifts = tape.keep(above - (top @ taken.T + above @ taken[:, random].T) @ gains, rows)
            if not with_adjoints:
                continue
            left = tape.read(self.left)
            scores = top @ left.T + above @ left[:, random].T
            covariance, by_covariance = gains.T @ gains, left[:, random] - scores.T @ scores
            if is_held:
                holder, carry = tape.inherit(self.covariances), self._identity() - gains.T @ taken[:, random]
                covariance += carry @ holder @ carry.T
                by_covariance -= left[:, random] @ holder @ left[:, random].T
            covariance = tape.keep(covariance, self.covariances)
            tape.add_up(by_covariance, self.by_level[level])
            if level == 0 and self.terms > 1:
                by_products = 2 * (shifts.T @ top)
                by_products[:, random] += covariance + shifts.T @ shifts
                others = tape.read(self.moments[1:]).reshape(self.terms - 1, -1)
                tape.add_up(others @ by_products.ravel(), self.by_term[1:])
        return tape

    def _identity(self) -> Matrix:
        return np.eye(len(self.random), dtype=object)


_plan = lru_cache(maxsize=256)(Plan)


def _numbered(*shapes: tuple[int, ...]) -> list[Ints]:
    """Consecutive positions, in arrays of these shapes."""
    sizes = [math.prod(shape) for shape in shapes]
    return [np.arange(sum(sizes[:at]), sum(sizes[: at + 1])).reshape(shape) for at, shape in enumerate(shapes)]


def _solved(tape: Tape, matrix: Matrix, right: Matrix) -> tuple[Matrix, Value]:
    """chol(matrix)^-1·right, and the matrix's determinant, by Gaussian elimination."""
    size, rows, determinant = len(matrix), np.hstack([matrix, right]), tape.value(1)
    for i in range(size):
        determinant *= rows[i, i]
        rows[i, i + 1 :] *= np.array(tape.inverse_root(rows[i, i]))
        for j in range(i + 1, size):
            rows[j, j:] -= rows[i, j : j + 1] * rows[i, j:]
    return rows[:, size:], determinant


class Elimination:
    """A linearised model with its random effects integrated out. It is filled in afresh by each `run`.

    `total` is the lower triangle of C'·V^-1·C, and `logdet` is log|V|.
    """

    def __init__(self, groups: Groups, slots: tuple[int, ...], width: int, terms: int = 1, tops: int = 1) -> None:
        self.groups, self.plan = groups, (plan := _plan(len(groups.levels), slots, width, terms, tops))
        split, kept = plan.factors.size, plan.rows * groups.size
        self.shared, self.sums = np.zeros(split + terms + tops * width), np.zeros(terms + split)
        self.factors = self.shared[:split].reshape(plan.factors.shape)
        self.memory = np.empty(kept + plan.temporaries * LANES)
        self._kept = self.memory[:kept].reshape(plan.rows, groups.size)
        self._moments = self._kept[-plan.moments.size :, : groups.counts[0]] if groups.levels else np.empty((0, 0))
        self.total, self.logdet = np.zeros((width, width)), 0.0
        self.length = self._moments.size // terms + width * width  # of the moments
        self.present = np.empty(width, dtype=np.int64)
        # The arguments of `play` after its code, and those with which `cross_products` takes each W'W from the total.
        self.playing = groups.offsets, groups.parent, self.shared, self.memory, self.sums
        count = len(slots) * groups.size
        taken = self.memory[: width * count].reshape(width, count)
        self.subtracting = taken, *_blocks(count, width), plan.no_slots, self.present, self.total.ravel()
        self.factor, self.top = np.zeros((1, width, width)), self.shared[split + terms :].reshape(1, tops, width)
        self._last = self.top[0, -1]

    def load(self, terms: Floats) -> None:
        """Take the groups' part of the moments' terms."""
        self._moments[:] = terms[:, : -self.total.size].reshape(self._moments.shape)

    def run(self, moments: Floats, factors: Floats) -> Elimination:
        self.subtracting[-1][:] = moments[-self.total.size :]
        if self.groups.levels:
            self.load(moments[None])
            self.factors[:] = factors
            play(self.plan.upward, *self.playing)
            cross_products(*self.subtracting)
            self.logdet = self.sums[0]
        return self

    def factorise(self, ridge: Floats | None = None) -> float:
        """Fill `factor` and `top` from the total, with a `ridge` on its diagonal. Returns the least sum of squares."""
        total = self.total if ridge is None else self.total + np.diag(ridge)
        factorise(total[None], SMALLEST_PIVOT, TINY, self.factor, self.top)
        return self.factor[0, -1, -1] ** 2

    def least_squares(self, ridge: Floats | None = None) -> tuple[Floats, float]:
        """The row (beta, -1), and the sum of squares that it leaves."""
        squares = self.factorise(ridge)
        row = self._last / -self._last[-1]
        return row, squares if ridge is None else squares - ridge @ row**2

    def effects(self, row: Floats) -> Floats:
        """Each group's shift in the random entries of a row: for (beta, -1), its predicted summed effects."""
        effects = self.groups.no_effects()
        if self.groups.levels:
            self._last[:] = row
            play(self.plan.downward, *self.playing)
            first = self.plan.shifts[-1, 0]
            effects[:-1] = self._kept[first : first + effects.shape[1]].T
        return effects

    def explained(self) -> Floats:
        """What each group's effects take from the working response's sum of squares."""
        return np.square(self._kept[self.plan.taken[:, -1]]).sum(axis=0)

    def information(self) -> Floats:
        """Straight after `run`: by level, the sum of its groups' G+[random, random]."""
        return self.sums[self.plan.by_level]

    def conditional(self) -> tuple[Floats, Floats]:
        """The relative conditional covariance of each group's summed effects, and log|V|'s derivative by each L·L'."""
        self.top[:] = 0
        play(self.plan.adjoints, *self.playing)
        return self._by_group(self.plan.covariances), self.sums[self.plan.by_level]

    def gains(self) -> Floats:
        """Each group's F."""
        return self._by_group(self.plan.gains)

    def taken(self) -> Floats:
        """Each group's W."""
        return self._by_group(self.plan.taken)

    def _by_group(self, rows: Ints) -> Floats:
        return self._kept[rows].transpose(2, 0, 1)


@lru_cache(maxsize=8)
def _blocks(count: int, width: int) -> tuple[Floats, Ints]:
    # A wide model's columns are mostly indicators, and few of them are present in a short block.
    return np.full(count, -1.0), np.append(np.arange(0, count, 1024 if width < 32 else 16), count)


def solve(groups: Groups, blocks: Floats, right: Floats, factors: Floats) -> Floats:
    """The innermost groups' summed entries of (blocks + D^-1)^-1·right, both given by innermost group."""
    size = len(groups.slots)
    products = np.concatenate([blocks, right[..., None]], axis=2).transpose(1, 2, 0)
    linear = Elimination(groups, tuple(range(size)), size + 1)
    linear.run(np.append(products, np.zeros((size + 1) ** 2)), factors)
    return linear.effects(np.append(np.zeros(size), -1))[groups.of(0)]
