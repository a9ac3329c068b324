"""Maximum likelihood for classes on padded columns.

The result is that of the solvers for arrays, to which very far values are left.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import null_space
from scipy.linalg.lapack import dpotrf, dtrtri

from netagg.models.levels.absorbing import Absorbed
from netagg.models.levels.columns import Columns
from netagg.models.losses import Loss
from netagg.models.noise import EXACT, Noise
from netagg.models.odds import certainty
from netagg.models.padded.columns import padded_among
from netagg.models.padded.matrix import PaddedMatrix
from netagg.models.padded.whitener import Whitener
from netagg.models.penalty import newton
from netagg.models.penalty.objective import Problem, against_first, symmetric
from netagg.models.rank import reciprocal
from netagg.models.softmax import MOST_DENSE, hessian_of
from netagg.models.solver import SETTLED, Solution, Unconverged, combine, fading

_FEWEST = 16
"""Fewer own columns are quicker as arrays."""
_FAR = 1e9
"""About the most that a value may be, in the prior's unit for its column."""


class _Coordinates:
    """The `matrix` has the own columns, which the prior tells apart, and a basis of what they leave."""

    def __init__(
        self, columns: Columns, noises: Sequence[Noise], given: PaddedMatrix, row_weights: np.ndarray
    ) -> None:
        absorbed, rows = Absorbed(columns, noises, row_weights), len(row_weights)
        self._given, self._taken, basis = given, absorbed.taken, absorbed.basis()
        self._directions, own = basis.to_columns, columns[given.own]
        self.matrix = PaddedMatrix([*own, *combine(absorbed.rest, self._directions.T, rows)], rows)
        self.sizes = np.sqrt(given.squares(row_weights**2) / (row_weights @ row_weights))
        dropped = null_space(np.linalg.qr(self._directions * basis.sizes[:, None]).Q.T).T
        dropped = dropped[np.abs(dropped) @ basis.sizes > 0] * reciprocal(basis.sizes)
        self.null = np.linalg.qr((self._from_rest(dropped) * self.sizes).T).Q
        """Orthonormal weights that give scores of about 0, on columns that are divided by their `sizes`."""

    def _from_rest(self, weights: np.ndarray) -> np.ndarray:
        whole = np.empty((len(weights), len(self._given)))
        whole[:, self._given.others], whole[:, self._given.own] = weights, -weights @ self._taken
        return whole

    def to_columns(self, weights: np.ndarray) -> np.ndarray:
        """Each row of weights."""
        whole = self._from_rest(weights[:, self.matrix.others] @ self._directions.T)
        whole[:, self._given.own] += weights[:, self.matrix.own]
        return whole

    def improved(self, weights: np.ndarray, label: np.ndarray, loss: Loss) -> np.ndarray:
        problem = Problem(self.matrix, label, loss, symmetric(weights @ self._given))
        point = problem.at(np.zeros((len(problem.offset), len(self.matrix))))
        point = newton.minimise(problem, np.zeros(len(self.matrix)), point, None, 1e-7)[0]
        return np.asarray(weights + self.to_columns(against_first(point.weights)))


def minimise(
    columns: Columns, label: np.ndarray, start: np.ndarray, noises: Sequence[Noise], loss: Loss
) -> Solution | None:
    """As `solver.minimise`. None where few columns are padded, or the digits may not suffice."""
    if len(padded_among(columns)) < _FEWEST:
        return None
    given, noises = PaddedMatrix(columns, len(label)), noises or [EXACT] * len(columns)
    if not np.all(
        np.abs(given.values).max(axis=1) < _FAR * np.sqrt(given.prior_squares(np.ones(len(label))))
    ):
        return None
    weights = np.atleast_2d(start)
    try:
        coordinates = _Coordinates(columns, noises, given, before := fading(weights @ given))
        weights = coordinates.improved(weights, label, loss)
        if moved := not np.allclose(after := fading(weights @ given), before, atol=0.1):
            coordinates = _Coordinates(columns, noises, given, after)
        null, sizes = coordinates.null, coordinates.sizes
        if moved or null.size:  # Redundant directions go back to their start, which moves scores slightly.
            weights -= (weights - start) * sizes @ null @ null.T * reciprocal(sizes)
            weights = coordinates.improved(weights, label, loss)
    except Unconverged:
        return None
    scores, matrix = (weights @ given).reshape(*loss.shape, len(label)), coordinates.matrix
    root: np.ndarray | Whitener = np.full((start.size, 1), np.nan)
    if not loss.shape:
        chance = loss.expected(-np.abs(scores))
        white = Whitener.of(matrix, chance * (1 - chance))
        root = replace(white, own=given.own, beside=coordinates.to_columns(white.beside.T).T)
    elif start.size <= MOST_DENSE:
        triangle, failed = dpotrf(hessian := hessian_of(scores, matrix.gram))
        if failed or np.any(triangle.diagonal() ** 2 < 1e-8 * hessian.diagonal()):
            return None
        inverse = dtrtri(triangle)[0]
        root = coordinates.to_columns(inverse.T.reshape(-1, len(matrix))).reshape(len(inverse), -1).T
    identified = (np.square(null).sum(axis=1) < 1e-8) & (sizes > 0)
    mean, finite = loss.mean(scores, label), bool(certainty(scores).max() < SETTLED)
    return Solution(weights.reshape(start.shape), mean, len(matrix), root, identified, sizes, finite)
