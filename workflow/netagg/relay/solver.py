"""One logistic fit on any columns, however they are scaled or related."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netagg.errors import NetaggError
from netagg.relay import kernels

RANK_TOLERANCE = 1e-7
"""Directions with a smaller share of the largest singular value are rounding noise between parents."""

Columns = Sequence[np.ndarray]


class Unconverged(NetaggError):
    """Newton's method did not reach a minimiser."""


class Solution(NamedTuple):
    weights: np.ndarray
    loss: float
    rank: int
    covariance: np.ndarray
    identified: np.ndarray
    """False for a column that is zero, or that the other columns can stand in for."""
    proved_finite: bool


def combine(columns: Columns, weights: np.ndarray, rows: int) -> np.ndarray:
    """Weights into logits, for fitting and for prediction alike. A matrix gives one logit for each row."""
    weights = np.array(weights, dtype=float, order="C")
    if weights.shape[-1] != len(columns):
        raise ValueError(f"{weights.shape[-1]} weights for {len(columns)} columns")
    logits = np.empty((*weights.shape[:-1], rows))
    views = (weights, logits) if weights.ndim == 2 else (weights[None], logits[None])
    kernels.combine(kernels.addresses(columns, rows), *views)
    return logits


def minimise(
    columns: Columns, label: np.ndarray, start: np.ndarray | None = None, steps: int = 1000
) -> Solution:
    """Minimise log loss over the first len(label) rows. Redundant directions keep their `start`."""
    weights = np.zeros(len(columns)) if start is None else np.array(start, dtype=float)
    outcome, loss, taken, inverse = _newton(columns, label, weights, len(columns), steps)
    if outcome == kernels.ILL_CONDITIONED:
        return _minimise_in_basis(columns, label, weights, steps - taken)
    identified = inverse.diagonal() > 0
    rank = int(np.count_nonzero(identified))
    return Solution(weights, loss, rank, inverse / len(label), identified, outcome == kernels.CONVERGED)


def _newton(
    columns: Columns, label: np.ndarray, weights: np.ndarray, free: int, steps: int
) -> tuple[int, float, int, np.ndarray]:
    where = kernels.addresses([*columns, label], len(label))
    inverse = np.zeros((free, free))
    outcome, loss, taken = kernels.newton(where[:-1], where[-1], len(label), weights, inverse, steps)
    if outcome == kernels.UNFINISHED or not np.isfinite(loss):
        raise Unconverged("the fit did not converge")
    return outcome, loss, taken, inverse


def _minimise_in_basis(columns: Columns, label: np.ndarray, weights: np.ndarray, steps: int) -> Solution:
    """Fit a correction to `weights` in an orthonormal basis of the columns.

    Where the rows' curvatures make even that basis ill-conditioned, as a far outlier does, it is
    replaced by one that is orthonormal under those curvatures.
    """
    rows = len(label)
    to_columns, loading = _orthonormalise(columns, np.ones(rows), RANK_TOLERANCE)
    rank, rebased = to_columns.shape[1], False
    while True:
        *basis, offset = combine(columns, np.vstack([to_columns.T, weights]), rows)
        correction = np.append(np.zeros(len(basis)), 1.0)
        outcome, loss, taken, inverse = _newton([*basis, offset], label, correction, len(basis), steps)
        weights = weights + to_columns @ correction[:-1]
        if outcome != kernels.ILL_CONDITIONED:
            covariance = to_columns @ inverse @ to_columns.T / rows
            proved = outcome == kernels.CONVERGED and not rebased
            return Solution(weights, loss, rank, covariance, loading > 1 - 1e-8, proved)
        steps, rebased = steps - taken - 1, True
        root_curvature = 0.5 / np.cosh(np.clip(combine(columns, weights, rows), -600, 600) / 2)
        to_columns = to_columns @ _orthonormalise(basis, root_curvature, 1e-13)[0]


def _orthonormalise(
    columns: Columns, row_scale: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The map from an orthonormal basis to the columns' weights, and each column's share in that basis."""
    rows = len(row_scale)
    triangle = kernels.triangle(kernels.addresses(columns, rows), row_scale)
    norms = np.hypot.reduce(triangle, axis=0, initial=0.0)
    scale = np.divide(1.0, norms, out=np.zeros_like(norms), where=norms > 0)
    _, values, vectors = np.linalg.svd(triangle * scale, full_matrices=False)
    kept = values > tolerance * values[0]
    return scale[:, None] * vectors[kept].T * (np.sqrt(rows) / values[kept]), (vectors[kept] ** 2).sum(axis=0)
