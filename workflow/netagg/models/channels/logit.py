"""The paper's channel: others hear the scores themselves."""

import numpy as np

from netagg.config.fit import Quantity
from netagg.models.channels import VALUE_BYTES
from netagg.models.losses import Loss


class Logits:
    departure = ""

    def __init__(self, loss: Loss) -> None:
        self.quantity: Quantity = "prediction" if loss.target == "number" else "logit"

    def send(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def size(self, values: int) -> int:
        return values * VALUE_BYTES


CHANNEL = Logits
