import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import netagg
from netagg.models.learners import Inputs
from netagg.models.linear import MaximumLikelihood
from netagg.models.losses.binary import LogLoss
from netagg.models.separation import finite_fit, separating_features
from netagg.models.solver import minimise
from reference import assert_claims_hold, correlated_table, cyclic_path


def separable(matrix, label):
    """By Stiemke's lemma, a finite fit exists exactly when positive weights balance the signed rows."""
    signed = matrix * (2 * label - 1)[:, None]
    return not linprog(
        np.zeros(len(label)), A_eq=signed.T, b_eq=np.zeros(matrix.shape[1]), bounds=(1, None)
    ).success


@settings(max_examples=150)
@given(st.integers(6, 60), st.integers(1, 5), st.booleans(), st.booleans(), st.integers(0, 10_000))
def test_the_decision_agrees_with_a_linear_programme(rows, width, whole, intercept, seed):
    rng = np.random.default_rng(seed)
    columns = list(
        rng.integers(-1, 2, (width, rows)).astype(float) if whole else rng.standard_normal((width, rows))
    )
    label = (rng.logistic(size=rows) < 2.5 * columns[0] - 2 * columns[-1] * (width > 1)).astype(float)
    label[:2] = 0, 1
    constant = [np.ones(rows)] if intercept else []
    expected = separable(np.array(constant + columns).T, label)
    assert (
        finite_fit(MaximumLikelihood(minimise, LogLoss()), Inputs(constant + columns), label) is None
    ) == expected
    named = separating_features({str(j): [column] for j, column in enumerate(columns)}, intercept, label)
    assert named == [
        str(j) for j, column in enumerate(columns) if separable(np.array([*constant, column]).T, label)
    ]


def test_the_prior_is_stock_statsmodels_on_the_pseudo_rows():
    features, _ = correlated_table(200, 3, seed=1)
    label = (features["x1"] + features["x2"] > 0).astype(int)
    fit = netagg.fit(features, label, cyclic_path(3, 9))
    standard = ((features - features.mean()) / features.std(ddof=0)).to_numpy()
    rows = np.r_[np.c_[np.ones(200), standard], np.c_[np.zeros(6), np.repeat(np.eye(3), 2, axis=0)]]
    stock = sm.Logit(np.r_[label, [0, 1] * 3], rows).fit(disp=0)
    assert fit.prior
    assert len(fit.logits) == 200
    assert fit.agents["pooled_loss"][0] == pytest.approx(-stock.llf / 206, abs=1e-10)
    np.testing.assert_allclose(fit.predict(features, "pooled")["logit"], stock.fittedvalues[:200], atol=1e-6)
    assert_claims_hold(fit.claims)
    assert "6 pseudo-rows" in str(fit.summary())


def test_large_logits_alone_bring_no_prior():
    x = np.r_[np.linspace(-100, 100, 401), 0.4, -0.4]
    fit = netagg.fit(pd.DataFrame({"x": x}), np.r_[x[:-2] > 0, 0, 1].astype(int), {"a": {"features": ["x"]}})
    assert not fit.prior
    assert fit.logits["a"].max() > 200


def test_a_few_rows_separated_by_two_columns_among_many():
    features, label = correlated_table(20_000, 6, seed=2)
    features["x6"] = features["x5"] + np.where(np.arange(20_000) < 3, 2 * label - 1, 0)
    assert netagg.fit(features, label, cyclic_path(6, 6)).prior
