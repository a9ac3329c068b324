"""Every learner and channel keeps to its protocol, and a new one needs no change elsewhere."""

import json
import pkgutil
from typing import NamedTuple, get_args

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

import netagg
from netagg.config.fit import Fit, Quantity
from netagg.models import channels, learners
from netagg.models.channels import channel_named
from netagg.models.learners import Inputs, Trained, compiled, learner_named
from netagg.models.loss import LogLoss
from netagg.models.noise import EXACT
from netagg.models.turn import Method, Own, take_turn
from reference import correlated_table, cyclic_path, log_loss

LEARNERS, CHANNELS = ([each.name for each in pkgutil.iter_modules(p.__path__)] for p in (learners, channels))
FEATURES, LABEL = correlated_table(500, 3, seed=0)
COLUMNS, TRAINING = list(np.array([np.ones(500), *FEATURES.to_numpy().T])), LABEL.to_numpy(float)[:400]


def test_the_config_offers_each_learner_and_channel():
    assert sorted(get_args(Fit.model_fields["solver"].annotation)) == LEARNERS
    assert sorted(get_args(Fit.model_fields["message"].annotation)) == CHANNELS


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_keeps_to_the_protocol(name):
    learner, columns = learner_named(name), [column.copy() for column in COLUMNS]
    trained = learner.fit(Inputs(columns), TRAINING)
    np.testing.assert_array_equal(columns, COLUMNS)
    scores = trained.model.predict(columns, 500)
    assert scores.shape == (500,)
    assert trained.loss == pytest.approx(learner.loss.rows(scores[:400], TRAINING).mean(), abs=1e-12)
    assert trained.loss == pytest.approx(learner.loss.mean(scores, TRAINING), abs=1e-12)
    assert trained.loss < learner.loss.null(TRAINING)

    loaded = learner.load(json.loads(json.dumps(trained.model.save())))
    np.testing.assert_array_equal(loaded.predict(columns, 500), scores)
    without_held_out = learner.fit(Inputs([column[:400] for column in columns]), TRAINING)
    assert without_held_out.model.save() == trained.model.save()
    if trained.model.coefficients is not None:
        np.testing.assert_allclose(trained.model.coefficients @ np.array(columns), scores, atol=1e-12)
    child = learner.fit(Inputs([columns[0], scores], start=1), TRAINING)
    assert child.loss <= trained.loss + 1e-12
    if not learner.departure:
        assert np.abs(np.array(columns)[:, :400] @ (expit(scores[:400]) - TRAINING)).max() < 1e-7


@pytest.mark.parametrize("name", CHANNELS)
def test_a_channel_keeps_to_the_protocol(name):
    channel, scores = channel_named(name), np.array([-1e300, -800, -3, 0, 0.5, 40, 1e300])
    given = scores.copy()
    with np.errstate(over="raise", invalid="raise"):
        message = channel.send(given)
    np.testing.assert_array_equal(given, scores)
    np.testing.assert_array_equal(channel.send(given), message)
    assert (message.shape, message.dtype) == (scores.shape, np.float64)
    assert np.isfinite(message).all()
    assert channel.quantity in get_args(Quantity)
    assert bool(channel.departure) != np.array_equal(message, scores)
    assert 0 < channel.size(len(message)) <= message.nbytes


def test_log_loss():
    loss = LogLoss()
    assert loss.rows(COLUMNS[1][:400], TRAINING).mean() == pytest.approx(log_loss(COLUMNS[1][:400], TRAINING))
    assert loss.null(TRAINING) == pytest.approx(log_loss(np.zeros(400), TRAINING))
    assert loss.width(TRAINING) == 1
    loss.check(TRAINING)
    with pytest.raises(netagg.InputError, match="0 and 1"):
        loss.check(TRAINING + 1)


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_turn_needs_only_own_columns_and_messages(learner, channel):
    method, heard = Method(learner_named(learner), channel_named(channel)), []
    for name, column in zip("abc", COLUMNS[1:], strict=True):
        turn = take_turn(name, [Own([COLUMNS[0], column], [EXACT] * 2, True, 500)], TRAINING, heard, method)
        matrix = np.column_stack([COLUMNS[0], column, *(message.values for message in heard)])
        expected = matrix @ sm.Logit(TRAINING, matrix[:400]).fit(disp=0).params
        np.testing.assert_allclose(turn.message.values, method.channel.send(expected), atol=1e-9)
        heard = [turn.message]


class Stump(NamedTuple):
    """A model with no coefficients: one score on each side of 0 in one column."""

    column: int
    low: float
    high: float
    coefficients = None

    def predict(self, columns, rows):
        return np.where(columns[int(self.column)][:rows] > 0, self.high, self.low)

    def save(self):
        return list(self)


class Stumps:
    loss, departure = LogLoss(), "agents fit stumps"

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
    monkeypatch.setattr(compiled, "LEARNER", Stumps())
    fit = netagg.fit(FEATURES, LABEL, cyclic_path(3, 5))
    assert list(fit.logits.nunique()) == [2] * 5
    np.testing.assert_array_equal(fit.predict(FEATURES)["logit"], fit.logits["a5"])
    np.testing.assert_allclose(fit.agents["train_loss"], fit.logits.apply(log_loss, label=LABEL))
    assert fit.coefficients["estimate"].isna().all()
    assert set(fit.claims["verdict"] + ": " + fit.claims["reason"]) == {"not applicable: agents fit stumps"}
    with pytest.raises(netagg.InputError, match="no logistic regression"):
        fit.summary()
