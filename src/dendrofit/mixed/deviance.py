"""The profiled deviance of a linear mixed model, its exact gradient, and its minimum.

Fixed effects and the residual variance are profiled out. What remains is one vector: for each level a square
matrix T, with L = basis·T, and then a change in the error parameters. T is not kept triangular, because a
triangle has false minima wherever a leading pivot vanishes.
"""

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel
from dendrofit.mixed.elimination import back_substitute, eliminate, inverse_root

REACH = 0.4  # how far the error parameters may move on one quadratic expansion of the moments


@kernel
def profiled(root: Floats, logdet: float, rows: int, restricted: bool) -> float:
    """-2 log-likelihood, from the inverse root of C'·V^-1·C."""
    fixed = len(root) - 1
    freedom = rows - fixed if restricted else rows
    value = logdet + freedom * (1 + np.log(2 * np.pi / freedom) - 2 * np.log(root[fixed, fixed]))
    if restricted:
        for a in range(fixed):
            value -= 2 * np.log(root[a, a])
    return value


@kernel
def adjoints(
    top: Floats, gains: Floats, taken: Floats, left: Floats, random: Ints, parent: Ints, level: Ints
) -> tuple[Floats, Floats]:
    """Derivatives of log|V| + the sum of t·(C'·V^-1·C)·t' over the rows t of `top`: by each L·L', and by the moments.

    The derivative by a group's G is S = U'U + K, where U is `top` carried down to the group and K is its conditional
    covariance. Since G+ = (G^-1 + L·L')^-1, the derivative by L·L' is the sum of G+ - G+·S·G+, with the holder's S.
    """
    groups, size, width = taken.shape
    shifts, covariances = back_substitute(top, gains, taken, random, parent)
    levels, innermost = 0, 0
    for g in range(groups):
        levels, innermost = level[g] + 1, innermost + (level[g] == 0)

    by_covariance, pull = np.zeros((levels, size, size)), np.empty(size)
    for g in range(groups):
        above, at = parent[g], level[g]
        for t in range(len(top)):
            for i in range(size):
                value = 0.0
                for a in range(width):
                    value += left[g, i, a] * top[t, a]
                for j in range(size):
                    value += left[g, i, random[j]] * shifts[above, t, j]
                pull[i] = value
            for i in range(size):
                for j in range(size):
                    by_covariance[at, i, j] -= pull[i] * pull[j]
        for i in range(size):
            for k in range(size):
                value = 1.0 if i == k else 0.0
                if above < groups:
                    for j in range(size):
                        value -= left[g, i, random[j]] * covariances[above, j, k]
                for j in range(size):
                    by_covariance[at, i, j] += value * left[g, k, random[j]]

    by_moments = np.zeros(width * width + innermost * size * width)
    for t in range(len(top)):
        for a in range(width):
            for b in range(a + 1):
                by_moments[a * width + b] += (1 if a == b else 2) * top[t, a] * top[t, b]
    for g in range(innermost):
        for i in range(size):
            offset = width * width + (g * size + i) * width
            for j in range(size):
                by_moments[offset + random[j]] = covariances[g, i, j]
            for t in range(len(top)):
                for a in range(width):
                    by_moments[offset + a] += 2 * shifts[g, t, i] * top[t, a]
                for j in range(size):
                    by_moments[offset + random[j]] += shifts[g, t, i] * shifts[g, t, j]
    return by_covariance, by_moments


@kernel
def unpack(free: Floats, expansion: Floats, bases: Floats) -> tuple[Floats, Floats, Floats]:
    """The factors L, the vector x = (1, change in the error parameters), and the moments there.

    `expansion` holds the coefficient of x[i]·x[j] for each j <= i.
    """
    levels, size = bases.shape[0], bases.shape[1]
    factors = np.zeros(bases.shape)
    for at in range(levels):
        for i in range(size):
            for j in range(size):
                for k in range(size):
                    factors[at, i, j] += bases[at, i, k] * free[(at * size + k) * size + j]
    x = np.ones(1 + len(free) - bases.size)
    for i in range(1, len(x)):
        x[i] = free[bases.size + i - 1]
    moments = np.zeros(expansion.shape[1])
    for i in range(len(x)):
        for j in range(i + 1):
            term, weight = i * (i + 1) // 2 + j, x[i] * x[j]
            for index in range(len(moments)):
                moments[index] += weight * expansion[term, index]
    return factors, x, moments


@kernel
def minimise(
    free: Floats,
    inverse_hessian: Floats,
    expansion: Floats,
    width: int,
    bases: Floats,
    random: Ints,
    parent: Ints,
    level: Ints,
    rows: int,
    restricted: bool,
    tolerance: float,
) -> float:
    """BFGS with backtracking, in place, until the deviance can fall by less than `tolerance`. Returns the deviance.

    Entries of `free` with a zero row in `inverse_hessian` stay as they are.
    """
    count, size = len(free), len(random)
    gradient, direction, change, bent = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    trial, slope = np.zeros(count), np.zeros(count)
    top = np.empty((width if restricted else 1, width))
    best, length, descent, settled = np.inf, 1.0, 0.0, 0
    for _ in range(400):
        for i in range(count):
            trial[i], slope[i] = free[i] + length * direction[i], 0.0
        factors, x, moments = unpack(trial, expansion, bases)
        total, logdet, gains, taken, left = eliminate(moments, width, factors, random, parent, level)
        root = inverse_root(total)
        value = profiled(root, logdet, rows, restricted)
        for t in range(len(top)):
            for a in range(width):
                top[t, a] = root[a, width - 1 - t] * (np.sqrt(rows - len(top) + 1) if t == 0 else 1.0)
        by_covariance, by_moments = adjoints(top, gains, taken, left, random, parent, level)
        for at in range(len(bases)):
            for i in range(size):
                for j in range(size):
                    by_factor = 0.0
                    for k in range(size):
                        by_factor += 2 * by_covariance[at, i, k] * factors[at, k, j]
                    for k in range(size):
                        slope[(at * size + k) * size + j] += bases[at, i, k] * by_factor
        for i in range(1, len(x)):
            for j in range(i + 1):
                by_term, term = 0.0, i * (i + 1) // 2 + j
                for index in range(len(moments)):
                    by_term += by_moments[index] * expansion[term, index]
                slope[bases.size + i - 1] += by_term * x[j]
                if j > 0:
                    slope[bases.size + j - 1] += by_term * x[i]
            excess = x[i] - min(max(x[i], -REACH), REACH)  # a soft wall where the expansion stops being trusted
            value += 10 * rows * excess**2
            slope[bases.size + i - 1] += 20 * rows * excess

        if not value <= best + 1e-4 * length * descent:
            overshoot = value - best - length * descent
            length *= max(0.1, -0.5 * length * descent / overshoot) if overshoot < np.inf else 0.1
            if not -length * descent > 1e-3 * tolerance:
                break
            continue

        curvature, bending = 0.0, 0.0
        for i in range(count):
            change[i] = slope[i] - gradient[i]
            direction[i] *= length
            curvature += change[i] * direction[i]
        for i in range(count):
            bent[i] = 0.0
            for j in range(count):
                bent[i] += inverse_hessian[i, j] * change[j]
            bending += bent[i] * change[i]
        for i in range(count):
            for j in range(count):
                if curvature > 0:
                    stretch = (1 + bending / curvature) * direction[i] * direction[j]
                    inverse_hessian[i, j] += (stretch - bent[i] * direction[j] - direction[i] * bent[j]) / curvature
                elif descent < 0:  # leaving a saddle: stride out
                    inverse_hessian[i, j] -= 2 * direction[i] * direction[j] / (length * descent)
        best, descent, longest = value, 0.0, 1.0
        for i in range(count):
            free[i], gradient[i], direction[i] = trial[i], slope[i], 0.0
            for j in range(count):
                direction[i] -= inverse_hessian[i, j] * slope[j]
            descent += direction[i] * slope[i]
            # A linearised likelihood can have a false peak at zero variance. Approach zero; never leap there.
            room = 0.1 + 0.5 * abs(free[i]) if direction[i] * free[i] < 0 else 1 + abs(free[i])
            longest = max(longest, abs(direction[i]) / room)
        # One small forecast may only mean that the Hessian has not yet met a flat direction.
        settled = settled + 1 if -descent < tolerance else 0
        if settled == 2 or descent == 0:
            break
        length = 1 / longest
    return best
