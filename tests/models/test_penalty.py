"""A fixed penalty, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale

import netagg
from netagg.config.fit import Fit
from netagg.models.losses import loss_named
from netagg.models.turn import Method
from netagg.relay.agents import Agent
from netagg.relay.effective import Effective
from netagg.relay.fitting import fit_agents
from netagg.relay.network import Rows

TARGETS = ["binary", "classes", "number"]


def table(target, rows=200, width=6, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, width)) + 0.5 * rng.standard_normal((rows, 1))
    scores = values @ rng.normal(0, 2 / width**0.5, (width, 4)) + rng.gumbel(size=(rows, 4))
    labels = {"binary": scores[:, :2].argmax(axis=1), "classes": scores.argmax(axis=1)}
    features = pd.DataFrame(5 * values + 3, columns=[f"x{j}" for j in range(width)])
    return features, labels.get(target, 100 + 10 * scores[:, 0]).astype(float)


def stock(target, columns, label, strength, intercept=True):
    """Scores as netagg has them: a column each, against the first class."""
    if target == "number":
        return Ridge(strength, fit_intercept=intercept).fit(columns, label).predict(columns)[:, None]
    model = LogisticRegression(C=1 / strength, fit_intercept=intercept, solver="newton-cholesky", tol=1e-12)
    scores = model.fit(columns, label).decision_function(columns)
    return scores[:, None] if scores.ndim == 1 else scores[:, 1:] - scores[:, :1]


def path(parties, passes, memory=False):
    return {
        f"a{turn}": {
            "features": list(parties[turn % len(parties)]),
            "parents": [f"a{before}" for before in range(0 if memory else max(turn - 1, 0), turn)],
        }
        for turn in range(passes * len(parties))
    }


def output(fit, width):
    return fit.logits.to_numpy()[:, -width:]


NETWORKS = {
    "path": path([["x0", "x1"], ["x2", "x3"], ["x4", "x5"]], 25),
    "shared": path([["x0", "x1", "x2"], ["x2", "x3"], ["x0", "x4", "x5"]], 25),
    "memory": path([["x0", "x1"], ["x2", "x3"], ["x4", "x5"]], 10, memory=True),
}


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("target", TARGETS)
def test_a_network_converges_to_the_pooled_model_of_scikit_learn(target, network):
    features, label = table(target)
    fit = netagg.fit(features, label, NETWORKS[network], target=target, penalty=7)
    expected = stock(target, scale(features), label, 7)
    np.testing.assert_allclose(output(fit, expected.shape[1]), expected, atol=1e-6)
    assert abs(fit.agents["train_excess"].iloc[-1]) < 1e-6
    assert set(fit.agents["penalty"]) == {7}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(200, 6), (30, 70)])
@pytest.mark.parametrize("target", TARGETS)
def test_one_agent_is_scikit_learn(target, shape, intercept):
    features, label = table(target, *shape)
    fit = netagg.fit(features, label, path([features.columns], 1), intercept, target=target, penalty=0.3)
    columns = scale(features) if intercept else features / np.sqrt((features**2).mean())
    np.testing.assert_allclose(fit.logits, stock(target, columns, label, 0.3, intercept), atol=1e-7)


def test_two_classes_get_the_same_penalty_under_either_target():
    features, label = table("binary")
    fit = netagg.fit(features, label, path([features.columns], 1), target="classes", penalty=20)
    np.testing.assert_allclose(fit.logits, stock("binary", scale(features), label, 20), atol=1e-8)


@pytest.mark.parametrize("penalty", [5, "auto"])
def test_the_order_of_classes_changes_nothing(penalty):
    features, label = table("classes")
    agents = path([["x0", "x1", "x2", "x3"], ["x4", "x5"]], 2)
    first, second = (
        netagg.fit(
            features, np.array(list(names))[label.astype(int)], agents, target="classes", penalty=penalty
        ).predict(features)[[f"probability[{name}]" for name in names]]
        for names in ("abcd", "cadb")
    )
    np.testing.assert_allclose(first, second, atol=1e-7)


def turns(target, agents, penalty, messages=None, **options):
    features, label = table(target)
    columns = {name: [np.array(scale(features[name]))] for name in features}
    method = Method.of(Fit(penalty=penalty), loss_named(target, "abcd" if target == "classes" else ()))
    rows, messages = Rows(len(label), [np.ones(len(label))], columns), {} if messages is None else messages
    return fit_agents(agents, rows, label, method, messages, **options)


def random_dag(seed, count=12):
    rng = np.random.default_rng(seed)
    return [
        Agent(
            f"a{place}",
            tuple(f"x{j}" for j in range(6) if rng.random() < 0.3),
            tuple(f"a{before}" for before in range(place) if rng.random() < 0.4),
        )
        for place in range(count)
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target", TARGETS)
def test_on_any_dag_each_turn_minimises_the_pooled_objective_over_its_inputs(target, seed):
    features, label = table(target)
    matrix = np.column_stack([np.ones(len(label)), scale(features)])
    loss = loss_named(target, "abcd" if target == "classes" else ())
    metric = np.eye(loss.width) - (target == "classes") / 4
    for _, inputs, scores in turns(target, random_dag(seed), 7):
        effective, of_inputs = (
            np.linalg.lstsq(matrix, np.atleast_2d(each).T)[0][1:] for each in (scores, inputs)
        )
        gradient = loss.measure(scores, label)[1] @ np.array(inputs).T + 7 * metric @ effective.T @ of_inputs
        assert np.abs(gradient).max() < 1e-6 * loss.unit(label)


@pytest.mark.parametrize("target", TARGETS)
def test_a_greedy_network_converges_to_the_pooled_model(target):
    features, label = table(target)
    agents = [Agent(f"a{turn}", (), (f"a{turn - 1}",) if turn else ()) for turn in range(40)]
    *_, (_, _, scores) = turns(target, agents, 50, candidates=[("x0", "x1"), ("x2", "x3"), ("x4", "x5")])
    np.testing.assert_allclose(np.atleast_2d(scores).T, stock(target, scale(features), label, 50), atol=1e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_saved_bookkeeping_continues_to_the_same_bits(target):
    agents, messages, saved, whole = random_dag(1), {}, {}, []
    for fitted, _, scores in turns(target, agents, "auto", messages):
        whole.append(scores)
        saved[fitted.agent.name] = fitted.effective.save()
        if len(whole) == 6:
            sent, effective = dict(messages), {name: Effective.load(text) for name, text in saved.items()}
    later = [scores for *_, scores in turns(target, agents[6:], "auto", sent, effective=effective)]
    np.testing.assert_array_equal(later, whole[6:])


def test_the_tables_hold_the_plain_loss_and_no_standard_errors():
    features, label = table("number")
    fit = netagg.fit(features, label, path([features.columns], 1), target="number", penalty=90)
    expected = Ridge(90).fit(scale(features), label)
    assert fit.agents["train_loss"][0] == pytest.approx(
        np.mean((expected.predict(scale(features)) - label) ** 2)
    )
    slopes = fit.coefficients.query("agent == 'a0' and term != 'intercept'")
    np.testing.assert_allclose(slopes["estimate"], expected.coef_ / features.std(ddof=0))
    assert fit.coefficients["std_error"].isna().all()
    assert set(fit.claims["verdict"]) == {"not applicable"}
    assert all("penalty" in reason for reason in fit.claims.query("claim != 'Descent'")["reason"])


@pytest.mark.parametrize("strength", [1e-8, 1e-20])
def test_separated_rows_reach_the_minimum_under_the_least_strength(strength):
    features = pd.DataFrame({"x": scale([-2.0, -1.0, 1.0, 2.0])})
    sizes = features["x"].abs()
    fit = netagg.fit(features, [0, 0, 1, 1], path(["x"], 2), penalty=strength)
    slope = brentq(lambda slope: sizes @ expit(-slope * sizes) - strength * slope, 0, 100)
    np.testing.assert_allclose(fit.logits["a1"], slope * features["x"], rtol=1e-6)
