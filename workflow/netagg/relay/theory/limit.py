"""The infinite-sample protocol for Gaussian features: a chain of projections, and one root for each."""

from collections.abc import Mapping, Sequence
from math import hypot, inf
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgelss

from netagg.models.linear import LinearModel
from netagg.models.rank import PARENT_TOLERANCE
from netagg.models.turn import best_candidate
from netagg.relay.agents import Agent, forgetting
from netagg.relay.memory import Memory
from netagg.relay.theory.gaussian import Population


class Limit(NamedTuple):
    agents: list[Agent]
    """With the features that greedy agents chose, and the parents that a memory adds."""
    weights: dict[str, np.ndarray]
    excess: np.ndarray
    spreads: dict[str, float]
    """The standard deviation of each agent's score."""
    stopped_by: str | None = None

    @property
    def models(self) -> dict[str, LinearModel]:
        return {name: LinearModel(weights) for name, weights in self.weights.items()}


def run_limit(
    agents: Sequence[Agent],
    population: Population,
    features: Sequence[str],
    candidates: Sequence[tuple[str, ...]] = (),
    parties: Mapping[str, str] | None = None,
    until: tuple[float, int] | None = None,
) -> Limit:
    """Every agent's population minimiser. `features` names the rows of the population's loadings.

    Given each agent's party, the `parties` have memory. `until` is the least gain, and a pass's agents.
    """
    vectors = dict(zip(features, population.loadings, strict=True))
    offered = _stack(candidates, vectors, len(population.truth))
    nothing = np.zeros(len(population.truth))
    sent: dict[str, np.ndarray] = {}
    variance: dict[str, float] = {}
    placed, weights = [], {}
    level, stopped_by = population.null_excess, None
    rounding, doubled = (1e-13 * population.spread) ** 2, 2 * population.truth
    turns = Memory(lambda agent: parties[agent.name]).turns if parties else forgetting
    for agent in turns(agents, sent):
        heard = [sent[name] for name in agent.parents]
        best = max(agent.parents, key=variance.__getitem__, default=None)
        start = nothing if best is None else sent[best]
        if candidates:
            shared = np.broadcast_to(
                np.reshape(heard, (-1, len(start))), (len(offered), len(heard), len(start))
            )
            _, corrections = _project(np.concatenate([offered, shared], axis=1), population.truth - start)
            choice = best_candidate((corrections**2).sum(axis=1), noise=rounding)
            agent = agent._replace(features=candidates[choice])
        inputs = [*(vectors[name] for name in agent.features), *heard]
        weight, projection = np.zeros(len(inputs)), start
        if inputs:
            step, correction = _project(np.array(inputs), population.truth - start)
            # A correction that is only rounding must be exactly zero, or the next agent would rescale it.
            if correction.dot(correction) > rounding:
                weight, projection = step, start + correction
        if best is not None:
            weight[len(agent.features) + agent.parents.index(best)] += 1.0
        # In this form, an error in the projection counts only by its square.
        variance[agent.name] = max(float(projection.dot(doubled - projection)), 0.0)
        sent[agent.name] = projection
        weights[agent.name] = weight
        placed.append(agent)
        if until and len(placed) % until[1] == 0:
            before, level = level, population.best_excess(np.array([variance[agent.name]]))[0]
            if before - level < until[0]:
                stopped_by = "until"
                break

    variances = np.array(list(variance.values()))
    scales = population.best_scale(np.sqrt(variances))
    scale, spreads = dict(zip(variance, scales.tolist(), strict=True)), scales * np.sqrt(variances)
    for agent in placed:
        weights[agent.name] *= [scale[agent.name]] * len(agent.features) + [
            scale[agent.name] / scale[parent] for parent in agent.parents
        ]
    excess = np.maximum(population.excess(spreads, scales * variances), 0.0)
    return Limit(placed, weights, excess, dict(zip(variance, spreads.tolist(), strict=True)), stopped_by)


def _stack(groups: Sequence[tuple[str, ...]], vectors: Mapping[str, np.ndarray], size: int) -> np.ndarray:
    """The groups' vectors, padded with zeros to one shape."""
    stack = np.zeros((len(groups), max(map(len, groups), default=0), size))
    for index, group in enumerate(groups):
        for place, name in enumerate(group):
            stack[index, place] = vectors[name]
    return stack


def _project(inputs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares weights and projection of `target` on the rows of `inputs`, or of each in a stack."""
    if inputs.ndim == 2 and len(inputs) <= len(target) <= 16:  # The same in few calls, as they are the cost.
        norms = np.array([hypot(*row) or inf for row in inputs.tolist()])
        weights = dgelss(inputs.T / norms, target, PARENT_TOLERANCE)[1][: len(inputs)] / norms
        return weights, weights.dot(inputs)
    norms = np.sqrt(np.vecdot(inputs, inputs))
    norms[norms == 0] = inf
    left, values, right = np.linalg.svd(inputs / norms[..., None], full_matrices=False)
    kept = values > PARENT_TOLERANCE * values[..., :1]
    parts = right @ target * kept
    weights = np.matvec(left, parts / np.where(kept, values, 1.0)) / norms
    return weights, np.vecmat(weights, inputs)
