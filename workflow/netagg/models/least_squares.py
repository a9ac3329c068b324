"""One least-squares fit on any columns, however they are scaled or related."""

from collections.abc import Callable, Sequence

import numpy as np

from netagg.models.noise import EXACT, Noise
from netagg.models.rank import real_basis
from netagg.models.solver import Columns, Solution, combine


def _project(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.linalg.solve(inputs @ inputs.T, inputs @ target)


def minimise(
    columns: Columns,
    label: np.ndarray,
    start: np.ndarray,
    noises: Sequence[Noise] = (),
    solve: Callable[[np.ndarray, np.ndarray], np.ndarray] = _project,
) -> Solution:
    """Minimise squared error over the first len(label) rows. Redundant directions keep their `start`.

    `solve` fits what the start leaves, on an orthonormal basis.
    """
    rows = len(label)
    basis = real_basis(columns, noises or [EXACT] * len(columns), np.ones(rows))
    inputs = combine(columns, basis.to_columns.T, rows)
    weights = start + basis.to_columns @ solve(inputs, label - combine(columns, start, rows))
    residual = label - combine(columns, weights, rows)
    loss, rank = float(residual @ residual) / rows, len(inputs)
    root = basis.to_columns * np.sqrt(loss / (rows - rank) if rows > rank else np.nan)
    return Solution(weights, loss, rank, root, basis.identified, basis.sizes, True)
