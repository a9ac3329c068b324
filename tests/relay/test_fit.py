import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import netagg
from netagg.models.losses.binary import LogLoss
from netagg.models.metrics import auc
from netagg.models.solver import Unconverged, combine, minimise
from reference import assert_claims_hold, correlated_table, cyclic_path, log_loss, stock_agent, stock_network


def assert_matches_stock(features, label, agents, intercept=True):
    fit = netagg.fit(features, label, agents, intercept=intercept)
    losses = fit.agents.set_index("agent")["train_loss"]
    for name, agent in agents.items():
        expected = stock_agent(features, label, agent, fit.logits, intercept)
        np.testing.assert_allclose(fit.logits[name], expected, rtol=0, atol=1e-6, err_msg=name)
        assert losses[name] == pytest.approx(log_loss(expected, label), abs=1e-9), name
    assert_claims_hold(fit.claims)
    return fit


@st.composite
def networks(draw, width):
    agents = {}
    for index in range(draw(st.integers(1, 14))):
        features = draw(st.lists(st.sampled_from(width), max_size=3, unique=True))
        parents = draw(st.lists(st.sampled_from(list(agents)), max_size=4, unique=True)) if agents else []
        agents[f"n{index}"] = {"features": features, "parents": parents}
    return agents


@settings(max_examples=60)
@given(
    networks(["x1", "x2", "x3", "x4", "copy", "sum", "constant", "zero"]),
    st.integers(0, 10_000),
    st.lists(st.integers(-8, 8), min_size=8, max_size=8),
    st.booleans(),
)
def test_any_dag_agrees_with_stock_statsmodels(agents, seed, exponents, intercept):
    features, label = correlated_table(700, 4, seed)
    features = features.assign(
        copy=features["x1"], sum=features["x2"] + features["x3"], constant=0.3, zero=0.0
    )
    assert_matches_stock(features * 10.0 ** np.array(exponents), label, agents, intercept)


@pytest.mark.parametrize("parents", [1, 2, 3, 5])
def test_deep_paths_whose_parents_become_collinear(parents):
    features, label = correlated_table(3000, 5, seed=parents)
    fit = assert_matches_stock(features, label, cyclic_path(5, 120, parents))
    assert fit.agents["train_excess"].min() > -1e-12
    assert fit.agents["train_excess"].iloc[-1] < 1e-7


def test_a_whole_network_agrees_with_one_fitted_by_stock_statsmodels_alone():
    features, label = correlated_table(2000, 4, seed=3)
    agents = cyclic_path(4, 16)
    expected = pd.DataFrame(stock_network(features, label, agents))
    np.testing.assert_allclose(netagg.fit(features, label, agents).logits, expected, rtol=0, atol=1e-6)


def test_zero_and_equal_parents_and_agents_without_features():
    features, label = correlated_table(900, 3, seed=1)
    agents = {
        "nothing": {},
        "one": {"features": ["x1"]},
        "twin": {"features": ["x1"]},
        "relay": {"parents": ["one"]},
        "all": {"features": ["x1", "x2"], "parents": ["nothing", "one", "twin", "relay"]},
    }
    fit = assert_matches_stock(features, label, agents, intercept=False)
    assert (fit.logits["nothing"] == 0).all()
    errors = fit.coefficients.query("agent == 'all'").set_index("term")["std_error"]
    assert list(errors.index[errors.notna()]) == ["x2"]


def test_the_case_where_plain_newton_diverges():
    repeats = [50, 1, 50, 1, 5, 10]
    features = pd.DataFrame({"x": np.repeat([0, 0, 0.001, 100, -1, -1], repeats)})
    fit = netagg.fit(features, np.repeat([0, 1, 0, 0, 0, 1], repeats), {"a": {"features": ["x"]}})
    assert not fit.prior
    assert list(fit.coefficients["estimate"]) == pytest.approx([-4.60305, -5.296345] * 2, abs=1e-5)


@pytest.mark.parametrize("outlier", [1e4, 1e7, 1e9])
def test_a_far_outlier_is_no_separation(outlier):
    features, label = correlated_table(800, 1, seed=5)
    stock = sm.Logit(label[1:], sm.add_constant(features[1:])).fit(disp=0)
    features.loc[0, "x1"], label[0] = outlier, int(stock.params["x1"] > 0)
    fit = netagg.fit(features, label, {"a": {"features": ["x1"]}})
    assert not fit.prior
    assert list(fit.coefficients["estimate"][:2]) == pytest.approx(list(stock.params), abs=1e-6)


def test_estimates_errors_and_summary_are_those_of_stock_statsmodels():
    features, label = correlated_table(1500, 3, seed=2)
    features = features * [1000, 0.01, 1] + [5000, -3, 0]
    fit = netagg.fit(
        features, label, {"a": {"features": ["x1"]}, "b": {"features": ["x2", "x3"], "parents": ["a"]}}
    )
    inputs = {"pooled": features, "b": features[["x2", "x3"]].assign(parent=fit.logits["a"])}
    for name, columns in inputs.items():
        stock = sm.Logit(label, sm.add_constant(columns)).fit(disp=0, tol=1e-12)
        table, result = fit.coefficients[fit.coefficients["agent"] == name], fit.result(name)
        np.testing.assert_allclose(table["estimate"], stock.params, rtol=1e-7)
        np.testing.assert_allclose(table["std_error"], stock.bse, rtol=1e-5)
        assert isinstance(result.model, sm.Logit)
        for field in ("params", "bse", "llf", "aic", "prsquared", "df_model", "llr_pvalue"):
            np.testing.assert_allclose(
                getattr(result, field), getattr(stock, field), rtol=1e-6, err_msg=field
            )
        np.testing.assert_allclose(result.get_margeff().margeff, stock.get_margeff().margeff, rtol=1e-6)
    text = str(fit.summary("b"))
    assert all(words in text for words in ("intercept", "logit(a)", "treat what the parents send as fixed"))


def test_predictions_reproduce_the_logits_and_keep_the_index():
    features, label = correlated_table(500, 3, seed=4)
    features.index = label.index = [f"r{i}" for i in range(500)]
    fit = netagg.fit(features, label, cyclic_path(3, 7, parents=2))
    predicted = fit.predict(features.iloc[::-1, ::-1])
    np.testing.assert_allclose(predicted["logit"], fit.logits["a7"][predicted.index], rtol=0, atol=1e-12)
    np.testing.assert_allclose(predicted["probability"], expit(predicted["logit"]))


def test_probabilities_as_messages():
    features, label = correlated_table(1500, 3, seed=6)
    fit = netagg.fit(features, label, cyclic_path(3, 5), message="probability")
    inputs = sm.add_constant(features[["x2"]].assign(heard=expit(fit.logits["a4"])))
    np.testing.assert_allclose(fit.logits["a5"], sm.Logit(label, inputs).fit(disp=0).fittedvalues, atol=1e-7)
    assert list(fit.claims.query("verdict != 'not applicable'")["claim"]) == ["Lemma 3.1"]
    assert fit.agents["upper_bound"].isna().all()


@pytest.mark.parametrize("intercept", [True, False])
def test_silence_follows_the_likelihood_ratio_test(intercept):
    features, label = correlated_table(2000, 2, seed=8)
    features["noise"] = np.random.default_rng(0).standard_normal(2000)
    stock = sm.Logit(label, sm.add_constant(features[["noise"]]) if intercept else features[["noise"]]).fit(
        disp=0
    )
    from scipy.stats import chi2

    p_value = stock.llr_pvalue if intercept else chi2.sf(2 * (stock.llf + 2000 * np.log(2)), 1)
    agents = {"a": {"features": ["noise"]}, "b": {"features": ["x1", "x2"], "parents": ["a"]}}
    agents["c"] = {"features": ["noise"], "parents": ["b"]}
    quiet, loud = (
        netagg.fit(features, label, agents, intercept, silence=p_value * factor) for factor in (0.99, 1.01)
    )
    assert list(quiet.agents["status"]) == ["silent", "converged", "converged"]
    assert list(loud.agents["status"]) == ["converged"] * 3
    null = np.log(label.mean() / (1 - label.mean())) if intercept else 0.0
    np.testing.assert_allclose(quiet.logits["a"], null, rtol=1e-9)


def test_an_unconverged_fit_is_an_error():
    features, label = correlated_table(300, 1, seed=0)
    with pytest.raises(Unconverged):
        minimise([features["x1"].to_numpy().copy()], label.to_numpy(float), steps=1)


def test_columns_that_a_kernel_would_misread_are_refused():
    for column in (np.zeros(20)[::2], np.zeros(10, np.float32), np.zeros(9)):
        with pytest.raises(TypeError):
            combine([column], np.ones(1), 10)


@given(st.integers(2, 1500), st.floats(-6, 3), st.integers(0, 1000))
def test_loss_and_auc_agree_with_the_libraries(rows, exponent, seed):
    rng = np.random.default_rng(seed)
    logit, label = (
        rng.standard_normal(rows).round(1) * 10**exponent,
        np.r_[0.0, 1.0, rng.integers(0, 2, rows - 2)],
    )
    assert LogLoss().mean(logit, label) == pytest.approx(log_loss(logit, label), rel=1e-13, abs=1e-15)
    assert auc(logit, label) == pytest.approx(roc_auc_score(label, logit), abs=1e-12)


@pytest.mark.parametrize(
    ("agents", "words"),
    [
        ({"a": {"features": ["x9"]}}, "unknown column 'x9'"),
        ({"a": {"features": ["y"]}}, "is the label"),
        ({"a": {"parents": ["b"]}}, "unknown parent 'b'"),
        ({"a": {"parents": ["b"]}, "b": {"parents": ["a"]}}, "cycle: a -> b -> a"),
        ({"a": {"feature": ["x1"]}}, "Did you mean 'features'"),
        ({}, "no agents"),
    ],
)
def test_bad_agents_are_named(agents, words):
    with pytest.raises(netagg.InputError, match=words):
        netagg.fit(*correlated_table(50, 2, seed=0), agents)


@pytest.mark.parametrize("message", ["logit", "probability"])
def test_a_column_named_like_a_parent_keeps_its_own_term(message):
    features, label = correlated_table(300, 2, seed=0)
    name = f"{message}(a)"
    agents = {"a": {"features": ["x1"]}, "b": {"features": [name], "parents": ["a"]}}
    fit = netagg.fit(features.rename(columns={"x2": name}), label, agents, message=message)
    assert list(fit.result("b").params.index) == ["intercept", f"{name}_", name]
