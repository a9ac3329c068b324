"""One multinomial logistic fit on any columns, however they are scaled or related."""

from collections.abc import Sequence

import numpy as np

from netagg.models.losses.classes import SoftmaxLoss
from netagg.models.noise import EXACT, Noise
from netagg.models.rank import real_basis
from netagg.models.solver import Columns, Solution, Unconverged, combine


def hessian(inputs: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Of the mean loss, with the weights of one class after another. `shares` are their probabilities."""
    size, rows = inputs.shape
    weighted = (shares[:, None] * inputs).reshape(-1, rows)
    matrix = -(weighted @ weighted.T)
    for start in range(0, len(matrix), size or 1):
        matrix[start : start + size, start : start + size] += weighted[start : start + size] @ inputs.T
    return matrix / rows


def minimise(
    columns: Columns, label: np.ndarray, start: np.ndarray, noises: Sequence[Noise] = (), steps: int = 200
) -> Solution:
    """Minimise log loss over the first len(label) rows. Redundant directions keep their `start`."""
    rows, width = len(label), len(start)
    measure = SoftmaxLoss([""] * (width + 1)).measure
    basis = real_basis(columns, noises or [EXACT] * len(columns), np.ones(rows))
    inputs, scores = combine(columns, basis.to_columns.T, rows), combine(columns, start, rows)
    moved, observed = np.zeros((width, len(inputs))), label == np.arange(1, width + 1)[:, None]
    loss, residual = measure(scores, label)
    for _ in range(steps):
        values, vectors = np.linalg.eigh(hessian(inputs, residual + observed))
        root = vectors / np.sqrt(np.maximum(values, 1e-15))
        whitened = (residual @ inputs.T).ravel() @ root / rows
        step = -(root @ whitened).reshape(moved.shape)
        change, before = step @ inputs, loss
        while (trial := measure(scores + change, label))[0] > before and np.abs(change).max() > 0.5:
            step, change = step / 2, change / 2
        (loss, residual), scores, moved = trial, scores + change, moved + step
        if whitened @ whitened < 1e-14:
            root = np.kron(np.eye(width), basis.to_columns) @ root / np.sqrt(rows)
            weights, finite = start + moved @ basis.to_columns.T, bool(np.abs(change).max() < 1e-2)
            return Solution(weights, loss, len(inputs), root, basis.identified, basis.sizes, finite)
    raise Unconverged("the fit did not converge")
