"""What a model's scores are judged by."""

from typing import Protocol

import numpy as np

from netagg.errors import InputError
from netagg.models.solver import loss_and_residual


class Loss(Protocol):
    def check(self, label: np.ndarray) -> None:
        """Raise `InputError` unless this loss can judge the label."""

    def width(self, label: np.ndarray) -> int:
        """The values in one row of a message."""

    def rows(self, scores: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Each row's loss."""

    def mean(self, scores: np.ndarray, label: np.ndarray) -> float:
        """Over the first len(label) rows."""

    def null(self, label: np.ndarray) -> float:
        """The mean loss of scores of 0, where an agent without parents starts."""


class LogLoss:
    """In nats, for a label of 0 and 1. Scores are logits."""

    def check(self, label: np.ndarray) -> None:
        if not np.all((label == 0) | (label == 1)):
            raise InputError("log loss needs a label of 0 and 1.")

    def width(self, label: np.ndarray) -> int:
        return 1

    def rows(self, scores: np.ndarray, label: np.ndarray) -> np.ndarray:
        return np.maximum(scores, 0) - label * scores + np.log1p(np.exp(-np.abs(scores)))

    def mean(self, scores: np.ndarray, label: np.ndarray) -> float:
        return loss_and_residual(scores, label)[0]

    def null(self, label: np.ndarray) -> float:
        return float(np.log(2))
