import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from netagg import InputError
from netagg.config.features import Features
from netagg.config.network import Network
from netagg.config.wiring import in_order
from netagg.relay.partition import Offer, partition

OFFER = Offer([f"x{j}" for j in range(1, 6)])


def agents_of(network, features=None, stream=(0, 0)):
    settings = TypeAdapter(tuple[Network, Features]).validate_python(
        (network, features or {"kind": "cyclic"})
    )
    return partition(*settings, OFFER, stream).agents


def graph_of(network):
    return nx.from_dict_of_lists(
        {agent.name: agent.parents for agent in agents_of(network)}, nx.DiGraph
    ).reverse()


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        ({"kind": "path", "passes": 2}, nx.path_graph(10, nx.DiGraph)),
        ({"kind": "path", "depth": 4, "parents": 2}, nx.DiGraph([(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)])),
        ({"kind": "star", "spokes": 4}, nx.DiGraph([(spoke, "hub") for spoke in range(4)])),
        (
            {"kind": "tree", "depth": 3, "branching": 3, "direction": "out"},
            nx.bfs_tree(nx.balanced_tree(3, 2), 0),
        ),
        ({"kind": "tree", "depth": 4}, nx.bfs_tree(nx.balanced_tree(2, 3), 0).reverse()),
        (
            {"kind": "layered", "depth": 3, "width": 2},
            nx.DiGraph([(a, b) for a in range(6) for b in range(6) if b // 2 == a // 2 + 1]),
        ),
        (
            {"kind": "random", "agents": 5, "edge_probability": 1},
            nx.transitive_closure(nx.path_graph(5, nx.DiGraph)),
        ),
    ],
)
def test_topologies(network, expected):
    graph = graph_of(network)
    assert nx.is_isomorphic(graph, expected)
    assert all(int(parent[1:]) < int(child[1:]) for parent, child in graph.edges)


def test_random_draws_belong_to_the_agent_and_the_replicate():
    network, features = (
        {"kind": "random", "agents": 200, "edge_probability": 0.1},
        {"kind": "random", "fraction": 0.4},
    )
    agents = agents_of(network, features)
    assert agents_of(network | {"agents": 50}, features) == agents[:50]
    assert agents_of(network, features, stream=(0, 1)) != agents
    assert sum(len(agent.parents) for agent in agents) == pytest.approx(1990, abs=150)
    assert {len(agent.features) for agent in agents} == {2}
    assert len({agent.features for agent in agents}) == 10


def test_cyclic_and_party_features():
    path = {"kind": "path", "passes": 1}
    assert [a.features for a in agents_of(path, {"kind": "cyclic", "per_agent": 2})] == [
        ("x1", "x2"),
        ("x3", "x4"),
        ("x5", "x1"),
    ]
    parties = {"kind": "parties", "columns": {"p": ["x1", "x2"], "q": "x3"}, "order": ["q", "p", "q"]}
    assert [a.features for a in agents_of(path, parties)] == [("x3",), ("x1", "x2"), ("x3",)]


def test_networks_from_files(tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\nb,out\na,b\na,out\n")
    nx.write_graphml(nx.DiGraph([("b", "out"), ("a", "b"), ("a", "out")]), tmp_path / "dag.graphml")
    for name in ("edges.csv", "dag.graphml"):
        agents = agents_of({"kind": "file", "path": tmp_path / name})
        assert [(a.name, set(a.parents)) for a in agents] == [("a", set()), ("b", {"a"}), ("out", {"a", "b"})]
    (tmp_path / "loop.csv").write_text("a,b\nb,a\n")
    nx.write_graphml(nx.path_graph(3), tmp_path / "plain.graphml")
    for name, words in (("loop.csv", "cycle: a -> b -> a"), ("plain.graphml", "undirected")):
        with pytest.raises(InputError, match=words):
            agents_of({"kind": "file", "path": tmp_path / name})


@given(st.permutations(range(9)), st.integers(0, 999))
def test_topological_order_breaks_ties_as_written(written, seed):
    edges = [(str(min(edge)), str(max(edge))) for edge in nx.gnp_random_graph(9, 0.25, seed).edges]
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(map(str, written))
    order = in_order({str(node): list(graph.pred[str(node)]) for node in written}, "")
    assert list(order) == list(
        nx.lexicographical_topological_sort(graph, lambda node: written.index(int(node)))
    )
