"""`penalty: auto`, judged on held-out rows and on hostile tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import StandardScaler

import netagg
from hostile import KINDS, hostile_table
from netagg.models.losses import loss_named
from netagg.models.penalty.left_out import _principal, left_out
from netagg.models.penalty.newton import minimise
from netagg.models.penalty.objective import Problem
from reference import log_loss


def path(parties, passes=1):
    return {
        f"a{turn}": {"features": list(parties[turn % len(parties)]), "parents": [f"a{turn - 1}"][:turn]}
        for turn in range(passes * len(parties))
    }


def held_out(columns, label, rows, target="binary"):
    """The scores of three parties after three rounds, and the scaled columns, on all rows."""
    features = pd.DataFrame(columns).add_prefix("x")
    agents = path(np.array_split(features.columns, 3), 3)
    fit = netagg.fit(features[:rows], label[:rows], agents, target=target, penalty="auto")
    return fit.predict(features).iloc[:, -1].to_numpy(), StandardScaler().fit(columns[:rows]).transform(
        columns
    )


def test_leaving_out_a_number_is_exact_at_every_strength():
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((40, 8))
    label, own = columns[:, 0] + rng.standard_normal(40), np.arange(9) > 0
    problem = Problem(np.vstack([np.ones(40), columns.T]), label, loss_named("number"), np.zeros((1, 40)))
    fitted = minimise(problem, 1.0 * own, problem.at(np.zeros((1, 9))), None, 1e-9)
    shifts, losses = left_out(problem, *fitted, np.zeros(9), 1.0 * own, top=6)
    stock = RidgeCV(10 ** (shifts / 2), store_cv_results=True).fit(columns, label)
    np.testing.assert_allclose(2 * losses, stock.cv_results_.sum(axis=0))


def test_with_more_columns_than_rows_the_first_party_does_not_crowd_out_the_others():
    gaps = []
    for rng in map(np.random.default_rng, range(4)):
        columns = rng.standard_normal((600, 150)) + rng.standard_normal((600, 5)) @ rng.normal(
            0, 0.5, (5, 150)
        )
        signal = columns @ rng.standard_normal(150)
        label = 0.9 * signal / signal.std() + 0.4 * rng.standard_normal(600)
        scores, scaled = held_out(columns, label, 60, "number")
        stock = RidgeCV(np.logspace(-1, 4, 11)).fit(scaled[:60], label[:60]).predict(scaled)
        gaps.append(np.mean((scores - label)[60:] ** 2 - (stock - label)[60:] ** 2))
    assert np.mean(gaps) < 0.03


def test_separable_classes_are_not_overfitted():
    gaps = []
    for rng in map(np.random.default_rng, range(4)):
        order = rng.permutation(569)
        columns, label = (each[order] for each in load_breast_cancer(return_X_y=True))
        scores, scaled = held_out(columns, label, 426)
        stock = LogisticRegression().fit(scaled[:426], label[:426]).decision_function(scaled)
        gaps.append(log_loss(scores[426:], label[426:]) - log_loss(stock[426:], label[426:]))
    assert np.mean(gaps) < 0.03


def test_a_party_that_helps_only_with_others_is_let_back_in():
    rng = np.random.default_rng(0)
    hidden = rng.standard_normal((2000, 3))
    features = pd.DataFrame(np.diff(hidden, prepend=0), columns=list("abc"))
    label = rng.random(2000) < expit(hidden[:, 2])
    plain, tuned = (
        netagg.fit(features, label, path("abc", 5), penalty=each).agents for each in ("none", "auto")
    )
    assert tuned["penalty"][0] > 30 * tuned["penalty"][12]
    assert tuned["train_loss"][14] < plain["train_loss"][14] + 0.002


def test_a_start_and_an_end_at_different_parties_give_their_difference():
    rng = np.random.default_rng(0)
    start, length = 1e6 * rng.random(1000), rng.standard_normal(1000)
    features, label = pd.DataFrame({"s": start, "e": start + length}), rng.random(1000) < expit(2 * length)
    fit = netagg.fit(features, label, path("se", 3), penalty="auto")
    assert log_loss(fit.logits["a5"], label) < log_loss(2 * length, label) + 0.002


@pytest.mark.parametrize("target", ["binary", "number"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_hostile_column_costs_no_more_than_without_a_penalty(kind, target):
    features, label = hostile_table(KINDS.index(kind), 600, [kind])
    features["same"], unit = 7.0, 1.0
    if target == "number":
        label, unit = 1e6 * (label + 5), 1e12
    plain, tuned = (
        netagg.fit(features, label, path([features.columns]), target=target, penalty=each).agents[
            "train_loss"
        ][0]
        for each in ("none", "auto")
    )
    assert tuned < plain + 0.005 * unit


def test_the_unit_of_a_number_changes_no_strength():
    features, label = hostile_table(0, 200, [])
    small, large = (
        netagg.fit(features, each, path(["ab", "cd"], 2), target="number", penalty="auto")
        for each in (1e-6 * label, 1e6 * (label + 1000))
    )
    np.testing.assert_array_equal(small.agents["penalty"], large.agents["penalty"])
    np.testing.assert_allclose(1e6 * small.logits, large.logits / 1e6 - 1000, atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_small_singular_values_keep_their_digits(seed):
    rng, values = np.random.default_rng(seed), 10.0 ** -np.arange(12)
    left, right = (np.linalg.qr(rng.normal(size=(rows, 12))).Q for rows in (20, 12))
    squares, _ = _principal(left * values @ right)
    np.testing.assert_allclose(np.sort(squares)[::-1] ** 0.5, values, rtol=1e-3)
