"""Log loss in nats, for a label that numbers its classes from 0. Scores are logits against class 0."""

import re
from collections.abc import Sequence

import numpy as np

from netagg.errors import InputError
from netagg.models.losses import Loss


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """With a row of the array for every class, the first included."""
    logits = np.concatenate([np.zeros((1, scores.shape[1])), scores])
    logits -= logits.max(axis=0)
    logits -= np.log(np.exp(logits).sum(axis=0))
    return logits


class SoftmaxLoss(Loss):
    target = "classes"

    def __init__(self, classes: Sequence[str]) -> None:
        super().__init__(classes)
        self.width = len(classes) - 1
        self.shape = (self.width,)

    def check(self, label: np.ndarray) -> None:
        if not np.isin(label, np.arange(len(self.classes))).all():
            raise InputError(f"softmax loss needs a label of whole numbers from 0 to {self.width}.")

    def rows(self, scores: np.ndarray, label: np.ndarray) -> np.ndarray:
        return -log_probabilities(scores)[label.astype(np.intp), np.arange(len(label))]

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(scores)[1:])

    def measure(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, np.ndarray]:
        logs, own = log_probabilities(scores[:, : len(label)]), (label.astype(np.intp), np.arange(len(label)))
        residual = np.exp(logs)
        residual[own] -= 1
        return float(-logs[own].mean()), residual[1:]

    def predictions(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        logs = log_probabilities(scores)
        shares = {f"probability[{name}]": np.exp(row) for name, row in zip(self.classes, logs, strict=True)}
        whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in self.classes)
        names = np.array(self.classes, dtype=np.int64 if whole else object)  # So that it equals the label.
        return shares | {"class": names[logs.argmax(axis=0)]}


LOSS = SoftmaxLoss
