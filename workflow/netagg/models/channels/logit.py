"""The paper's channel: others hear the scores themselves."""

import numpy as np

from netagg.config.fit import Quantity
from netagg.models.losses import Loss


class Logits:
    departure = ""

    def __init__(self, loss: Loss) -> None:
        self.quantity: Quantity = "prediction" if loss.target == "number" else "logit"

    def of(self, scores: np.ndarray) -> np.ndarray:
        return scores


CONTENT = Logits
