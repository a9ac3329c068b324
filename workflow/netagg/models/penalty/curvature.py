"""The loss's Hessian at some point, kept so that it can be factored under any strengths."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtpqrt, dtrtri

from netagg.models.levels.factor import Factor
from netagg.models.levels.matrix import Gram, Matrix
from netagg.models.padded.matrix import PaddedMatrix
from netagg.models.padded.whitener import Whitener
from netagg.models.penalty.objective import Point, Problem
from netagg.models.rank import DATA_TOLERANCE, reciprocal
from netagg.threads import spread


class OfArrays(NamedTuple):
    scores: np.ndarray
    """Where it was measured."""
    by_row: np.ndarray
    roots: np.ndarray
    """For each row of scores, the triangle R for which R'R is the Hessian of the loss."""
    stale: float = 1.0
    """How far a score may move before it is worth measuring again."""

    @classmethod
    def at(cls, problem: Problem, point: Point) -> "OfArrays":
        return cls(
            point.scores, point.curvature, np.array([_root(problem, np.sqrt(row)) for row in point.curvature])
        )

    def exact_at(self, point: Point) -> bool:
        """Whether the `whiteners` give Newton's step there by themselves."""
        return len(point.scores) == 1 and point.scores is self.scores

    def rounding(self) -> np.ndarray:
        """For each weight, the curvature that may be only rounding."""
        return np.asarray(DATA_TOLERANCE**2 * np.square(self.roots).sum(axis=1).max(axis=0))

    def whiteners(self, strengths: np.ndarray) -> np.ndarray:
        """For each row of scores, the W for which WW' is the inverse of the Hessian with the penalty."""
        ridge, count = np.diag(np.sqrt(strengths + self.rounding())), len(strengths)
        # The QR factorisation of one triangle below another.
        return np.array([dtrtri(dtpqrt(count, min(count, 32), root, ridge)[0])[0] for root in self.roots])


class OfLevels:
    """The same for columns among which are a text's levels."""

    def __init__(self, problem: Problem, point: Point) -> None:
        assert isinstance(problem.columns, Matrix)
        self.scores, self.by_row = point.scores, point.curvature
        self.grams = [Gram.of(problem.columns, row) for row in point.curvature]
        # Factoring takes the time of a step or two of conjugate gradients, or of hundreds.
        rest = len(self.grams[0].rest)
        self.stale = 12.0 if rest > 200 else 1.0 if len(problem.columns.numbers) > 16 else 0.0
        self._strengths, self._factors = np.empty(0), list[Factor]()

    def exact_at(self, point: Point) -> bool:
        firm = self._factors[0].pivots.min() > 1e-7
        return bool(firm) and len(point.scores) == 1 and point.scores is self.scores

    def rounding(self) -> np.ndarray:
        return np.asarray(DATA_TOLERANCE**2 * np.max([gram.diagonal() for gram in self.grams], axis=0))

    def whiteners(self, strengths: np.ndarray) -> list[Factor]:
        """A Gram matrix has half the digits of a triangle. Conjugate gradients make up for that."""
        if not np.array_equal(strengths, self._strengths):
            self._strengths, self._factors = strengths, []
            self._factors += (Factor(gram, strengths + 1e-12 * gram.diagonal()) for gram in self.grams)
        return self._factors


class OfPadded:
    """The same for padded columns, where the prior takes the place of any strengths."""

    stale = 1.0

    def __init__(self, matrix: PaddedMatrix, point: Point) -> None:
        self.scores, self._whiteners = point.scores, [Whitener.of(matrix, row) for row in point.curvature]

    def exact_at(self, point: Point) -> bool:
        return False

    def rounding(self) -> float:
        return 0.0

    def whiteners(self, strengths: np.ndarray) -> list[Whitener]:
        return self._whiteners


Curvature = OfArrays | OfLevels | OfPadded
Whiteners = np.ndarray | list[Factor] | list[Whitener]


def curvature_at(problem: Problem, point: Point) -> Curvature:
    if isinstance(problem.columns, PaddedMatrix):
        return OfPadded(problem.columns, point)
    return (OfLevels if isinstance(problem.columns, Matrix) else OfArrays.at)(problem, point)


def whitened(gradient: np.ndarray, whiteners: Whiteners) -> np.ndarray:
    return np.array([row @ whitener for row, whitener in zip(gradient, whiteners, strict=True)])


def triangle(*matrices: np.ndarray) -> np.ndarray:
    """R in the QR factorisation of the matrices, one below another."""
    return np.asarray(np.linalg.qr(np.vstack(matrices), mode="r"))


def _root(problem: Problem, row_weights: np.ndarray) -> np.ndarray:
    """By the quickest of three ways that keeps the digits of nearly collinear columns."""
    columns = problem.columns
    assert isinstance(columns, np.ndarray)

    def blocks() -> Iterator[np.ndarray]:
        return (columns[:, rows] * row_weights[rows] for rows in problem.blocks())

    gram = np.asarray(sum(spread(lambda block: block @ block.T, blocks())))
    sizes = np.sqrt(gram.diagonal())
    scale = reciprocal(sizes)
    gram = gram * scale * scale[:, None] + np.diag(scale == 0)
    with suppress(np.linalg.LinAlgError):
        root = np.linalg.cholesky(gram, upper=True)
        if root.diagonal().min() > 1e-4:
            return np.asarray(root * sizes)
    values, vectors = np.linalg.eigh(gram)
    small = values < 1e-8
    lengths = sum(np.square((vectors[:, small].T * scale) @ block).sum(axis=1) for block in blocks())
    # Plainly redundant, as a text's indicators are with the intercept.
    if np.all(lengths < DATA_TOLERANCE**2):
        return triangle((vectors * np.sqrt(values * ~small)).T * sizes)
    return reduce(triangle, (block.T for block in blocks()), np.zeros_like(gram))
