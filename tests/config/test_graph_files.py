"""A graph file gives every node and edge, or a refusal."""

import networkx as nx
import pytest

from netagg import InputError
from netagg.config.graph_files import read_graph

PAIR = '<node id="a"/><node id="b"/><edge source="a" target="b"/>'


def graphml(*graphs):
    inner = "".join(f'<graph edgedefault="directed">{graph}</graph>' for graph in graphs)
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{inner}</graphml>'


def read(tmp_path, text):
    (tmp_path / "graph").write_text(text, encoding="utf-8")
    return read_graph(tmp_path / "graph", "network.path")


def test_nested_graphs_give_every_node(tmp_path):
    inner = (
        f'<node id="team"><graph>{PAIR}<node id="desk"><graph><node id="c"/></graph></node></graph></node>'
    )
    graph = read(tmp_path, graphml(f'{inner}<node id="z"/><edge source="b" target="z"/>'))
    assert list(graph) == ["team", "a", "b", "desk", "c", "z"]
    assert (graph.is_directed(), list(graph.edges)) == (True, [("a", "b"), ("b", "z")])


def test_two_encodings_of_an_accent_are_one_agent(tmp_path):
    assert list(read(tmp_path, "a,Zo\u00eb\nZoe\u0308,b\n")) == ["a", "Zo\u00eb", "b"]


@pytest.mark.parametrize("directed", [True, False])
def test_flat_graphml_is_read_as_networkx_reads_it(tmp_path, directed):
    written = nx.gnp_random_graph(12, 0.2, seed=1, directed=directed)
    nx.set_edge_attributes(written, 0.5, "weight")
    text = "\n".join(nx.generate_graphml(written))
    graph, expected = read(tmp_path, text), nx.parse_graphml(text)
    assert (type(graph), list(graph), list(graph.edges)) == (
        type(expected),
        list(expected),
        list(expected.edges),
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (graphml(PAIR, '<node id="c"/>'), "2 graphs"),
        (graphml(f'<node id="n"><graph>{PAIR}<hyperedge/></graph></node>'), "hyperedge"),
        (graphml(f'{PAIR}<node id="n"><locator/></node>'), "another file"),
        (
            graphml(f'{PAIR}<node id="n"><graph><node id="a"/></graph></node>'),
            "several nodes have the id 'a'",
        ),
        (graphml(f'{PAIR}<edge source="b" target="c"/>'), "'c', which is no node"),
        (graphml(f'{PAIR}<edge source="b"/>'), "its source or target"),
        (graphml(f'{PAIR}<edge source="b" target="a" directed="false"/>'), "mixes directed and undirected"),
        ("digraph G { a -> b; b -> c }", "it is DOT"),
        ("\n".join(nx.generate_gml(nx.path_graph(2))), "it is GML"),
        ("\n".join(nx.generate_gexf(nx.path_graph(2))), "it is GEXF"),
        ("\n".join(nx.generate_pajek(nx.path_graph(2))), "it is Pajek"),
        ('{"a": "b"}', "it is JSON"),
        ("1 -> 2 -> 3\n", "line 1 should hold one edge"),
        ("a -> b\nb -> {c d}\n", "line 2 should hold one edge"),
        ("from,to\na,b\nb,c,d\n", "line 3 has more cells than the header"),
        ("1 2 3\n2 4\n3 4\n", "lists of neighbours"),
    ],
    ids=lambda text: text[-30:],
)
def test_what_would_lose_a_node_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text)
