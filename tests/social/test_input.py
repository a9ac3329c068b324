"""Graph files as people save them, and a message for each kind of bad input."""

import networkx as nx
import numpy as np
import pytest

from netagg.config.graph_files import read_graph
from netagg.config.load import load_config, parse_config
from netagg.errors import InputError
from netagg.social.study.graph import build_graph
from netagg.social.study.roster import modelled_roster
from social.setups import EXAMPLES, group, normal, settings

THREE = [normal([0, 1], count=3)]
CYCLE = [("1", "2"), ("2", "3"), ("3", "1")]


@pytest.mark.parametrize(
    "text",
    [
        "1,2\n2,3\n3,1",
        "\ufefffrom;to\r\n1;2\r\n2;3\r\n3;1\r\n;\r\n",
        "# a ring\n1 2\n\n2\t3 # second\n3   1\n",
        "My ring\n\nSource\tTarget\tWeight\n1\t2\t0.5\n2\t3\t1\n3\t1\t1\n",
        "to,from\n2,1\n3,2\n1,3\n",
        ',"source_id","target_id"\n0,"1","2"\n1,"2","3"\n2,"3","1"\n',
        "1 2 {}\n2 3 {'weight': 1, 'kind': 'a'}\n3 1 {}\n",
        "1.000000e+00 2.000000e+00\n2.000000e+00 3.000000e+00\n3.000000e+00 1.000000e+00\n",
        "1 -> 2\n2 -> 3\n3 -> 1\n",
        "1, 2, 0.5\n2, 3, 0.5\n3, 1, 0.5\n",
    ],
)
def test_edge_lists(tmp_path, text):
    (tmp_path / "edges").write_bytes(text.encode())
    graph = read_graph(tmp_path / "edges", "graph.path")
    assert (list(graph), list(graph.edges), graph.is_directed()) == (["1", "2", "3"], CYCLE, True)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "holds no edges"),
        (b"left,right\n1,2\n2,1\n", "line 1 looks like a title or header"),
        (b"1,2\n3\n2,1\n", "line 2 should name the two ends"),
        (b"1,2\n#REF!,1\n", "line 2 should name the two ends"),
        (b"1,1,0\n0,1,1\n1,0,1\n", "looks like an adjacency matrix"),
        (b"a b c\nb a\n", "line 1 has 3 cells"),
        ("a,b\n".encode("utf-16"), "not UTF-8"),
        (b"<graphml><graph>", "cannot read the graph"),
    ],
)
def test_files_that_are_no_edge_list(tmp_path, content, words):
    (tmp_path / "edges").write_bytes(content)
    with pytest.raises(InputError, match=f"graph.path: .*{words}"):
        read_graph(tmp_path / "edges", "graph.path")


def adjacency_of(agents, graph, seed=0):
    study = settings(agents, graph)
    return build_graph(study, modelled_roster(study).names, seed)[0].toarray()


def test_a_files_nodes_are_agents_by_name_or_number(tmp_path):
    cycle = [[1, 1, 0], [0, 1, 1], [1, 0, 1]]
    named = [normal([0, 1]) | {"name": name} for name in ("north gate", "b", "a")]
    for agents, text in [
        (THREE, "2,0\n0,1\n1,2"),
        (THREE, "a3,a1\na1,a2\na2,a3"),
        (named, "A,North Gate\nNorth Gate,b\nb,A"),
    ]:
        (tmp_path / "edges").write_text(text)
        assert adjacency_of(agents, {"kind": "file", "path": tmp_path / "edges"}).tolist() == cycle
    nx.write_graphml(nx.path_graph(3), tmp_path / "path.graphml")
    (tmp_path / "edges").write_text("1 2\n2 3")
    for graph in ({"path": tmp_path / "path.graphml"}, {"path": tmp_path / "edges", "directed": False}):
        assert adjacency_of(THREE, {"kind": "file"} | graph).tolist() == [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
    with pytest.raises(InputError, match=r"not strongly connected.*graph\.directed: false"):
        adjacency_of(THREE, {"kind": "file", "path": tmp_path / "edges"})
    (tmp_path / "edges").write_text("x,y\ny,z\nz,x")
    with pytest.raises(InputError, match="'x' is not one of the agents"):
        adjacency_of(THREE, {"kind": "file", "path": tmp_path / "edges"})


def test_generated_graphs():
    assert adjacency_of(THREE, {"kind": "star", "hub": 2}).tolist() == [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
    assert adjacency_of(THREE, {"kind": "ring", "directed": True}).tolist() == [
        [1, 1, 0],
        [0, 1, 1],
        [1, 0, 1],
    ]
    assert adjacency_of([normal([0, 1])], "ring").tolist() == [[1]]
    many, graph = [normal([0, 1], count=100)], {"kind": "random", "edge_probability": 0.2}
    drawn = adjacency_of(many, graph)
    assert (drawn == drawn.T).all()
    assert drawn[np.triu_indices(100, 1)].mean() == pytest.approx(0.2, abs=0.02)
    assert (drawn == adjacency_of(many, graph)).all()
    assert (drawn != adjacency_of(many, graph, seed=1)).any()


def own(*matrix):
    return {"policies": [{"name": "mine", "matrix": list(matrix)}]}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"graph": {"kind": "adjacency", "matrix": [[1, 1, 0], [0, 1, 1], [0, 1, 1]]}},
            "graph: the graph is not strongly connected: nothing from agent 2 reaches agent 1",
        ),
        (
            {"graph": {"kind": "random", "edge_probability": 1e-9}},
            "edge_probability: .*not strongly connected",
        ),
        ({"graph": {"kind": "adjacency", "matrix": [[1, 1], [1, 1]]}}, "graph.matrix: .*2 rows.*3 agents"),
        ({"graph": {"kind": "ring", "hub": 1}}, "graph.hub: does not apply"),
        (own([0.5, 0.5, 0], [0.5, 0.5, 0], [0.1, 0, 1]), "columns must sum to 1, but column 1 sums to 1.1"),
        (own([0.4, 0.3, 0.3], [0.5, 0.5, 0], [0.5, 0, 0.5]), "columns must sum to 1.*transpose"),
        (own([1.5, 0.5, 0.5], [-0.5, 0.5, 0], [0, 0, 0.5]), "row 2 has a negative entry"),
        (own([0.4, 0.4, 0.5], [0.3, 0.3, 0], [0.3, 0.3, 0.5]), "missing edge.*agent 2 does not hear agent 3"),
        (own([1, 0, 0], [0, 1, 0], [0, 0, 1]), "policies.0.matrix: .*not strongly connected"),
        (own([0, 1, 1], [0.5, 0, 0], [0.5, 0, 0]), "periodic"),
        ({"policies": ["optimum"]}, "Did you mean 'optimal'"),
        *(({"step_sizes": [0.1, bad]}, "step_sizes: .*between 0 and 1") for bad in (0, 1, -0.1, 1.5)),
        ({"step_sizes": 1e-9}, "below the smallest step size"),
        ({"agents": [normal([0, 1]), normal([0, 1, 2])]}, "agents.1.likelihood.loc: unequal numbers of hypo"),
        ({"agents": [normal([0, 1], [0, 1, 2])]}, "agents.0.signal.loc: unequal numbers of hypotheses"),
        ({"hypotheses": ["a", "b", "c"]}, "hypotheses: unequal numbers"),
        ({"agents": [group("norm", {"loc": 0})]}, "at least two hypotheses"),
        ({"agents": [group("uniform", {"loc": [0, 1]})]}, "supports differ.*from 0 to 1.*from 1 to 2"),
        ({"agents": [group("expon", {"scale": [1, 2]}, {"family": "norm"})]}, "supports differ"),
        ({"agents": [group("poisson", {"mu": [1, 2]}, {"family": "expon"})]}, "supports differ"),
        ({"agents": [group("binom", {"n": [3, 4], "p": 0.5})]}, "supports differ"),
        ({"agents": [group("bernoulli", {"p": [0.5, 1]})]}, "supports differ"),
        ({"agents": [group("categorical", [[0.5, 0.3, 0.2], [0.5, 0, 0.5]])]}, "supports differ"),
        ({"agents": [group("categorical", [[0.5, 0.6], [0.5, 0.5]])]}, "sum to 1"),
        ({"agents": [normal([0, 1, 1]), normal([1, 0, 0])]}, "no agent can tell hypotheses 2 and 3 apart"),
        ({"agents": [group("gaussian", {"loc": [0, 1]})]}, "agents.0.family: .*Did you mean 'norm'"),
        ({"agents": [group("norm", {"mean": [0, 1]})]}, "likelihood.mean: norm has no such parameter"),
        ({"agents": [group("t", {"loc": [0, 1]})]}, "needs the parameter 'df'"),
        ({"agents": [group("norm", {"loc": [0, 1], "scale": -1})]}, "not defined for .*scale=-1"),
        ({"agents": [group("norm", {"loc": [0, 1], "scale": 2}, {"loc": 0})]}, "Give the signal its scale"),
        ({"agents": [group("norm", {"loc": [0, 1]}, {"family": "cauchy"})]}, "has no mean"),
        (
            {"agents": [normal([0, 1], 0)], "transient": {"truths": [1, 2]}},
            "transient.truths: .*only the first",
        ),
        ({"agents": [normal([0, 1], count=10**9)]}, "more than the limit"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, change, words):
    block = {"protocol": "social", "agents": THREE, "graph": {"kind": "star"}} | change
    with pytest.raises(InputError, match=words):
        study = parse_config({"studies": {"bad": block}}, tmp_path).studies["bad"][0].settings
        build_graph(study, modelled_roster(study).names, 0)


@pytest.mark.parametrize("name", ["gaussian", "laplace", "four-agents", "localisation"])
def test_the_examples_pass_every_check(name):
    ((case,),) = load_config([EXAMPLES / f"social-{name}.yaml"]).studies.values()
    roster = modelled_roster(case.settings)
    assert build_graph(case.settings, roster.names, 0)[0].shape[0] == case.settings.agent_count
