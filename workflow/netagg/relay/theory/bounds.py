"""Depth, and the bounds on excess that follow from the paths of a network."""

from collections.abc import Collection, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from netagg.relay.agents import Agent
from netagg.relay.theory.coverage import covered_paths
from netagg.relay.theory.targets import Form


class Bounds(NamedTuple):
    """For each agent, the least bound from any path to it or to an ancestor. NaN where there is none."""

    upper_bound: np.ndarray
    """Theorem 3.8."""
    coverage: np.ndarray
    covered_depth: np.ndarray
    """The M and D that give it."""
    rate_bound: np.ndarray
    """The M^2/D bound that follows from Lemmas 3.5 and 3.6."""
    window_bound: np.ndarray
    """Lemma 3.6, which with Lemma 3.5 bounds the excess by the recent fall in loss."""
    residual_bound: np.ndarray
    """Lemma 3.6 on paths to the agent itself. It bounds the residual term, which a child does not inherit."""
    complete: bool
    """Whether every path was tried."""


def longest_paths(agents: Sequence[Agent]) -> tuple[np.ndarray, list[str | None]]:
    """Each agent's depth, and the first of its deepest parents."""
    depth: dict[str, int] = {}
    previous = []
    for agent in agents:
        previous.append(parent := max(agent.parents, key=depth.__getitem__, default=None))
        depth[agent.name] = 1 if parent is None else depth[parent] + 1
    return np.array(list(depth.values())), previous


def upper_bounds(
    agents: Sequence[Agent],
    features: Sequence[str],
    size: float,
    loss: np.ndarray,
    form: Form,
    silent: Collection[str] = (),
    rounding: np.ndarray | float = 0.0,
) -> Bounds:
    """`size` is B times Bx. A child's loss is at most its parent's, so it inherits its parent's bounds.

    Silent agents are no minimisers: they have no bounds, and paths avoid them. `rounding` is a loss's error.
    """
    # Under a square root, a fall in loss that is too small to measure still allows an excess.
    unseen = (rounding + np.full(len(agents), 1e-15 * form.unit)).tolist()
    (search, complete), losses = (
        covered_paths(tuple(agents), tuple(features), frozenset(silent)),
        loss.tolist(),
    )
    position = {agent.name: index for index, agent in enumerate(agents)}
    theorem = [(inf, inf, inf)] * len(agents)  # The spacing, M and D.
    rate, window, own = ([inf] * len(agents) for _ in range(3))
    for index, (agent, paths) in enumerate(zip(agents, search, strict=True)):
        if agent.name in silent:
            continue
        for m, start in paths.windows:
            own[index] = min(own[index], m * (max(losses[start] - losses[index], 0.0) + unseen[index]))
        for m, d in paths.ends:
            theorem[index] = min(theorem[index], (form.spacing(m, d), m, d))
            rate[index] = min(rate[index], (size * size * m / form.curvature + form.fall) / (d // m))
        window[index] = own[index]
        for name in agent.parents:
            parent = position[name]
            theorem[index] = min(theorem[index], theorem[parent])
            rate[index] = min(rate[index], rate[parent])
            window[index] = min(window[index], window[parent])
    found = np.column_stack([theorem, rate, window, own])
    spacing, coverage, depth, rates, windows, owns = np.where(np.isinf(found), np.nan, found).T.copy()
    return Bounds(
        upper_bound=size * np.sqrt(form.factor * spacing),
        coverage=coverage,
        covered_depth=depth,
        rate_bound=rates,
        window_bound=size * np.sqrt(windows / form.curvature),
        residual_bound=size * np.sqrt(owns / form.curvature),
        complete=complete,
    )


def reachable_variance(agents: Sequence[Agent], features: Sequence[str]) -> np.ndarray:
    """On the hard instance, the share of the true logit's variance within each agent's reach (Lemma 4.2)."""
    k = len(features)
    reached: dict[str, int] = {}
    for agent in agents:
        m = max((reached[parent] for parent in agent.parents), default=0)
        while m < k and features[k - m - 1] in agent.features:
            m += 1
        reached[agent.name] = m
    counts = np.array(list(reached.values()))
    return np.where(counts < k, counts / (counts + 1), 1.0)
