"""Levels, and a basis of what they leave of the other columns. Those have no redundancy."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space

from netagg.models.levels.absorbing import Absorbed
from netagg.models.levels.columns import Column, Columns
from netagg.models.levels.factor import Factor
from netagg.models.levels.matrix import Matrix
from netagg.models.levels.sums import sizes_of
from netagg.models.noise import Noise
from netagg.models.rank import DATA_TOLERANCE, reciprocal
from netagg.models.solver import combine


class Coordinates:
    """The `matrix` has the basis in the places of the columns that are no levels, and 0 in the spare ones."""

    def __init__(self, columns: Columns, noises: Sequence[Noise], rows: int) -> None:
        self.absorbed = absorbed = Absorbed(columns, noises, np.ones(rows))
        assert isinstance(absorbed.factor, Factor)
        self._factor = absorbed.factor
        self.basis, places = absorbed.basis(), np.array(absorbed.places, dtype=np.intp)
        self._levels = np.delete(np.arange(len(columns)), places)
        rank = self.basis.to_columns.shape[1]
        self._to_columns = np.pad(self.basis.to_columns, [(0, 0), (0, len(places) - rank)])
        inputs: list[Column] = list(columns)
        for place, column in zip(places, combine(absorbed.rest, self._to_columns.T, rows), strict=True):
            inputs[place] = column
        self.matrix, self.sizes = Matrix(inputs, rows), sizes_of(columns, np.ones(rows))
        self.free = np.zeros(len(columns), bool)
        self.free[places[:rank]], self.free[self._levels] = True, self._factor.pivots > 0
        self._null = np.linalg.qr(self._redundancies(rows) * self.sizes[:, None]).Q
        self.identified = (np.square(self._null).sum(axis=1) < 1e-8) & (self.sizes > 0)
        self.identified[places] &= self.basis.identified

    def _redundancies(self, rows: int) -> np.ndarray:
        """Columns of weights that give scores of 0."""
        absorbed, among_levels = self.absorbed, self._factor.redundancies()
        null = np.zeros((len(self.sizes), among_levels.shape[1]))
        null[self._levels] = among_levels
        if self.basis.identified.all():
            return null
        scale = reciprocal(self.basis.sizes)
        unit = np.asarray(np.linalg.qr(np.transpose(absorbed.rest), mode="r")) * scale / rows**0.5
        # A row of its own keeps a column of zeros out, and gives the tolerance its unit.
        unit = np.block([[unit, np.zeros((len(unit), 1))], [np.diag(np.append(scale == 0, True))]])
        on_rest = null_space(unit, DATA_TOLERANCE)[:-1] * scale[:, None]
        with_rest = np.zeros((len(self.sizes), on_rest.shape[1]))
        with_rest[absorbed.places], with_rest[self._levels] = on_rest, -absorbed.taken.T @ on_rest
        return np.hstack([null, with_rest])

    def to_columns(self, weights: np.ndarray) -> np.ndarray:
        """In place, along the last axis but one. Of all weights that give the same scores, the smallest."""
        on_rest = self._to_columns @ weights[..., self.absorbed.places, :]
        weights[..., self.absorbed.places, :] = on_rest
        start = 0
        for places, text in self.matrix.texts:
            weights[..., places, :] -= self.absorbed.taken[:, start : start + text.none].T @ on_rest
            start += text.none
        if self._null.size:
            along = (self._null.T * self.sizes) @ weights
            weights -= (self._null * reciprocal(self.sizes)[:, None]) @ along
        return weights
