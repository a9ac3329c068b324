"""Combination matrices. A[l, k] is the weight that agent k gives agent l, and columns sum to 1."""

import numpy as np
from numba import njit
from scipy import linalg
from scipy.sparse import csr_array, diags_array

_SWEEPS = 1000


def normalised(weights: csr_array) -> csr_array:
    """Columns scaled to sum to 1. Of an adjacency matrix, this is the averaging policy."""
    matrix = csr_array(weights, dtype=float, copy=True)
    matrix.data /= matrix.sum(axis=0)[matrix.indices]
    matrix.sort_indices()
    return matrix


def matrix_for(adjacency: csr_array, perron: np.ndarray) -> csr_array:
    """A matrix with this Perron vector that uses every edge and self-loop of the graph, and nothing else.

    Each agent gets a trust, and all weigh their neighbours in proportion to it. Of all matrices with the
    Perron vector this one has the most entropy, so it mixes faster than Metropolis-Hastings' does.
    """
    backward = csr_array(adjacency.T)
    undirected, trust = (adjacency != backward).nnz == 0, np.sqrt(perron)
    for _ in range(_SWEEPS):  # Sinkhorn's scaling.
        before, dual = trust, perron / (backward @ trust)
        trust = np.sqrt(trust * dual) if undirected else perron / (adjacency @ dual)
        if np.abs(trust / before - 1).max() < 1e-14:
            break
    near = normalised(adjacency * trust[:, None])
    # Whatever gap is left closes when agents that count too little listen a little less.
    pace = (trust * (backward @ trust) if undirected else perron_vector(near)) / perron
    pace /= pace.max()
    return normalised(near * pace + diags_array(1 - pace))


def perron_vector(matrix: csr_array) -> np.ndarray:
    return _stationary(np.ascontiguousarray(matrix.T.toarray()))


@njit(cache=True)
def _stationary(chain: np.ndarray) -> np.ndarray:
    """Grassmann, Taksar and Heyman's elimination. It never subtracts, so tiny weights keep their digits."""
    size = len(chain)
    for last in range(size - 1, 0, -1):
        leaving = chain[last, :last]
        total = max(leaving.sum(), 1e-280)
        for row in range(last):
            if chain[row, last] > 0:
                chain[row, last] /= total
                share, target = chain[row, last], chain[row, :last]
                for column in range(last):
                    target[column] += share * leaving[column]
    weights = np.zeros(size)
    weights[0] = 1
    for last in range(1, size):
        for row in range(last):
            weights[last] += weights[row] * chain[row, last]
        if weights[last] > 1:
            weights /= weights[last]
    return weights / weights.sum()


def spectral_gap(matrix: csr_array, perron: np.ndarray) -> float:
    """One minus the second largest modulus of an eigenvalue. Its inverse is the time that mixing takes."""
    if len(perron) == 1:
        return 1.0
    flow = matrix @ diags_array(perron)
    if (abs(flow - flow.T) - 1e-10 * (flow + flow.T)).max() <= 0 < perron.min():
        eigenvalues = linalg.eigvalsh(matrix.multiply(matrix.T).sqrt().toarray())
    else:
        eigenvalues = linalg.eigvals(matrix.toarray())
    return max(1 - np.sort(np.abs(eigenvalues))[-2], 0.0)
