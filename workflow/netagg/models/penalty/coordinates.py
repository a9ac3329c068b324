"""A turn's inputs as columns that have a strength each, so that its fit is an ordinary ridge.

An agent takes its own part out of each message that it hears. Its weights on its own columns are then their
effective coefficients, and the other parties' penalty depends only on its weights on what is left.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from netagg.models.learners import Carried
from netagg.models.levels.matrix import Matrix, stack
from netagg.models.noise import Noise
from netagg.models.rank import DATA_TOLERANCE, factor, reciprocal

_ALIKE = 1e-5
"""Messages that differ by a smaller share count as equal. Scores take on rounding error divided by this."""


class Coordinates:
    """The `columns` are the `free` intercept, the `others`' part of the messages, and the own columns."""

    def __init__(
        self,
        inputs: np.ndarray | Matrix,
        free: int,
        carried: Carried,
        units: np.ndarray,
        row_weights: np.ndarray,
    ) -> None:
        own, heard = inputs[free : free + len(units)], np.asarray(inputs[free + len(units) :])
        self.others = _others_part(own, heard, carried, row_weights, bool(free))
        self._rotation = None
        scaled = [each if unit == 1 else each[:] / unit for each, unit in zip(own, units, strict=True)]
        if len(own) > len(row_weights):
            narrow, self._rotation = _narrowed(np.array(scaled))
            scaled = list(narrow)
        self.columns = stack([*inputs[:free], *self.others.columns, *scaled], len(row_weights))
        self._ends = [free, free + len(self.others.columns)]
        self.is_own = np.arange(len(self.columns)) >= self._ends[1]
        self._in_heard, self._units = carried.own, units

    def from_heard(self, weights: np.ndarray) -> np.ndarray:
        """Weights on the columns that give the same scores as these on the messages."""
        on_own = weights @ self._in_heard * self._units
        if self._rotation is not None:
            on_own = on_own @ self._rotation.T
        intercept = (weights @ self.others.means)[:, None]
        return np.hstack([intercept[:, : self._ends[0]], weights @ self.others.from_heard.T, on_own])

    def to_inputs(self, weights: np.ndarray) -> np.ndarray:
        intercept, on_others, on_own = np.hsplit(weights, self._ends)
        if self._rotation is not None:
            on_own = on_own @ self._rotation
        on_heard = on_others @ self.others.to_heard
        intercept = intercept - (on_heard @ self.others.means)[:, None]
        return np.hstack([intercept, on_own / self._units - on_heard @ self._in_heard, on_heard])


def _narrowed(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """No more columns than rows, and the rotation that takes their weights back. It keeps the penalty."""
    rotation, triangle, order = qr(columns, mode="economic", pivoting=True)
    return triangle[:, np.argsort(order)], rotation.T


class Others(NamedTuple):
    columns: np.ndarray
    strengths: np.ndarray
    to_heard: np.ndarray
    """Takes weights on the columns to weights on the messages. `from_heard` goes the other way."""
    from_heard: np.ndarray
    means: np.ndarray
    """What was taken from each message, and left to the intercept."""


def _others_part(
    own: np.ndarray | Matrix, heard: np.ndarray, carried: Carried, row_weights: np.ndarray, centre: bool
) -> Others:
    """Directions in which the messages differ by little, both on the rows and in the penalty, are dropped."""
    if not carried.root.size:
        none = np.zeros((0, len(heard)))
        return Others(heard[:0], np.zeros(0), none, none, np.zeros(len(heard)))
    rest = heard - carried.own @ own
    means = np.average(rest, axis=1, weights=row_weights**2) * centre
    rest -= means[:, None]
    both = np.vstack([factor(list(rest), [Noise(heard=True)] * len(rest), row_weights), carried.root])
    level = _ALIKE * np.linalg.norm(both, axis=0)
    level += DATA_TOLERANCE * np.linalg.norm(heard * row_weights, axis=1)
    scale = reciprocal(level)
    # Where no other party has a coefficient, all that is left of the messages is rounding.
    _, values, basis = np.linalg.svd(carried.root * scale, full_matrices=False)
    basis = basis[values > DATA_TOLERANCE * values[0]] * scale
    _, values, vectors = np.linalg.svd(both @ basis.T, full_matrices=False)
    basis = (vectors[values > 1] / values[values > 1, None]) @ basis
    _, values, vectors = np.linalg.svd(carried.root @ basis.T, full_matrices=False)
    basis = vectors @ basis
    return Others(basis @ rest, np.maximum(values**2, 1e-200), basis, (basis @ both.T) @ both, means)
