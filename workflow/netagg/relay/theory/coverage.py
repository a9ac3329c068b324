"""The paths of a DAG whose agents see every feature between them (Definition 3.7).

Whether there is such a path is NP-complete. So each agent extends all of its parents' paths as long as
those are few, and otherwise the most promising. Every path that is found gives a valid bound.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from netagg.relay.agents import Agent, forgetting

_MOST_PATHS = 2**15
_MOST_VALUES = 2**25
_LEAST_KEPT = 4


class Path(NamedTuple):
    """A path from an agent without parents."""

    length: int
    window: int = 0
    """The fewest last agents that see all features between them (the m of Lemma 3.6), or 0."""
    window_start: int = 0
    """The position of the first of those among all agents."""
    peaks: tuple[tuple[int, int], ...] = ()
    """Falling values of M, each with the length from which no window of the path has been longer."""
    spacing: float = np.inf
    """The least M² / D among its `covered_ends`."""

    def extended(self, window: int, window_start: int) -> "Path":
        since, kept = self.length + 1, len(self.peaks)
        while kept and self.peaks[kept - 1][0] <= window:
            kept -= 1
            since = self.peaks[kept][1]
        length, peaks = self.length + 1, (*self.peaks[:kept], (window, since))
        spacing = min([m * m / d for m, d in _covered_ends(length, peaks)])
        return Path(length, window, window_start, peaks, spacing)

    def covered_ends(self) -> list[tuple[int, int]]:
        """M and D, where every M in a row of the last D agents see all features. No other pair is better."""
        return _covered_ends(self.length, self.peaks)


def _covered_ends(length: int, peaks: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(m, length - since + m if m < since else length) for m, since in peaks]


class Covered(NamedTuple):
    """What the bounds need of the paths that end at one agent and have seen every feature."""

    windows: tuple[tuple[int, int], ...]
    """Each `window` with its `window_start`."""
    ends: tuple[tuple[int, int], ...]
    """Each M and D."""


@lru_cache(maxsize=2)  # Replicates ask for the same network, with and without its silent agents.
def covered_paths(
    agents: tuple[Agent, ...], features: tuple[str, ...], without: frozenset[str]
) -> tuple[list[Covered], bool]:
    """For each agent, and whether every path was tried."""
    search = _PathSearch(agents, features, without)
    found = [
        Covered(
            tuple({(path.window, path.window_start) for path in paths}),
            tuple({pair for path in paths for pair in path.covered_ends()}),
        )
        for paths in search
    ]
    return found, search.complete


class _PathSearch:
    """Yields for each agent the paths that end at it and have seen every feature."""

    def __init__(
        self, agents: Sequence[Agent], features: Sequence[str], without: Collection[str] = ()
    ) -> None:
        """Paths avoid the agents in `without`."""
        self._agents, self._features, self._without = agents, features, without
        values = sum(len(agent.parents) for agent in agents) * len(features)
        self._most = max(_LEAST_KEPT, min(_MOST_PATHS // len(agents), _MOST_VALUES // max(values, 1)))
        self.complete = True
        """Whether no path has been passed over."""

    def __iter__(self) -> Iterator[list[Path]]:
        count, place = len(self._agents), {name: index for index, name in enumerate(self._features)}
        if len({name for agent in self._agents for name in agent.features}) < len(place):
            yield from ([] for _ in self._agents)
            return
        # A row for each path and a column for each feature: the last agent to see it, as the path's length
        # there times `count`, plus the agent's position. So a row's least value marks its window's start.
        ends: dict[str, tuple[list[Path], np.ndarray]] = {}
        start = [Path(0)], np.zeros((1, len(place)), np.int64)
        for index, agent in enumerate(forgetting(self._agents, ends)):
            if agent.name in self._without:
                yield []
                continue
            heard = [ends[name] for name in agent.parents if name in ends] or [start]
            paths = [path for theirs, _ in heard for path in theirs]
            seen = np.concatenate([theirs for _, theirs in heard])
            here = np.array([(path.length + 1) * count + index for path in paths])
            for name in agent.features:
                seen[:, place[name]] = here
            if len(paths) > self._most:
                kept = _promising(paths, seen // count, self._most)
                paths, seen, self.complete = [paths[row] for row in kept], seen[kept], False
            oldest = (seen.min(axis=1) if place else here).tolist()
            paths = [
                path.extended(path.length + 2 - mark // count, mark % count)
                if mark
                else Path(path.length + 1)
                for path, mark in zip(paths, oldest, strict=True)
            ]
            ends[agent.name] = paths, seen
            yield [path for path in paths if path.window]


def _promising(paths: Sequence[Path], seen_at: np.ndarray, most: int) -> list[int]:
    """The rows of a longest path, and of unlike ones that have seen the most features, most recently."""
    lengths = np.array([path.length for path in paths])
    ages = np.where(seen_at > 0, lengths[:, None] + 2 - seen_at, 0)
    so_far = [path.spacing for path in paths]
    order = np.lexsort((-lengths, np.array(so_far), ages.sum(axis=1), (ages == 0).sum(axis=1)))
    unlike: dict[bytes, int] = {}
    for row in order.tolist():
        unlike.setdefault(ages[row].tobytes(), row)
        if len(unlike) == most - 1:
            break
    return list(dict.fromkeys([*unlike.values(), int(order[lengths[order].argmax()])]))
