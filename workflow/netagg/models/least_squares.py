"""One least-squares fit on any columns, however they are scaled or related."""

from collections.abc import Callable, Sequence
from math import isnan, nan, sqrt

import numpy as np

from netagg.models import kernels
from netagg.models.kernels import Arrays
from netagg.models.levels.columns import dense
from netagg.models.noise import EXACT, Noise
from netagg.models.rank import Basis, low_rank, real_basis
from netagg.models.solver import Columns, Solution, combine, hears_noise

Solve = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From an orthonormal basis, a row of the array for each direction, and a target, to the best weights."""


def minimise(
    columns: Columns, label: np.ndarray, start: np.ndarray, noises: Sequence[Noise] = ()
) -> Solution:
    """Minimise squared error over the first len(label) rows. Redundant directions keep their `start`."""
    columns = dense(columns)
    if low_rank(noises or [EXACT] * len(columns), len(label)):
        return minimise_in_basis(columns, label, start, noises)
    rows, count, where = len(label), len(columns), kernels.addresses([*columns, label], len(label))
    weights, root, sizes = np.array(start, dtype=float), np.zeros((count, count)), np.zeros(count)
    loss = kernels.for_rows(kernels.project, rows)(where[:-1], where[-1], rows, weights, root, sizes)
    if isnan(loss) or hears_noise(root, noises):
        return minimise_in_basis(columns, label, start, noises)
    identified = sizes > 0
    rank = int(np.count_nonzero(identified))
    return Solution(
        weights,
        loss,
        rank,
        root * standard_error(loss, rows, rank),
        identified,
        sizes,
        True,
        True,
        sqrt(loss),
    )


def standard_error(loss: float, rows: int, rank: int) -> float:
    """The standard error of a weight on a basis. With a direction for every row, there is none."""
    return sqrt(loss / (rows - rank)) if rows > rank else nan


def _normal_equations(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.linalg.solve(inputs @ inputs.T, inputs @ target)


def minimise_in_basis(
    columns: Columns,
    label: np.ndarray,
    start: np.ndarray,
    noises: Sequence[Noise] = (),
    solve: Solve = _normal_equations,
) -> Solution:
    """`solve` fits what the start leaves, on an orthonormal basis of the real directions."""
    rows, columns = len(label), dense(columns)
    if not columns:
        return minimise(columns, label, start)
    basis, inputs = centred_basis(columns, noises or [EXACT] * len(columns), rows)
    weights = np.array(start, dtype=float)
    if level := _level(columns[0][:rows]):  # Or the rounding of a large mean would reach every weight.
        weights[0] += np.mean(label - combine(columns, weights, rows)) / level
    if len(inputs):
        weights += basis.to_columns @ solve(inputs, label - combine(columns, weights, rows))
    residual = label - combine(columns, weights, rows)
    loss, rank = float(residual @ residual) / rows, len(inputs)
    root = basis.to_columns * standard_error(loss, rows, rank)
    return Solution(weights, loss, rank, root, basis.identified, basis.sizes, True, False, sqrt(loss))


def _level(column: np.ndarray) -> float:
    """The value of a constant column, or else 0."""
    return 0.0 if np.ptp(column) else float(column[0])


def centred_basis(columns: Arrays, noises: Sequence[Noise], rows: int) -> tuple[Basis, np.ndarray]:
    """The real directions, and their values. Behind an intercept, messages are judged without their means.

    Predictions of a label such as 1e9 plus a little would otherwise all count as equal.
    """
    level, ones = _level(columns[0][:rows]), np.ones(rows)
    pairs = list(zip(columns, noises, strict=True))
    means = np.array([column[:rows].mean() if level and noise.heard else 0.0 for column, noise in pairs])
    means[0] = 0.0
    centred = [column[:rows] - mean if mean else column for column, mean in zip(columns, means, strict=True)]
    to_columns, identified, sizes = real_basis(centred, noises, ones)
    inputs = combine(centred, to_columns.T, rows)
    if means.any():
        to_columns[0] -= means @ to_columns / level
        identified[0] = identified.all() or real_basis(columns, noises, ones).identified[0]
    return Basis(to_columns, identified, np.hypot(sizes, means)), inputs
