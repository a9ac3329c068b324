"""Padded columns and a few others as a matrix with a row for each, as `levels.matrix` is for levels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netagg.models.padded.columns import padded_among


class PaddedMatrix:
    """On the first `rows` rows. The padded columns are its `own`, and the `others` are the `rest`."""

    __array_ufunc__ = None  # So that `array @ matrix` comes here.

    def __init__(self, columns: Sequence[Any], rows: int) -> None:
        places = padded_among(columns)
        self.own, self.others = (
            slice(places.start, places.stop),
            np.r_[: places.start, places.stop : len(columns)],
        )
        self.rest = np.reshape([columns[place][:rows] for place in self.others], (-1, rows))
        own, codes = columns[self.own], columns[places.start].codes[:rows]
        self.ordinary = np.flatnonzero(codes >= 0)
        self.values = np.array([column.values for column in own]).take(codes[self.ordinary], axis=1)
        """Of the own columns, on the `ordinary` rows."""
        terms = np.array([column.term for column in own])
        owner_of = np.full(terms.max() + 3, -1)  # Its two ends stand for all other rows.
        owner_of[terms + 1] = np.arange(len(own))
        owners = owner_of.take(-codes, mode="clip")
        self._prior = np.flatnonzero(owners >= 0)
        self._owners = owners[self._prior]
        self._units = np.array([column.unit for column in own])[self._owners]

    def __len__(self) -> int:
        return len(self.values) + len(self.rest)

    def __rmatmul__(self, weights: np.ndarray) -> np.ndarray:
        # BLAS would give other bits with other threads.
        scores, own = np.einsum("...j,ji->...i", weights[..., self.others], self.rest), weights[..., self.own]
        scores[..., self.ordinary] += np.einsum("...j,ji->...i", own, self.values)
        scores[..., self._prior] += own[..., self._owners] * self._units
        return np.asarray(scores)

    @property
    def T(self) -> "Transposed":
        return Transposed(self.products)

    def products(self, values: np.ndarray) -> np.ndarray:
        """Each column's inner product with `values`, whose last axis runs over the rows."""
        sums = np.empty((*values.shape[:-1], len(self)))
        sums[..., self.others], sums[..., self.own] = (
            values @ self.rest.T,
            values[..., self.ordinary] @ self.values.T,
        )
        for row, into in zip(np.atleast_2d(values), np.atleast_2d(sums), strict=True):
            into[self.own] += np.bincount(self._owners, row[self._prior] * self._units, len(self.values))
        return sums

    def prior_squares(self, weights: np.ndarray) -> np.ndarray:
        """Each own column's weighted sum of squares on the prior's rows, where no two of them meet."""
        return np.bincount(self._owners, weights[self._prior] * self._units**2, len(self.values))

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """The diagonal of the `gram`."""
        sums = np.empty(len(self))
        sums[self.others] = np.square(self.rest) @ weights
        sums[self.own] = np.square(self.values) @ weights[self.ordinary] + self.prior_squares(weights)
        return sums

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """The columns' weighted inner products."""
        square = np.empty((len(self), len(self)))
        square[self.own, self.own] = self.values * weights[self.ordinary] @ self.values.T
        square[self.others] = self.products(self.rest * weights)
        square[:, self.others] = square[self.others].T
        np.fill_diagonal(square, self.squares(weights))
        return square


class Transposed:
    """So that `values @ matrix.T` gives the columns' products with the values."""

    __array_ufunc__ = None

    def __init__(self, products: Callable[[np.ndarray], np.ndarray]) -> None:
        self._products = products

    def __rmatmul__(self, values: np.ndarray) -> np.ndarray:
        return self._products(values)
