"""The few numbers that go with a column of scores. None is a coefficient, and none is named after a column.

A turn needs the inner products between its messages' coefficients on another party's columns: for the
penalty, and for the rounding error that those columns came with. So each party gives its part of a message
in an orthonormal basis that it keeps to itself. That keeps the inner products, and shows nothing else.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from netagg.data.design import Design
from netagg.models.learners import Vote
from netagg.models.noise import Noise
from netagg.models.turn import Standing
from netagg.relay.effective import Effective

Weights = dict[str, np.ndarray]
"""By agent, the weights that a linear message gives to what that agent added from its own columns."""


class Bookkeeping(NamedTuple):
    standing: Standing
    effective: Effective | None
    weights: Weights | None


def weights_of(name: str, coefficients: np.ndarray, heard: Sequence[Weights]) -> Weights:
    """For an agent whose last `coefficients` are on messages with the `heard` weights."""
    width, count = len(coefficients := np.atleast_2d(coefficients)), coefficients.shape[1]
    weights: Weights = {}
    for place, parent in enumerate(heard):
        start = count - (len(heard) - place) * width
        for agent, weight in parent.items():
            weights[agent] = weights.get(agent, 0.0) + coefficients[:, start : start + width] @ weight
    return weights | {name: np.eye(width)}


class _Basis:
    """It grows by what is new in each vector that it hides."""

    def __init__(self, rows: Sequence[Sequence[float]], size: int) -> None:
        self.rows = np.reshape(rows, (len(rows), size))

    def hide(self, vectors: np.ndarray) -> np.ndarray:
        for vector in vectors:
            new = vector - self.rows @ vector @ self.rows
            if len(self.rows) < len(vector) and np.linalg.norm(new) > 1e-15 * np.linalg.norm(vector):
                for _ in range(2):  # A small remainder is not yet at right angles to the rest.
                    new = new - self.rows @ new @ self.rows
                    new /= np.linalg.norm(new)
                self.rows = np.vstack([self.rows, new])
        return np.asarray(vectors @ self.rows.T)

    def show(self, hidden: np.ndarray) -> np.ndarray:
        return np.asarray(hidden @ self.rows[: hidden.shape[-1]])


class Translator:
    """Between a party's own terms and what travels. `private` carries its bases from turn to turn."""

    def __init__(self, me: str, design: Design, private: Mapping[str, Any]) -> None:
        self._me, self._widths = me, {name: len(terms) for name, terms in design.terms_of.items()}
        self._rounded = [term.name for term in design.terms if term.rounding]
        self._penalty = _Basis(private.get("penalty", []), len(design.terms))
        self._rounding = _Basis(private.get("rounding", []), len(self._rounded))
        self._shares = np.array(private.get("shares", []))
        self._vote_key = json.dumps(design.features)

    @property
    def private(self) -> dict[str, Any]:
        arrays = {"penalty": self._penalty.rows, "rounding": self._rounding.rows, "shares": self._shares}
        return {name: values.tolist() for name, values in arrays.items()}

    def outgoing(self, kept: Bookkeeping) -> dict[str, Any]:
        standing, effective, weights = kept
        return {
            "loss": float(standing.loss),
            "constant": bool(standing.constant),
            "rounding_errors": [self._noise_out(noise)._asdict() for noise in standing.noises],
            "penalty": effective and self._effective_out(effective),
            "weights_on_turns": weights and {agent: each.tolist() for agent, each in weights.items()},
        }

    def incoming(self, body: Mapping[str, Any]) -> Bookkeeping:
        noises = [self._noise_in(Noise(**each)) for each in body["rounding_errors"]]
        effective, weights = body["penalty"], body["weights_on_turns"]
        return Bookkeeping(
            Standing(body["loss"], body["constant"], noises),
            effective and self._effective_in(effective),
            weights and {agent: np.array(each) for agent, each in weights.items()},
        )

    def _noise_out(self, noise: Noise) -> Noise:
        shared = dict(noise.shared)
        if any(own := [shared.pop(name, 0.0) for name in self._rounded]):
            hidden = self._rounding.hide(np.array([own]))[0].tolist()
            shared |= {f"{self._me}/{place}": part for place, part in enumerate(hidden)}
        return noise._replace(shared=shared)

    def _noise_in(self, noise: Noise) -> Noise:
        shared = dict(noise.shared)
        if any(hidden := [shared.pop(f"{self._me}/{at}", 0.0) for at in range(len(self._rounding.rows))]):
            shared |= dict(zip(self._rounded, self._rounding.show(np.array(hidden)).tolist(), strict=True))
        return noise._replace(shared=shared)

    def _effective_out(self, effective: Effective) -> dict[str, Any]:
        """To the others, a party is one feature with the same strength on all its columns."""
        coefficients, strengths = dict(effective.coefficients), dict(effective.strengths)
        if self._widths:
            own = np.concatenate([strengths.pop(name) for name in self._widths])
            self._shares = own / own.max()
            weighted = np.hstack([coefficients.pop(name) for name in self._widths]) * np.sqrt(self._shares)
            coefficients[self._me] = self._penalty.hide(weighted)
            strengths[self._me] = np.full(len(own), own.max())
        return {
            "parties": {
                party: {
                    "columns": len(strengths[party]),
                    "strength": float(strengths[party][0]),
                    "root_of_inner_products": np.trim_zeros(hidden, "b", axis=1).tolist(),
                }
                for party, hidden in coefficients.items()
            },
            "votes": {self._me if key == self._vote_key else key: v for key, v in effective.votes.items()},
            "depth": effective.depth,
        }

    def _effective_in(self, sent: Mapping[str, Any]) -> Effective:
        coefficients, strengths = dict[str, np.ndarray](), dict[str, np.ndarray]()
        for party, part in sent["parties"].items():
            hidden = np.array(part["root_of_inner_products"])
            if party == self._me:
                ends = np.cumsum(list(self._widths.values()))[:-1]
                own = np.hsplit(self._penalty.show(hidden) / np.sqrt(self._shares), ends)
                coefficients |= dict(zip(self._widths, own, strict=True))
                strengths |= dict(
                    zip(self._widths, np.split(part["strength"] * self._shares, ends), strict=True)
                )
            else:
                coefficients[party] = np.pad(hidden, ((0, 0), (0, part["columns"] - hidden.shape[1])))
                strengths[party] = np.full(part["columns"], part["strength"])
        votes = {self._vote_key if key == self._me else key: Vote(*v) for key, v in sent["votes"].items()}
        return Effective(coefficients, strengths, votes, sent["depth"])
