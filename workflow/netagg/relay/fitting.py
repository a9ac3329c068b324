"""The protocol on a sample: the agents take their turns in topological order."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from netagg.errors import on_behalf_of
from netagg.models.learners import Trained
from netagg.models.noise import Noise
from netagg.models.solver import Columns, Unconverged
from netagg.models.turn import Message, Method, Standing, take_turn
from netagg.relay.agents import Agent, forgetting
from netagg.relay.effective import Effective, Heard
from netagg.relay.memory import Memory
from netagg.relay.network import Rows


class Ending(NamedTuple):
    """Why an exchange ends before its last planned agent."""

    reason: str
    """The key of the config that ends it."""
    output: str
    """The agent that has just taken its turn, or an earlier one."""
    column: str = ""
    """The feature that the turn's message would have given away, if that is the reason."""


class Fitted(NamedTuple):
    """What is left of an agent's turn without its columns."""

    agent: Agent
    trained: Trained
    standing: Standing
    silent: bool
    noises: Sequence[Noise]
    """Of its inputs."""
    effective: Effective | None = None
    """Of its message, under a penalty."""
    size: int = 0
    """The bytes of its message."""
    ending: Ending | None = None
    """If no agent follows it."""


StoppingRule = Callable[[Fitted, Message], Ending | None]
"""It is asked after each turn, before that turn's message goes to anyone."""


def fit_agents(
    agents: Sequence[Agent],
    rows: Rows,
    label: np.ndarray,
    method: Method,
    messages: dict[str, Message],
    candidates: Sequence[tuple[str, ...]] = (),
    effective: dict[str, Effective] | None = None,
    rules: Sequence[StoppingRule] = (),
    memory: Memory | None = None,
) -> Iterator[tuple[Fitted, Columns, np.ndarray]]:
    """Fit each agent on the first len(label) rows, and give it with its inputs and logit on all.

    `messages` start with those of parents that were fitted earlier, and are used up. If there are
    `candidates`, each agent chooses its features among them. Under a penalty, those parents need
    their `effective` coefficients too. The first of the `rules` to give an ending ends the exchange.
    What a `memory` keeps is left in `messages` and `effective`.
    """
    method.learner.loss.check(label)
    offers, offer = [rows.offer(features) for features in candidates], lru_cache(256)(rows.offer)
    books = {} if effective is None else effective
    for agent in (memory.turns if memory else forgetting)(agents, messages, books):
        heard = [messages[name] for name in agent.parents]
        choices = offers or [offer(agent.features)]
        if method.penalised:
            parents = Heard([books[name] for name in agent.parents], method.learner.loss.width)
            widths = [rows.widths(features) for features in candidates or [agent.features]]
            choices = [
                own._replace(carried=parents.carried(each)) for own, each in zip(choices, widths, strict=True)
            ]
        try:
            with on_behalf_of(f"agent {agent.name!r}"):
                turn = take_turn(agent.name, choices, label, heard, method)
        except Unconverged as error:
            remedy = "a larger `fit.penalty`" if method.penalised else "`fit: {prior: always}`"
            raise Unconverged(f"agent {agent.name!r}: {error}. Try {remedy}.") from None
        messages[agent.name] = turn.message
        if turn.trained.penalty and turn.trained.solution:
            books[agent.name] = parents.sent(
                widths[turn.choice], turn.trained.solution.weights, turn.trained.penalty
            )
        placed = agent._replace(features=candidates[turn.choice]) if candidates else agent
        fitted = Fitted(
            placed,
            turn.trained,
            turn.message.standing,
            turn.silent,
            turn.inputs.noises,
            books.get(agent.name),
            method.channel.size(turn.message.values, rows.sections),
        )
        for rule in rules:
            if ending := rule(fitted, turn.message):
                yield fitted._replace(ending=ending), turn.inputs.columns, turn.scores
                return
        yield fitted, turn.inputs.columns, turn.scores
