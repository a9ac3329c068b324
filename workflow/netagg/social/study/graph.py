"""The graph of a social study and the user's own matrices, checked."""

import math

import numpy as np
from scipy.sparse import csgraph, csr_array, eye_array

from netagg.config.graph_files import read_graph
from netagg.config.social import Graph, OwnPolicy, SocialStudy
from netagg.config.streams import stream_seed
from netagg.errors import InputError
from netagg.social.matrices import matrix_for, normalised
from netagg.social.study.roster import agent_positions

_ATTEMPTS = 100


def build_graph(
    study: SocialStudy, names: list[str], seed: int, replicate: int = 0
) -> tuple[csr_array, dict[str, csr_array]]:
    """The adjacency matrix, and the user's own policies by name."""
    adjacency = _adjacency(study.graph, names, seed, replicate)
    return adjacency, {
        policy.name: _own_policy(policy, adjacency, names, f"policies.{index}")
        for index, policy in enumerate(study.policies)
        if isinstance(policy, OwnPolicy)
    }


def _adjacency(graph: Graph, names: list[str], seed: int, replicate: int) -> csr_array:
    """1 at row l and column k where agent k hears agent l, with every self-loop."""
    size, everyone = len(names), np.arange(len(names))
    if graph.kind == "random":
        return _random(graph, size, seed, replicate)
    if graph.kind == "ring":
        adjacency = _from_edges(everyone, (everyone + 1) % size, size, bool(graph.directed))
    elif graph.kind == "star":
        if (hub := graph.hub or 1) > size:
            raise InputError(f"there are only {size} agents.", "graph.hub")
        adjacency = _from_edges(np.full(size, hub - 1), everyone, size, directed=False)
    elif graph.kind == "file":
        adjacency = _from_file(graph, names)
    elif graph.matrix is not None:
        source, target = _sized(graph.matrix, size, "graph.matrix").nonzero()
        adjacency = _from_edges(source, target, size, directed=True)
    else:
        adjacency = csr_array(np.ones((size, size)))
    if cut := _cut(adjacency, names):
        one_way = graph.kind == "file" and graph.directed is None and not _cut(adjacency + adjacency.T, names)
        hint = " Edges are read as one-way; set graph.directed: false if they go both ways."
        raise InputError(f"the graph is not strongly connected: {cut}.{hint if one_way else ''}", "graph")
    return adjacency


def _own_policy(policy: OwnPolicy, adjacency: csr_array, names: list[str], key: str) -> csr_array:
    if policy.matrix is not None:
        return _own_matrix(policy.matrix, adjacency, names, f"{key}.matrix")
    if len(perron := np.array(policy.perron)) != len(names):
        raise InputError(f"it has {len(perron)} entries, but there are {len(names)} agents.", f"{key}.perron")
    perron /= perron.max()
    return matrix_for(adjacency, perron / perron.sum())


def _own_matrix(rows: list[list[float]], adjacency: csr_array, names: list[str], key: str) -> csr_array:
    matrix = _sized(rows, len(names), key)
    for source, target in zip(*(matrix - matrix.multiply(adjacency)).nonzero(), strict=True):
        raise InputError(
            f"it uses a missing edge: row {source + 1}, column {target + 1} is not 0, "
            f"but in the graph agent {names[target]} does not hear agent {names[source]}.",
            key,
        )
    if cut := _cut(matrix, names):
        raise InputError(
            f"the edges that it uses are not strongly connected: {cut}. "
            "Every study reports the agents' errors without cooperation anyway.",
            key,
        )
    if _period(matrix) > 1:
        raise InputError("it is periodic, so beliefs never mix. Let some agent weigh its own belief.", key)
    return normalised(matrix)


def _sized(rows: list[list[float]], size: int, key: str) -> csr_array:
    if len(rows) != size:
        raise InputError(f"it has {len(rows)} rows, but there are {size} agents.", key)
    return csr_array(np.array(rows))


def _from_edges(source: np.ndarray, target: np.ndarray, size: int, directed: bool) -> csr_array:
    edges = csr_array((np.ones(len(source)), (source, target)), shape=(size, size)) + eye_array(size)
    return csr_array((edges if directed else edges + edges.T) > 0, dtype=float)


def _from_file(graph: Graph, names: list[str]) -> csr_array:
    assert graph.path is not None
    read = read_graph(graph.path, "graph.path")
    place = dict(zip(read, agent_positions(list(read), names, "graph.path"), strict=True))
    source, target = (np.array([place[edge[end]] for edge in read.edges], dtype=int) for end in (0, 1))
    return _from_edges(source, target, len(names), read.is_directed() and graph.directed is not False)


def _random(graph: Graph, size: int, seed: int, replicate: int) -> csr_array:
    """An Erdos-Renyi graph, drawn again until it is strongly connected."""
    directed = bool(graph.directed)
    usual = min(1.0, max(2 * math.log(size), 3) / size)
    chance = graph.edge_probability or usual
    for attempt in range(_ATTEMPTS):
        stream = [seed, "social graph", size, directed, attempt] + ([replicate] if replicate else [])
        generator = np.random.default_rng(stream_seed(*stream))
        drawn = generator.random((size, size), dtype=np.float32) < chance
        source, target = np.nonzero(drawn if directed else np.triu(drawn))
        adjacency = _from_edges(source, target, size, directed)
        if csgraph.connected_components(adjacency, connection="strong")[0] == 1:
            return adjacency
    raise InputError(
        f"the graph is not strongly connected in any of {_ATTEMPTS} draws. Try {usual:.2g} or more.",
        "graph.edge_probability",
    )


def _cut(matrix: csr_array, names: list[str]) -> str:
    """Two agents that nothing leads between, in words, or nothing if there are none."""
    for forward in (True, False):
        reached = csgraph.breadth_first_order(matrix if forward else matrix.T, 0, return_predecessors=False)
        if len(reached) < len(names):
            other = names[np.setdiff1d(np.arange(len(names)), reached)[0]]
            source, target = (names[0], other) if forward else (other, names[0])
            return f"nothing from agent {source} reaches agent {target}"
    return ""


def _period(matrix: csr_array) -> int:
    distance = csgraph.shortest_path(matrix, indices=0, unweighted=True).astype(int)
    source, target = matrix.nonzero()
    return int(np.gcd.reduce(distance[source] + 1 - distance[target]))
