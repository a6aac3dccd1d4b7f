"""A Gaussian process as a linear model, whose variances are learnt from the marginal likelihood.

    y = X·w + Z·u + e,    w[j] ~ N(0, its block's variance),    u local,    log Var e = B·c

The variances follow MacKay's (1992) fixed point: a block's squared weights over the number of them that the data
determine. A weak prior keeps a few rows from either pruning or inflating a block. Each round is linear in the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from dendrofit.arrays import Floats, Ints
from dendrofit.smooth.local import Local

STRENGTH = 1.0  # of the prior on each variance, in observations
_ROUNDS = 5  # more change no prediction by much, and a fixed number keeps the fit a smooth function of the data


@dataclass(frozen=True, eq=False)
class Variances:
    blocks: Floats
    local: Floats
    noise: Floats  # c


@dataclass(frozen=True, eq=False)
class Posterior:
    weights: Floats
    root: Floats  # of the weights' covariance: root·root'
    blocks: Floats  # their variances
    determined: float  # how many of the weights the data determine


@dataclass(frozen=True, eq=False)
class Batch:
    """Whole clusters of rows."""

    x: Floats
    y: Floats
    local: Local
    noise_basis: Floats  # B; its first column is constant

    def eliminate(self, variances: Variances) -> tuple[sparse.csr_array, Floats, Floats]:
        """With the local effects integrated out: their covariance's root R, R·Z'W·[X, y], and [X, y]'·V^-1·[X, y]."""
        weights, columns = np.exp(-self.noise_basis @ variances.noise), np.column_stack([self.x, self.y])
        root = self.local.root(weights, variances.local)
        absorbed = (root @ self.local.weighted(weights)) @ columns
        columns *= np.sqrt(weights)[:, None]
        return root, absorbed, columns.T @ columns - absorbed.T @ absorbed


def learn(batch: Batch, blocks: Ints, prior: Variances) -> Variances:
    """From the variances expected before any data, to those that suit these."""
    variances, local = prior, batch.local
    for _ in range(_ROUNDS):
        root, absorbed, products = batch.eliminate(variances)
        posterior = solve(products, blocks, prior, variances)
        # Each local effect's mean, and its variance, of which a part comes through the weights.
        effects = root.T @ (absorbed[:, -1] - absorbed[:, :-1] @ posterior.weights)
        doubt = root.power(2).sum(axis=0) + _squares(root.T @ (absorbed[:, :-1] @ posterior.root))
        known = np.bincount(local.kinds, 1 - doubt / variances.local[local.kinds], len(prior.local))
        squares = np.bincount(local.kinds, effects**2, len(prior.local))
        residual = batch.y - batch.x @ posterior.weights - local.z @ effects
        freedom = max(len(residual) - posterior.determined - known.sum(), 0.0)
        variances = Variances(
            posterior.blocks,
            (squares + STRENGTH * prior.local) / (known + STRENGTH),
            _noise(batch.noise_basis, residual**2, freedom, variances.noise, prior.noise),
        )
    return variances


def solve(products: Floats, blocks: Ints, prior: Variances, variances: Variances) -> Posterior:
    """The weights, after two updates of their blocks' variances, which need not touch the rows."""
    current = variances.blocks
    for update in range(3):
        factor, _ = lapack.dpotrf(products[:-1, :-1] + np.diag(1 / current[blocks]))
        root, _ = lapack.dtrtri(factor)
        weights = root @ (products[:-1, -1] @ root)
        known = np.bincount(blocks, 1 - _squares(root) / current[blocks], len(current))
        if update < 2:
            current = (np.bincount(blocks, weights**2, len(current)) + STRENGTH * prior.blocks) / (known + STRENGTH)
    return Posterior(weights, root, current, float(known.sum()))


def _noise(basis: Floats, squares: Floats, freedom: float, current: Floats, prior: Floats) -> Floats:
    """One scoring step of a gamma regression on the squared residuals, then the scale that their freedom implies."""
    ratios = squares * np.exp(-basis @ current)
    # The tails are heavier than normal ones, so the shape is held back harder than normal theory would.
    shape, ridge = basis[:, 1:], 40.0 * np.eye(len(current) - 1)
    gradient = np.minimum(ratios / ratios.mean(), 30) @ shape - shape.sum(axis=0) - ridge @ current[1:]
    coefficients = current[1:] + np.linalg.solve(shape.T @ shape + ridge, gradient).clip(-0.5, 0.5)
    scale = (squares @ np.exp(-shape @ coefficients) + STRENGTH * np.exp(prior[0])) / (freedom + STRENGTH)
    return np.append(np.log(scale), coefficients)


def _squares(matrix: Floats) -> Floats:
    return np.einsum("ij,ij->i", matrix, matrix)
