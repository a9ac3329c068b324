"""The Cholesky factor of a `Gram`. The widest text is eliminated first, which costs next to nothing."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpstrf, dtrtri

from netagg.models.levels.matrix import Gram
from netagg.models.rank import reciprocal


class Factor:
    """The W for which WW' is the inverse of the Gram matrix with a `ridge` on its diagonal.

    A column is left out if the others leave no more than the `tolerance` of its squared length.
    """

    __array_ufunc__ = None  # So that `array @ factor` comes here.

    def __init__(self, gram: Gram, ridge: np.ndarray, tolerance: float) -> None:
        diagonal = gram.diagonal() + ridge
        self._wide, self._scale = gram.wide, reciprocal(np.sqrt(diagonal))
        across = gram.across * self._scale[gram.wide] * self._scale[gram.rest, None]
        factor, order, rank = np.zeros((0, 0)), np.zeros(0, int), 0
        if len(gram.rest):
            square = gram.of_rest * self._scale[gram.rest]
            square *= self._scale[gram.rest, None]
            np.fill_diagonal(square, diagonal[gram.rest] > 0)
            square = dsyrk(-1.0, across.T, 1.0, square.T, trans=True, overwrite_c=True)
            if square.diagonal().max() > tolerance:  # LAPACK takes its first pivot whatever the tolerance.
                factor, order, rank, _ = dpstrf(square, tolerance, overwrite_a=True)
            else:
                factor, order = square, np.arange(1, len(square) + 1)
        self._kept, self.left_out = np.split(gram.rest[order - 1], [rank])
        self._across, self._across_left_out = np.split(across[order - 1], [rank])
        self._triangle, self._beside = np.asfortranarray(factor[:rank, :rank]), factor[:rank, rank:]
        self.pivots = np.zeros(len(diagonal))
        """The share of each column's squared length that those before it leave."""
        self.pivots[gram.wide], self.pivots[self._kept] = (
            diagonal[gram.wide] > 0,
            factor.diagonal()[:rank] ** 2,
        )

    def __rmatmul__(self, gradient: np.ndarray) -> np.ndarray:
        scaled, white = gradient * self._scale, np.zeros(gradient.shape)
        white[..., self._wide] = scaled[..., self._wide]
        rest = scaled[..., self._kept] - scaled[..., self._wide] @ self._across.T
        white[..., self._kept] = solve_triangular(self._triangle, rest.T, trans="T", check_finite=False).T
        return white

    def __matmul__(self, white: np.ndarray) -> np.ndarray:
        weights = np.zeros(white.shape)
        weights[self._kept] = solve_triangular(self._triangle, white[self._kept], check_finite=False)
        weights[self._wide] = white[self._wide] - self._across.T @ weights[self._kept]
        return np.asarray((weights.T * self._scale).T)

    def root(self) -> np.ndarray:
        """W itself."""
        inverse = self._inverse()
        return self._assembled(inverse, -self._across.T @ inverse, 1.0)

    def covariance(self) -> np.ndarray:
        """WW', but for what lies between two levels of the widest text."""
        inverse = self._inverse()
        of_rest = inverse @ inverse.T
        across = -self._across.T @ of_rest
        covariance = self._assembled(of_rest, across, 1 - np.vecdot(across, self._across.T))
        covariance[self._kept, self._wide] = across.T * self._scale[self._kept, None]
        covariance *= self._scale
        return covariance

    def redundancies(self) -> np.ndarray:
        """For each column that is left out and not zero, a column of weights that give scores of 0."""
        weights = np.zeros((len(self._scale), len(self.left_out)))
        weights[self.left_out] = np.eye(len(self.left_out))
        weights[self._kept] = -solve_triangular(self._triangle, self._beside, check_finite=False)
        weights[self._wide] = -self._across.T @ weights[self._kept] - self._across_left_out.T
        return np.asarray((weights * self._scale[:, None])[:, self._scale[self.left_out] > 0])

    def _inverse(self) -> np.ndarray:
        return np.triu(dtrtri(self._triangle)[0]) if len(self._kept) else self._triangle

    def _assembled(self, of_rest: np.ndarray, across: np.ndarray, of_wide: np.ndarray | float) -> np.ndarray:
        square = np.zeros((len(self._scale), len(self._scale)))
        square[np.ix_(self._kept, self._kept)], square[self._wide, self._kept] = of_rest, across
        np.fill_diagonal(square[self._wide, self._wide], of_wide)
        square *= self._scale[:, None]
        return square
