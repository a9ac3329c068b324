"""Who hears whom. The agents of a generated network are a1, a2, ... in topological order."""

from pathlib import Path
from typing import Any

from netagg.config.graph_files import read_graph
from netagg.config.network import LayeredNetwork, RandomNetwork, StarNetwork, TreeNetwork
from netagg.config.streams import stream_seed
from netagg.config.wiring import Wiring, in_order
from netagg.errors import InputError


def path_wiring(depth: int, parents: int) -> Wiring:
    names = [f"a{index + 1}" for index in range(depth)]
    return {name: tuple(names[max(0, index - parents) : index]) for index, name in enumerate(names)}


def file_wiring(path: Path) -> Wiring:
    graph = read_graph(path, "network.path")
    if not graph.is_directed():
        raise InputError(
            f"{path.name} holds an undirected graph, and logits need a direction.", "network.path"
        )
    return in_order({agent: list(graph.pred[agent]) for agent in graph}, "network.path")


def generated_wiring(
    network: StarNetwork | TreeNetwork | LayeredNetwork | RandomNetwork, *stream: Any
) -> Wiring:
    """`stream` names the random stream, from which each agent of a random network draws its own."""
    import networkx as nx
    import numpy as np

    count = network.size()[0]
    graph = nx.empty_graph(count, nx.DiGraph)
    if isinstance(network, StarNetwork):
        graph.add_edges_from((spoke, count - 1) for spoke in range(network.spokes))
    elif isinstance(network, TreeNetwork):
        outward = nx.full_rary_tree(network.branching, count, nx.DiGraph).edges
        inward = ((count - 1 - child, count - 1 - parent) for parent, child in outward)
        graph.add_edges_from(outward if network.direction == "out" else inward)
    elif isinstance(network, LayeredNetwork):
        for agent in range(network.width, count):
            layer = agent - agent % network.width
            graph.add_edges_from((parent, agent) for parent in range(layer - network.width, layer))
    else:
        for agent in range(count):
            rng = np.random.default_rng(stream_seed(*stream, "parents", agent))
            parents = rng.choice(agent, rng.binomial(agent, network.edge_probability), replace=False)
            graph.add_edges_from((parent, agent) for parent in parents.tolist())
    return {
        f"a{agent + 1}": tuple(f"a{parent + 1}" for parent in sorted(graph.pred[agent]))
        for agent in range(count)
    }
