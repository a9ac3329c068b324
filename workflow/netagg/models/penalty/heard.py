"""The part of the heard messages that other parties' columns make, as columns with a strength each."""

from typing import NamedTuple

import numpy as np

from netagg.models.learners import Carried
from netagg.models.rank import DATA_TOLERANCE, PARENT_TOLERANCE, reciprocal


class Others(NamedTuple):
    columns: np.ndarray
    strengths: np.ndarray
    to_heard: np.ndarray
    """Takes weights on the columns to weights on the messages. `from_heard` goes the other way."""
    from_heard: np.ndarray
    means: np.ndarray
    """What was taken from each message, and left to the intercept."""


def others_part(
    own: np.ndarray, heard: np.ndarray, carried: Carried, row_weights: np.ndarray, centre: bool
) -> Others:
    """Directions in which the messages differ by little, both on the rows and in the penalty, are dropped."""
    if not carried.root.size:
        none = np.zeros((0, len(heard)))
        return Others(heard[:0], np.zeros(0), none, none, np.zeros(len(heard)))
    rest = heard - carried.own @ own
    means = np.average(rest, axis=1, weights=row_weights**2) * centre
    rest -= means[:, None]
    both = np.vstack([np.linalg.qr((rest * row_weights).T, mode="r"), carried.root])
    level = PARENT_TOLERANCE * np.linalg.norm(both, axis=0)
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
