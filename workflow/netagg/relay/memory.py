"""On a path, an agent also hears the messages that its party has sent or received."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from netagg.config.exchange import most_remembered
from netagg.models.rank import DATA_TOLERANCE, PARENT_TOLERANCE
from netagg.relay.agents import Agent

_FEWEST_ROWS = 20
"""Messages of a few levels that differ in fewer rows count as one, or a fit may separate those rows."""


@dataclass
class Memory:
    """Which messages each party keeps: those that add a direction to its later ones."""

    party: Callable[[Agent], str]
    columns: Callable[[Any], np.ndarray] = np.asarray
    """A message's values on the training rows."""
    intercept: Sequence[np.ndarray] = ()
    """One column on those rows, or none."""
    step: float | None = None
    """What messages are rounded to."""
    kept: dict[str, list[str]] = field(default_factory=dict)
    """By party, the agents whose messages it has, oldest first."""
    own_channel: bool = False
    """Whether messages may be rounded in a way that only their values show."""

    def turns(self, agents: Sequence[Agent], sent: dict[str, Any], *notes: dict[str, Any]) -> Iterator[Agent]:
        """The agents in turn, with the remembered messages as further parents.

        After each, its own must be in `sent`. That and the `notes` then lose what nobody will hear again.
        """
        last_use = {name: index for index, agent in enumerate(agents) for name in agent.parents}
        keepers = Counter(name for names in self.kept.values() for name in names)
        for index, agent in enumerate(agents):
            party = self.party(agent)
            before = self.kept.get(party, [])
            older = [name for name in before if name not in agent.parents]
            parents = (*self._useful(older, agent.parents, sent), *agent.parents)
            yield agent._replace(parents=parents)
            self.kept[party] = [*parents, agent.name]
            keepers.update(self.kept[party])
            keepers.subtract(before)
            for name in before:
                if not keepers[name] and last_use.get(name, index) <= index:
                    for store in (keepers, sent, *notes):
                        store.pop(name, None)

    def _useful(self, older: list[str], heard: Sequence[str], sent: dict[str, Any]) -> list[str]:
        """Those of the older messages that are no combination of the heard ones and of later useful ones."""
        if not older:
            return []
        names, free = [*heard, *reversed(older)], len(self.intercept)
        columns = np.vstack([*self.intercept, *(self.columns(sent[name]) for name in names)])
        # R has the columns' inner products in a few rows, of which the first is along any intercept.
        triangle = np.asarray(np.linalg.qr(columns.T, mode="r"))[:, free:]
        width = triangle.shape[1] // len(names)
        # Rounded messages this close differ only by rounding, often in so few rows that a fit separates them.
        floor = (self.step or 0.0) / 2 * columns.shape[1] ** 0.5
        rest, useful = triangle[free:].copy(), []
        for place, name in enumerate(names):
            own = np.s_[:, place * width : (place + 1) * width]
            least = PARENT_TOLERANCE * np.linalg.norm(triangle[free:][own])
            least += DATA_TOLERANCE * np.linalg.norm(triangle[own]) + floor
            if self.own_channel and len(gaps := np.diff(np.unique(self.columns(sent[name])))):
                least += gaps.min() * _FEWEST_ROWS**0.5
            directions, sizes, _ = np.linalg.svd(rest[own], full_matrices=False)
            new = directions[:, sizes > least]
            if place >= len(heard):
                if new.shape[1] < (width if self.step else 1):
                    continue
                useful.append(name)
            rest -= new @ (new.T @ rest)
        return useful[: most_remembered(width)][::-1]
