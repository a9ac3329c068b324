"""What is left of numbers and messages once the texts' levels are taken out of them, as fixed effects are."""

from collections.abc import Sequence

import numpy as np

from netagg.models.levels.columns import Columns, split
from netagg.models.levels.factor import Factor
from netagg.models.levels.matrix import Gram, Matrix
from netagg.models.levels.sums import products, sizes_of
from netagg.models.noise import Noise
from netagg.models.padded.columns import padded_among
from netagg.models.padded.matrix import PaddedMatrix
from netagg.models.padded.whitener import Whitener
from netagg.models.rank import Basis, real_basis
from netagg.models.solver import combine

_REDUNDANT = 1e-11
"""Indicators that differ in one row of a billion differ by more than this."""


class Projection:
    """Least squares on levels or padded columns, over the first rows with these weights."""

    def __init__(self, levels: Columns, weights: np.ndarray) -> None:
        self._levels, self._weights, rows = levels, weights, len(weights)
        self.factor = (
            Whitener.of(PaddedMatrix(levels, rows), weights)
            if padded_among(levels)
            else Factor(Gram.of(Matrix(levels, rows), weights), np.zeros(len(levels)), _REDUNDANT)
        )

    def rest(self, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the levels leave of the column, on all its rows, and their weights."""
        taken = np.zeros(len(self._levels))
        for _ in range(2):  # The second round takes out the rounding of the first.
            sums = products(self._levels, column[: len(self._weights)] * self._weights)
            more = self.factor @ (sums @ self.factor)
            column, taken = column - combine(self._levels, more, len(column)), taken + more
        return column, taken


class Absorbed:
    """By least squares on the first rows, each multiplied by its weight. Without levels, all is left.

    Padded columns are taken out as levels are.
    """

    def __init__(self, columns: Columns, noises: Sequence[Noise], row_weights: np.ndarray) -> None:
        padded, rows = padded_among(columns), len(row_weights)
        arrays = {place: column for place, column in split(columns)[0].items() if place not in padded}
        self.places, self._row_weights = list(arrays), row_weights
        """Of the columns that are no levels."""
        self.noises = [noises[place] for place in arrays]
        self.rest = [column[:rows] for column in arrays.values()]
        self.levels = [column for place, column in enumerate(columns) if place not in arrays]
        self.sizes: np.ndarray | None = None
        """From before, by which to tell a real rest from rounding."""
        if not self.levels:
            return
        self.sizes = sizes_of(self.rest, row_weights) / (np.sqrt(np.mean(row_weights**2)) or 1.0)
        projection = Projection(self.levels, row_weights**2)
        self.factor, self.taken = projection.factor, np.zeros((len(arrays), len(self.levels)))
        """For each column, the weights on the levels."""
        for place, column in enumerate(self.rest):
            self.rest[place], self.taken[place] = projection.rest(column)

    def basis(self) -> Basis:
        """Of the real directions in the `rest`."""
        if not self.rest:
            return Basis(np.zeros((0, 0)), np.zeros(0, bool), np.zeros(0))
        return real_basis(self.rest, self.noises, self._row_weights, self.sizes)
