"""Log loss in nats, for a label that numbers its classes from 0. Scores are logits against class 0."""

import re
from collections.abc import Sequence

import numpy as np

from netagg.errors import InputError
from netagg.models.losses import Loss
from netagg.models.odds import log_probabilities
from netagg.models.solver import loss_and_residual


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
        return loss_and_residual(scores, label)

    def predictions(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        logs = log_probabilities(scores)
        shares = {f"probability[{name}]": np.exp(row) for name, row in zip(self.classes, logs, strict=True)}
        whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in self.classes)
        names = np.array(self.classes, dtype=np.int64 if whole else object)  # So that it equals the label.
        return shares | {"class": names[logs.argmax(axis=0)]}


LOSS = SoftmaxLoss
