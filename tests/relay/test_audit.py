"""Each check holds on a right fit, and fails on a deliberately wrong one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, rel_entr

from netagg import NetaggError
from netagg.config.features import CyclicFeatures
from netagg.config.fit import Fit
from netagg.config.generated import GaussianData, HardData
from netagg.config.network import PathNetwork
from netagg.data.prepare_generated import prepare_generated
from netagg.models.losses.binary import LogLoss
from netagg.models.metrics import Yardstick
from netagg.models.turn import Method
from netagg.relay import evaluate
from netagg.relay.fitting import fit_agents
from netagg.relay.partition import Offer, partition
from netagg.relay.pooled import fit_pooled
from netagg.relay.records import Records
from netagg.relay.sample import assemble
from netagg.relay.theory.targets import STATEMENTS, UPPER
from netagg.relay.theory.truth import Truth
from reference import log_loss

HARD = HardData(kind="hard", k=4, rows=4000)
PAPER = Method.of(Fit(), LogLoss())
EASY = GaussianData(kind="gaussian", coefficients=[0.5], rows=4000)


def layout_of(data, depth):
    return partition(
        PathNetwork(kind="path", depth=depth), CyclicFeatures(kind="cyclic"), Offer(data.feature_names())
    )


def verdicts(tables):
    return dict(zip(tables["claims"]["claim"], tables["claims"]["verdict"], strict=True))


def audited(
    data, depth, spoil=lambda index, logit: logit, spoil_pooled=lambda pooled, logit: (pooled, logit)
):
    design, columns, label, *_ = prepare_generated(data, 0, False, 0, 0)
    pooled, sample, pooled_logit = fit_pooled(
        assemble(design, dict(zip(design.features, columns, strict=True)), label, False), PAPER
    )
    pooled, pooled_logit = spoil_pooled(pooled, pooled_logit)
    layout, records = layout_of(data, depth), Records()
    for index, (fitted, inputs, logit) in enumerate(
        fit_agents(layout.agents, sample.rows, sample.label, PAPER, {})
    ):
        records.add(
            fitted,
            inputs,
            spoil(index, logit),
            sample,
            Yardstick(pooled_logit, sample.label, sample.loss),
        )
    return verdicts(evaluate.evaluate_sample(layout, design, pooled, records, PAPER, Truth(data)))


@pytest.fixture
def unenforced(monkeypatch):
    monkeypatch.setattr(evaluate, "enforce_bounds", lambda *_: None)


def test_a_right_fit():
    expected = dict.fromkeys(STATEMENTS, "holds") | {"Theorem 3.8": "vacuous", "M^2/D bound": "vacuous"}
    assert audited(HARD, 80) == expected
    assert {claim for claim, verdict in audited(EASY, 1000).items() if verdict == "holds"} == set(UPPER)


@pytest.mark.parametrize(
    ("claim", "spoil"),
    [
        ("Lemma 3.1", lambda index, logit: logit * 1.0001),
        ("Monotonicity", lambda index, logit: logit * (0.9 if index == 500 else 1)),
        ("Lemma 3.3", lambda index, logit: logit + 0.01),  # No longer in the pooled model's span.
        ("Lemma 3.5", lambda index, logit: logit + 1),
        ("Lemma 3.6", lambda index, logit: logit * 0.5),
        ("Theorem 3.8", lambda index, logit: -logit),
        ("M^2/D bound", lambda index, logit: logit * 0.5),
    ],
)
def test_a_wrong_agent_violates(claim, spoil, unenforced):
    assert audited(EASY, 1000, spoil)[claim] == "violated"


def test_an_unfinished_pooled_fit_violates_lemma_3_4(unenforced):
    def unfinished(pooled, logit):
        return replace(pooled, loss=np.log(2)), logit * 0

    assert audited(EASY, 3, spoil_pooled=unfinished)["Lemma 3.4"] == "violated"


def test_excess_above_a_bound_fails_the_run():
    with pytest.raises(NetaggError, match=r"above the .* of Theorem 3\.8\. That is a bug"):
        audited(EASY, 1000, lambda index, logit: -logit)


def leak(limit):
    limit.weights["a1"][0] = limit.weights["a2"][1] = 0.01


def without_noise(limit):
    for name in ("a1", "a2", "a3", "a4"):
        limit.weights[name][:] = 1
    limit.weights["a4"][:] = 0.5


def overconfident(limit):
    limit.weights["a4"][:] *= 4


def understated(limit):
    limit.excess[3:] *= 0.9


@pytest.mark.parametrize(
    ("claim", "spoil"),
    [
        ("Lemma 4.1", leak),
        ("Lemma 4.2", without_noise),
        ("Lemma 4.3", understated),
        ("Lemma 4.4", overconfident),
        ("Theorem 4.5", understated),
    ],
)
def test_wrong_exact_values_violate(claim, spoil, unenforced):
    layout, truth = layout_of(HARD, 12), Truth(HARD)
    assert verdicts(evaluate.evaluate_exact(layout, truth))[claim] == "holds"
    spoil(truth.limit(layout.agents))
    assert verdicts(evaluate.evaluate_exact(layout, truth))[claim] == "violated"


def test_the_evidence_is_what_the_lemmas_define():
    rng = np.random.default_rng(0)
    logit, pooled, column = 3 * rng.standard_normal((3, 1300))
    label = rng.integers(0, 2, 1200).astype(float)
    z, best, u = logit[:1200], pooled[:1200], column[:1200]
    p, q = expit(z), expit(best)
    expected = [
        log_loss(z, label),
        *[abs(np.mean(u * (p - label)))] * 2,
        np.mean(rel_entr(q, p) + rel_entr(1 - q, 1 - p)),
        np.mean((q - p) ** 2),
        abs(np.mean((p - label) * best)),
    ]
    assert list(Yardstick(pooled, label, LogLoss()).evidence(logit, [column])) == pytest.approx(
        expected, abs=1e-11
    )
