"""Wire the agents, and share the features out among them."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from netagg.config.features import CyclicFeatures, Features, GreedyFeatures, PartyFeatures
from netagg.config.network import ExplicitNetwork, FileNetwork, Network, PathNetwork, check_size
from netagg.config.streams import stream_seed
from netagg.config.wiring import Wiring
from netagg.data.terms import resolve_feature
from netagg.errors import InputError
from netagg.relay.agents import Agent
from netagg.relay.layout import FINAL, Layout
from netagg.relay.topology import file_wiring, generated_wiring, path_wiring
from netagg.words import some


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
    names = offer.features
    if isinstance(features, CyclicFeatures) and features.order:
        names = [offer.resolve([name], "features.order")[0] for name in features.order]
    agents = [
        Agent(name, _features_of(index, features, names, parties, stream), parents)
        for index, (name, parents) in enumerate(wiring.items())
    ]
    candidates: list[Sequence[str]] = []
    if isinstance(features, GreedyFeatures):
        by_party = features.takes_parties(len(parties))
        candidates += parties.values() if by_party else [[name] for name in offer.features]
    order = features.order or list(parties) if isinstance(features, PartyFeatures) else []
    return Layout(agents, tuple(map(tuple, candidates)), per_pass, parties, order, features.kind == "random")


def with_label_party(layout: Layout, holders: Sequence[str]) -> Layout:
    """For a study whose labels are flipped. `holders` are the parties whose files have the label."""
    key = "channel.label_epsilon"
    if len(holders) > 1:
        raise InputError(
            f"needs one party to hold the label, but the files of {some(holders)} have it. "
            "Remove that column from all but one.",
            key,
        )
    if layout.candidates and not layout.parties:
        raise InputError("needs a party to hold the label. Name the parties in `features.columns`.", key)
    if any(agent.name == FINAL for agent in layout.agents):
        raise InputError(f"adds an agent named {FINAL!r}. Rename the network's own.", key)
    party = layout.label_holder(holders)
    others = layout.parties if layout.candidates else map(layout.party, layout.agents)
    if all(other == party for other in others):
        raise InputError(f"hides the label from other parties, but only {party!r} takes a turn.", key)
    return replace(layout, label_party=party)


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
        return tuple(dict.fromkeys(names[(index * count + offset) % len(names)] for offset in range(count)))
    # Only `random()` is promised to give the same stream in every version of Python.
    draw = random.Random(stream_seed(*stream, "features", index)).random
    drawn = sorted(range(len(names)), key=lambda _: draw())[: features.per_agent(len(names))]
    return tuple(names[place] for place in sorted(drawn))
