"""Channels turn scores into messages. Each module here holds one as `CHANNEL`, named as in `fit.message`."""

from importlib import import_module
from typing import Protocol

import numpy as np

from netagg.config.fit import Quantity
from netagg.models.losses import Loss

VALUE_BYTES = 8
"""Of a number that is sent as it is."""


class Channel(Protocol):
    quantity: Quantity
    """What a message holds. It names the message's term in an agent that hears it."""
    departure: str
    """Why the paper's claims do not hold, or nothing if the message is the scores themselves."""

    def send(self, scores: np.ndarray) -> np.ndarray:
        """What others hear. The scores stay as they are."""

    def size(self, values: int) -> int:
        """The bytes that so many values of messages take."""


def channel_named(name: str, loss: Loss) -> Channel:
    return import_module(f"netagg.models.channels.{name}").CHANNEL(loss)
