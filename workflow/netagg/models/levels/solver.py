"""Maximum likelihood for any target, on columns among which are a text's levels.

The other columns are replaced by a basis of what the levels leave of them, so that Newton's method sees no
redundancy. The result is that of the dense solvers, to which far values are left.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import null_space
from scipy.linalg.lapack import dpotrf, dtrtri

from netagg.models.least_squares import standard_error
from netagg.models.levels.absorbing import Absorbed
from netagg.models.levels.columns import Column, Columns, sizes_of
from netagg.models.levels.matrix import Gram, Matrix
from netagg.models.losses import Loss
from netagg.models.noise import EXACT, Noise
from netagg.models.odds import log_probabilities
from netagg.models.penalty import newton
from netagg.models.penalty.curvature import OfLevels
from netagg.models.penalty.objective import Point, Problem, against_first, symmetric
from netagg.models.rank import DATA_TOLERANCE, reciprocal
from netagg.models.softmax import MOST_DENSE
from netagg.models.solver import SETTLED, Solution, Unconverged, combine, far_rows

_SLIGHT = 1e-13
"""A strength on every weight. It ends the steps where a level separates classes, and moves no other fit."""
_HELD = 1e30
"""The strength on a redundant weight."""


class _Coordinates:
    """The `matrix` has the basis in the places of the columns that are no levels, and 0 in the spare ones."""

    def __init__(self, columns: Columns, noises: Sequence[Noise], rows: int) -> None:
        self.absorbed = absorbed = Absorbed(columns, noises, np.ones(rows))
        self.basis, places = absorbed.basis(), np.array(absorbed.places, dtype=np.intp)
        self._levels = np.delete(np.arange(len(columns)), places)
        rank = self.basis.to_columns.shape[1]
        self._to_columns = np.pad(self.basis.to_columns, [(0, 0), (0, len(places) - rank)])
        inputs: list[Column] = list(columns)
        for place, column in zip(places, combine(absorbed.rest, self._to_columns.T, rows), strict=True):
            inputs[place] = column
        self.matrix, self.sizes = Matrix(inputs, rows), sizes_of(columns, np.ones(rows))
        self.free = np.zeros(len(columns), bool)
        self.free[places[:rank]], self.free[self._levels] = True, absorbed.factor.pivots > 0
        self._null = np.linalg.qr(self._redundancies(rows) * self.sizes[:, None]).Q
        self.identified = (np.square(self._null).sum(axis=1) < 1e-8) & (self.sizes > 0)
        self.identified[places] &= self.basis.identified

    def _redundancies(self, rows: int) -> np.ndarray:
        """Columns of weights that give scores of 0."""
        absorbed, among_levels = self.absorbed, self.absorbed.factor.redundancies()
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


def minimise(
    columns: Columns, label: np.ndarray, start: np.ndarray, noises: Sequence[Noise], loss: Loss
) -> Solution | None:
    """As `solver.minimise`. None where the digits may not suffice."""
    rows, unit = len(label), np.sqrt(loss.unit(label))
    if loss.target == "number" and not abs(label.mean()) < 1e3 * unit:
        return None
    coordinates = _Coordinates(columns, noises or [EXACT] * len(columns), rows)
    offset = symmetric(np.atleast_2d(combine(columns, start, rows))) / unit
    problem, free = Problem(coordinates.matrix, label / unit, loss, offset), coordinates.free
    strengths = np.where(free, _SLIGHT, _HELD)
    try:
        point, _ = newton.minimise(
            problem, strengths, problem.at(np.zeros((len(offset), len(free)))), None, 1e-6
        )
    except Unconverged:
        return None
    change = coordinates.to_columns(against_first(point.weights * unit)[..., None].copy())
    weights = start + change.reshape(start.shape)
    scores = combine(columns, weights, rows)
    mean, rank = loss.mean(scores, label), int(free.sum())
    root, steady = _root(problem, point, strengths, free)
    if loss.target == "number":
        root *= standard_error(mean, rows, rank) * rows**0.5
    elif not steady:
        if far_rows([np.asarray(columns[place]) for place in coordinates.absorbed.places], scores, label):
            return None
        steady = log_probabilities(np.atleast_2d(scores)).min() > -SETTLED
    root = coordinates.to_columns(root.reshape(loss.width, len(free), -1)).reshape(weights.size, -1)
    found = Solution(weights, mean, rank, root, coordinates.identified, coordinates.sizes, True)
    return found._replace(unit=mean**0.5) if loss.target == "number" else found._replace(proved_finite=steady)


def _root(problem: Problem, point: Point, strengths: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, bool]:
    """Of the inverse Hessian, and whether the data and not the slight strength hold each weight in place."""
    assert isinstance(problem.columns, Matrix)
    width = problem.loss.width
    if width == 1:
        curvature = OfLevels.at(problem, point)
        [factor] = curvature.whiteners(strengths)
        root, pivots, diagonal = factor.root(), factor.pivots, curvature.grams[0].diagonal()
    elif width * len(free) <= MOST_DENSE:
        shares = np.exp(log_probabilities(against_first(point.scores)))[1:]
        blocks = np.empty((width, len(free), width, len(free)))
        for one, other in combinations_with_replacement(range(width), 2):
            bend = shares[one] * ((one == other) - shares[other])
            blocks[one, :, other] = blocks[other, :, one] = Gram.of(problem.columns, bend).whole()
        hessian = blocks.reshape(width * len(free), -1)
        diagonal = hessian.diagonal() * (1 + 1e-12) + np.tile(strengths, width)
        np.fill_diagonal(hessian, diagonal)
        triangle, _ = dpotrf(hessian)
        root, pivots = dtrtri(triangle)[0], triangle.diagonal() ** 2 / diagonal
    else:
        return np.full((width * len(free), 1), np.nan), False
    return root, bool(np.all((pivots > 1e-8) & (pivots * diagonal > 1e-5), where=np.tile(free, width)))
