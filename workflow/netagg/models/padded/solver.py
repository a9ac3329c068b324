"""Maximum likelihood for classes on padded columns.

The result is that of the solvers for arrays, to which far values are left.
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
_FAR = 1e7
"""The most that a value may be, in the prior's unit for its column."""


def minimise(
    columns: Columns, label: np.ndarray, start: np.ndarray, noises: Sequence[Noise], loss: Loss
) -> Solution | None:
    """As `solver.minimise`. None where few columns are padded, or the digits may not suffice."""
    rows, own = len(label), padded_among(columns)
    if len(own) < _FEWEST:
        return None
    given, ones = PaddedMatrix(columns, rows), np.ones(rows)
    if not np.all(np.abs(given.values).max(axis=1) < _FAR * np.sqrt(given.prior_squares(ones))):
        return None
    # The prior tells the own columns apart, so only what they leave of the others can be redundant.
    absorbed = Absorbed(columns, noises or [EXACT] * len(columns), ones)
    basis = absorbed.basis()
    matrix = PaddedMatrix([*columns[given.own], *combine(absorbed.rest, basis.to_columns.T, rows)], rows)

    def to_columns(weights: np.ndarray, directions: np.ndarray = basis.to_columns) -> np.ndarray:
        """From rows of weights on the own columns, and then on `directions` in what they leave."""
        whole = np.empty((len(weights), len(columns)))
        whole[:, given.others] = weights[:, len(own) :] @ directions.T
        whole[:, given.own] = weights[:, : len(own)] - whole[:, given.others] @ absorbed.taken
        return whole

    def improved(weights: np.ndarray) -> np.ndarray:
        problem = Problem(matrix, label, loss, symmetric(weights @ given))
        point = problem.at(np.zeros((len(problem.offset), len(matrix))))
        point = newton.minimise(problem, np.zeros(len(matrix)), point, None, 1e-7)[0]
        return weights + to_columns(against_first(point.weights))

    dropped = null_space(np.linalg.qr(basis.to_columns * basis.sizes[:, None]).Q.T)
    dropped = (dropped * reciprocal(basis.sizes)[:, None])[:, basis.sizes @ np.abs(dropped) > 0]
    null = to_columns(np.eye(dropped.shape[1], len(own) + dropped.shape[1], len(own)), dropped)
    try:
        weights = improved(np.atleast_2d(start))
        counted = fading(weights @ given) ** 2
        sizes = np.sqrt(given.squares(counted) / counted.sum())
        null = np.linalg.qr((null * sizes).T).Q
        if null.size:  # Redundant directions keep their start. They give scores of nearly, but not just, 0.
            weights = improved(weights - (weights - start) * sizes @ null @ null.T * reciprocal(sizes))
    except Unconverged:
        return None
    scores = (weights @ given).reshape(*loss.shape, rows)
    root: np.ndarray | Whitener = np.full((start.size, 1), np.nan)
    if not loss.shape:
        chance = loss.expected(-np.abs(scores))
        white = Whitener.of(matrix, chance * (1 - chance))
        root = replace(white, own=given.own, beside=to_columns(white.beside.T).T)
    elif start.size <= MOST_DENSE:
        triangle, failed = dpotrf(hessian := hessian_of(scores, matrix.gram))
        if failed or np.any(triangle.diagonal() ** 2 < 1e-8 * hessian.diagonal()):
            return None
        inverse = dtrtri(triangle)[0]
        root = to_columns(inverse.T.reshape(-1, len(matrix))).reshape(len(inverse), -1).T
    identified = (np.square(null).sum(axis=1) < 1e-8) & (sizes > 0)
    mean, finite = loss.mean(scores, label), bool(certainty(scores).max() < SETTLED)
    return Solution(weights.reshape(start.shape), mean, len(matrix), root, identified, sizes, finite)
