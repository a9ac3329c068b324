"""A root of the inverse Hessian, found in the space of the rows.

Among padded columns the prior's rows give a diagonal, and each training row adds one to the rank of the rest.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import solve_triangular

from netagg.models.padded.matrix import PaddedMatrix


@dataclass(frozen=True)
class Whitener:
    """The W for which WW' is the inverse of a weighted Gram matrix. It is never formed.

    Its first columns are `scale * (I - vectors vectors')` in the `own` rows. Those `beside` them are full.
    """

    __array_ufunc__ = None  # So that `array @ whitener` comes here.

    own: slice
    scale: np.ndarray
    vectors: np.ndarray
    beside: np.ndarray

    @classmethod
    def of(cls, matrix: PaddedMatrix, weights: np.ndarray) -> Self:
        scale = matrix.prior_squares(weights) ** -0.5
        scaled = matrix.values * scale[:, None] * np.sqrt(weights[matrix.ordinary])
        if len(scaled) > scaled.shape[1] and np.vdot(scaled, scaled) < 1e7:  # Ten times as quick.
            squares, vectors = np.linalg.eigh(scaled.T @ scaled)
            vectors = scaled @ (vectors / np.sqrt(1 + squares + np.sqrt(1 + squares)))
        else:
            vectors, values, _ = np.linalg.svd(scaled, full_matrices=False)
            vectors *= np.sqrt(1 - 1 / np.hypot(1, values))
        alone = cls(matrix.own, scale, vectors, np.zeros((len(matrix), 0)))
        # What the own columns leave of each of the others, as weights.
        left = -(alone @ (matrix.products(matrix.rest * weights) @ alone).T)
        left[matrix.others] = np.eye(len(matrix.others))
        triangle = np.linalg.qr((left.T @ matrix * np.sqrt(weights)).T, mode="r")
        return replace(alone, beside=solve_triangular(triangle, left.T, trans="T", check_finite=False).T)

    def __rmatmul__(self, gradient: np.ndarray) -> np.ndarray:
        own = gradient[..., self.own] * self.scale
        return np.concatenate([own - own @ self.vectors @ self.vectors.T, gradient @ self.beside], axis=-1)

    def __matmul__(self, white: np.ndarray) -> np.ndarray:
        own, weights = white[: len(self.scale)].T, self.beside @ white[len(self.scale) :]
        weights[self.own] += ((own - own @ self.vectors @ self.vectors.T) * self.scale).T
        return np.asarray(weights)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.eye(len(self.beside)) @ self

    def lengths(self) -> np.ndarray:
        """Of its rows."""
        vectors = self.vectors
        squares = 1 - np.vecdot(2 * vectors - vectors @ (vectors.T @ vectors), vectors)
        for place in np.flatnonzero(squares < 1e-4):  # They have cancelled, as at most one for each row can.
            squares[place] = np.square(vectors @ vectors[place] - (np.arange(len(vectors)) == place)).sum()
        lengths = np.linalg.norm(self.beside, axis=1)
        lengths[self.own] = np.hypot(lengths[self.own], self.scale * np.sqrt(squares))
        return np.asarray(lengths)
