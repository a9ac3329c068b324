"""Channels turn scores into messages.

Each module here holds what a message can say as `CONTENT`, named as in `fit.message`. A `Channel` adds the
noise and rounding of the `channel` settings to it.
"""

import zlib
from importlib import import_module
from math import hypot
from typing import NamedTuple, Protocol

import numpy as np

from netagg.config.exchange import Exchange
from netagg.config.fit import Quantity
from netagg.config.streams import stream_seed
from netagg.models.losses import Loss
from netagg.models.message_file import MOST_STEPS, encode, plain_size


class Content(Protocol):
    quantity: Quantity
    """What a message holds. It names the message's term in an agent that hears it."""
    departure: str
    """Why the paper's claims do not hold, or nothing if the message is the scores themselves."""

    def of(self, scores: np.ndarray) -> np.ndarray:
        """The scores stay as they are."""


class Sections(NamedTuple):
    """The counts of a sample's training rows, and of the prior's after them. The rest are held out."""

    train: int
    prior: int = 0


class Channel:
    """Where its methods are given no `Sections`, the rows are new."""

    def __init__(self, content: Content, exchange: Exchange) -> None:
        self._content, self._stream = content, exchange.stream
        self._step, self._noise = exchange.channel.step, exchange.channel.noise
        changes = ["noisy"] * bool(self._noise) + ["rounded"] * bool(self._step)
        self.quantity, self.lossy = content.quantity, bool(changes)
        self.error = hypot(self._noise or 0.0, (self._step or 0.0) / 12**0.5)
        """The standard deviation of what it adds to a value."""
        self.departure = content.departure or (f"messages are {' and '.join(changes)}" if changes else "")

    def send(self, scores: np.ndarray, sender: str, sections: Sections | None) -> np.ndarray:
        """What all others hear. The prior's rows pass unchanged, so that they still keep each fit finite."""
        exact = message = self._content.of(scores)
        if not self.lossy:
            return exact
        if self._noise:
            message = np.ascontiguousarray(exact + self._noise * self._normals(exact, sender, sections))
        if self._step:
            message = _rounded(message, self._step)
        if sections:
            prior = np.s_[..., sections.train : sum(sections)]
            message[prior] = exact[prior]
        return message

    def size(self, message: np.ndarray, sections: Sections | None) -> int:
        """The bytes of its file, which leaves out the prior's rows."""
        train, prior = sections or (0, 0)
        if not self._step:
            return plain_size((*message.shape[:-1], message.shape[-1] - prior))
        return len(encode(np.delete(message, np.s_[train : train + prior], axis=-1), self._step))

    def _normals(self, values: np.ndarray, sender: str, sections: Sections | None) -> np.ndarray:
        def draw(rows: int, *names: object) -> np.ndarray:
            rng = np.random.default_rng(stream_seed(*self._stream, "noise", sender, *names))
            return rng.standard_normal((rows, *values.shape[:-1])).T

        count = values.shape[-1]
        if sections is None:
            # Named by the values too, or rows that are scored one at a time would all get the same draw.
            # Their last bits differ between machines, and are left out.
            return draw(count, "new", zlib.crc32((values.view(np.int64) >> 32).tobytes()))
        normals, held = np.zeros(values.shape), sum(sections)
        normals[..., : sections.train] = draw(sections.train, "training")
        normals[..., held:] = draw(count - held, "held out")
        return normals


def _rounded(values: np.ndarray, step: float) -> np.ndarray:
    near = np.abs(values) < MOST_STEPS * step
    return np.where(near, np.rint(values * near / step) * step + 0.0, values)  # Not -0.0.


def channel_named(name: str, loss: Loss, exchange: Exchange) -> Channel:
    return Channel(import_module(f"netagg.models.channels.{name}").CONTENT(loss), exchange)
