"""Far values, heavy tails and nearly equal columns, and the checks that stop a wrong fit."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import netagg
from hostile import KINDS, exact, exact_fit, hostile_table
from netagg.models import linear, solver
from netagg.models.learners import compiled
from netagg.models.noise import Noise
from netagg.relay.soundness import Unsound
from project import Project
from reference import assert_claims_hold, log_loss

ROWS = 1500


@pytest.fixture
def plain():
    rng = np.random.default_rng(7)
    frame = pd.DataFrame(rng.standard_normal((ROWS, 2)), columns=["a", "b"])
    return frame, (rng.random(ROWS) < expit(0.4 + 2 * frame["a"] - frame["b"])).astype(int).rename("y")


def stock(frame, label):
    return sm.Logit(label, sm.add_constant(frame)).fit(disp=0, tol=1e-12)


def path(order, depth, parents=1):
    return {
        f"n{i}": {
            "features": [order[i % len(order)]],
            "parents": [f"n{j}" for j in range(max(0, i - parents), i)],
        }
        for i in range(depth)
    }


def fit_all(frame, label, **options):
    return netagg.fit(frame, label, {"all": {"features": list(frame)}}, **options)


def estimates(fit, agent="pooled"):
    return fit.coefficients.query("agent == @agent").set_index("term")


def timed(frame, microseconds=5e5):
    """`a` becomes the time from `start` to `end`. Also gives the same table with that time as a number."""
    start = np.datetime64("2023-01-01", "us") + np.random.default_rng(1).integers(0, 6 * 10**13, len(frame))
    span = ((5 + frame["a"].to_numpy()) * microseconds).astype("int64")
    same = frame.assign(a=span / microseconds, start=(start - start[0]) / np.timedelta64(365, "D"))
    return pd.DataFrame({"start": start, "end": start + span, "b": frame["b"]}), same


@pytest.mark.parametrize("seed", range(16))
def test_hostile_columns_agree_with_a_solver_in_120_digits(seed):
    frame, label = hostile_table(seed, 120, [KINDS[seed % 8], KINDS[seed // 2]])
    intercept = seed % 5 > 0
    agents = path("abcd", 16, parents=1 + seed % 3) | {
        "last": {"features": list(frame), "parents": ["n14", "n15"]}
    }
    fit = netagg.fit(frame, label, agents, intercept)
    columns = {name: exact(frame[name]) for name in frame}
    constant = [np.full(len(label), Decimal(1))] * intercept
    best, logit = exact_fit([*constant, *columns.values()], label)
    assert fit.prior == (logit is None)
    assert_claims_hold(fit.claims)
    if not fit.prior:
        losses = fit.logits.apply(log_loss, label=label)
        assert losses["last"] == pytest.approx(best, abs=1e-6)
        assert losses.min() > best - 1e-6
        assert losses["n0"] == pytest.approx(exact_fit([*constant, columns["a"]], label)[0], abs=1e-9)
        second = exact_fit([*constant, columns["b"], exact(fit.logits["n0"])], label)[0]
        assert losses["n1"] == pytest.approx(second, abs=1e-6)


def test_an_agent_whose_parents_have_settled_the_far_rows_still_fits_the_others():
    frame, label = hostile_table(73, 120, ["far", "far"])
    last = {"last": {"features": list(frame), "parents": ["n8", "n9"]}}
    assert_claims_hold(netagg.fit(frame, label, path("abcd", 10, 2) | last).claims)


@pytest.mark.parametrize("far", [[1e37], [99999, 1e20, 3e37, 1e37], [1e300, 1e300]])
def test_far_values_on_the_side_of_their_label_change_nothing(plain, far):
    frame, label = plain
    rows = label.index[label == 1][: len(far)]
    expected = stock(frame.drop(rows), label.drop(rows))
    frame.loc[rows, "a"] = far
    fit = netagg.fit(frame, label, path("ab", 14, parents=2))
    assert not fit.prior
    np.testing.assert_allclose(estimates(fit)["estimate"], expected.params, rtol=1e-7)
    np.testing.assert_allclose(estimates(fit)["std_error"], expected.bse, rtol=1e-4)
    assert fit.agents["train_loss"].iloc[-1] == pytest.approx(-expected.llf / ROWS, abs=1e-9)
    with pytest.warns(UserWarning, match="imputed"):
        gap = fit.predict(pd.DataFrame({"a": [np.nan], "b": 0.0}))["logit"].item()
    assert gap == pytest.approx(expected.params["const"], abs=0.2)


def test_a_far_value_against_its_label_takes_the_column_out(plain):
    frame, label = plain
    row = label.idxmin()
    frame.loc[row, "a"] = 1e37
    fit = fit_all(frame, label)
    assert not fit.prior
    expected = -stock(frame[["b"]].drop(row), label.drop(row)).llf / ROWS
    assert fit.agents["pooled_loss"][0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("code", [999999999, 1e37])
def test_a_code_in_the_columns_of_two_parties(plain, code):
    frame, label = plain
    expected = -stock(frame[8:], label[8:]).llf / ROWS
    frame[:8], label[:8] = code, 1
    fit = netagg.fit(frame, label, path("ba", 10))
    assert not fit.prior
    assert list(fit.agents[["pooled_loss", "train_loss"]].iloc[-1]) == pytest.approx([expected] * 2, abs=1e-9)


def test_a_shared_code_that_no_fit_has_the_digits_for_is_refused(plain):
    frame, label = plain
    frame[:20] = 1e37
    with pytest.raises(netagg.InputError, match=r"data\.missing: the columns 'a', 'b' share values"):
        fit_all(frame, label)


@pytest.mark.parametrize(("microseconds", "parents"), [(5e5, 1), (5e5, 4), (1e4, 2)])
def test_a_start_and_an_end_held_by_two_parties(plain, microseconds, parents):
    frame, label = plain
    times, same = timed(frame, microseconds)
    agents = path(list(times), 60, parents) | {f"only_{name}": {"features": [name]} for name in times}
    agents["hub"] = {"parents": [f"only_{name}" for name in times]}
    agents["all"] = {"features": list(times), "parents": ["hub", "n1", "n59"]}
    fit, expected = netagg.fit(times, label, agents), stock(same, label)
    losses = fit.logits.apply(log_loss, label=label)
    assert not fit.prior
    assert losses["n1"] == pytest.approx(-stock(same.drop(columns="b"), label).llf / ROWS, abs=1e-7)
    assert [losses.min(), losses["hub"], losses["all"]] == pytest.approx([-expected.llf / ROWS] * 3, abs=1e-7)
    np.testing.assert_allclose(fit.agents["train_loss"], losses[fit.agents["agent"]], atol=1e-13)
    per_day = 864e8 / microseconds
    result = fit.result("pooled")
    assert result.params["end"] == pytest.approx(expected.params["a"] * per_day, rel=1e-5)
    assert list(result.bse[["end", "b"]]) == pytest.approx(
        list(expected.bse[["a", "b"]] * [per_day, 1]), rel=1e-4
    )


@pytest.mark.parametrize("ties", [False, True])
def test_separation_by_the_time_between_two_columns(plain, ties):
    frame, label = plain
    span = np.where((label == 1) & (frame["b"] > 0), 1.0, 0.0) if ties else label + frame["a"] / 10
    assert fit_all(timed(frame.assign(a=span))[0], label).prior


@pytest.mark.parametrize(
    ("offset", "dtype"), [(0, "float64"), (1e9, "float64"), (0, "float32"), (300, "float32")]
)
def test_a_sum_of_two_columns_is_redundant_up_to_rounding(plain, offset, dtype):
    frame, label = plain
    frame = (frame + offset).astype(dtype)
    expected = -stock(frame.astype(float) - offset, label).llf / ROWS
    frame["c"] = frame["a"] + frame["b"]
    agents = {"total": {"features": ["c"]}, "parts": {"features": ["a", "b"], "parents": ["total"]}}
    fit = netagg.fit(frame, label, agents)
    assert list(fit.agents[["pooled_loss", "train_loss"]].iloc[-1]) == pytest.approx([expected] * 2, abs=1e-6)
    assert estimates(fit)["std_error"][["a", "b", "c"]].isna().all()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", ["outliers", "lognormal", "zeros", "mostly a code", "two values"])
def test_the_prior_leaves_a_skewed_column_its_effect(plain, shape, intercept):
    frame, _ = plain
    a, rng = frame["a"].to_numpy(), np.random.default_rng(2)
    x = {
        "outliers": np.where(np.arange(ROWS) < 3, 99999, a),
        "lognormal": np.exp(4 * a),
        "zeros": np.where(a > 0.8, np.exp(10 * (a - 1.3)), 0),
        "mostly a code": np.where(frame["b"] > -0.3, 1e9, a),
        "two values": np.where(a > 0, 1000.5, 1000),
    }[shape]
    label = (rng.logistic(size=ROWS) < 2 * (x - 1000 * (shape == "two values")) - 1).astype(int)
    table = pd.DataFrame({"x": x - 999 * (shape == "two values" and not intercept), "group": "common"})
    free = estimates(fit_all(table[3:], label[3:], intercept=intercept))["estimate"]["x"]
    table.loc[np.flatnonzero(label == 0)[:3], "group"] = "rare"
    fit = fit_all(table, label, intercept=intercept)
    assert fit.prior
    assert free > 1
    assert estimates(fit)["estimate"]["x"] == pytest.approx(free, rel=0.1)


@pytest.mark.parametrize("microseconds", [5e5, 864e8])
def test_the_prior_leaves_the_time_between_two_columns_its_effect(plain, microseconds):
    frame, label = plain
    times, same = timed(frame, microseconds)
    fit = fit_all(times.assign(rare=label.index.isin(label.index[label == 0][:2])), label)
    assert fit.prior
    expected = stock(same, label).params["a"] * 864e8 / microseconds
    assert estimates(fit)["estimate"]["end"] == pytest.approx(expected, rel=0.05)


def test_the_prior_takes_a_number_with_two_values_as_it_takes_text(plain):
    frame, label = plain
    flag = (label == 1) & (frame["a"] > 2)
    number, text = (
        estimates(fit_all(frame.assign(flag=np.where(flag, *values)), label))["estimate"].iloc[-1]
        for values in ((7, 2), ("yes", "no"))
    )
    assert 5 * number == pytest.approx(text)


@pytest.mark.parametrize("prior", ["auto", "always"])
def test_marginal_effects_of_dummies_and_counts(plain, prior):
    frame, label = plain
    frame = frame.assign(a=(frame["a"] > 0.3).astype(int), n=np.random.default_rng(0).poisson(3, ROWS))
    result, expected = fit_all(frame, label, prior=prior).result(), stock(frame, label)
    np.testing.assert_array_equal(result.model.exog[:ROWS, [1, 3]], frame[["a", "n"]])
    for option in ({"dummy": True}, {"count": True}):
        ours, theirs = result.get_margeff(**option), expected.get_margeff(**option)
        close = {"rtol": 1e-5} if prior == "auto" else {"atol": 5e-3}
        np.testing.assert_allclose(ours.margeff, theirs.margeff, **close)
        np.testing.assert_allclose(ours.margeff_se, theirs.margeff_se, **close)


def coarse(monkeypatch, pooled):
    """Make all fits, or only those that hear a parent, take every direction below 1e-7 for noise."""

    def minimise(columns, label, start=None, noises=None, **options):
        if pooled or any(noise.heard for noise in noises):
            noises = [Noise(shared={str(j): 1e-7 * np.sqrt(np.mean(u**2))}) for j, u in enumerate(columns)]
        return solver.minimise(columns, label, start, noises, **options)

    monkeypatch.setitem(compiled.SOLVERS, "binary", minimise)


@pytest.mark.parametrize("table", ["times", "code"])
@pytest.mark.parametrize("who", ["the pooled model", "agent 'n1'"])
def test_a_dropped_direction_stops_the_fit(plain, monkeypatch, table, who):
    frame, label = plain
    if table == "times":
        frame = timed(frame)[0]
    else:
        frame[:8], label[:8] = 999999999, 1
    coarse(monkeypatch, pooled=who == "the pooled model")
    with pytest.raises(Unsound, match=f"{who} fails Lemma 3.1.*a bug in netagg"):
        netagg.fit(frame, label, path(list(frame), 3))


def test_a_fit_below_the_pooled_loss_stops(plain, monkeypatch):
    frame, label = plain

    def heard_the_label(columns, weights, rows):
        return solver.combine(columns, weights, rows) + 1e-3 * label.to_numpy() * (len(columns) > 3)

    monkeypatch.setattr(linear, "combine", heard_the_label)
    with pytest.raises(Unsound, match=r"training excess of -.*a bug in netagg"):
        netagg.fit(
            frame, label, {"a": {"features": ["a", "b"]}, "b": {"features": ["a", "b"], "parents": ["a"]}}
        )


def test_the_workflow_fits_and_compares_times_and_publishes_no_wrong_fit(plain, tmp_path):
    frame, label = plain
    times, same = timed(frame)
    flag = {"flag": (frame["b"] > 0.3).astype(int)}
    times.assign(**flag, y=label).to_parquet(tmp_path / "times.parquet")
    agents = {"first": {"features": ["start"]}, "second": {"features": ["end"], "parents": ["first"]}}
    agents |= {"third": {"features": ["b", "flag"], "parents": ["first", "second"]}}
    study = {"data": {"kind": "table", "path": "times.parquet", "label": "y"}}
    project = Project(tmp_path, saves_figures=False).configure(
        {"s": study | {"network": {"kind": "explicit", "agents": agents}}}
    )

    (tmp_path / "fault").mkdir()
    (tmp_path / "fault" / "sitecustomize.py").write_text(
        "from netagg.models import linear\n"
        "right = linear.combine\n"
        "linear.combine = lambda columns, *rest: right(columns, *rest) * (0.99 if len(columns) == 2 else 1)\n"
    )
    faulty = Project(tmp_path)
    faulty.environment["PYTHONPATH"] += f":{tmp_path / 'fault'}"
    assert "agent 'first' fails Lemma 3.1" in faulty.run(fails=True).stderr
    assert not (project.results / "manifest.json").exists()

    project.run()
    results = project.load()
    train = (results.logits("s")["split"] == "train").to_numpy()
    expected = stock(same.assign(**flag)[train], label[train])
    assert results.agents("s")["pooled_loss"][0] == pytest.approx(-expected.llf / train.sum(), abs=1e-8)
    held = log_loss(
        expected.predict(sm.add_constant(same.assign(**flag))[~train], which="linear"), label[~train]
    )
    losses = results.table("s", "comparison").groupby("model")["loss"].min()
    assert list(losses[["network", "pooled"]]) == pytest.approx([held] * 2, abs=5e-3)
    # Scores from other folds differ by more than the times do, so the stack gains nothing from those.
    assert held < losses["stack"] < losses["alone"] + 5e-3
    effects = results.result("s", "pooled").get_margeff(dummy=True)
    assert effects.margeff[-1] == pytest.approx(expected.get_margeff(dummy=True).margeff[-1], rel=1e-5)
