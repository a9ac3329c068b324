"""The audit of each target: right fits hold at any scale of the label, and spoiled ones are caught."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr, softmax

import netagg
from netagg.config.fit import Fit
from netagg.data.design import Design
from netagg.data.terms import Term
from netagg.models.losses import loss_named
from netagg.models.metrics import Yardstick
from netagg.models.turn import Method
from netagg.relay import evaluate
from netagg.relay.agents import Agent
from netagg.relay.fitting import fit_agents
from netagg.relay.layout import Layout
from netagg.relay.pooled import fit_pooled
from netagg.relay.records import Records
from netagg.relay.sample import assemble
from netagg.relay.theory.audit import audit_descent
from netagg.relay.theory.targets import UPPER, form_of
from reference import assert_claims_hold, cyclic_path

BOUNDS = ["upper_bound", "rate_bound", "window_bound"]
SCALES = [(1, 0), (1e6, 0), (1e-6, 0), (1, 1e6), (1e-6, 1)]
"""A number's spread and mean."""


def table(seed, width=3, rows=300):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, width)) + rng.uniform(0, 2) * rng.standard_normal((rows, 1))
    signal = values @ rng.normal(0, 0.5, width)
    return pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(width)]), signal + rng.logistic(size=rows)


def in_classes(number, count=3):
    return pd.qcut(number, count, labels=False)


def random_network(seed, count=8):
    rng = np.random.default_rng(seed)
    return {
        f"a{i}": {
            "features": [f"x{j + 1}" for j in range(3) if rng.random() < 0.4],
            "parents": [f"a{j}" for j in range(max(0, i - 3), i) if rng.random() < 0.6],
        }
        for i in range(count)
    }


@pytest.mark.parametrize("scale", SCALES[1:])
@pytest.mark.parametrize("seed", range(390, 398))
def test_a_number_gets_the_same_audit_and_bounds_in_any_unit(seed, scale):
    (features, label), agents, (spread, mean) = table(seed), random_network(seed), scale
    label = label if seed % 2 == 0 else features @ [1, -2, 0.5]
    plain, scaled = (netagg.fit(features, y, agents, target="number") for y in (label, mean + spread * label))
    assert_claims_hold(scaled.claims)
    assert list(scaled.claims["verdict"]) == list(plain.claims["verdict"])
    np.testing.assert_allclose(
        scaled.agents[BOUNDS] / spread**2, plain.agents[BOUNDS], rtol=1e-6, atol=0.01 if mean else 1e-5
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_claims_hold_for_classes_on_any_network(seed):
    (features, number), count, intercept = table(seed), 3 + seed % 4, seed % 3 < 2
    fit = netagg.fit(features, in_classes(number, count), random_network(seed), intercept, target="classes")
    assert_claims_hold(fit.claims)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_number_s_bounds_from_a_least_squares_fit(intercept):
    features, label = table(0)
    label, features = 40 + 7 * label, (features - features.mean()) / features.std(ddof=0)
    fit = netagg.fit(features, label, cyclic_path(3, 7), intercept, target="number")
    weights, residuals, *_ = np.linalg.lstsq(features, label - intercept * label.mean())
    size, ceiling = (
        np.abs(weights).sum(),
        np.mean((label - intercept * label.mean()) ** 2) - residuals[0] / 300,
    )
    fall = -fit.agents["train_loss"].diff(2).max()
    expected = [size * np.sqrt(3 * ceiling / 2), (size**2 * 3 + ceiling) / 2, size * np.sqrt(3 * fall)]
    assert list(fit.agents[BOUNDS].iloc[-1]) == pytest.approx(expected, rel=1e-6)


def audited(target, scale=(1, 0), depth=3, spoil=lambda index, scores: scores, unfinished=False):
    """A path on one feature. `spoil` changes scores about the mean of `scale`, in units of its spread."""
    (features, number), (spread, mean) = table(3, width=1, rows=200), scale
    column = features["x1"].to_numpy() / features["x1"].std()
    number = number + 2 * column
    classes = ["a", "b", "c"] if target == "classes" else []
    label = in_classes(number).astype(float) if classes else mean + spread * number
    design = Design(["x1"], [Term("x1", "x1")], True, 200, 0, [1.0], target=target, classes=classes)
    method = Method.of(Fit(), loss_named(target, classes))
    pooled, sample, best = fit_pooled(assemble(design, {"x1": column}, label, False), method)
    if unfinished:
        best = mean + (best - mean) * 0.5
        pooled = replace(pooled, loss=sample.loss.mean(best, label))
    agents = [Agent(f"a{i}", ("x1",), (f"a{i - 1}",) if i else ()) for i in range(depth)]
    records, yardstick = Records(), Yardstick(best, label, sample.loss)
    for index, (fitted, inputs, scores) in enumerate(fit_agents(agents, sample.rows, label, method, {})):
        records.add(fitted, inputs, mean + spread * spoil(index, (scores - mean) / spread), sample, yardstick)
    claims = evaluate.evaluate_sample(Layout(agents, (), None, {}), design, pooled, records, method)["claims"]
    return dict(zip(claims["claim"], claims["verdict"], strict=True))


@pytest.fixture
def unenforced(monkeypatch):
    monkeypatch.setattr(evaluate, "enforce_bounds", lambda *_: None)


LABELS = pytest.mark.parametrize(
    ("target", "scale"), [("classes", (1, 0)), *(("number", each) for each in SCALES)]
)


@LABELS
def test_a_bound_is_vacuous_until_it_falls_below_the_target_s_own_ceiling(target, scale):
    short, long = audited(target, scale, depth=1), audited(target, scale, depth=150)
    assert short["Theorem 3.8"] == short["M^2/D bound"] == "vacuous"
    assert {claim for claim, verdict in long.items() if verdict == "holds"} == set(UPPER)


@LABELS
def test_spoiled_fits_are_caught(target, scale, unenforced):
    slightly = audited(target, scale, spoil=lambda index, scores: scores * 1.0001)
    assert slightly["Lemma 3.1"] == "violated"
    assert audited(target, scale, spoil=lambda index, scores: scores + 1e-4)["Lemma 3.1"] == "violated"
    last = audited(target, scale, spoil=lambda index, scores: scores * (0.99 if index == 2 else 1))
    assert last["Monotonicity"] == "violated"
    assert audited(target, scale, spoil=lambda index, scores: scores + 2)["Lemma 3.5"] == "violated"
    backwards = audited(target, scale, 12, lambda index, scores: -scores)
    assert backwards["Theorem 3.8"] == backwards["M^2/D bound"] == backwards["Lemma 3.6"] == "violated"
    unfinished = audited(target, scale, unfinished=True)
    assert unfinished["Lemma 3.3"] == unfinished["Lemma 3.4"] == "violated"


@LABELS
def test_excess_above_a_bound_fails_the_run(target, scale):
    with pytest.raises(netagg.NetaggError, match=r"of Lemma 3\.6\. That is a bug"):
        audited(target, scale, spoil=lambda index, scores: scores * 0.9)


def test_the_evidence_for_classes_is_what_the_lemmas_define():
    rng = np.random.default_rng(0)
    (scores, pooled), label = rng.standard_normal((2, 3, 500)), rng.integers(0, 4, 500)
    p, q = (softmax(np.vstack([np.zeros(500), logits]), axis=0) for logits in (scores, pooled))
    found = Yardstick(pooled, label.astype(float), loss_named("classes", "abcd")).evidence(scores, [])
    assert found.kl == pytest.approx(rel_entr(q, p).sum(axis=0).mean())
    assert 2 * found.squared_gap == pytest.approx(((q - p) ** 2).sum(axis=0).mean())
    assert found.residual_term == pytest.approx(
        abs(((p - np.eye(4)[label].T)[1:] * pooled).sum(axis=0).mean())
    )


@pytest.mark.parametrize("seed", range(9))
def test_a_fixed_penalty_s_objective_never_rises_on_any_network(seed):
    (features, number), (spread, mean) = table(seed), SCALES[seed % 5]
    target = ("number", "binary", "number", "classes")[seed % 4]
    label = mean + spread * number if target == "number" else in_classes(number, 2 + (target == "classes"))
    fit = netagg.fit(features, label, random_network(seed, 12), target=target, penalty=10.0 ** (seed % 3))
    assert fit.claims.query("verdict != 'not applicable'")[["claim", "verdict"]].values.tolist() == [
        ["Descent", "holds"]
    ]


def test_a_rise_in_the_objective_is_caught():
    agents = [Agent("a", (), ()), Agent("b", (), ()), Agent("c", (), ("a", "b"))]
    claim = audit_descent(
        agents, {"objective": np.array([3, 2, 2.1]) * 1e-12}, form_of("number", 0, 1e-12, 4e-12)
    )
    assert (claim.verdict, claim.agent) == ("violated", "c")
