"""How much of a column is rounding error, followed from the features through the network.

A small direction among an agent's inputs can be data, as between a start and an end time, or only the
rounding of its parents' logits. Size alone does not tell: the agent that finds a small direction needs
large weights, and they amplify rounding for all that hear it.
"""

from collections.abc import Mapping, Sequence
from math import hypot
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

_ARITHMETIC = 1e-14
"""The error of a sum, as a share of its terms: about 100 times what is typical."""
_NAMED = 1e-11
"""A larger error is followed by name, so that it cancels between two logits that both inherit it."""
_MOST_NAMED = 128
"""Of the agents' errors, so that what a long path carries does not grow with it."""


class Noise(NamedTuple):
    """A generous bound on the root mean square of a column's error, in independent parts."""

    own: float = 0.0
    shared: Mapping[str, float] = MappingProxyType({})
    """The multiple of each source's error, where a source is a term or an agent."""
    relayed: bool = False
    """Whether the column is the logit of an agent that has parents."""
    heard: bool = False
    """Whether the column is a logit at all."""

    @property
    def total(self) -> float:
        return hypot(self.own, *self.shared.values())

    def over(self, unit: float) -> "Noise":
        """The noise of the column once it is divided by `unit`."""
        shared = {source: part / unit for source, part in self.shared.items()}
        return self._replace(own=self.own / unit, shared=shared)


EXACT = Noise()


def largest_noise(noises: Sequence[Noise]) -> float:
    return max(noise.total for noise in noises)


def of_logit(
    name: str, inputs: Sequence[Noise], weights: np.ndarray, sizes: np.ndarray, unit: float = 1.0
) -> Noise:
    """The noise of a weighted sum of inputs with root mean squares `sizes`. `unit` is a `Solution`'s."""
    own = _ARITHMETIC * hypot(*(weights * sizes).tolist())
    shared: dict[str, float] = {}
    relayed = False
    for weight, noise in zip(weights.tolist(), inputs, strict=True):
        if noise is not EXACT:
            own, relayed = hypot(own, weight * noise.own), relayed or noise.heard
            for source, part in noise.shared.items():
                shared[source] = shared.get(source, 0.0) + weight * part
    if shared:
        shared = {source: part for source, part in shared.items() if abs(part) > _ARITHMETIC * unit}
    if len(shared) > _MOST_NAMED:
        named = sorted((abs(part), source) for source, part in shared.items() if source.startswith("logit("))
        own = hypot(own, *(shared.pop(source) for _, source in named[:-_MOST_NAMED]))
    if own > _NAMED * unit:
        own, shared[f"logit({name})"] = 0.0, own
    return Noise(own, shared, relayed, heard=True)


def shared_errors(noises: Sequence[Noise], weights: np.ndarray) -> np.ndarray:
    """For each shared source, a row with its multiple in the sum that each column of `weights` makes."""
    rows: dict[str, np.ndarray] = {}
    for noise, row in zip(noises, weights, strict=True):
        for source, part in noise.shared.items():
            rows[source] = rows.get(source, 0.0) + part * row
    return np.reshape([*rows.values()], (len(rows), weights.shape[1]))
