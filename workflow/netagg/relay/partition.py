"""Wire the agents, and share the features out among them."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from netagg.config.features import CyclicFeatures, Features, GreedyFeatures, PartyFeatures
from netagg.config.network import ExplicitNetwork, FileNetwork, Network, PathNetwork, check_size
from netagg.config.streams import stream_seed
from netagg.config.wiring import Wiring
from netagg.data.terms import resolve_feature
from netagg.errors import InputError
from netagg.relay.agents import Agent
from netagg.relay.layout import Layout
from netagg.relay.topology import file_wiring, generated_wiring, path_wiring


@dataclass(frozen=True)
class Offer:
    """The features that there are to share out."""

    features: Sequence[str]
    label: str = "y"
    parties: Mapping[str, list[str]] = field(default_factory=dict)
    label_parties: Sequence[str] = ()

    @cached_property
    def _known(self) -> dict[str, None]:
        return dict.fromkeys(self.features)

    def resolve(self, names: Sequence[str], key: str) -> tuple[str, ...]:
        for name in names:
            if name not in self._known and self.label in (name, name.partition(".")[2]):
                raise InputError(f"{name!r} is the label, and cannot be a feature.", key)
        return tuple(dict.fromkeys(resolve_feature(name, self._known, self.parties, key) for name in names))


def partition(
    network: Network, features: Features | None, offer: Offer, stream: Sequence[int] = ()
) -> Layout:
    """`stream` is the seed and the replicate."""
    parties = {
        party: list(offer.resolve(columns, f"features.columns.{party}"))
        for party, columns in getattr(features, "columns", {}).items()
    } or dict(offer.parties)
    if isinstance(network, ExplicitNetwork):
        agents = [
            Agent(
                name, offer.resolve(agent.features, f"network.agents.{name}.features"), tuple(agent.parents)
            )
            for name, agent in network.agents.items()
        ]
        return Layout(agents, (), None, parties)

    assert features is not None
    per_pass = None
    wiring: Wiring
    if isinstance(network, PathNetwork):
        per_pass = features.agents_per_pass(len(offer.features), len(parties))
        depth = network.depth or (network.passes or 0) * per_pass
        check_size(*network.size(depth))
        wiring = path_wiring(depth, network.parents)
    elif isinstance(network, FileNetwork):
        wiring = file_wiring(network.path)
    else:
        wiring = generated_wiring(network, *stream)
    agents = [
        Agent(name, _features_of(index, features, offer.features, parties, stream), parents)
        for index, (name, parents) in enumerate(wiring.items())
    ]
    candidates: list[Sequence[str]] = []
    if isinstance(features, GreedyFeatures):
        by_party = features.takes_parties(len(parties))
        candidates += parties.values() if by_party else [[name] for name in offer.features]
    order = features.order or list(parties) if isinstance(features, PartyFeatures) else []
    return Layout(agents, tuple(map(tuple, candidates)), per_pass, parties, order, features.kind == "random")


def _features_of(
    index: int,
    features: Features,
    names: Sequence[str],
    parties: Mapping[str, list[str]],
    stream: Sequence[int],
) -> tuple[str, ...]:
    if isinstance(features, GreedyFeatures):
        return ()
    if isinstance(features, PartyFeatures):
        order = features.order or list(parties)
        return tuple(parties[order[index % len(order)]])
    if isinstance(features, CyclicFeatures):
        count = min(features.per_agent, len(names))
        return tuple(names[(index * count + offset) % len(names)] for offset in range(count))
    # Only `random()` is promised to give the same stream in every version of Python.
    draw = random.Random(stream_seed(*stream, "features", index)).random
    drawn = sorted(range(len(names)), key=lambda _: draw())[: features.per_agent(len(names))]
    return tuple(names[place] for place in sorted(drawn))
