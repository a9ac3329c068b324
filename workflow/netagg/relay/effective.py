"""The penalty's bookkeeping: each message's coefficients on the features, with its parents multiplied out.

It looks on from outside the turns. An agent is told only what is `Carried`, which parties that keep their
coefficients to themselves can work out from each other's strengths, norms and weights on parents.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netagg.models.learners import Carried, Penalty, Vote

_MOST_VOTES = 100


class Effective(NamedTuple):
    """Coefficients and strengths are by feature, and their last axis runs over its columns."""

    coefficients: dict[str, np.ndarray]
    """With a row for each column of the message."""
    strengths: dict[str, np.ndarray]
    votes: dict[str, Vote]
    """The latest, by the list of features that each is for."""
    depth: int

    def save(self) -> str:
        return json.dumps(self, default=np.ndarray.tolist)

    @classmethod
    def load(cls, text: str) -> "Effective":
        *mappings, votes, depth = json.loads(text)
        coefficients, strengths = ({name: np.array(each[name]) for name in each} for each in mappings)
        return cls(coefficients, strengths, {key: Vote(*votes[key]) for key in votes}, depth)


class Heard:
    """The effective coefficients in all that one agent hears. Messages have `width` columns."""

    def __init__(self, parents: Sequence[Effective], width: int) -> None:
        self._count, self._depth = len(parents) * width, max((each.depth for each in parents), default=0)
        self._strengths: dict[str, np.ndarray] = {}
        self._votes: dict[str, Vote] = {}
        for parent in sorted(parents, key=lambda each: each.depth):  # The latest choice stands.
            self._strengths |= parent.strengths
            self._votes |= parent.votes
        self._coefficients = {
            name: np.zeros((self._count, len(strengths))) for name, strengths in self._strengths.items()
        }
        for place, parent in enumerate(parents):
            for name, coefficients in parent.coefficients.items():
                self._coefficients[name][place * width : (place + 1) * width] = coefficients

    def carried(self, own: Mapping[str, int]) -> Carried:
        """For an agent whose features have so many columns each."""
        none = np.zeros((self._count, 0))
        held = [self._coefficients.get(name, np.zeros((self._count, size))) for name, size in own.items()]
        weighted = [
            each * np.sqrt(self._strengths[name])
            for name, each in self._coefficients.items()
            if name not in own
        ]
        others = np.hstack([none, *weighted])
        before = max(
            (self._strengths[name].max(initial=0.0) for name in own if name in self._strengths), default=0.0
        )
        root, votes = np.asarray(np.linalg.qr(others.T, mode="r")), dict(self._votes)
        vote = votes.pop(json.dumps(list(own)), None)
        return Carried(
            np.hstack([none, *held]), root, others.shape[1], float(before), vote, [*votes.values()]
        )

    def sent(self, own: Mapping[str, int], weights: np.ndarray, penalty: Penalty) -> Effective:
        """Of the message that the agent makes with these weights."""
        on_own, on_heard = np.hsplit(np.atleast_2d(weights), [weights.shape[-1] - self._count])
        on_own = on_own[:, on_own.shape[1] - sum(own.values()) :]  # The intercept is free.
        coefficients = {name: on_heard @ each for name, each in self._coefficients.items()}
        strengths = {name: penalty.relief * each for name, each in self._strengths.items()}
        start = 0
        for name, size in own.items():
            coefficients[name] = coefficients.get(name, 0.0) + on_own[:, start : start + size]
            strengths[name] = penalty.strength * penalty.shares[start : start + size]
            start += size
        votes = self._votes | ({json.dumps(list(own)): penalty.vote} if penalty.vote else {})
        return Effective(coefficients, strengths, dict(list(votes.items())[-_MOST_VOTES:]), self._depth + 1)
