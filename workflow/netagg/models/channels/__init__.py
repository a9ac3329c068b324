"""Channels turn scores into messages.

Each module here holds what a message can say as `CONTENT`, named as in `fit.message`. A `Channel` adds what
the `channel` settings ask for: the user's own code, noise and rounding.
"""

import zlib
from importlib import import_module
from math import hypot
from typing import Any, NamedTuple, Protocol

import numpy as np

from netagg.config.exchange import Exchange, OwnChannel
from netagg.config.fit import Quantity
from netagg.config.streams import stream_seed
from netagg.models.losses import Loss
from netagg.models.message_file import MOST_STEPS, column_size, encode, plain_size
from netagg.models.own_channel import OwnCode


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
        self.own = OwnCode(exchange.channel) if isinstance(exchange.channel, OwnChannel) else None
        changes = ["made by the user's own channel"] * bool(self.own)
        changes += ["noisy"] * bool(self._noise) + ["rounded"] * bool(self._step)
        self.quantity, self.lossy = content.quantity, bool(changes)
        self.error = hypot(self._noise or 0.0, (self._step or 0.0) / 12**0.5)
        """The standard deviation of what noise and rounding add to a value."""
        self.departure = content.departure or (f"messages are {' and '.join(changes)}" if changes else "")

    def send(self, scores: np.ndarray, sender: str, sections: Sections | None) -> np.ndarray:
        """What all others hear. The prior's rows pass unchanged, so that they still keep each fit finite."""
        exact = message = self._content.of(scores)
        if not self.lossy:
            return exact
        if self.own:
            message = exact.copy()
            for part, seed in self._parts(exact, "own", sender, sections):
                message[part] = self.own.of(exact[part], seed)
        if self._noise:
            normals = np.zeros(exact.shape)
            for part, seed in self._parts(exact, "noise", sender, sections):
                normals[part] = np.random.default_rng(seed).standard_normal(exact[part].T.shape).T
            message = np.ascontiguousarray(message + self._noise * normals)
        if self._step:
            message = _rounded(message, self._step)
        if sections:
            prior = np.s_[..., sections.train : sum(sections)]
            message[prior] = exact[prior]
        return message

    def size(self, message: np.ndarray, sections: Sections | None) -> int:
        """The bytes of its file, which leaves out the prior's rows."""
        train, prior = sections or (0, 0)
        if not self._step and not self.own:
            return plain_size((*message.shape[:-1], message.shape[-1] - prior))
        sent = np.delete(message, np.s_[train : train + prior], axis=-1)
        return len(encode(sent, self._step)) if self._step else column_size(sent)

    def _parts(
        self, values: np.ndarray, use: str, sender: str, sections: Sections | None
    ) -> list[tuple[Any, int]]:
        """The training and the held-out rows, or else the new ones, each with a seed of their own."""
        names = (*self._stream, use, sender)
        if sections is None:
            # Named by the values too, or rows that are scored one at a time would all get the same draw.
            # Their last bits differ between machines, and are left out.
            return [(..., stream_seed(*names, "new", zlib.crc32((values.view(np.int64) >> 32).tobytes())))]
        return [
            (np.s_[..., : sections.train], stream_seed(*names, "training")),
            (np.s_[..., sum(sections) :], stream_seed(*names, "held out")),
        ]


def _rounded(values: np.ndarray, step: float) -> np.ndarray:
    near = np.abs(values) < MOST_STEPS * step
    return np.where(near, np.rint(values * near / step) * step + 0.0, values)  # Not -0.0.


def channel_named(name: str, loss: Loss, exchange: Exchange) -> Channel:
    return Channel(import_module(f"netagg.models.channels.{name}").CONTENT(loss), exchange)
