"""Every loss, learner and channel keeps to its protocol, and a new one needs no change elsewhere."""

import json
import pkgutil
from typing import NamedTuple, get_args

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression, Ridge

import netagg
from netagg.config.exchange import Exchange
from netagg.config.fit import Fit, Quantity, Target
from netagg.models import channels, learners, losses
from netagg.models.channels import channel_named
from netagg.models.folds import Folds
from netagg.models.learners import Inputs, Trained, compiled, learner_of
from netagg.models.losses import columns_of, loss_named
from netagg.models.losses.binary import LogLoss
from netagg.models.message_file import encode
from netagg.models.noise import EXACT
from netagg.models.turn import Method, Own, take_turn
from reference import correlated_table, cyclic_path, log_loss

LOSSES, LEARNERS, CHANNELS = (
    [each.name for each in pkgutil.iter_modules(package.__path__)] for package in (losses, learners, channels)
)
FEATURES, LABEL = correlated_table(500, 3, seed=0)
COLUMNS, TRAINING = list(np.array([np.ones(500), *FEATURES.to_numpy().T])), LABEL.to_numpy(float)[:400]
NUMBER = COLUMNS[1][:400] + np.random.default_rng(0).standard_normal(400) + 2 * TRAINING
LABELS = {"binary": TRAINING, "number": NUMBER, "classes": np.digitize(NUMBER, [0, 2]).astype(float)}
FITS = [
    Fit(),
    Fit(solver="statsmodels"),
    Fit(penalty=3.0),
    Fit(penalty="auto"),
    Fit(model="trees"),
    Fit.model_validate({"model": LogisticRegression()}, context={"trust": True}),
]
"""Settings for each learner."""


def loss_for(target):
    return loss_named(target, ["low", "middle", "high"] if target == "classes" else [])


def test_the_config_offers_each_loss_learner_and_channel():
    assert sorted(get_args(Target)) == LOSSES
    assert sorted({fit.learner for fit in FITS}) == LEARNERS
    assert sorted(get_args(Fit.model_fields["message"].annotation)) == CHANNELS


@pytest.mark.parametrize("target", LOSSES)
def test_a_loss_keeps_to_the_protocol(target):
    loss, label = loss_for(target), LABELS[target][:20]
    scores = np.random.default_rng(1).standard_normal((*loss.shape, 20))
    mean, residual = loss.measure(scores, label)
    assert mean == pytest.approx(loss.rows(scores, label).mean(), abs=1e-14)
    gradient = approx_fprime(scores.ravel(), lambda flat: loss.rows(flat.reshape(scores.shape), label).sum())
    np.testing.assert_allclose(loss.slope * residual.ravel(), gradient, atol=1e-5)
    assert loss.expected(scores).shape == scores.shape
    assert len(columns_of(scores)) == loss.width
    assert {len(column) for column in loss.predictions(scores).values()} == {20}
    expected = {"binary": np.log(2), "classes": np.log(3), "number": np.mean(label**2)}
    assert loss.null(label) == pytest.approx(expected[target])
    loss.check(label)
    with pytest.raises(netagg.InputError, match="needs a label of"):
        loss.check(label + 1e200)


@pytest.mark.parametrize("target", LOSSES)
@pytest.mark.parametrize("fit", FITS, ids=lambda fit: fit.learner)
def test_a_learner_keeps_to_the_protocol(fit, target):
    loss, label, columns = loss_for(target), LABELS[target], [column.copy() for column in COLUMNS]
    if fit.learner == "estimator" and target == "number":
        fit = Fit.model_validate({"model": Ridge()}, context={"trust": True})
    learner, folds = learner_of(fit, loss), Folds(label, stratified=target != "number")
    trained = learner.fit(Inputs(columns, folds=folds), label)
    np.testing.assert_array_equal(columns, COLUMNS)
    scores = trained.model.predict(columns, 500, folds)
    assert scores.shape == (*loss.shape, 500)
    assert trained.loss == pytest.approx(loss.mean(scores, label), abs=1e-12)
    assert trained.loss < loss.null(label)

    loaded = learner.load(json.loads(json.dumps(trained.model.save())))
    np.testing.assert_array_equal(loaded.predict(columns, 500, folds), scores)
    without_held_out = learner.fit(Inputs([column[:400] for column in columns], folds=folds), label)
    np.testing.assert_array_equal(without_held_out.model.predict(columns, 500, folds), scores)
    if trained.model.coefficients is not None:
        np.testing.assert_allclose(trained.model.coefficients @ np.array(columns), scores, atol=1e-12)
    child = learner.fit(Inputs([columns[0], *columns_of(scores)], start=1, folds=folds), label)
    assert child.loss <= trained.loss + 1e-12
    if not learner.departure:
        assert np.abs(loss.measure(scores, label)[1] @ np.array(columns)[:, :400].T).max() < 1e-7


@pytest.mark.parametrize("target", ["binary", "classes"])
@pytest.mark.parametrize("name", CHANNELS)
@pytest.mark.parametrize("settings", [{}, {"step": 0.3}, {"step": 1e-300}, {"noise": 1}])
def test_a_channel_keeps_to_the_protocol(name, target, settings):
    channel = channel_named(name, loss_for(target), Exchange(channel=settings))
    scores = np.array([-1e300, -800, -3, 0, 0.5, 40, 1e300])
    scores = np.array([scores, scores[::-1]]) if target == "classes" else scores
    given = scores.copy()
    with np.errstate(over="raise", invalid="raise"):
        message = channel.send(given, "a", None)
    np.testing.assert_array_equal(given, scores)
    np.testing.assert_array_equal(channel.send(given, "a", None), message)
    assert (message.shape, message.dtype) == (scores.shape, np.float64)
    assert np.isfinite(message).all()
    assert channel.quantity in get_args(Quantity)
    assert bool(channel.departure) == (channel.lossy or not np.array_equal(message, scores))
    assert channel.size(message, None) == len(encode(message, settings.get("step")))


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("solver", ["compiled", "statsmodels"])
def test_a_turn_needs_only_own_columns_and_messages(solver, channel):
    method, heard = Method.of(Fit(solver=solver, message=channel), LogLoss()), []
    for name, column in zip("abc", COLUMNS[1:], strict=True):
        turn = take_turn(name, [Own([COLUMNS[0], column], [EXACT] * 2, True, 500)], TRAINING, heard, method)
        matrix = np.column_stack([COLUMNS[0], column, *(message.values for message in heard)])
        expected = matrix @ sm.Logit(TRAINING, matrix[:400]).fit(disp=0).params
        np.testing.assert_allclose(turn.message.values, method.channel.send(expected, name, None), atol=1e-9)
        heard = [turn.message]


class Stump(NamedTuple):
    """A model with no coefficients: one score on each side of 0 in one column."""

    column: int
    low: float
    high: float
    coefficients = None

    def predict(self, columns, rows, folds=None):
        return np.where(columns[int(self.column)][:rows] > 0, self.high, self.low)

    def save(self):
        return list(self)


class Stumps:
    loss, departure, descends = LogLoss(), "agents fit stumps", ""

    def fit(self, inputs, label):
        fits = []
        for place, column in enumerate(inputs.columns):
            sides = (label[(column[: len(label)] > 0) == side] for side in (False, True))
            model = Stump(place, *(np.log((side.sum() + 1) / ((1 - side).sum() + 1)) for side in sides))
            fits.append(Trained(model, self.loss.mean(model.predict(inputs.columns, len(label)), label)))
        return min(fits, key=lambda trained: trained.loss)

    def load(self, saved):
        return Stump(*saved)


def test_a_learner_without_coefficients_runs_and_is_held_to_no_claim(monkeypatch):
    monkeypatch.setattr(compiled, "learner", lambda fit, loss: Stumps())
    fit = netagg.fit(FEATURES, LABEL, cyclic_path(3, 5))
    assert list(fit.logits.nunique()) == [2] * 5
    np.testing.assert_array_equal(fit.predict(FEATURES)["logit"], fit.logits["a5"])
    np.testing.assert_allclose(fit.agents["train_loss"], fit.logits.apply(log_loss, label=LABEL))
    assert fit.coefficients.empty
    assert set(fit.claims["verdict"] + ": " + fit.claims["reason"]) == {
        "not applicable: the proof needs plain linear fits, but agents fit stumps"
    }
    with pytest.raises(netagg.InputError, match="no logistic regression"):
        fit.summary()
