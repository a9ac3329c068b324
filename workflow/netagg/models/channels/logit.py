"""The paper's channel: others hear the logit itself."""

import numpy as np

from netagg.config.fit import Quantity
from netagg.models.channels import VALUE_BYTES, Channel


class Logits:
    quantity: Quantity = "logit"
    departure = ""

    def send(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def size(self, values: int) -> int:
        return values * VALUE_BYTES


CHANNEL: Channel = Logits()
