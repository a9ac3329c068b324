"""Maximum likelihood for any target, on columns among which are a text's levels.

The result is that of the solvers for arrays, to which far values are left.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from netagg.models.least_squares import standard_error
from netagg.models.levels.columns import Columns, dense, split
from netagg.models.levels.coordinates import Coordinates
from netagg.models.levels.matrix import Gram, Matrix
from netagg.models.levels.sums import sizes_of
from netagg.models.losses import Loss
from netagg.models.noise import EXACT, Noise
from netagg.models.odds import log_probabilities
from netagg.models.penalty import newton
from netagg.models.penalty.curvature import OfLevels
from netagg.models.penalty.objective import Point, Problem, against_first, symmetric
from netagg.models.softmax import MOST_DENSE, hessian_of
from netagg.models.solver import SETTLED, Solution, Unconverged, combine, far_rows

_SLIGHT = 1e-13
"""A strength on every weight. It ends the steps where a level separates classes, and moves no other fit."""
_FIRM = 1e-5
"""A curvature beside which that is nothing."""
_HELD = 1e30
"""The strength on a redundant weight."""


def minimise(
    columns: Columns, label: np.ndarray, start: np.ndarray, noises: Sequence[Noise], loss: Loss
) -> Solution | None:
    """As `solver.minimise`. None where the digits may not suffice."""
    rows, unit = len(label), np.sqrt(loss.unit(label))
    if loss.target == "number" and not abs(label.mean()) < 1e3 * unit:
        return None
    offset = symmetric(np.atleast_2d(combine(columns, start, rows))) / unit
    problem = Problem(Matrix(columns, rows), label / unit, loss, offset)
    point, free = problem.at(np.zeros((len(offset), len(columns)))), np.ones(len(columns), bool)
    curvature, coordinates = _plain_curvature(problem, point, noises), None
    if curvature is None:
        coordinates = Coordinates(columns, noises or [EXACT] * len(columns), rows)
        problem, free = problem._replace(columns=coordinates.matrix), coordinates.free
    strengths = np.where(free, _SLIGHT, _HELD)
    try:
        point = newton.minimise(problem, strengths, point, curvature, 1e-6)[0]
    except Unconverged:
        return None
    del curvature
    change = against_first(point.weights * unit)[..., None]
    root, steady = _root(problem, point, strengths, free)
    if coordinates:
        change = coordinates.to_columns(change)
        root = coordinates.to_columns(root.reshape(loss.width, len(free), -1)).reshape(start.size, -1)
    weights = start + change.reshape(start.shape)
    scores = combine(columns, weights, rows)
    mean, rank = loss.mean(scores, label), int(free.sum())
    identified = coordinates.identified if coordinates else free
    sizes = coordinates.sizes if coordinates else sizes_of(columns, np.ones(rows))
    if loss.target == "number":
        root *= standard_error(mean, rows, rank) * rows**0.5
        return Solution(weights, mean, rank, root, identified, sizes, True, not coordinates, mean**0.5)
    direct = steady and not coordinates
    if not steady:
        if far_rows(dense(split(columns)[0].values()), scores, label):
            return None
        steady = log_probabilities(np.atleast_2d(scores)).min() > -SETTLED
    return Solution(weights, mean, rank, root, identified, sizes, steady, direct)


def _plain_curvature(problem: Problem, point: Point, noises: Sequence[Noise]) -> OfLevels | None:
    """None unless the columns are so far apart that they can be fitted as they are."""
    if any(noise.shared for noise in noises):
        return None
    curvature = OfLevels(problem, point)
    factors = curvature.whiteners(np.full(len(problem.columns), _SLIGHT))
    used = all(gram.diagonal().min() > _FIRM for gram in curvature.grams)
    return curvature if used and all(factor.pivots.min() > 1e-6 for factor in factors) else None


def _root(problem: Problem, point: Point, strengths: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, bool]:
    """Of the inverse Hessian, and whether the data and not the slight strength hold each weight in place."""
    assert isinstance(problem.columns, Matrix)
    width = problem.loss.width
    if width == 1:
        curvature = OfLevels(problem, point)
        [factor], diagonal = curvature.whiteners(strengths), curvature.grams[0].diagonal()
        del curvature
        root, pivots = factor.root(), factor.pivots
    elif width * len(free) <= MOST_DENSE:
        matrix = problem.columns
        hessian = hessian_of(against_first(point.scores), lambda bend: Gram.of(matrix, bend).whole())
        diagonal = hessian.diagonal() * (1 + 1e-12) + np.tile(strengths, width)
        np.fill_diagonal(hessian, diagonal)
        triangle, _ = dpotrf(hessian)
        root, pivots = dtrtri(triangle)[0], triangle.diagonal() ** 2 / diagonal
    else:
        return np.full((width * len(free), 1), np.nan), False
    return root, bool(np.all((pivots > 1e-8) & (pivots * diagonal > _FIRM), where=np.tile(free, width)))
