"""The paper's model, a weighted sum of columns, and the learner that finds its maximum likelihood."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from netagg.models.folds import Folds
from netagg.models.learners import Inputs, Trained
from netagg.models.losses import Loss
from netagg.models.solver import Columns, Solution, combine


class LinearModel(NamedTuple):
    coefficients: np.ndarray

    def predict(self, columns: Columns, rows: int, folds: Folds | None = None) -> np.ndarray:
        return combine(columns, self.coefficients, rows)

    def save(self) -> list[Any]:
        return self.coefficients.tolist()


def solved(solution: Solution) -> Trained:
    return Trained(LinearModel(solution.weights), solution.loss, solution)


def pass_through(inputs: Inputs, loss: Loss) -> np.ndarray:
    """The weights that give the best parent's scores, or else 0."""
    weights = np.zeros((*loss.shape, len(inputs.columns)))
    if inputs.start is not None:
        weights.flat[inputs.start :: len(inputs.columns) + 1] = 1.0
    return weights


class MaximumLikelihood:
    """A linear model without a penalty, by a function that is called as `solver.minimise` is."""

    departure = descends = ""

    def __init__(self, minimise: Callable[..., Solution], loss: Loss) -> None:
        self.minimise, self.loss = minimise, loss

    def fit(self, inputs: Inputs, label: np.ndarray) -> Trained:
        return solved(self.minimise(inputs.columns, label, pass_through(inputs, self.loss), inputs.noises))

    def load(self, saved: Sequence[Any]) -> LinearModel:
        return LinearModel(np.array(saved, dtype=float))
