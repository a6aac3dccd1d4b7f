"""Effects that are local to a cluster of rows, integrated out exactly, cluster by cluster."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from dendrofit.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Local:
    """Independent normal effects with the design `z`. A row touches the effects of one cluster only."""

    z: sparse.csr_array  # rows by effects, which are sorted by cluster
    kinds: Ints  # which variance each effect has
    clusters: Ints

    @cached_property
    def _transposed(self) -> sparse.csr_array:
        return self.z.T.tocsr()

    @cached_property
    def _batches(self) -> list[Ints]:
        """The effects' numbers (clusters by effects), for each size of cluster."""
        sizes = np.bincount(self.clusters)
        firsts = sizes.cumsum() - sizes
        return [firsts[sizes == size, None] + np.arange(size) for size in np.unique(sizes[sizes > 0])]

    def weighted(self, weights: Floats) -> sparse.csr_array:
        """Z'W."""
        z = self._transposed
        return sparse.csr_array((z.data * weights[z.indices], z.indices, z.indptr), z.shape)

    def root(self, weights: Floats, variances: Floats) -> sparse.csr_array:
        """The block-diagonal R with R'R = (Z'WZ + D^-1)^-1, the effects' covariance given everything else."""
        count = len(self.kinds)
        sizes = np.bincount(self.clusters)[self.clusters]
        pointers = np.append(0, sizes.cumsum())
        first = np.searchsorted(self.clusters, self.clusters)
        # Each block lies row by row in one flat array, which is also the order of a sparse matrix's entries.
        products, flat = (self.weighted(weights) @ self.z).tocoo(), np.zeros(pointers[-1])
        flat[pointers[products.row] + products.col - first[products.row]] = products.data
        flat[pointers[:-1] + np.arange(count) - first] += 1 / variances[self.kinds]
        for batch in self._batches:
            places = pointers[batch][..., None] + np.arange(batch.shape[1])
            flat[places] = np.tril(np.linalg.inv(np.linalg.cholesky(flat[places])))
        columns = np.arange(pointers[-1]) - (pointers[:-1] - first).repeat(sizes)
        root = sparse.csr_array((flat, columns, pointers), (count, count))
        root.eliminate_zeros()
        return root
