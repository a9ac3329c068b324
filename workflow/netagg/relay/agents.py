"""Agents on a DAG, and the rules that they follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class Agent(NamedTuple):
    name: str
    features: tuple[str, ...]
    parents: tuple[str, ...]


@dataclass(frozen=True)
class Protocol:
    """The rules that all agents of a network follow."""

    silence: float | None = None
    """The p-value that an agent must beat to speak while all its parents send constants."""
    probabilities: bool = False
    """Whether agents hear probabilities in place of logits."""
    candidates: tuple[tuple[str, ...], ...] = ()
    """If any, each agent takes the set of features among these that lowers its loss most."""


def forgetting(agents: Sequence[Agent], *memories: dict[str, Any]) -> Iterator[Agent]:
    """The agents in turn. After each, the memories lose the agents that no later one hears."""
    last_use = {name: index for index, agent in enumerate(agents) for name in (agent.name, *agent.parents)}
    for index, agent in enumerate(agents):
        yield agent
        for name in (agent.name, *agent.parents):
            if last_use[name] == index:
                for memory in memories:
                    memory.pop(name, None)


def ancestry(agents: Sequence[Agent], names: Sequence[str]) -> list[Agent]:
    """The named agents and all that they depend on, in the given topological order."""
    needed = set(names)
    for agent in reversed(agents):
        if agent.name in needed:
            needed.update(agent.parents)
    return [agent for agent in agents if agent.name in needed]
