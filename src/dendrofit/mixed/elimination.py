"""Linear mixed models from cross-products, by eliminating one group at a time.

The columns are C = [X, y], and each random effect acts on a column of X, listed in `random`. A group with
cross-products G = C'C and random-effect covariance L·L' (relative to the residual variance) leaves

    G+ = G - W'W,    W = F·G[random],    F = chol(I + L'·G[random, random]·L)^-1 · L'

to the group that holds it. L may be singular. Only G[random] is kept for each group, beside the sum of all G, so
the cost is linear in the number of groups at any depth of nesting.

Groups are numbered innermost first. `parent` and `level` give each one's holder and the index of its L; one more
group, the last, stands for the whole population. "Moments" are the flat vector [sum of G, each innermost
G[random]].
"""

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel

_SMALLEST_PIVOT = 1e-13  # relative to the diagonal: below this, a column is rounding error


@kernel
def cross_products(columns: Floats, weights: Floats, starts: Ints, random: Ints) -> Floats:
    """The moments of weighted `columns` (columns by rows), whose groups begin at the rows `starts`."""
    width, size, groups = len(columns), len(random), len(starts) - 1
    moments = np.zeros(width * width + groups * size * width)
    position = np.full(width, -1)
    for i in range(size):
        position[random[i]] = i
    present = np.empty(width, np.int64)
    for group in range(groups):
        # Unsigned bounds spare the check for negative indices, which would stop vectorisation.
        first, last = np.uint64(starts[group]), np.uint64(starts[group + 1])
        count = 0
        for a in range(width):  # most indicator columns are zero within any one group
            for row in range(first, last):
                if columns[a, row] != 0:
                    present[count] = a
                    count += 1
                    break
        offset = width * width + group * size * width
        for i in range(count):
            for j in range(i + 1):
                a, b = present[i], present[j]
                product = 0.0
                for row in range(first, last):
                    product += weights[row] * columns[a, row] * columns[b, row]
                moments[a * width + b] += product
                if position[a] >= 0:
                    moments[offset + position[a] * width + b] = product
                if position[b] >= 0:
                    moments[offset + position[b] * width + a] = product
    return moments


@kernel
def cholesky(matrix: Floats, share: float, least: float) -> Floats:
    """The lower factor, read from the lower triangle. No squared pivot is under share·diagonal + least."""
    size = len(matrix)
    factor = np.zeros((size, size))
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = rest / factor[j, j]
            else:
                floor = share * abs(matrix[i, i]) + least
                factor[i, i] = np.sqrt(floor if rest < floor else rest)
    return factor


@kernel
def inverse_root(matrix: Floats) -> Floats:
    """The upper triangle U with U·U' = matrix^-1.

    For cross-products of [X, y], its last column is (-beta, 1)/sqrt(RSS), and the others are a root of (X'X)^-1.
    """
    factor = cholesky(matrix, _SMALLEST_PIVOT, 1e-280)
    size = len(matrix)
    root = np.zeros((size, size))
    for i in range(size):
        for j in range(i + 1):
            rest = 1.0 if i == j else 0.0
            for k in range(j, i):
                rest -= factor[i, k] * root[j, k]
            root[j, i] = rest / factor[i, i]
    return root


@kernel
def eliminate(
    moments: Floats, width: int, factors: Floats, random: Ints, parent: Ints, level: Ints
) -> tuple[Floats, float, Floats, Floats, Floats]:
    """Integrate out every random effect.

    Returns C'·V^-1·C (its lower triangle), log|V|, and each group's F, W and G+[random].
    """
    size, groups = len(random), len(parent)
    total = np.empty((width, width))
    for a in range(width):
        for b in range(width):
            total[a, b] = moments[a * width + b]
    flat = np.zeros((groups + 1) * size * width)
    for index in range(len(moments) - width * width):
        flat[index] = moments[width * width + index]
    left = flat.reshape((groups + 1, size, width))
    gains, taken = np.empty((groups, size, size)), np.empty((groups, size, width))
    half, pivots = np.empty((size, size)), np.empty((size, size))
    logdet = 0.0
    for g in range(groups):
        at = level[g]
        for i in range(size):
            for j in range(size):
                value = 0.0
                for k in range(size):
                    value += factors[at, k, i] * left[g, k, random[j]]
                half[i, j] = value
        determinant = 1.0
        for i in range(size):  # Cholesky and forward substitution in one pass; pivots[i, i] holds a reciprocal
            for j in range(i + 1):
                value = 1.0 if i == j else 0.0
                for k in range(size):
                    value += half[i, k] * factors[at, k, j]
                for k in range(j):
                    value -= pivots[i, k] * pivots[j, k]
                if j < i:
                    pivots[i, j] = value * pivots[j, j]
                else:
                    pivots[i, i] = 1 / np.sqrt(value)
                    determinant *= value
            for j in range(size):
                value = factors[at, j, i]
                for k in range(i):
                    value -= pivots[i, k] * gains[g, k, j]
                gains[g, i, j] = value * pivots[i, i]
            for a in range(width):
                value = 0.0
                for k in range(size):
                    value += gains[g, i, k] * left[g, k, a]
                taken[g, i, a] = value
        logdet += np.log(determinant)
        for a in range(width):
            for i in range(size):
                value = taken[g, i, a]
                if value != 0:
                    for b in range(a + 1):
                        total[a, b] -= value * taken[g, i, b]
                    for k in range(size):
                        left[g, k, a] -= value * taken[g, i, random[k]]
            for k in range(size):
                left[parent[g], k, a] += left[g, k, a]
    return total, logdet, gains, taken, left


@kernel
def back_substitute(top: Floats, gains: Floats, taken: Floats, random: Ints, parent: Ints) -> tuple[Floats, Floats]:
    """Carry each row of `top`, a combination of the columns, down through the groups.

    Returns each group's shift in the random entries of those rows, and the conditional covariance of its
    summed effects, relative to the residual variance. The row (beta, -1) is shifted by the predicted effects.
    """
    groups, size, width = taken.shape
    shifts, covariances = np.zeros((groups + 1, len(top), size)), np.zeros((groups + 1, size, size))
    carry = np.empty((size, size))
    for g in range(groups - 1, -1, -1):
        above = parent[g]
        for t in range(len(top)):
            for j in range(size):
                shifts[g, t, j] = shifts[above, t, j]
            for i in range(size):
                value = 0.0
                for a in range(width):
                    value += taken[g, i, a] * top[t, a]
                for j in range(size):
                    value += taken[g, i, random[j]] * shifts[above, t, j]
                for j in range(size):
                    shifts[g, t, j] -= gains[g, i, j] * value
        for i in range(size):
            for j in range(size):
                own, kept = 0.0, 1.0 if i == j else 0.0
                for k in range(size):
                    own += gains[g, k, i] * gains[g, k, j]
                    kept -= gains[g, k, i] * taken[g, k, random[j]]
                covariances[g, i, j], carry[i, j] = own, kept
        if above < groups:
            for i in range(size):
                for k in range(size):
                    value = 0.0
                    for j in range(size):
                        value += carry[i, j] * covariances[above, j, k]
                    for j in range(size):
                        covariances[g, i, j] += value * carry[j, k]
    return shifts, covariances
