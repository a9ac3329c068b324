"""The protocol on a sample: the agents take their turns in topological order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netagg.models.learners import Trained
from netagg.models.noise import Noise
from netagg.models.solver import Columns, Unconverged
from netagg.models.turn import Message, Method, Standing, take_turn
from netagg.relay.agents import Agent, forgetting
from netagg.relay.network import Rows


class Fitted(NamedTuple):
    """What is left of an agent's turn without its columns."""

    agent: Agent
    trained: Trained
    standing: Standing
    silent: bool
    noises: Sequence[Noise]
    """Of its inputs."""


def fit_agents(
    agents: Sequence[Agent],
    rows: Rows,
    label: np.ndarray,
    method: Method,
    messages: dict[str, Message],
    candidates: Sequence[tuple[str, ...]] = (),
) -> Iterator[tuple[Fitted, Columns, np.ndarray]]:
    """Fit each agent on the first len(label) rows, and give it with its inputs and logit on all.

    `messages` start with those of parents that were fitted earlier, and are used up. If there are
    `candidates`, each agent chooses its features among them.
    """
    method.learner.loss.check(label)
    offers = [rows.offer(features) for features in candidates]
    for agent in forgetting(agents, messages):
        heard = [messages[name] for name in agent.parents]
        try:
            turn = take_turn(agent.name, offers or [rows.offer(agent.features)], label, heard, method)
        except Unconverged as error:
            raise Unconverged(f"agent {agent.name!r}: {error}. Try `fit: {{prior: always}}`.") from None
        messages[agent.name] = turn.message
        placed = agent._replace(features=candidates[turn.choice]) if candidates else agent
        fitted = Fitted(placed, turn.trained, turn.message.standing, turn.silent, turn.inputs.noises)
        yield fitted, turn.inputs.columns, turn.scores
