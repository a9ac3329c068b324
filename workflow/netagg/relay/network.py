"""The flow of logits through a network."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from netagg.models.noise import EXACT, Noise
from netagg.models.solver import Columns, combine
from netagg.relay.agents import Agent, forgetting


@dataclass(frozen=True)
class Rows:
    """Columns as they are fitted. A feature has several where it is made of indicators."""

    count: int
    intercept: Columns
    """One column, or none."""
    features: dict[str, list[np.ndarray]]
    rounded: Mapping[str, Noise] = field(default_factory=dict)
    """The noise in the first column of each feature that has any."""

    def own(self, features: Sequence[str]) -> list[np.ndarray]:
        return [*self.intercept, *(column for name in features for column in self.features[name])]

    def noises(self, features: Sequence[str]) -> list[Noise]:
        """For each of the `own` columns."""
        noises = [EXACT] * len(self.intercept)
        for name in features:
            noises += [self.rounded.get(name, EXACT), *[EXACT] * (len(self.features[name]) - 1)]
        return noises

    def inputs(self, agent: Agent, logits: Mapping[str, np.ndarray], probabilities: bool) -> list[np.ndarray]:
        """An agent's columns, in the order of its weights: intercept, features, parents."""
        heard = [logits[parent] for parent in agent.parents]
        return self.own(agent.features) + ([sigmoid(logit) for logit in heard] if probabilities else heard)


def unit_rows(widths: Mapping[str, int], intercept: bool) -> Rows:
    """One row per fitted column, the intercept first. A linear model's logits there are its coefficients."""
    count = intercept + sum(widths.values())
    units = iter(np.eye(count))
    constant = [next(units)] if intercept else []
    return Rows(
        count, constant, {name: [next(units) for _ in range(width)] for name, width in widths.items()}
    )


def sigmoid(logit: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-logit, 700)))


def replay(
    agents: Sequence[Agent], weights: Mapping[str, np.ndarray], rows: Rows, probabilities: bool = False
) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """Each agent's inputs and logit on any rows, from its fitted weights."""
    logits: dict[str, np.ndarray] = {}
    for agent in forgetting(agents, logits):
        inputs = rows.inputs(agent, logits, probabilities)
        logits[agent.name] = combine(inputs, weights[agent.name], rows.count)
        yield inputs, logits[agent.name]


def best_candidate(gains: np.ndarray, noise: float) -> int:
    """The first candidate whose gain is within a relative 1e-9, or rounding noise, of the largest."""
    top = gains.max()
    return int(np.argmax(gains >= top - 1e-9 * abs(top) - noise))
