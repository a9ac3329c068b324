"""Depth, coverage and the bounds on excess that follow from them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from netagg.relay.agents import Agent, forgetting


class Paths(NamedTuple):
    """For each agent, the longest path that ends at it. NaN marks a path that has not seen every feature."""

    depth: np.ndarray
    previous: list[str | None]
    """The agent before it on that path."""
    coverage: np.ndarray
    """The smallest M such that every M agents in a row see all features (Definition 3.7)."""
    window: np.ndarray
    """The fewest last agents that see all features between them (the m of Lemma 3.6)."""
    window_start: np.ndarray
    """The position of the first of those among all agents."""


def trace_paths(agents: Sequence[Agent], features: Sequence[str], without: Collection[str] = ()) -> Paths:
    """Of equally long paths, prefer the better coverage, then more features seen, then the first parent.

    Paths avoid the agents in `without`, whose own depth is then 0.
    """
    place = {name: index for index, name in enumerate(features)}
    position = {agent.name: index for index, agent in enumerate(agents)}
    depth, gap = [0] * len(agents), [0] * len(agents)
    previous: list[str | None] = [None] * len(agents)
    coverage, window = np.full(len(agents), np.nan), np.full(len(agents), np.nan)
    window_start = np.arange(len(agents))
    last_seen: dict[str, np.ndarray] = {}  # For each feature, the position of the last agent to see it.
    for index, agent in enumerate(forgetting(agents, last_seen)):
        if agent.name in without:
            continue
        parents = [position[name] for name in agent.parents if name not in without]
        depth[index] = 1 + max((depth[parent] for parent in parents), default=0)
        own = [place[name] for name in agent.features]
        options = []
        for parent in [parent for parent in parents if depth[parent] == depth[index] - 1] or [-1]:
            seen = last_seen[agents[parent].name].copy() if parent >= 0 else np.full(len(features), -1)
            seen[own] = index
            oldest = int(seen.min(initial=index))
            span = depth[index] + 1 - (depth[oldest] if oldest >= 0 else 0)
            options.append((max(span, gap[parent] if parent >= 0 else 0), span, oldest, parent, seen))
        if len(options) > 1:
            options.sort(key=lambda option: (option[0], np.count_nonzero(option[-1] < 0)))
        gap[index], span, oldest, parent, last_seen[agent.name] = options[0]
        previous[index] = agents[parent].name if parent >= 0 else None
        if oldest >= 0:
            coverage[index], window[index], window_start[index] = gap[index], span, oldest
    return Paths(np.array(depth), previous, coverage, window, window_start)


def upper_bound(paths: Paths, size: float) -> np.ndarray:
    """Theorem 3.8, where `size` is B times Bx."""
    return size * paths.coverage / np.sqrt(paths.depth)


def rate_bound(paths: Paths, size: float) -> np.ndarray:
    """The M^2/D bound that follows from Lemmas 3.5 and 3.6."""
    return (size**2 * paths.coverage / 2 + np.log(2)) / np.floor(paths.depth / paths.coverage)


def window_bound(paths: Paths, size: float, loss: np.ndarray) -> np.ndarray:
    """Lemma 3.6, which with Lemma 3.5 bounds the excess by the recent fall in loss."""
    return size * np.sqrt(paths.window * np.maximum(loss[paths.window_start] - loss, 0.0) / 2)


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
