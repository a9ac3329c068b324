"""Log loss in nats, for a label of 0 and 1. Scores are logits."""

import numpy as np

from netagg.errors import InputError
from netagg.models.losses import Loss
from netagg.models.solver import loss_and_residual


def sigmoid(logit: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-logit, 700)))


class LogLoss(Loss):
    target = "binary"

    def check(self, label: np.ndarray) -> None:
        if not np.all((label == 0) | (label == 1)):
            raise InputError("log loss needs a label of 0 and 1.")

    def rows(self, scores: np.ndarray, label: np.ndarray) -> np.ndarray:
        return np.maximum(scores, 0) - label * scores + np.log1p(np.exp(-np.abs(scores)))

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(scores)

    def measure(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, np.ndarray]:
        return loss_and_residual(scores, label)

    def predictions(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        return {"probability": sigmoid(scores), "logit": scores}


LOSS = LogLoss
