"""Cross-products and Cholesky factors that tolerate a singular matrix."""

from functools import cache

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel

SMALLEST_PIVOT = 1e-13  # relative to the diagonal: below this, a column is rounding error
TINY = 1e-280


def cholesky(matrices: Floats, share: float = SMALLEST_PIVOT, least: float = TINY) -> Floats:
    """Lower factors, read from the lower triangles. No squared pivot is under share·diagonal + least."""
    return factored(matrices, 0, share, least)[0]


def inverse_root(matrices: Floats, share: float = SMALLEST_PIVOT) -> Floats:
    """The upper triangles U with U·U' = matrix^-1.

    For cross-products of [X, y], the last column is (-beta, 1)/sqrt(RSS), and the others are a root of (X'X)^-1.
    """
    return factored(matrices, matrices.shape[-1], share)[1].swapaxes(-1, -2)


def exceeds(stack: Floats, least: float) -> list[bool]:
    """Whether every eigenvalue of each matrix is above `least`."""
    pivots = cholesky(stack - least * _identity(stack.shape[1]), 0.0, 0.0).diagonal(0, 1, 2)
    return [all(pivot > 0 for pivot in row) for row in pivots.tolist()]


_identity = cache(np.eye)


def factored(matrices: Floats, rows: int, share: float = SMALLEST_PIVOT, least: float = TINY) -> tuple[Floats, Floats]:
    """The lower factor of a matrix, or of each in a stack, and the last `rows` of its inverse."""
    stack = np.ascontiguousarray(matrices if matrices.ndim == 3 else matrices[None])
    factors, inverses = np.zeros(stack.shape), np.zeros((len(stack), rows, stack.shape[2]))
    factorise(stack, share, least, factors, inverses)
    return (factors, inverses) if matrices.ndim == 3 else (factors[0], inverses[0])


@kernel
def factorise(matrices: Floats, share: float, least: float, factors: Floats, inverses: Floats) -> None:
    """What `factored` returns. Entries above the diagonal are left as they are."""
    size, rows = matrices.shape[1], inverses.shape[1]
    for at in range(len(matrices)):
        for i in range(size):
            for j in range(i + 1):
                rest = matrices[at, i, j]
                floor = share * abs(rest) + least
                for k in range(j):
                    rest -= factors[at, i, k] * factors[at, j, k]
                factors[at, i, j] = rest / factors[at, j, j] if j < i else np.sqrt(floor if rest < floor else rest)
        for row in range(rows):
            i = size - rows + row
            for j in range(i, -1, -1):
                rest = 1.0 if i == j else 0.0
                for k in range(j + 1, i + 1):
                    rest -= inverses[at, row, k] * factors[at, k, j]
                inverses[at, row, j] = rest / factors[at, j, j]


@kernel
def cross_products(
    columns: Floats, weights: Floats, starts: Ints, slot_of: Ints, present: Ints, moments: Floats
) -> None:
    """Add the weighted products of `columns` (columns by rows) to the lower triangle with which `moments` ends.

    Before it go, by slot, column and group, the products of each column that has a slot, in the groups that begin at
    the rows `starts`. `present` is room for a number for each column.
    """
    width, groups = len(columns), len(starts) - 1
    corner = len(moments) - width * width
    for group in range(groups):
        first, last = np.uint64(starts[group]), np.uint64(starts[group + 1])
        count = 0
        for a in range(width):  # most indicator columns are zero within any one group
            for row in range(first, last):
                if columns[a, row] != 0:
                    present[count] = a
                    count += 1
                    break
        for i in range(count):
            for j in range(i + 1):
                x, y = np.uint64(present[i]), np.uint64(present[j])
                product = 0.0
                for row in range(first, last):
                    product += weights[row] * columns[x, row] * columns[y, row]
                moments[corner + present[i] * width + present[j]] += product
                if slot_of[x] >= 0:
                    moments[(slot_of[x] * width + present[j]) * groups + group] = product
                if slot_of[y] >= 0:
                    moments[(slot_of[y] * width + present[i]) * groups + group] = product
