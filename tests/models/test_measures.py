"""The held-out measures against scikit-learn, and their intervals against what really varies."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics

from netagg.models.losses import loss_named
from netagg.relay.intervals import Intervals
from netagg.relay.measures import confusion, measures

CLASSES = ["a", "b", "c"]


def measured(target, scores, label, groups=None):
    loss = loss_named(target, CLASSES if target == "classes" else [])
    return measures(loss, scores, label.astype(float), Intervals(len(label), groups))


@given(st.integers(0, 999), st.integers(0, 3))
def test_two_classes_with_tied_scores(seed, digits):
    rng = np.random.default_rng(seed)
    logit = rng.standard_normal(200).round(digits)
    label = rng.random(200) < expit(logit)
    found = measured("binary", logit, label)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(label, logit))
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(label, logit))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(label, expit(logit)))
    cut = np.sort(logit)[-20]
    top = label[logit > cut].sum() + (20 - (logit > cut).sum()) * label[logit == cut].mean()
    assert found["lift"] == pytest.approx(top / 20 / label.mean())


def test_classes_and_numbers():
    rng = np.random.default_rng(0)
    scores, label = rng.standard_normal((2, 300)), rng.integers(3, size=300)
    shares = softmax(np.vstack([np.zeros(300), scores]), axis=0).T
    found = measured("classes", scores, label)
    assert found["loss"] == pytest.approx(metrics.log_loss(label, shares))
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(label, shares.argmax(axis=1)))
    counts = [row["rows"] for row in confusion(scores, label, CLASSES)]
    assert counts == metrics.confusion_matrix(label, shares.argmax(axis=1)).ravel().tolist()

    number = scores[0] + scores[1]
    found = measured("number", scores[0], number)
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(number, scores[0]))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(number, scores[0]))
    assert found["r2"] == pytest.approx(metrics.r2_score(number, scores[0]))


@pytest.mark.parametrize("repeats", [1, 6])
@pytest.mark.parametrize("target", ["binary", "number"])
def test_an_interval_is_as_wide_as_its_measure_varies_also_in_groups(target, repeats):
    rng, draws = np.random.default_rng(0), []
    groups = np.repeat(np.arange(400), repeats)
    for _ in range(400):
        scores = rng.standard_normal(400)
        label = scores + rng.logistic(size=400)
        draws.append(
            measured(target, scores[groups], (label > 0 if target == "binary" else label)[groups], groups)
        )
    for name in (name for name in draws[0] if not name.endswith(("_low", "_high"))):
        width = np.mean([draw[f"{name}_high"] - draw[f"{name}_low"] for draw in draws])
        assert width == pytest.approx(2 * 1.96 * np.std([draw[name] for draw in draws]), rel=0.15), name


def test_the_slope_in_groups_has_the_clustered_error_of_statsmodels():
    rng = np.random.default_rng(0)
    groups, logit = rng.integers(200, size=1000), rng.standard_normal(1000)
    label = rng.random(1000) < expit(logit + rng.standard_normal(200)[groups])
    options = {"cov_type": "cluster", "cov_kwds": {"groups": groups}, "use_t": True}
    stock = sm.Logit(label, sm.add_constant(logit)).fit(disp=0, **options)
    found = measured("binary", logit, label, groups)
    assert [found["slope_low"], found["slope_high"]] == pytest.approx(stock.conf_int()[1], abs=1e-3)
