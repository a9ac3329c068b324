"""Boosted trees: honest messages, gains beyond chance, awkward input and the published credit files."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

import netagg
from netagg.config.fit import Fit
from netagg.models.folds import Folds
from netagg.models.learners import Inputs, learner_of
from netagg.models.losses import columns_of, loss_named

TARGETS = ["binary", "classes", "number"]
PAIR = {"bank": {"features": ["a"]}, "shop": {"features": ["b"], "parents": ["bank"]}}


def trees(target, classes=3):
    names = [str(number) for number in range(classes)] if target == "classes" else []
    return learner_of(Fit(model="trees"), loss_named(target, names))


def labelled(signal, target, rng):
    noisy = signal + rng.logistic(size=len(signal))
    return {"binary": noisy > 0, "classes": np.digitize(noisy, [-1, 1]), "number": noisy}[target].astype(
        float
    )


def bent(rows, seed=0):
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.standard_normal((rows, 2)), columns=["a", "b"])
    return features, (3 * np.sign(features["a"]) * np.where(features["b"].abs() > 1, -0.5, 1)).to_numpy(), rng


def test_a_child_finds_what_needs_both_parties_and_no_line_can_show():
    features, signal, rng = bent(3000)
    label = labelled(signal, "binary", rng)
    fit = netagg.fit(features[:1500], label[:1500], PAIR, model="trees")
    held_out = log_loss(label[1500:], fit.predict(features[1500:])["probability"])
    assert held_out < log_loss(label[1500:], expit(signal[1500:])) + 0.06
    assert all("agents fit trees" in reason for reason in fit.claims.query("claim != 'Descent'")["reason"])


@pytest.mark.parametrize("target", TARGETS)
def test_a_training_rows_score_is_from_a_model_that_never_saw_it(target):
    """Every row has its own value, so a model that saw its label would do better there than on new rows."""
    rng = np.random.default_rng(1)
    columns = list(rng.standard_normal((4, 4000)))
    label, learner = labelled(2 * columns[0], target, rng), trees(target)
    folds = Folds(label[:400], stratified=target != "number")
    trained = learner.fit(Inputs(columns, folds=folds), label[:400])
    sent, seen = (trained.model.predict(columns, 4000, each) for each in (folds, None))
    np.testing.assert_array_equal(sent[..., 400:], seen[..., 400:])
    assert learner.loss.mean(seen, label[:400]) < 0.9 * trained.loss

    saved, matrix = json.loads(trained.model.save()), np.transpose(columns)
    raw = np.array(
        [
            lightgbm.Booster(model_str=text).predict(matrix, raw_score=True)
            for text in saved["models"]["texts"]
        ]
    )
    raw = (raw[..., 1:] - raw[..., :1] if target == "classes" else raw[..., None]) * saved["weight"]
    expected = np.concatenate([raw[folds.of_rows, np.arange(400)], raw[:, 400:].mean(axis=0)])
    np.testing.assert_allclose(
        np.transpose(columns_of(sent)), expected + trained.model.frame.base, atol=1e-12
    )


def test_noise_seldom_displaces_a_parent():
    passed = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        columns = list(rng.standard_normal((3, 500)))
        model = trees("binary").fit(Inputs(columns, start=2), labelled(columns[2], "binary", rng)).model
        passed += np.array_equal(model.predict(columns, 500), columns[2])
    assert passed >= 18


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-300, 0), (2.0**300, 0), (1, 2.0**30), (2.0**-20, -1)])
def test_a_numbers_scale_and_offset_change_nothing(scale, offset):
    features, signal, rng = bent(300)
    label = np.round(64 * labelled(signal, "number", rng)) / 64
    plain, moved = (
        netagg.fit(features, each, PAIR, target="number", model="trees").logits["shop"]
        for each in (label, scale * label + offset)
    )
    assert np.mean((plain - label) ** 2) < 0.6 * label.var()
    np.testing.assert_allclose((moved - offset) / scale, plain, atol=0.01)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("columns", [[], [np.ones(50)], [np.ones(50), np.zeros(50)]], ids=len)
def test_without_features_the_model_is_the_labels_mean(target, columns):
    label, learner = labelled(np.ones(50), target, np.random.default_rng(0)), trees(target)
    scores = learner.fit(Inputs(columns), label).model.predict(columns, 50)
    np.testing.assert_allclose(learner.loss.measure(scores, label)[1].mean(axis=-1), 0, atol=1e-12)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("rows", [2, 4, 5, 6, 11, 40])
def test_tiny_tables_and_rare_classes_get_a_finite_fit_in_silence(target, rows, capfd, recwarn):
    label = np.zeros(rows)
    label[: min(2, rows - 1)] = 1  # Of three classes, the last has no row at all.
    columns, learner = [np.arange(rows, dtype=float), 1.0 * (np.arange(rows) == 1)], trees(target)
    for used in (columns, columns[1:]):
        trained = learner.fit(Inputs(used), label)
        assert np.isfinite(trained.model.predict(used, rows)).all()
        assert trained.loss <= learner.fit(Inputs([]), label).loss
    assert capfd.readouterr() == ("", "")
    assert not recwarn


def test_many_classes():
    rng = np.random.default_rng(0)
    label = rng.integers(25, size=400).astype(float)
    trained = trees("classes", 25).fit(Inputs([label + rng.normal(size=400)]), label)
    assert trained.loss < 0.7 * np.log(25)


def test_codes_are_levels_and_not_numbers_and_an_unseen_one_is_scored():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(40, size=1000), rng.choice([-3.0, 3.0], 40)
    label = effects[codes] + rng.normal(size=1000)
    trained = trees("number").fit(Inputs([np.ones(1000), codes.astype(float)], coded=[1]), label)
    assert trained.loss < 1.15
    assert "cat_threshold" in trained.model.save()
    assert np.abs(trained.model.predict([np.ones(3), np.array([-1, 40, np.nan])], 3)).max() < 4


def test_on_credit_two_rounds_match_pooled_boosting(public_data):
    guest, host = (
        pd.read_csv(public_data / f"default_credit_hetero_{name}.csv") for name in ("guest", "host")
    )
    label = guest.pop("y")
    parties = [guest.drop(columns="id").add_prefix("guest_"), host.drop(columns="id").add_prefix("host_")]
    features, held = pd.concat(parties, axis=1), np.arange(len(label)) % 2 == 0
    agents = {
        f"a{turn}": {"features": list(parties[turn % 2]), "parents": [f"a{turn - 1}"] * bool(turn)}
        for turn in range(4)
    }
    fit = netagg.fit(features[~held], label[~held], agents, model="trees")
    with threadpool_limits(1):
        stock = HistGradientBoostingClassifier(learning_rate=0.05, max_leaf_nodes=12, random_state=0)
        pooled = stock.fit(features[~held], label[~held]).predict_proba(features[held])
    network = fit.predict(features[held])["probability"]
    assert log_loss(label[held], network) < log_loss(label[held], pooled) + 0.003
