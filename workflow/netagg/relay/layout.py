"""The outcome of partitioning: every agent with its features, parents and party."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from netagg.relay.agents import Agent
from netagg.store.artefact import Artefact, Draft

FINAL = "final"
"""The agent that follows all others where labels are flipped."""


@dataclass(frozen=True)
class Layout:
    agents: list[Agent]
    """In topological order. Greedy agents have no features yet."""
    candidates: tuple[tuple[str, ...], ...]
    per_pass: int | None
    """On a path, the agents that make up one pass."""
    parties: dict[str, list[str]]
    """The named ones, with their features."""
    order: Sequence[str] = ()
    """The parties that the agents take in turn, if they do."""
    drawn: bool = False
    """Whether features are drawn at random, so that each agent is a party of its own."""
    label_party: str = ""
    """Where labels are flipped, the one that has the true ones."""

    def party(self, agent: Agent) -> str:
        """Whose turn an agent takes. A greedy one must have chosen its features."""
        if self.label_party and agent.name == FINAL:
            return self.label_party
        return self._by_agent.get(agent.name) or self._holder(agent)

    def label_holder(self, holders: Sequence[str]) -> str:
        """The first of the `holders`, whose files have the label. Without any, the first party."""
        named = [party for party in (*holders, *self.order, *self.parties) if party in self.parties]
        return named[0] if named else self.party(self.agents[0])

    def turns(self, agents: Sequence[Agent]) -> list[int]:
        """The place of each of a run's agents, which settles its round. The final one has its parent's."""
        places = list(range(len(agents)))
        if self.label_party:
            places[-1] = [agent.name for agent in agents].index(agents[-1].parents[0])
        return places

    @cached_property
    def _by_agent(self) -> dict[str, str]:
        if self.order:
            return {agent.name: self.order[at % len(self.order)] for at, agent in enumerate(self.agents)}
        return {agent.name: agent.name for agent in self.agents} if self.drawn else {}

    @cached_property
    def _by_features(self) -> dict[frozenset[str], str]:
        return {frozenset(columns): party for party, columns in reversed(self.parties.items())}

    def _holder(self, agent: Agent) -> str:
        """The named party with all its features. Or else agents with the same features make one."""
        if not (held := frozenset(agent.features)):
            return agent.name
        if held not in self._by_features:
            if len(held) == 1 and (self.per_pass or self.candidates):
                unnamed = agent.features[0]
            else:
                unnamed = self._first_with.get(held, agent.name)
            named = (party for party, columns in self.parties.items() if held.issubset(columns))
            self._by_features[held] = next(named, unnamed)
        return self._by_features[held]

    @cached_property
    def _first_with(self) -> dict[frozenset[str], str]:
        return {frozenset(agent.features): agent.name for agent in reversed(self.agents)}

    def parties_of(self, fitted: Sequence[Agent]) -> Mapping[str, Sequence[str]]:
        """The named parties, or else the sets of features that the `fitted` agents hold."""
        if self.parties:
            return self.parties
        held: dict[frozenset[str], tuple[str, Sequence[str]]] = {}
        for agent in fitted:
            if agent.features:
                held.setdefault(frozenset(agent.features), (self.party(agent), agent.features))
        return dict(held.values())

    def write(self, out: Draft, index: int) -> None:
        out.write_json(f"{index}/layout.json", {each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def read(cls, partition: Artefact, index: int) -> "Layout":
        stored = partition.read_json(f"{index}/layout.json")
        agents = [
            Agent(name, tuple(features), tuple(parents)) for name, features, parents in stored["agents"]
        ]
        return cls(**stored | {"agents": agents, "candidates": tuple(map(tuple, stored["candidates"]))})


def holders(parties: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each feature, the first party that has it."""
    return {feature: party for party in reversed(list(parties)) for feature in parties[party]}
