import numpy as np
import pytest
from scipy import sparse

from dendrofit.smooth.evidence import Batch, Variances, learn, solve
from dendrofit.smooth.kernels import Kernel
from dendrofit.smooth.local import Local

BLOCKS = np.repeat([0, 1], 20)
TRUTH = Variances(np.array([1.0, 0.04]), np.array([0.5, 0.1]), np.array([np.log(0.3), 0.5]))


def simulated(clusters, seed=1):
    """Each cluster has 1 to 11 rows, a level and a slope."""
    rng = np.random.default_rng(seed)
    cluster = np.arange(clusters).repeat(rng.integers(1, 12, clusters))
    x, slope = rng.normal(size=(len(cluster), len(BLOCKS))), rng.normal(size=len(cluster))
    z = np.zeros((len(cluster), 2 * clusters))
    z[np.arange(len(cluster)), 2 * cluster], z[np.arange(len(cluster)), 2 * cluster + 1] = 1, slope
    kinds, noise_basis = np.tile([0, 1], clusters), np.column_stack([np.ones(len(x)), slope])
    y = x @ rng.normal(0, TRUTH.blocks[BLOCKS] ** 0.5) + z @ rng.normal(0, TRUTH.local[kinds] ** 0.5)
    y += rng.normal(0, np.exp(noise_basis @ TRUTH.noise / 2))
    return Batch(x, y, Local(sparse.csr_array(z), kinds, np.arange(clusters).repeat(2)), noise_basis)


def test_the_posterior_is_the_dense_gaussian_process():
    batch = simulated(30)
    x, z = batch.x, batch.local.z.toarray()

    posterior = solve(batch.eliminate(TRUTH)[2], BLOCKS, TRUTH, TRUTH)

    prior = np.diag(posterior.blocks[BLOCKS])
    local = z * TRUTH.local[batch.local.kinds] @ z.T + np.diag(np.exp(batch.noise_basis @ TRUTH.noise))
    gain = prior @ x.T @ np.linalg.inv(x @ prior @ x.T + local)
    np.testing.assert_allclose(posterior.weights, gain @ batch.y, atol=1e-9)
    np.testing.assert_allclose(posterior.root @ posterior.root.T, prior - gain @ x @ prior, atol=1e-9)


def test_variances_are_learnt_from_a_wrong_prior():
    wrong = Variances(np.full(2, 0.2), np.full(2, 0.2), np.zeros(2))

    found = learn(simulated(600), BLOCKS, wrong)

    np.testing.assert_allclose(found.local, TRUTH.local, rtol=0.2)
    np.testing.assert_allclose(found.noise, TRUTH.noise, atol=0.15)
    assert found.blocks[0] > 8 * found.blocks[1]


def test_a_kernels_columns_give_its_covariance():
    points = np.linspace(-2, 2, 50)

    columns = Kernel.along(points, 1.2)(points)

    assert columns @ columns.T == pytest.approx(np.exp(-0.5 * (points[:, None] - points) ** 2 / 1.2**2), abs=0.02)
