"""The flow of logits through a network."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from netagg.errors import on_behalf_of
from netagg.models.channels import Channel, Sections
from netagg.models.folds import Folds
from netagg.models.learners import Model
from netagg.models.levels.columns import Column
from netagg.models.losses import columns_of
from netagg.models.noise import EXACT, Noise
from netagg.models.turn import Own
from netagg.relay.agents import Agent, forgetting


@dataclass(frozen=True)
class Rows:
    """Columns as they are fitted. A feature has several where it is made of indicators."""

    count: int
    intercept: Sequence[np.ndarray]
    """One column, or none."""
    features: dict[str, list[Column]]
    rounded: Mapping[str, Noise] = field(default_factory=dict)
    """The noise in the first column of each feature that has any."""
    coded: Collection[str] = ()
    """The features whose one column holds a text's levels as codes."""
    folds: Folds | None = None
    """Of the first rows, if those are the ones that models are fitted on."""
    sections: Sections | None = None
    """New rows have none."""

    def own(self, features: Sequence[str]) -> list[Column]:
        return [*self.intercept, *(column for name in features for column in self.features[name])]

    def widths(self, features: Sequence[str]) -> dict[str, int]:
        return {name: len(self.features[name]) for name in features}

    def noises(self, features: Sequence[str]) -> list[Noise]:
        """For each of the `own` columns."""
        noises = [EXACT] * len(self.intercept)
        for name in features:
            noises += [self.rounded.get(name, EXACT), *[EXACT] * (len(self.features[name]) - 1)]
        return noises

    def offer(self, features: Sequence[str]) -> Own:
        """What an agent with these features brings to its turn."""
        columns, coded = self.own(()), []
        for name in features:
            if name in self.coded:
                coded.append(len(columns))
            columns += self.features[name]
        noises, intercept = self.noises(features), bool(self.intercept)
        return Own(columns, noises, intercept, self.count, coded, self.folds, self.sections)


def unit_rows(widths: Mapping[str, int], intercept: bool) -> Rows:
    """One row per fitted column, the intercept first. A linear model's logits there are its coefficients."""
    count = intercept + sum(widths.values())
    spike = np.eye(1, 2 * count, count)[0]  # The rows of the identity overlap in it.
    units = (spike[count - place : 2 * count - place] for place in range(count))
    constant = [next(units)] if intercept else []
    return Rows(
        count, constant, {name: [next(units) for _ in range(width)] for name, width in widths.items()}
    )


def replay(
    agents: Sequence[Agent], models: Mapping[str, Model], rows: Rows, channel: Channel | None = None
) -> Iterator[tuple[list[Column], np.ndarray]]:
    """Each agent's inputs (intercept, features, messages) and scores on any rows, from its fitted model."""
    sent: dict[str, list[np.ndarray]] = {}
    for agent in forgetting(agents, sent):
        inputs = rows.own(agent.features) + [column for parent in agent.parents for column in sent[parent]]
        with on_behalf_of(f"agent {agent.name!r}"):
            scores = models[agent.name].predict(inputs, rows.count, rows.folds)
        sent[agent.name] = columns_of(channel.send(scores, agent.name, rows.sections) if channel else scores)
        yield inputs, scores
