"""The paper's model, a weighted sum of columns, and the learner that finds its maximum likelihood."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from netagg.models.learners import Inputs, Trained
from netagg.models.loss import LogLoss, Loss
from netagg.models.solver import Columns, Solution, combine


class LinearModel(NamedTuple):
    coefficients: np.ndarray

    def predict(self, columns: Columns, rows: int) -> np.ndarray:
        return combine(columns, self.coefficients, rows)

    def save(self) -> list[float]:
        return self.coefficients.tolist()


def solved(solution: Solution) -> Trained:
    return Trained(LinearModel(solution.weights), solution.loss, solution)


class MaximumLikelihood:
    """Logistic regression by a function that is called as `solver.minimise` is."""

    loss: Loss = LogLoss()
    departure = ""

    def __init__(self, minimise: Callable[..., Solution]) -> None:
        self.minimise = minimise

    def fit(self, inputs: Inputs, label: np.ndarray) -> Trained:
        start = np.zeros(len(inputs.columns))
        if inputs.start is not None:
            start[inputs.start] = 1.0
        return solved(self.minimise(inputs.columns, label, start, inputs.noises))

    def load(self, saved: Sequence[float]) -> LinearModel:
        return LinearModel(np.array(saved, dtype=float))
