"""`solver: statsmodels`: stock code does the fitting, and agrees with the compiled solver."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from statsmodels.discrete.discrete_model import Logit

import netagg
from hostile import KINDS, hostile_table
from netagg.models import kernels
from netagg.models.solver import Unconverged
from reference import assert_claims_hold, correlated_table, cyclic_path

pytestmark = pytest.mark.filterwarnings("error")
FEATURES, LABEL = correlated_table(600, 4, seed=1)


def by_both(features, label, agents, **options):
    """The compiled fit, and the stock one with no compiled Newton step to lean on."""
    compiled = netagg.fit(features, label, agents, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(kernels, "newton")
        stock = netagg.fit(features, label, agents, solver="statsmodels", **options)
    assert stock.prior == compiled.prior
    return compiled, stock


@pytest.mark.parametrize(
    "options",
    [{}, {"intercept": False}, {"prior": "always"}, {"silence": 1e-9}, {"message": "probability"}],
    ids=str,
)
def test_every_table_agrees(options):
    features = FEATURES.assign(copy=FEATURES["x1"], zero=0.0, noise=np.cos(np.arange(600)))
    agents = {"idle": {}, "quiet": {"features": ["noise"]}} | cyclic_path(4, 8, parents=2)
    agents["hub"] = {"features": ["x1", "copy", "zero"], "parents": ["idle", "quiet", "a1", "a2", "a3"]}
    compiled, stock = by_both(features, LABEL, agents, **options)
    assert ("silent" in set(stock.agents["status"])) == ("silence" in options)
    for table in ("logits", "agents"):
        pd.testing.assert_frame_equal(getattr(stock, table), getattr(compiled, table), rtol=0, atol=1e-9)
    # Nearly equal parents have large coefficients with fewer digits.
    pd.testing.assert_frame_equal(stock.coefficients, compiled.coefficients, rtol=1e-8, atol=1e-9)
    assert list(stock.claims["verdict"]) == list(compiled.claims["verdict"])


def test_parents_that_become_collinear():
    compiled, stock = by_both(FEATURES, LABEL, cyclic_path(4, 60, parents=5))
    np.testing.assert_allclose(stock.agents["train_loss"], compiled.agents["train_loss"], rtol=0, atol=1e-9)
    assert_claims_hold(stock.claims)


@pytest.mark.parametrize("seed", range(8))
def test_hostile_columns(seed):
    frame, label = hostile_table(seed, 120, [KINDS[seed], KINDS[seed // 2]])
    frame.columns = FEATURES.columns
    compiled, stock = by_both(frame, label, cyclic_path(4, 6, parents=2) | {"all": {"features": list(frame)}})
    for column in ("pooled_loss", "train_loss"):
        np.testing.assert_allclose(stock.agents[column], compiled.agents[column], rtol=0, atol=1e-7)


def test_far_positive_rows_whose_probability_rounds_to_1():
    frame, label = hostile_table(82, 120, ["code", "code"])
    frame.columns = FEATURES.columns
    compiled, stock = by_both(frame, label, cyclic_path(4, 2))
    np.testing.assert_allclose(stock.agents["train_loss"], compiled.agents["train_loss"], rtol=0, atol=1e-9)


def test_separated_classes_get_the_prior():
    compiled, stock = by_both(FEATURES, FEATURES["x1"] > FEATURES["x2"], cyclic_path(4, 6))
    assert stock.prior
    np.testing.assert_allclose(stock.logits, compiled.logits, rtol=0, atol=1e-9)


def test_the_case_where_plain_newton_diverges():
    repeats = [50, 1, 50, 1, 5, 10]
    features = pd.DataFrame({"x1": np.repeat([0, 0, 0.001, 100, -1, -1], repeats)})
    _, stock = by_both(features, np.repeat([0, 1, 0, 0, 0, 1], repeats), cyclic_path(1, 1))
    assert list(stock.coefficients["estimate"]) == pytest.approx([-4.60305, -5.296345] * 2, abs=1e-5)


def test_one_stock_fit_gives_each_model(monkeypatch):
    results, fit = [], Logit.fit
    monkeypatch.setattr(Logit, "fit", lambda *given, **options: results.append(fit(*given, **options)))
    network = netagg.fit(FEATURES, LABEL, cyclic_path(4, 5), solver="statsmodels")
    assert all(type(result.model) is Logit and result.mle_retvals["converged"] for result in results)
    expected = [network.predict(FEATURES, "pooled")["logit"], *network.logits.to_numpy().T]
    np.testing.assert_allclose([result.predict(which="linear") for result in results], expected, atol=1e-9)


def test_a_stock_fit_that_gets_nowhere_is_named(monkeypatch):
    monkeypatch.setattr(Logit, "fit", lambda model, callback, **_: callback(np.zeros(model.exog.shape[1])))
    with pytest.raises(Unconverged, match=r"stock statsmodels did not converge.*solver: compiled"):
        netagg.fit(FEATURES, LABEL, cyclic_path(4, 2), solver="statsmodels")


def test_the_compiled_solver_does_not_import_statsmodels():
    program = (
        "import sys, netagg, pandas\n"
        "from netagg.pipeline.steps import compare, evaluate, pooled, stage\n"
        "netagg.fit(pandas.DataFrame({'x': range(8)}), [0, 1] * 4, {'a': {'features': ['x']}}).claims\n"
        "assert 'statsmodels' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
