"""Newton's method for a loss plus a strength on each weight's square.

Steps are solved by conjugate gradients. So one factorisation serves several steps, and several classes need
a Hessian each, not one of all their weights together.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from netagg.models.penalty.objective import Point, Problem, centred
from netagg.models.rank import DATA_TOLERANCE, reciprocal
from netagg.models.solver import Unconverged, largest_size

_STEPS = 1000
"""A row with a far value gains 1 in its logit a step, until that is the logarithm of the value."""
_FLAT = 1e-13
_STALE = 1.0
"""How far a score may move before the Hessian is made again."""


class Curvature(NamedTuple):
    scores: np.ndarray
    """Where it was measured."""
    by_row: np.ndarray
    roots: np.ndarray
    """For each row of scores, the triangle R for which R'R is the Hessian of the loss."""

    @classmethod
    def at(cls, problem: Problem, point: Point) -> "Curvature":
        return cls(
            point.scores, point.curvature, np.array([_root(problem, np.sqrt(row)) for row in point.curvature])
        )

    def rounding(self) -> np.ndarray:
        """For each weight, the curvature that may be only rounding."""
        return np.asarray(DATA_TOLERANCE**2 * np.square(self.roots).sum(axis=1).max(axis=0))

    def whiteners(self, strengths: np.ndarray) -> np.ndarray:
        """For each row of scores, the W for which WW' is the inverse of the Hessian with the penalty."""
        ridge = np.diag(np.sqrt(strengths + self.rounding()))
        roots = (triangle(root, ridge) for root in self.roots)
        return np.array([solve_triangular(root, np.eye(len(root)), check_finite=False) for root in roots])


def triangle(*matrices: np.ndarray) -> np.ndarray:
    """R in the QR factorisation of the matrices, one below another."""
    return np.asarray(np.linalg.qr(np.vstack(matrices), mode="r"))


def _root(problem: Problem, row_weights: np.ndarray) -> np.ndarray:
    """By the quickest of three ways that keeps the digits of nearly collinear columns."""

    def blocks() -> Iterator[np.ndarray]:
        return (problem.columns[:, rows] * row_weights[rows] for rows in problem.blocks())

    gram = np.asarray(sum(block @ block.T for block in blocks()))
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
    if np.all(
        lengths < DATA_TOLERANCE**2
    ):  # Plainly redundant, as a text's indicators are with the intercept.
        return triangle((vectors * np.sqrt(values * ~small)).T * sizes)
    return reduce(triangle, (block.T for block in blocks()), np.zeros_like(gram))


def _change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """In each score. In a very large one, only a share counts."""
    return np.asarray((after - before) / (1 + np.abs(before) / 100))


def refreshed(problem: Problem, point: Point, curvature: Curvature | None, within: float) -> Curvature:
    if curvature and (
        problem.loss.target == "number" or largest_size(_change(curvature.scores, point.scores)) < within
    ):
        return curvature
    return Curvature.at(problem, point)


def minimise(
    problem: Problem, strengths: np.ndarray, point: Point, curvature: Curvature | None, tolerance: float
) -> tuple[Point, Curvature]:
    """Go on from `point` until a step moves no score by the `tolerance`, or rounding ends the progress."""
    whiteners, last = None, np.zeros_like(point.scores)
    for _ in range(_STEPS):
        known, curvature = curvature, refreshed(problem, point, curvature, _STALE)
        if whiteners is None or curvature is not known:
            whiteners, damped = curvature.whiteners(strengths), strengths + curvature.rounding()
        step = _solve(problem, point, -problem.gradient(point, strengths), damped, whiteners)
        before = point.objective(strengths)
        flat = _FLAT * (before + len(problem.label) / 100)  # A loss near 0 has absolute rounding too.
        while True:
            trial = problem.at(point.weights + step)
            change, after = _change(point.scores, trial.scores), trial.objective(strengths)
            moved = largest_size(change)
            if after <= before + flat or moved < 1e-3:
                break
            step /= 2 if moved < 100 else 16
        # A flat objective alone is no end: it is flat while a far row fades, until the others can move.
        if moved < tolerance or (after >= before - flat and np.vdot(change, last) < 0):
            return trial, curvature
        point, last = trial, change
    raise Unconverged("the penalised fit did not converge")


def _solve(
    problem: Problem, point: Point, target: np.ndarray, strengths: np.ndarray, whiteners: np.ndarray
) -> np.ndarray:
    """The step that the penalised Hessian takes to `target`, by preconditioned conjugate gradients."""
    step, direction, size, enough = np.zeros_like(target), np.zeros_like(target), 1.0, 0.0
    for taken in range(200):
        white = np.vecmat(centred(target), whiteners)
        before, size = size, float(np.vdot(white, white))
        if not taken:
            enough = size * np.clip(size, 1e-8, 1e-3)
        if size <= enough:
            break
        direction = centred(np.matvec(whiteners, white)) + size / before * direction
        product = problem.hessian_times(point, direction) + strengths * direction
        bend = np.vdot(direction, product)
        if not bend > 0:
            break
        step, target = step + size / bend * direction, target - size / bend * product
    return step
