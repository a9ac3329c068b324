"""The protocol on a sample (section 2.3): each agent fits its own features and its parents' logits."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netagg.models.noise import Noise, of_logit
from netagg.models.solver import Solution, Unconverged, combine, minimise
from netagg.relay.agents import Agent, Protocol, forgetting
from netagg.relay.network import Rows, best_candidate


class Standing(NamedTuple):
    """What a child needs to know of a parent, besides its logit."""

    loss: float
    constant: bool
    noise: Noise


class Fitted(NamedTuple):
    agent: Agent
    solution: Solution
    standing: Standing
    silent: bool
    noises: list[Noise]
    """Of its inputs."""


def fit_agents(
    agents: Sequence[Agent],
    rows: Rows,
    label: np.ndarray,
    protocol: Protocol,
    logits: dict[str, np.ndarray],
    standings: dict[str, Standing],
) -> Iterator[tuple[Fitted, list[np.ndarray], np.ndarray]]:
    """Fit agents in topological order on the first len(label) rows, with their inputs and logits on all.

    `logits` and `standings` start with the parents that were fitted earlier, and are used up.
    """
    for agent in forgetting(agents, logits, standings):
        try:
            fitted, inputs = _fit_agent(agent, rows, label, protocol, logits, standings)
        except Unconverged as error:
            raise Unconverged(f"agent {agent.name!r}: {error}. Try `fit: {{prior: always}}`.") from None
        logits[agent.name] = combine(inputs, fitted.solution.weights, rows.count)
        standings[agent.name] = fitted.standing
        yield fitted, inputs, logits[agent.name]


def _fit_agent(
    agent: Agent,
    rows: Rows,
    label: np.ndarray,
    protocol: Protocol,
    logits: Mapping[str, np.ndarray],
    standings: Mapping[str, Standing],
) -> tuple[Fitted, list[np.ndarray]]:
    parents = [standings[name] for name in agent.parents]
    best = min(range(len(parents)), key=lambda index: parents[index].loss, default=None)

    def solve(agent: Agent) -> tuple[Agent, list[np.ndarray], list[Noise], Solution]:
        inputs = rows.inputs(agent, logits, protocol.probabilities)
        start = np.zeros(len(inputs))
        if best is not None and not protocol.probabilities:
            start[best - len(parents)] = 1.0
        noises = rows.noises(agent.features) + [parent.noise for parent in parents]
        return agent, inputs, noises, minimise(inputs, label, start, noises)

    if protocol.candidates:
        trials = [solve(agent._replace(features=features)) for features in protocol.candidates]
        before = np.log(2) if best is None else parents[best].loss
        gains = np.array([before - solution.loss for *_, solution in trials])
        agent, inputs, noises, solution = trials[best_candidate(gains, noise=1e-15)]
    else:
        agent, inputs, noises, solution = solve(agent)

    uninformed = all(parent.constant for parent in parents)
    freedom = solution.rank - len(rows.intercept)
    silent = False
    if protocol.silence is not None and uninformed and freedom > 0:
        from scipy.special import chdtrc

        null = minimise(rows.intercept, label)
        silent = bool(
            chdtrc(freedom, max(0.0, 2 * len(label) * (null.loss - solution.loss))) >= protocol.silence
        )
        if silent:
            unused = (0, len(inputs) - len(rows.intercept))
            solution = null._replace(
                weights=np.pad(null.weights, unused),
                root=np.pad(null.root, unused),
                sizes=np.pad(null.sizes, unused),
                identified=np.pad(null.identified, unused),
            )
    noise = of_logit(agent.name, noises, solution.weights, solution.sizes)
    standing = Standing(solution.loss, silent or (uninformed and freedom <= 0), noise)
    return Fitted(agent, solution, standing, silent, noises), inputs
