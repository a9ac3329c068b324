"""Wire a network as a config does."""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from netagg.api.plain import plain
from netagg.config.network import ExplicitNetwork, PathNetwork
from netagg.config.problems import validated
from netagg.config.relay import RelayStudy
from netagg.config.wiring import in_order
from netagg.errors import InputError
from netagg.relay.layout import Layout
from netagg.relay.partition import Offer, partition
from netagg.words import some


class Wired(dict[str, Any]):
    """Each agent's `features` and `parents`, and beside them what else the config's blocks say."""

    def __init__(self, layout: Layout, blocks: dict[str, Any], path: dict[str, Any]) -> None:
        super().__init__(_as_written(layout))
        self.layout, self.blocks = layout, blocks
        self.path = path
        """`memory` and `until`, where they are set."""

    def copy(self) -> Self:
        return copy(self)

    def __or__(self, other: Any) -> Any:
        twin = self.copy()
        twin.update(other)
        return twin


def _as_written(layout: Layout) -> dict[str, Any]:
    return {name: {"features": list(own), "parents": list(heard)} for name, own, heard in layout.agents}


def _unedited(agents: Wired) -> bool:
    try:
        return list(agents.items()) == list(_as_written(agents.layout).items())
    except ValueError:  # An array has been put in.
        return False


def checked_study(**blocks: Any) -> RelayStudy:
    """With a study's defaults and checks. The data stand in for any one table."""
    data = {"kind": "statsmodels", "name": "", "label": ""}
    return validated(RelayStudy, {"data": data} | blocks, {"folder": Path.cwd()})


def wire(
    columns: Iterable[str],
    network: Any = None,
    features: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    replicate: int = 0,
) -> dict[str, Any]:
    """Make the `agents` of `fit` and `exact`, as a config's `network` and `features` do.

    Args:
        columns: The names of the features to share out, or a DataFrame that has them.
        network: The keys of `network`, by default a path of 8 passes. Or a networkx `DiGraph`, in which
            an edge leads from a parent to the agent that hears it.
        features: The keys of `features`, by default `{"kind": "cyclic"}`. Without them, a graph whose
            nodes have the attribute `features` keeps those.
        seed, replicate: For what is drawn at random, as in a config's run.
    Returns:
        A dict of each agent's `features` and `parents`, which you may edit. Beside its items it carries
        the passes, the parties, `memory`, `until` and greedy choice, all of which `dict(agents)` drops.
        The last three allow no change of agents or parents, and greedy agents no features of yours.

    >>> agents = netagg.wire(["age", "debt"], network={"kind": "path", "passes": 2})
    >>> agents["a3"]
    {'features': ['age'], 'parents': ['a2']}
    """
    names = [] if isinstance(columns, str) or not isinstance(columns, Iterable) else list(map(str, columns))
    if not names:
        raise InputError('should list the features\' names, as in ["x1", "x2"].', "columns")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"several are named {some(repeated)}.", "columns")
    wiring = None
    if hasattr(network, "is_directed"):
        if not network.is_directed():
            raise InputError("the graph is undirected, and logits need a direction.", "network")
        nodes = {
            str(node): {"features": own, "parents": list(map(str, network.pred[node]))}
            for node, own in network.nodes(data="features", default=[])
        }
        if len(nodes) < len(network):
            raise InputError("two nodes have the same name as text.", "network")
        if features is None and any(len(node["features"]) for node in nodes.values()):
            network = {"kind": "explicit", "agents": nodes}
        else:  # Features go by an agent's place alone, so a path of as many agents has the same.
            wiring = in_order({name: node["parents"] for name, node in nodes.items()}, "network")
            network = {"kind": "path", "depth": len(wiring)}
    blocks = plain({"network": network, "features": features})
    study = checked_study(**blocks)
    layout = partition(study.network, study.features, Offer(names, label=""), (seed, replicate))
    if wiring:
        placed = zip(layout.agents, wiring.items(), strict=True)
        agents = [agent._replace(name=name, parents=parents) for agent, (name, parents) in placed]
        layout = replace(layout, agents=agents, per_pass=None)
    on_path = isinstance(study.network, PathNetwork)
    path = study.network.model_dump(include={"memory", "until"}, exclude_defaults=True) if on_path else {}
    return Wired(layout, blocks, path)


def laid_out(agents: Mapping[str, Any], offer: Offer) -> Layout:
    """A user's `agents`, with as much of what `wire` knew as their edits have left true."""
    if isinstance(agents, Wired):
        wired = agents.layout
        held = [*(agent.features for agent in wired.agents), *wired.candidates, *wired.parties.values()]
        if _unedited(agents):
            used = list(dict.fromkeys(name for names in held for name in names))
            if offer.resolve(used, "agents") == tuple(used):
                return wired
    network = validated(ExplicitNetwork, {"kind": "explicit", "agents": plain(agents)})
    layout = partition(network, None, offer)
    if not isinstance(agents, Wired):
        return layout
    offer.resolve([name for names in wired.candidates for name in names], "agents")
    if wired.candidates and any(agent.features for agent in layout.agents):
        raise InputError("greedy agents choose their features. To set them, edit `dict(agents)`.", "agents")
    parties = {
        party: [name for name in own if name in offer.features] for party, own in wired.parties.items()
    }
    if [(name, heard) for name, _, heard in layout.agents] == [(n, heard) for n, _, heard in wired.agents]:
        return replace(wired, agents=layout.agents, parties=parties, order=())
    if needs := [*agents.path, *(["greedy"] if wired.candidates else [])]:
        raise InputError(
            f"agents or parents have changed, and `{needs[0]}` needs those that `wire` made. "
            "Call `wire` again, or pass `dict(agents)` to do without it.",
            "agents",
        )
    return replace(layout, parties=parties)
