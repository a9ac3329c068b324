"""Texts that are held as codes give what an array for each level gives, and what stock statsmodels does."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import netagg
from netagg.data import categories
from netagg.data.prepare_table import prepare_split
from netagg.data.table import table_from_frame
from netagg.models.levels import matrix
from netagg.models.levels.columns import Level, Text, dense
from netagg.models.losses import loss_named
from netagg.models.noise import EXACT
from netagg.models.separation import separating_features
from netagg.relay.rebuilding import Measured
from netagg.relay.sample import assemble
from netagg.relay.soundness import Unsound, check_orthogonality

pytestmark = pytest.mark.filterwarnings("ignore:The new rows have categories")

ROUNDS = {
    "a1": {"features": ["town", "x"]},
    "b1": {"features": ["trade", "z"], "parents": ["a1"]},
    "a2": {"features": ["town", "x"], "parents": ["a1", "b1"]},
    "b2": {"features": ["trade", "z"], "parents": ["a1", "b1", "a2"]},
    "only": {"features": ["town"]},
}


def table(seed, target="binary", rows=1500):
    rng = np.random.default_rng(seed)
    town, trade = rng.integers(0, 36, rows), rng.integers(0, 18, rows)
    frame = pd.DataFrame({"x": rng.normal(50, 9, rows), "z": rng.normal(size=rows) + town / 20})
    frame["town"], frame["trade"] = [f"t{each:02}" for each in town], [f"j{each:02}" for each in trade]
    score = frame["z"] / 2 + rng.normal(0, 0.3, 36)[town] + rng.normal(0, 0.3, 18)[trade] - 0.5
    noisy = (score + rng.logistic(size=rows)).to_numpy()
    return frame, {"binary": 1 * (noisy > 0), "number": noisy, "classes": np.digitize(noisy, [-0.8, 0.8])}[
        target
    ]


@pytest.fixture(autouse=True)
def on_codes(monkeypatch):
    """However small the table, and with no way back to arrays."""
    monkeypatch.setattr(matrix, "_FEWEST_CELLS", 1)


def both_ways(monkeypatch, *arguments, **options):
    with monkeypatch.context() as patch:
        patch.setattr(Level, "__getitem__", None)
        coded = netagg.fit(*arguments, **options)
        assert len(coded.logits) and len(coded.agents)
    with monkeypatch.context() as patch:
        patch.setattr(categories, "FEWEST", np.inf)
        return coded, netagg.fit(*arguments, **options)


@pytest.mark.parametrize("target, stock", [("binary", sm.Logit), ("number", sm.OLS), ("classes", sm.MNLogit)])
def test_estimates_and_errors_are_those_of_statsmodels(target, stock):
    frame, label = table(0, target)
    fitted = netagg.fit(frame, label, {"all": {"features": list(frame)}}, target=target)
    model = stock(label, sm.add_constant(pd.get_dummies(frame, drop_first=True, dtype=float)))
    expected = model.fit() if target == "number" else model.fit(disp=0, tol=1e-12)
    ours = fitted.coefficients.query("agent == 'all'")
    assert not fitted.prior
    np.testing.assert_allclose(ours["estimate"], np.ravel(expected.params, "F"), atol=1e-9)
    np.testing.assert_allclose(ours["std_error"], np.ravel(expected.bse, "F"), rtol=1e-7)


@pytest.mark.parametrize("target", ["binary", "number", "classes"])
@pytest.mark.parametrize(
    "seed, options",
    list(
        enumerate(
            [{}, {"intercept": False}, {"penalty": 3.0}, {"penalty": "auto"}, {"channel": {"step": 0.1}}]
        )
    ),
)
def test_a_network_is_the_same_either_way(monkeypatch, target, seed, options):
    frame, label = table(seed, target, 1000)
    coded, plain = both_ways(monkeypatch, frame, label, ROUNDS, target=target, **options)
    np.testing.assert_allclose(coded.logits, plain.logits, atol=1e-7)
    new = frame[:6].assign(town=["t03", "new", None, "t00", "t35", "new"])
    pd.testing.assert_frame_equal(coded.predict(new, "b2"), plain.predict(new, "b2"), atol=1e-7)


@pytest.mark.parametrize("target", ["binary", "number", "classes"])
def test_groups_are_left_out_alike_either_way(monkeypatch, target):
    frame, label = table(5, target, 1000)
    frame["customer"] = np.random.default_rng(0).zipf(1.3, 1000) % 200
    options = {"penalty": "auto", "holdout": 0.25, "split": {"by": "group", "column": "customer"}}
    coded, plain = both_ways(monkeypatch, frame, label, ROUNDS, target=target, **options)
    np.testing.assert_allclose(coded.agents["penalty"], plain.agents["penalty"])
    np.testing.assert_allclose(coded.logits, plain.logits, atol=1e-7)


@pytest.mark.parametrize("fault", ["none", "a pure level", "a pure reference", "nearly equal"])
def test_redundant_and_separating_columns_are_treated_the_same(monkeypatch, fault):
    frame, label = table(1)
    number = frame["town"].str[1:].astype(int)
    frame["county"], frame["size"] = "c" + (number // 2).astype(str), np.sqrt(number)
    label[frame["town"] == {"a pure level": "t07", "a pure reference": "t00"}.get(fault)] = 1
    if fault == "nearly equal":
        label[frame["trade"] == "j03"] = 0
        frame["end"] = frame["x"] + np.random.default_rng(0).normal(0, 1e-3, len(frame))
    coded, plain = both_ways(monkeypatch, frame, label, {"all": {"features": list(frame)}})
    assert coded.prior == plain.prior == (fault != "none")
    pd.testing.assert_frame_equal(coded.coefficients, plain.coefficients, atol=1e-7, rtol=1e-6)
    new = frame[:3].assign(town="new")
    pd.testing.assert_frame_equal(coded.predict(new), plain.predict(new), atol=1e-7)


@pytest.mark.parametrize("far", [1e4, 1e8, 1e13])
def test_a_far_value_hides_no_other_row(monkeypatch, far):
    frame, label = table(2)
    frame.loc[np.flatnonzero(label)[0], "z"] = far
    agents = {"all": {"features": list(frame)}}
    coded = netagg.fit(frame, label, agents).agents["train_loss"]
    monkeypatch.setattr(categories, "FEWEST", np.inf)
    np.testing.assert_allclose(coded, netagg.fit(frame, label, agents).agents["train_loss"], atol=1e-10)


def test_levels_separate_exactly_where_their_arrays_do():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        rows, count, kinds, intercept = rng.integers([6, 2, 2, 0], [40, 4, 4, 2])
        label = np.append(np.arange(kinds), rng.integers(0, kinds, rows - kinds)).astype(float)
        levels = Text(rng.integers(0, count + 1, rows), np.zeros(count)).levels()
        found.append(separating_features({"coded": levels, "plain": dense(levels)}, bool(intercept), label))
    assert {*map(tuple, found)} == {(), ("coded", "plain")}


def test_a_level_that_is_fitted_wrongly_is_caught():
    frame, label = table(3)
    scores = netagg.fit(frame, label, {"a": {"features": ["town", "z"]}}).logits["a"].to_numpy()
    codes = frame["town"].str[1:].astype(int).to_numpy()
    inputs = [*Text(codes, np.zeros(36)).levels(), frame["z"].to_numpy()]
    given = "a", inputs, [EXACT] * 37
    check_orthogonality(*given, scores + 1e-6 * (codes == 5), 0.0, label * 1.0, loss_named("binary"))
    with pytest.raises(Unsound):
        check_orthogonality(*given, scores + 1e-2 * (codes == 5), 0.0, label * 1.0, loss_named("binary"))


@pytest.mark.parametrize("coding, penalised", [("linear", False), ("linear", True), ("trees", False)])
def test_what_a_receiver_rebuilds_is_what_least_squares_on_indicators_does(coding, penalised):
    frame, label = table(4)
    frame.loc[1490:, "town"] = "new"
    held = np.arange(len(frame)) >= 1200
    dataset = prepare_split(table_from_frame(frame, label), held, True, coding, penalised, False)
    columns = dict(zip((term.name for term in dataset.design.terms), dataset.columns, strict=True))
    rows = Measured(assemble(dataset.design, columns, dataset.label, False), list(frame), held_out=True)
    message = np.random.default_rng(0).normal(frame["z"] + (frame["trade"] == "j05"))
    span = rows.span(rows.columns(["town", "x"]).values)
    span.add(rows.message(message))
    foreign = rows.columns(["z", "trade"])

    towns = pd.get_dummies(frame["town"], dtype=float).drop(columns="new")
    towns.loc[1490:] = towns[~held].mean().to_numpy()
    known = np.column_stack([towns, frame["x"], message])
    wanted = np.column_stack([frame["z"], pd.get_dummies(frame["trade"], dtype=float)])
    errors = wanted[held] - known[held] @ np.linalg.lstsq(known[~held], wanted[~held])[0]
    expected = (1 - np.mean(errors**2, axis=0) / wanted[held].var(axis=0)).clip(0)
    assert foreign.names[6] == ("trade", "trade=j05") and expected[0] > 0.5
    np.testing.assert_allclose(rows.shares(span, foreign.values)[-1], expected, atol=1e-9)
