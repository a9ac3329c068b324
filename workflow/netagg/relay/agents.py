"""Agents on a DAG."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple


class Agent(NamedTuple):
    name: str
    features: tuple[str, ...]
    parents: tuple[str, ...]


def forgetting(agents: Sequence[Agent], *memories: dict[str, Any]) -> Iterator[Agent]:
    """The agents in turn. After each, the `memories` lose the agents that no later one hears."""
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
