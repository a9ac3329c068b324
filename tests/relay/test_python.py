"""The Python interface on its own. The workflows' tests hold it to their results."""

import inspect

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netagg
from netagg.config.fit import Fit
from netagg.config.relay import RelayStudy
from netagg.config.table import LabelOptions
from reference import correlated_table

NAMES = ["x1", "x2", "x3", "x4"]
STEPS = np.eye(4) - np.eye(4, k=-1)
SENSORS = [{"count": 3, "family": "norm", "likelihood": {"loc": [0, 1], "scale": 1}}]
QUICK = {"step_sizes": [0.1], "policies": ["averaging"], "transient": {"runs": 256}}


def test_fit_takes_every_option_of_a_config():
    taken = {*inspect.signature(netagg.fit).parameters, *inspect.signature(netagg.wire).parameters}
    workflows_own = {"protocol", "sweep", "replicates", "tolerance", "stage_agents", "keep_logits"}
    keys = {*RelayStudy.model_fields, *Fit.model_fields, *LabelOptions.model_fields}
    assert keys - taken == workflows_own | {"data", "fit"}


def test_exact_has_the_hard_instances_excess():
    table = netagg.exact(STEPS @ STEPS.T, np.ones(4), netagg.wire(NAMES))
    assert len(table) == 32
    assert table["limit_excess"].iloc[-1] == pytest.approx(3.2e-5, rel=0.02)


def test_exact_goes_by_the_names_of_pandas_objects():
    covariance = pd.DataFrame(STEPS @ STEPS.T, NAMES, NAMES)
    coefficients, agents = pd.Series([1, 2, 3, 4], NAMES), netagg.wire(NAMES)
    expected = netagg.exact(covariance.to_numpy(), [1, 2, 3, 4], agents)
    found = netagg.exact(covariance.iloc[::-1, [1, 0, 3, 2]], coefficients[::-1], agents)
    pd.testing.assert_frame_equal(found, expected)


@given(st.integers(0, 2**32), st.integers(1, 8))
def test_exact_on_any_digraph_is_a_chain_of_regressions(seed, size):
    rng = np.random.default_rng(seed)
    loadings, coefficients = rng.normal(size=(4, 4)), rng.normal(size=4)
    order = rng.permutation(size).tolist()
    graph = nx.DiGraph()
    graph.add_nodes_from((node, {"features": [NAMES[rng.integers(4)]]}) for node in range(size))
    graph.add_edges_from((a, b) for at, b in enumerate(order) for a in order[:at] if rng.random() < 0.4)
    table = netagg.exact(loadings @ loadings.T, coefficients, netagg.wire(NAMES, graph), target="number")

    truth, sent = coefficients @ loadings, {}
    for node in order:
        own = loadings[NAMES.index(graph.nodes[node]["features"][0])]
        inputs = np.column_stack([own, *(sent[parent] for parent in graph.pred[node])])
        sent[node] = inputs @ np.linalg.pinv(inputs, 1e-7) @ truth
    expected = {str(node): ((truth - score) ** 2).sum() for node, score in sent.items()}
    assert dict(zip(table["agent"], table["limit_excess"], strict=True)) == pytest.approx(expected, abs=1e-8)


def test_a_digraph_gets_features_in_the_order_of_its_turns():
    assert netagg.wire(["a", "b"], nx.DiGraph([("last", "end"), ("first", "last")])) == {
        "first": {"features": ["a"], "parents": []},
        "last": {"features": ["b"], "parents": ["first"]},
        "end": {"features": ["a"], "parents": ["last"]},
    }


def test_edits_to_wired_agents_count_or_are_refused():
    agents = netagg.wire(NAMES, {"kind": "path", "passes": 1, "memory": True})
    agents["a1"]["features"] = np.array(NAMES)
    assert netagg.exact("identity", np.ones(4), agents)["limit_excess"].max() < 1e-12
    agents["a4"]["parents"] = []
    with pytest.raises(netagg.InputError, match="`memory` needs those that `wire` made"):
        netagg.exact("identity", np.ones(4), agents)


def test_a_social_digraphs_edges_lead_to_who_hears():
    study = netagg.social_study(SENSORS, nx.DiGraph([(2, 3), (3, 1), (1, 2)]), **QUICK)
    edges = study.table("combination").rename(columns={"from": "source"}).query("source != to")
    assert sorted(zip(edges["source"], edges["to"], strict=True)) == [(1, 2), (2, 3), (3, 1)]


def test_a_notebook_shows_names_as_text():
    name, policy = "<b>$x$", {"name": "<b>$x$", "matrix": np.full((3, 3), 1 / 3)}
    fit = netagg.fit(*correlated_table(200, 2, seed=0), {name: {"features": ["x1"]}})
    study = netagg.social_study(SENSORS, {"kind": "complete"}, **QUICK | {"policies": [policy]})
    for shown in (fit._repr_html_(), study._repr_html_()):
        assert "<td>&lt;b&gt;$x$</td>" in shown
        assert "<b>" not in shown


def fit_with(**options):
    return netagg.fit(pd.DataFrame({"x": [1, 2, 3, 5]}), [0, 1, 1, 0], {"a": {"features": ["x"]}}, **options)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: netagg.wire("x1"), "columns: should list"),
        (lambda: netagg.wire(["a", "a"]), "several are named"),
        (lambda: netagg.wire(NAMES, nx.path_graph(3)), "undirected"),
        (lambda: netagg.wire(NAMES, nx.DiGraph([(1, 2), (2, 1)])), "cycle"),
        (lambda: netagg.wire(NAMES, {"kind": "path", "pases": 2}), "Did you mean 'passes'"),
        (lambda: netagg.exact(np.eye(3), np.ones(4), netagg.wire(NAMES)), "should be 4 by 4"),
        (lambda: netagg.exact(np.eye(3), np.ones(3), netagg.wire(NAMES)), "x4"),
        (lambda: netagg.exact([[1, 2], [2, 1]], [1, 1], netagg.wire(NAMES[:2])), "semi-definite"),
        (lambda: netagg.exact(np.eye(4), [1, 1, 1, np.nan], netagg.wire(NAMES)), "coefficients"),
        (lambda: fit_with(split={"by": "time", "column": "x"}), "holdout: give the share"),
        (lambda: fit_with(columns={"categorical": ["y"]}), "there is no column 'y'"),
        (lambda: fit_with(columns={"sheet": "one"}), "columns.sheet: is for files"),
        (lambda: netagg.social_study(SENSORS, nx.path_graph("abc"), **QUICK), "'a' is not one of the agents"),
        (lambda: netagg.social_study(SENSORS, {"kind": "ring"}, step_size=0.1), "Did you mean 'step_sizes'"),
        (lambda: netagg.run("missing.yaml"), "missing.yaml"),
        (lambda: netagg.run({"studies": {"a": {"data": {"kind": "hrad"}}}}), "Did you mean 'hard'"),
        (lambda: netagg.run({"studies": {"a": {"fit": {"model": lambda: 0}}}}), "Move it to a file"),
    ],
)
def test_bad_input_is_named(call, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(netagg.InputError, match=words):
        call()
    assert not list(tmp_path.iterdir())


def test_a_failed_run_raises_its_cause_alone(tmp_path):
    data = {"kind": "gaussian", "rows": "infinite", "coefficients": [1, 1], "covariance": [[1, 2], [2, 1]]}
    with pytest.raises(netagg.NetaggError, match=r"\Astudy 's': data.covariance: .* eigenvalue -1\.\Z"):
        netagg.run({"studies": {"s": {"data": data}}}, tmp_path)
