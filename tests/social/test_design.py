"""Replicates, initial beliefs, policies given by their Perron vector, and locally best hypotheses."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from netagg.config.load import parse_config
from netagg.errors import InputError
from netagg.pipeline.plan.build import make_plan
from netagg.report.social.verdict import CaseTables, verdict
from netagg.report.study_results import StudyResults
from netagg.social.exponents import network_exponents
from netagg.social.study.frames import locally_best
from netagg.social.study.graph import build_graph
from netagg.social.study.roster import initial_log_beliefs, modelled_roster
from netagg.social.study.run import run_study
from netagg.store.folder import Store
from social.setups import agents_of, example, group, matrix_of, normal, policies_of, settings
from social.test_times import carried_forward, mean_error, tables_of

STUDY = {"protocol": "social", "agents": [normal([0, 1], count=3)], "graph": {"kind": "random"}}


def from_start(locations, matrix, keep, gain, truths, beliefs):
    """The mean error after each step. The start moves the mean of the log beliefs alone."""
    left, errors = np.log(np.broadcast_to(beliefs, locations.shape)), []
    for (mean, covariance), truth in zip(
        carried_forward(locations, matrix, keep, gain, truths), truths, strict=True
    ):
        left = keep * matrix.T @ left
        errors.append(mean_error((mean + left.ravel(), covariance), locations.shape[1], truth))
    return np.array(errors)


def test_every_curve_starts_from_each_agents_beliefs():
    locations = np.array([[0, 0.5, 0.2], [0.3, 0.1, 0], [0, 0.3, 0.6]])
    beliefs = [[0.4, 0.3, 0.3], [0.3, 0.4, 0.3], [0.25, 0.35, 0.4]]
    agents, transient = [normal(row.tolist()) for row in locations], {"steps": 8, "truths": [2, 3]}
    tables = tables_of(agents, "star", step_sizes=0.2, transient=transient, initial_beliefs=beliefs)
    for learning, matrix, keep, gain in [
        ("adaptive", matrix_of(tables), 0.8, 0.2),
        ("non-adaptive", matrix_of(tables), 1, 1),
        ("non-cooperative", np.eye(3), 0.8, 0.2),
    ]:
        curve = tables["transient"].query(f"learning == '{learning}'")
        expected = from_start(locations, matrix, keep, gain, np.repeat([1, 2], 8), beliefs)
        assert (np.abs(curve["error"] - expected) < 4 * curve["std_error"]).all()


@pytest.mark.parametrize("first", [1e-6, 0.3, 0.501, 0.503, 0.9, [0.9, 0.2, 0.4]])
def test_the_exact_adaptation_time_is_when_the_error_stays_low(first):
    """A slight lean to the truth makes the error start below the level, and then rise above it."""
    locations, beliefs = np.array([[0, 0.5], [0, 0.1], [0, 0.3]]), np.array([first, 1 - np.array(first)]).T
    agents = [normal(row.tolist()) for row in locations]
    tables = tables_of(agents, "star", step_sizes=0.02, initial_beliefs=beliefs.tolist())
    errors = from_start(locations, matrix_of(tables), 0.98, 0.02, [0] * 400, beliefs)
    steady = tables["errors"].query("truth == 1")["error"].mean()
    (times,) = tables["adaptation"].itertuples()
    assert (times.measured, times.method) == (
        np.flatnonzero(errors > steady**0.5).max(initial=-1) + 2,
        "exact",
    )


@pytest.mark.parametrize("first", [0.3, 0.501])
@pytest.mark.parametrize(("count", "effort", "method"), [(6, 0.3, "simulation"), (12, 0.01, "saddlepoint")])
def test_simulated_and_approximate_adaptation_against_numpy(first, count, effort, method):
    generator, state, errors = np.random.default_rng(0), np.full(20_000, np.log(first / (1 - first))), []
    for _ in range(170):
        signals = generator.gamma(count, 1, len(state)) / count  # The mean of all agents' signals.
        state = 0.97 * state + 0.03 * (np.log(1.3) - signals * (1 - 1 / 1.3))
        errors.append((state <= 0).mean())
    tables = tables_of(
        [group("expon", {"scale": [1, 1.3]}, count=count)],
        "complete",
        step_sizes=0.03,
        simulation={"effort": effort, "precision": 0.1},
        initial_beliefs=[first, 1 - first],
    )
    level = tables["errors"].query("truth == 1")["error"].mean() ** 0.5
    (times,) = tables["adaptation"].itertuples()
    expected = np.flatnonzero(np.array(errors) > level).max() + 2
    assert (times.measured, times.method) == (pytest.approx(expected, abs=3), method)


@pytest.mark.parametrize("directed", [False, True])
def test_a_perron_policy_has_its_vector_on_each_replicates_graph(directed):
    graphs = set()
    for replicate in range(12):
        perron = 10 ** np.random.default_rng(replicate).uniform(-replicate, 0, 12)
        policy = {"name": "mine", "perron": perron.tolist()}
        study = settings(
            [normal([0, 1], count=12)], {"kind": "random", "directed": directed}, policies=policy
        )
        adjacency, own = build_graph(study, list("abcdefghijkl"), 0, replicate)
        edges, matrix = adjacency.toarray() > 0, own["mine"].toarray()
        graphs.add(edges.tobytes())
        assert (edges != edges.T).any() == directed
        assert (np.sign(matrix) == edges).all()
        assert matrix.sum(axis=0) == pytest.approx(1)
        assert matrix @ perron == pytest.approx(perron, rel=1e-9, abs=0)
    assert len(graphs) == 12


@pytest.mark.parametrize(
    ("name", "by_group", "exponent"),
    [
        ("gaussian", [0.06147516, 0.11177301, 0.12282749], 0.02193182),
        ("gaussian", [1, 1, 1], 0.02043919),
        ("laplace", [0.1, 0.1, 0.1], 0.04475758),
    ],
)
def test_the_papers_perron_vectors_give_its_exponents(name, by_group, exponent):
    policy = {"name": "mine", "perron": np.repeat(by_group, [3, 4, 3]).tolist()}
    built = policies_of(example(name) | {"policies": policy})
    assert network_exponents(built.agents, built.named["mine"].perron).exponent[0].min() == pytest.approx(
        exponent, abs=1e-8
    )


def sets_of(agents):
    return locally_best(agents_of(agents)).groupby(["truth", "agent"])["hypothesis"].agg(list).tolist()


def test_locally_best_hypotheses_are_the_nearest_to_the_signal():
    assert sets_of(example("four-agents")["agents"]) == [[1, 2], [1], [2], [1, 2]]
    assert sets_of(example("laplace")["agents"])[:10] == [[1, 2]] * 3 + [[1]] * 4 + [[1, 3]] * 3
    assert sets_of([group("laplace", {"loc": [2, -0.3, 0.3]}, {"loc": [0, 2, 0.2]})]) == [[2, 3], [1], [3]]
    models, signals = np.random.default_rng(0).dirichlet(np.ones(3), size=(2, 6, 4))
    agents = [group("categorical", p.tolist(), f.tolist()) for p, f in zip(models, signals, strict=True)]
    divergence = stats.entropy(signals[:, :, None], models[:, None], axis=3)
    assert sets_of(agents) == (divergence.argmin(axis=2).T.reshape(-1, 1) + 1).tolist()


def test_the_verdict_counts_the_graphs_that_fail():
    """Averaging gives each agent a say in proportion to its neighbours, and agent 1 misleads."""
    agents, graph = [normal([0, 1], 2.8), normal([0, 1], 0, count=5)], {"kind": "random"}
    study = settings(
        agents, graph, replicates=6, policies="averaging", step_sizes=0.2, transient={"runs": 64}
    )
    roster = modelled_roster(study)
    degrees = [build_graph(study, roster.names, 0, one)[0].sum(axis=0) for one in range(6)]
    failing = sum(2.3 * each[0] > 0.5 * each[1:].sum() for each in degrees)
    assert 0 < failing < 6
    runs = [run_study(study, 0, roster, one) for one in range(6)]
    tables = {
        name: pa.table(pd.concat(run[name].assign(case=0, replicate=one) for one, run in enumerate(runs)))
        for name in runs[0]
    }
    results = StudyResults("s", [{"swept": {}, "settings": study.model_dump()}], tables)
    assert verdict([CaseTables(results, 0)])[0].startswith(f"On {failing} of the 6 graphs")


def test_the_plan_counts_replicates(tmp_path):
    def seconds(replicates):
        config = parse_config({"studies": {"s": STUDY | {"replicates": replicates}}}, tmp_path)
        jobs = make_plan(config, Store(tmp_path / "results")).jobs.values()
        return [job.cost.seconds for job in jobs if job.rule == "social"]

    assert len(many := seconds(300)) > 1
    assert sum(many) == pytest.approx(300 * sum(seconds(1)))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"replicates": 2, "graph": {"kind": "ring"}}, "replicates: .*kind ring is not random"),
        ({"replicates": 10_001}, "replicates: .*10,000"),
        ({"initial_beliefs": [1, 0]}, "initial_beliefs: entry 2 is 0"),
        ({"initial_beliefs": [[1, 1], [-1, 2], [1, 1]]}, "initial_beliefs.1: entry 1 is -1"),
        ({"initial_beliefs": [0.2, 0.3, 0.5]}, "initial_beliefs: it has 3 beliefs, but there are 2 hypo"),
        ({"initial_beliefs": []}, "initial_beliefs: it has 0 beliefs"),
        ({"initial_beliefs": [[1, 2], [1, 2]]}, "initial_beliefs: it has 2 lists, but there are 3 agents"),
        ({"initial_beliefs": [float("nan"), 1]}, "initial_beliefs.0: .*finite"),
        ({"policies": [{"name": "p", "perron": [1, 1]}]}, "0.perron: it has 2 entries, but there are 3"),
        ({"policies": [{"name": "p", "perron": [1, 0, 1]}]}, "perron: entry 2 is 0, but each must be pos"),
        ({"policies": [{"name": "p", "perron": [1, 1, -1]}]}, "perron: entry 3 is -1"),
        ({"policies": [{"name": "p", "perron": [1, 1, 1e-20]}]}, "perron: 1e-20 is too small"),
        ({"policies": [{"name": "p"}]}, "either `matrix` or `perron`"),
        ({"policies": [{"name": "p", "perron": [1], "matrix": [[1]]}]}, "either `matrix` or `perron`"),
    ],
)
def test_bad_settings(tmp_path, keys, words):
    def check():
        (case,) = parse_config({"studies": {"s": STUDY | keys}}, tmp_path).studies["s"]
        build_graph(case.settings, ["1", "2", "3"], 0)
        initial_log_beliefs(case.settings, 3)

    with pytest.raises(InputError, match=words):
        check()
