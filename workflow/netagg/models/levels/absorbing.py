"""What is left of numbers and messages once the texts' levels are taken out of them, as fixed effects are."""

from collections.abc import Sequence

import numpy as np

from netagg.models.levels.columns import Columns, split
from netagg.models.levels.factor import Factor
from netagg.models.levels.matrix import Gram, Matrix
from netagg.models.levels.sums import sizes_of
from netagg.models.noise import Noise
from netagg.models.padded.columns import padded_among
from netagg.models.padded.matrix import PaddedMatrix
from netagg.models.padded.whitener import Whitener
from netagg.models.rank import Basis, real_basis

_REDUNDANT = 1e-11
"""Indicators that differ in one row of a billion differ by more than this."""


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
        matrix, weights = (PaddedMatrix if padded else Matrix)(self.levels, rows), row_weights**2
        if isinstance(matrix, PaddedMatrix):
            factor: Factor | Whitener = Whitener.of(matrix, weights)
        else:
            factor = self.factor = Factor(Gram.of(matrix, weights), np.zeros(len(matrix)), _REDUNDANT)
        self.taken = np.zeros((len(arrays), len(matrix)))
        """For each column, the weights on the levels."""
        for place, taken in enumerate(self.taken):
            for _ in range(2):  # The second round takes out the rounding of the first.
                more = factor @ ((self.rest[place] * weights) @ matrix.T @ factor)
                taken += more
                self.rest[place] = self.rest[place] - more @ matrix

    def basis(self) -> Basis:
        """Of the real directions in the `rest`."""
        if not self.rest:
            return Basis(np.zeros((0, 0)), np.zeros(0, bool), np.zeros(0))
        return real_basis(self.rest, self.noises, self._row_weights, self.sizes)
