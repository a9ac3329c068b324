"""Others hear the probability, which is not linear in the features."""

import numpy as np

from netagg.config.fit import Quantity
from netagg.models.channels import VALUE_BYTES, Channel
from netagg.models.metrics import sigmoid


class Probabilities:
    quantity: Quantity = "probability"
    departure = "agents pass probabilities"

    def send(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(scores)

    def size(self, values: int) -> int:
        return values * VALUE_BYTES


CHANNEL: Channel = Probabilities()
