"""Additive models, and text with many levels, through `netagg.fit`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.metrics import log_loss

import netagg


def path(first, second, length=4):
    return {
        f"a{place}": {"features": (first, second)[place % 2], "parents": [f"a{place - 1}"][:place]}
        for place in range(length)
    }


def normal(rows, names, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.standard_normal((rows, len(names))), columns=list(names)), rng


def test_credit_is_held_out_under_its_target(public_data):
    guest, host = (
        pd.read_csv(public_data / f"default_credit_hetero_{name}.csv") for name in ("guest", "host")
    )
    label, guest, host = guest.pop("y"), guest.drop(columns="id"), host.drop(columns="id").add_prefix("host.")
    rows, held = guest.join(host), np.random.default_rng(0).random(len(label)) < 0.25
    fitted = netagg.fit(rows[~held], label[~held], path(list(guest), list(host), 2), model="additive")
    assert log_loss(label[held], fitted.predict(rows[held])["probability"]) < 0.445


def test_little_is_lost_where_the_truth_is_linear():
    rows, rng = normal(11_000, "abcdef")
    rows["b"] = np.exp(rows["b"])
    label = rng.random(len(rows)) < expit(rows @ [1, 0.5, -0.7, 0.3, 0, 0] - 0.8)
    linear, additive = (
        log_loss(label[1000:], fitted.predict(rows[1000:])["probability"])
        for model in ("linear", "additive")
        for fitted in [netagg.fit(rows[:1000], label[:1000], path(list("abc"), list("def")), model=model)]
    )
    assert additive < linear + 0.005


@pytest.mark.parametrize("solver", ["compiled", "statsmodels"])
@pytest.mark.parametrize(
    ("target", "stock"), [("number", sm.OLS), ("binary", sm.Logit), ("classes", sm.MNLogit)]
)
def test_without_a_penalty_it_is_stock_statsmodels_on_any_basis_of_the_same_curves(target, stock, solver):
    rows, rng = normal(900, "ab")
    rows = (rows * 1.2).round().clip(-2, 2) + 0.0
    label = np.cos(rows["a"]) + rows["b"] / 2 + rng.logistic(size=900)
    label = {"number": label, "binary": (label > 0) * 1, "classes": np.digitize(label, [0, 1])}[target]
    agents = {"all": {"features": ["a", "b"]}}
    fitted = netagg.fit(rows, label, agents, target=target, model="additive", penalty="none", solver=solver)
    dummies = sm.add_constant(pd.get_dummies(rows.astype(str), drop_first=True, dtype=float))
    result = stock(label, dummies).fit(**({} if target == "number" else {"disp": False}))
    loss = result.ssr if target == "number" else -result.llf
    assert fitted.agents["train_loss"][0] == pytest.approx(loss / 900, abs=1e-9)


def test_curves_recover_the_truth_in_the_users_units_beside_a_far_code():
    rows, rng = normal(4000, ["age", "opened"])
    days = rng.integers(0, 1000, 4000)
    rows["age"] = np.where(rng.random(4000) < 0.1, -999_999, 50 + 10 * rows["age"])
    rows["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")

    def by_age(age):
        return np.where(age < 0, 3, ((age - 50) / 15) ** 2)

    label = by_age(rows["age"]) + np.sin(days / 200) + 0.2 * rng.standard_normal(4000)
    fitted = netagg.fit(rows, label, path(["age"], ["opened"]), target="number", model="additive")
    for agent in ("a3", "pooled"):
        age, opened = (fitted.curves.query(f"agent == {agent!r} and feature == {name!r}") for name in rows)
        assert age["value"].iloc[0] == -999_999
        errors = age["effect"] - by_age(age["value"]) + by_age(rows["age"]).mean()
        assert np.abs(np.delete(errors, [1, -1])).max() < 0.15  # Outer knots stand for the tails too.
        since = (opened["date"] - pd.Timestamp("2020-01-01")).dt.days
        np.testing.assert_allclose(
            opened["effect"], np.sin(since / 200) - np.sin(days / 200).mean(), atol=0.1
        )
    far = fitted.predict(rows[:2].assign(age=[1e300, 500], opened=pd.Timestamp("2200-01-01")))["prediction"]
    assert far[0] == far[1] < label.max() + 2


def test_a_linear_model_has_no_curves():
    rows, _ = normal(40, "a")
    with pytest.raises(netagg.errors.InputError, match="additive"):
        _ = netagg.fit(rows, rows["a"] ** 2, {"all": {"features": ["a"]}}, target="number").curves


def test_a_penalised_model_learns_common_postcodes_and_treats_new_ones_as_rare():
    codes = np.r_[np.arange(2000) % 20, 20 + np.arange(2200) // 2]
    rows = pd.DataFrame({"post": [f"P{code}" for code in codes]})
    label = np.where(codes < 20, codes, -5) + np.random.default_rng(0).standard_normal(len(codes))
    fitted = netagg.fit(rows, label, {"all": {"features": ["post"]}}, target="number", penalty="auto")
    given = fitted.predict(pd.DataFrame({"post": ["P3", "P19", "P500", "new"]}))["prediction"]
    np.testing.assert_allclose(given, [3, 19, -5, -5], atol=0.3)
    assert given[2] == given[3]
