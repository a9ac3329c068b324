"""The Cholesky factor of a `Gram`. The widest text is eliminated first, which costs next to nothing."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dsyrk, dtrmm
from scipy.linalg.lapack import dpotrf, dpotri, dpstrf, dtrtri

from netagg.models.levels.matrix import Gram
from netagg.models.rank import reciprocal
from netagg.models.solver import Unconverged


class Factor:
    """The W for which WW' is the inverse of the Gram matrix with a `ridge` on its diagonal.

    With a `tolerance`, a column is left out if the others leave no more than that of its squared length.
    """

    __array_ufunc__ = None  # So that `array @ factor` comes here.

    def __init__(self, gram: Gram, ridge: np.ndarray, tolerance: float = 0.0) -> None:
        diagonal = gram.diagonal() + ridge
        self._wide, self._scale = gram.wide, reciprocal(np.sqrt(diagonal))
        across, square = gram.across * self._scale[gram.wide], gram.of_rest * self._scale[gram.rest]
        across *= self._scale[gram.rest, None]
        square *= self._scale[gram.rest, None]
        np.fill_diagonal(square, diagonal[gram.rest] > 0 if tolerance else 1.0)
        order, rank = np.arange(len(square)), len(square)
        if rank:
            square = dsyrk(-1.0, across.T, 1.0, square.T, trans=True, overwrite_c=True)
        if rank and not tolerance:
            square, failed = dpotrf(square, overwrite_a=True)
            if failed:
                raise Unconverged("the Hessian has no factorisation")
        elif square.diagonal().max(initial=0.0) > tolerance:  # LAPACK takes its first pivot, however small.
            square, order, rank, _ = dpstrf(square, tolerance, overwrite_a=True)
            square, order, across = np.triu(square), order - 1, across[order - 1]
        else:
            rank = 0
        self._kept, self._left_out = np.split(gram.rest[order], [rank])
        self._across, self._across_left_out = np.split(across, [rank])
        self._triangle, self._beside = np.asfortranarray(square[:rank, :rank]), square[:rank, rank:]
        self.pivots = np.zeros(len(diagonal))
        """The share of each column's squared length that those before it leave."""
        self.pivots[gram.wide], self.pivots[self._kept] = 1.0, square.diagonal()[:rank] ** 2
        self.pivots[self._scale == 0] = 0.0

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
        """W itself, with its columns in another order."""
        root, rank = np.zeros((len(self._scale), len(self._scale))), len(self._kept)
        np.fill_diagonal(root[self._wide, rank:], 1.0)
        if rank:
            inverse = dtrtri(self._triangle)[0]
            root[self._kept, :rank] = inverse
            root[self._wide, :rank] = dtrmm(-1.0, inverse, self._across.T, side=True)
        root *= self._scale[:, None]
        return root

    def covariance(self, whole: bool = False) -> np.ndarray:
        """WW'. Only the `whole` has what lies between two levels of the widest text."""
        of_rest = dpotri(self._triangle)[0] if len(self._kept) else self._triangle
        of_rest += np.triu(of_rest, 1).T
        across, square = -of_rest @ self._across, np.zeros((len(self._scale), len(self._scale)))
        square[np.ix_(self._kept, self._kept)] = of_rest
        square[self._kept, self._wide], square[self._wide, self._kept] = across, across.T
        if whole:
            square[self._wide, self._wide] = -across.T @ self._across
        np.fill_diagonal(square[self._wide, self._wide], 1 - np.einsum("ij,ij->j", across, self._across))
        square *= self._scale
        square *= self._scale[:, None]
        return square

    def redundancies(self) -> np.ndarray:
        """For each column that is left out and not zero, a column of weights that give scores of 0."""
        weights = np.zeros((len(self._scale), len(self._left_out)))
        weights[self._left_out] = np.eye(len(self._left_out))
        weights[self._kept] = -solve_triangular(self._triangle, self._beside, check_finite=False)
        weights[self._wide] = -self._across.T @ weights[self._kept] - self._across_left_out.T
        return np.asarray((weights * self._scale[:, None])[:, self._scale[self._left_out] > 0])
