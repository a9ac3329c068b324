"""What travels between parties."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netagg.relay.agents import Agent, forgetting
from netagg.relay.layout import Layout


class Delivery(NamedTuple):
    agent: str
    """Whose message it is."""
    sender: str
    receiver: str
    """Both are parties."""
    turn: int
    """The place, from 0, of the receiver's first agent to hear it."""


def deliveries(layout: Layout, agents: Sequence[Agent]) -> Iterator[Delivery]:
    """In order, each message once for each other party that gets it. `agents` are all that took a turn."""
    holders: dict[str, list[str]] = {}  # The sender, and then the receivers so far.
    for turn, agent in enumerate(forgetting(agents, holders)):
        party = layout.party(agent)
        holders[agent.name] = [party]
        for name in agent.parents:
            if party not in holders[name]:
                holders[name].append(party)
                yield Delivery(name, holders[name][0], party, turn)


def columns_sent(layout: Layout, agents: Sequence[Agent], count: int) -> np.ndarray:
    """The deliveries so far at each of the first `count` agents. The last of them also has any later ones."""
    return bytes_sent(layout, agents, [1] * len(agents), count)


def bytes_sent(layout: Layout, agents: Sequence[Agent], sizes: Sequence[int], count: int) -> np.ndarray:
    """The same in bytes, from the size of each agent's message."""
    size, sent = dict(zip((agent.name for agent in agents), sizes, strict=True)), [0] * count
    for each in deliveries(layout, agents):
        sent[min(each.turn, count - 1)] += size[each.agent]
    return np.cumsum(sent)
