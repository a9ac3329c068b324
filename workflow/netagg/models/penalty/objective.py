"""The summed loss that a penalty is added to, with its derivatives.

Scores here are a matrix. Several classes have a row each, the first included, so that none is special.
Squared error is halved, so that for every target the gradient is the residual.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netagg.models.kernels import bends
from netagg.models.levels.matrix import Matrix
from netagg.models.losses import Loss
from netagg.models.odds import probabilities
from netagg.models.padded.matrix import PaddedMatrix

_BLOCK = 16_384
"""Scores. With fewer, threads would mostly wait for Python."""


class Point(NamedTuple):
    """Some weights, and the loss around them."""

    weights: np.ndarray
    scores: np.ndarray
    loss: float
    residual: np.ndarray
    curvature: np.ndarray
    """Of each row's loss in each of its scores. For several classes it stands in for a matrix."""

    def objective(self, strengths: np.ndarray) -> float:
        return self.loss + float(np.square(self.weights * np.sqrt(strengths)).sum()) / 2


class Problem(NamedTuple):
    columns: np.ndarray | Matrix | PaddedMatrix
    label: np.ndarray
    loss: Loss
    offset: np.ndarray
    """The scores when all weights are 0."""
    groups: np.ndarray | None = None
    """Of rows that are left out together when a strength is judged."""

    def at(self, weights: np.ndarray) -> Point:
        scores, count = weights @ self.columns, len(self.label)
        scores += self.offset
        if len(scores) == 1:
            mean, residual = self.loss.measure(scores.reshape(*self.loss.shape, count), self.label)
            total, residual = mean * count / self.loss.slope, residual.reshape(scores.shape)
        else:
            mean, residual, others, _ = probabilities(against_first(scores), self.label)
            total, own = mean * count, self._own()
            residual[own] = -others[own]
        if self.loss.target == "number":
            return Point(weights, scores, total, residual, np.ones_like(scores))
        # The factor makes the diagonal exact for contrasts between classes that are equally likely.
        return Point(weights, scores, total, residual, bends(residual, len(scores) / (len(scores) - 1 or 1)))

    def gradient(self, point: Point, strengths: np.ndarray) -> np.ndarray:
        return np.asarray(point.residual @ self.columns.T + strengths * point.weights)

    def hessian_times(self, point: Point, direction: np.ndarray) -> np.ndarray:
        """The exact product, without the penalty."""
        change = direction @ self.columns
        if len(change) == 1:
            return np.asarray((point.curvature * change) @ self.columns.T)
        own = self._own()
        change -= change[own]
        weighted = point.residual * change
        mean = weighted.sum(axis=0)
        weighted -= point.residual * mean
        weighted[own] -= mean
        return np.asarray(weighted @ self.columns.T)

    def row_losses(self, scores: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
        logits = against_first(scores).reshape(*self.loss.shape, -1)
        return self.loss.rows(logits, self.label[rows]) / self.loss.slope

    def blocks(self) -> Iterator[slice]:
        """Of rows, so that no step copies all columns at once."""
        return (slice(start, start + self._block) for start in range(0, len(self.label), self._block))

    def blocks_of_groups(self) -> list[np.ndarray]:
        """The same, with each group's rows side by side in one block."""
        assert self.groups is not None
        order = np.argsort(self.groups, kind="stable")
        groups = self.groups[order]
        return np.split(order, np.setdiff1d(np.searchsorted(groups, groups[:: self._block]), 0))

    @property
    def _block(self) -> int:
        return _BLOCK // min(self.loss.width, 8)

    def _own(self) -> tuple[np.ndarray, np.ndarray]:
        return self.label.astype(np.intp), np.arange(len(self.label))


def against_first(matrix: np.ndarray) -> np.ndarray:
    return matrix if len(matrix) == 1 else matrix[1:] - matrix[0]


def symmetric(matrix: np.ndarray) -> np.ndarray:
    """Undoes `against_first`, with rows that sum to 0."""
    return matrix if len(matrix) == 1 else centred(np.vstack([np.zeros_like(matrix[:1]), matrix]))


def centred(matrix: np.ndarray) -> np.ndarray:
    """Without what is the same for all classes, which changes no probability."""
    return matrix if len(matrix) == 1 else matrix - matrix.mean(axis=0)
