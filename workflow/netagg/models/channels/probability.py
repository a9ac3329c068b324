"""Others hear the probability, which is not linear in the features."""

import numpy as np

from netagg.config.fit import Quantity
from netagg.models.losses import Loss


class Probabilities:
    quantity: Quantity = "probability"
    departure = "agents pass probabilities"

    def __init__(self, loss: Loss) -> None:
        self._loss = loss

    def of(self, scores: np.ndarray) -> np.ndarray:
        return self._loss.expected(scores)


CONTENT = Probabilities
