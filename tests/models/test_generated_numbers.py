"""Generated data whose label is a number, sampled and exact."""

import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netagg import InputError
from netagg.config.generated import GaussianData, HardData
from netagg.config.problems import validated
from netagg.config.relay import RelayStudy
from netagg.data.prepare_generated import prepare_generated
from netagg.relay.agents import Agent
from netagg.relay.evaluate import evaluate_exact
from netagg.relay.layout import Layout
from netagg.relay.theory.truth import Truth
from reference import cyclic_path


def hard(k, rows="infinite", **keys):
    return HardData(kind="hard", k=k, rows=rows, **{"target": "number"} | keys)


def path(k, depth, parents=1):
    wired = cyclic_path(k, depth, parents).items()
    return [Agent(name, tuple(agent["features"]), tuple(agent["parents"])) for name, agent in wired]


def exact(data, agents, candidates=()):
    return evaluate_exact(Layout(agents, candidates, data.width, {}), Truth(data))


def test_the_reference_values_on_the_hard_instance():
    tables, passes = exact(hard(64), path(64, 64 * 63)), np.array([1, 2, 3, 7, 15, 63])
    expected = [0.5, 0.3333333333, 0.2549019608, 0.1497028936, 0.0964587891, 0.0444911141]
    assert list(tables["agents"]["limit_excess"][64 * passes - 1]) == pytest.approx(expected, abs=1e-10)
    assert list(tables["agents"]["lower_bound"][64 * passes - 1]) == pytest.approx(
        1 / (passes + 1), abs=1e-14
    )
    assert list(tables["claims"]["verdict"][-5:]) == ["holds"] * 5
    assert "violated" not in tables["claims"]["verdict"]
    assert (tables["runs"]["pooled_loss"], tables["runs"]["null_loss"]) == (0, 1)


@pytest.mark.parametrize("noise", [0.5, 1e9])
def test_noise_raises_the_pooled_loss_and_changes_no_exact_excess_or_verdict(noise):
    plain, noisy = exact(hard(4), path(4, 200)), exact(hard(4, noise=noise), path(4, 200))
    assert noisy["runs"]["pooled_loss"] == noise**2
    for column in ("limit_excess", "lower_bound", "upper_bound", "rate_bound", "window_bound"):
        np.testing.assert_array_equal(noisy["agents"][column], plain["agents"][column])
    assert noisy["claims"]["verdict"] == plain["claims"]["verdict"]


def test_a_greedy_path_with_two_parents_needs_one_agent_a_feature():
    agents = exact(hard(8), path(8, 8, parents=2), tuple((f"x{j + 1}",) for j in range(8)))["agents"]
    assert [name for (name,) in agents["features"]] == [f"x{8 - j}" for j in range(8)]
    assert list(agents["limit_excess"]) == pytest.approx([*(1 / np.arange(2, 9)), 0], abs=1e-12)


@given(st.integers(0, 10_000), st.integers(2, 4), st.sampled_from([1e-6, 1, 1e6]))
def test_any_dag_and_covariance_against_least_squares(seed, rank, unit):
    rng = np.random.default_rng(seed)
    loadings, coefficients = rng.normal(0, 1, (4, rank)), unit * rng.normal(0, 1, 4)
    covariance = (loadings @ loadings.T).tolist()
    data = GaussianData(
        kind="gaussian",
        rows="infinite",
        target="number",
        coefficients=coefficients.tolist(),
        covariance=covariance,
    )
    agents = [
        Agent(
            f"a{i}",
            tuple(f"x{j + 1}" for j in range(4) if rng.random() < 0.4),
            tuple(f"a{j}" for j in range(i) if rng.random() < 0.5),
        )
        for i in range(6)
    ]
    tables, true = exact(data, agents), coefficients @ loadings / unit
    vectors = dict(zip(data.feature_names(), loadings, strict=True))
    for agent, excess in zip(agents, tables["agents"]["limit_excess"], strict=True):
        inputs = np.reshape([vectors[name] for name in (*agent.features, *agent.parents)], (-1, rank)).T
        vectors[agent.name] = inputs @ np.linalg.lstsq(inputs, true, rcond=1e-9)[0]
        assert excess / unit**2 == pytest.approx(np.sum((vectors[agent.name] - true) ** 2), abs=1e-9)
    assert "violated" not in tables["claims"]["verdict"]


def test_a_fitted_model_is_scored_like_a_large_test_set():
    data, coefficients = hard(3, 400_000, noise=0.5), np.array([0.4, 0.2, -0.5, 1.5])
    _, features, label, *_ = prepare_generated(data, 0, False, 0, 0)
    loss = np.mean((coefficients[0] + coefficients[1:] @ features - label) ** 2)
    truth = Truth(data)
    excess = truth.excess(np.array([truth.moments(coefficients)]))[0]
    assert truth.population.pooled_loss + excess == pytest.approx(loss, rel=0.01)
    assert np.std(label - features.sum(axis=0)) == pytest.approx(0.5, rel=0.01)


def test_each_target_gets_the_same_features_and_binary_labels_are_as_released():
    binary, number = (
        prepare_generated(hard(3, 20_000, target=each), 0, False, 0, 0) for each in ("binary", "number")
    )
    np.testing.assert_array_equal(binary.columns, number.columns)
    np.testing.assert_allclose(number.label, number.columns.sum(axis=0), atol=1e-14)
    assert hashlib.sha256(binary.label.tobytes()).hexdigest()[:16] == "dc9ab7a4fe89d168"


def test_a_label_that_is_always_0_is_refused():
    data = GaussianData(kind="gaussian", rows=50, target="number", coefficients=[0, 0])
    with pytest.raises(InputError, match="always 0"):
        prepare_generated(data, 0, False, 0, 0)


@pytest.mark.parametrize(
    ("data", "fit", "message"),
    [
        ({"noise": 0.1}, {}, r"data\.noise: is for `target: number` only"),
        ({"target": "classes"}, {}, r"data\.target: .*`classes` needs a table"),
        ({"target": "number", "noise": 1e200}, {}, r"data\.noise: should be at most"),
        ({}, {"penalty": "auto"}, r"fit\.penalty: exact values"),
        ({}, {"model": "additive"}, r"fit\.model: exact values"),
        ({"target": "number"}, {"model": "trees"}, r"fit\.model: exact values"),
    ],
)
def test_what_cannot_work_is_refused_by_name(data, fit, message):
    with pytest.raises(InputError, match=message):
        validated(RelayStudy, {"data": {"kind": "hard", "k": 3, "rows": "infinite"} | data, "fit": fit})
