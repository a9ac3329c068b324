"""`netagg.fit` spares itself a pooled fit where it can, and no value shows that."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import netagg
from netagg.api import pooling
from netagg.models.learners import compiled
from reference import correlated_table, cyclic_path

FEATURES, LABEL = correlated_table(400, 3, seed=0)


def counted(function, calls):
    def call(*arguments, **options):
        calls.append(None)
        return function(*arguments, **options)

    return call


def test_a_penalised_pooled_model_waits_until_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(pooling, "fit_pooled", counted(pooling.fit_pooled, calls := []))
    features, label = FEATURES.copy(), np.array(LABEL)
    fit = netagg.fit(features, label, cyclic_path(3, 4), penalty=2.0)
    assert len(fit.predict(FEATURES)) == len(fit.logits) == 400 and not fit.prior and not calls

    features.iloc[:], label[:] = 0.0, 1
    scaled = (FEATURES - FEATURES.mean()) / FEATURES.std(ddof=0)
    stock = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12).fit(scaled, LABEL)
    np.testing.assert_allclose(
        fit.predict(FEATURES, "pooled")["logit"], stock.decision_function(scaled), atol=1e-8
    )
    assert fit.agents["pooled_loss"].notna().all() and len(calls) == 1


@pytest.mark.parametrize(("order", "fits"), [(1, 1), (-1, 2)])
def test_an_agent_on_the_pooled_models_columns_shares_its_fit(monkeypatch, order, fits):
    monkeypatch.setitem(compiled.SOLVERS, "binary", counted(compiled.SOLVERS["binary"], calls := []))
    fit = netagg.fit(FEATURES, LABEL, {"all": {"features": list(FEATURES)[::order]}})
    stock = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(FEATURES, LABEL)
    np.testing.assert_allclose(fit.logits["all"], stock.decision_function(FEATURES), atol=1e-8)
    assert len(calls) == fits
