"""The fitted models of one network, wherever they came from."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netagg.data.design import Design
from netagg.errors import InputError
from netagg.models.learners import Model
from netagg.models.levels.columns import Column
from netagg.models.noise import Noise
from netagg.models.turn import Method
from netagg.relay.agents import Agent, ancestry
from netagg.relay.network import Rows, replay
from netagg.words import suggestion


@dataclass(frozen=True)
class Models:
    design: Design
    agents: list[Agent]
    by_agent: Mapping[str, Model]
    """Also for `pooled`."""
    silent: Collection[str]
    method: Method
    noises: Mapping[str, Sequence[Noise]]

    @cached_property
    def pooled(self) -> Agent:
        return Agent("pooled", tuple(self.design.features), ())

    @cached_property
    def _by_name(self) -> dict[str, Agent]:
        return {agent.name: agent for agent in (*self.agents, self.pooled)}

    def find(self, name: str | None) -> Agent:
        """An agent or `pooled` by name, or else the output agent."""
        if name is not None and name not in self._by_name:
            raise InputError(f"there is no agent {name!r}. {suggestion(str(name), self._by_name)}")
        return self.agents[-1] if name is None else self._by_name[name]

    def behind(self, name: str | None) -> list[Agent]:
        """The agents that an agent's logit passes through, ending with itself."""
        return ancestry([self.pooled, *self.agents], [self.find(name).name])

    def replay(self, agents: Sequence[Agent], rows: Rows) -> Iterator[tuple[list[Column], np.ndarray]]:
        """The inputs and logit of each of some agents, which include all their parents."""
        return replay(agents, self.by_agent, rows, self.method.channel)

    def apply(self, name: str | None, rows: Rows) -> tuple[list[Column], np.ndarray]:
        """An agent's inputs and logit on rows that hold the features of the agents `behind` it."""
        return deque(self.replay(self.behind(name), rows), maxlen=1)[0]
