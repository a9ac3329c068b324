"""Checks and ordering for a network that a user wrote down, agent by agent."""

from collections import Counter
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from netagg.errors import InputError
from netagg.words import suggestion

RESERVED = ("pooled", "row", "split")
"""Result tables use these names beside those of agents."""

Wiring = dict[str, tuple[str, ...]]
"""Each agent's parents, with the agents in topological order."""


def in_order(parents: Mapping[str, Sequence[str]], key: str) -> Wiring:
    """The agents in topological order, with ties as written."""
    if not parents:
        raise InputError("the network has no agents.", key)
    for name, heard in parents.items():
        if name in RESERVED or not name.strip():
            raise InputError(
                f"{name!r} cannot name an agent: {', '.join(RESERVED)} and blanks are taken.", key
            )
        for parent, times in Counter(heard).items():
            if parent not in parents:
                raise InputError(
                    f"unknown parent {parent!r}. {suggestion(parent, parents)}", f"{key}.{name}.parents"
                )
            if times > 1:
                raise InputError(f"{parent!r} is listed twice.", f"{key}.{name}.parents")
    written = {name: index for index, name in enumerate(parents)}
    if all(written[parent] < written[name] for name, heard in parents.items() for parent in heard):
        return {name: tuple(heard) for name, heard in parents.items()}
    sorter = TopologicalSorter(parents)
    try:
        sorter.prepare()
    except CycleError as error:
        raise InputError(f"the network has a cycle: {' -> '.join(error.args[1])}.", key) from None
    ready: list[tuple[int, str]] = []
    wiring = {}
    while sorter.is_active():
        for name in sorter.get_ready():
            heappush(ready, (written[name], name))
        name = heappop(ready)[1]
        wiring[name] = tuple(parents[name])
        sorter.done(name)
    return wiring
