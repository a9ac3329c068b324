"""The output agent as one model, what it relies on, and the figures of both."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from sklearn.neighbors import KNeighborsRegressor

import netagg
from netagg.report.relay.cases import case_views
from netagg.report.relay.effects import write_effects
from netagg.report.section import Section
from netagg.report.study_results import StudyResults
from netagg.store.artefact import Draft

ROWS = 400


def path(passes, **parties):
    names = [(f"{party}{turn or ''}", party) for turn in range(passes) for party in parties]
    return {
        name: {"features": parties[party], "parents": [names[place - 1][0]] * (place > 0)}
        for place, (name, party) in enumerate(names)
    }


def people(target, seed=0):
    rng = np.random.default_rng(seed)
    x, z, w = rng.standard_normal((3, ROWS))
    frame = pd.DataFrame({"pay": 5e4 + 1e4 * x, "dose": (x + z) / 1e3, "town": rng.choice([*"abc"], ROWS)})
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.rint(300 * w), "D")
    frame["member"] = rng.integers(2, size=ROWS)
    signal = x + z**2 - 1 + w / 2 + (frame["town"] == "b") + rng.logistic(size=ROWS)
    frame.loc[::9, "dose"] = np.nan
    return frame, {"number": signal, "binary": signal > 0, "classes": np.digitize(signal, [-1, 1])}[target]


def by_hand(effects, frame):
    """What docs/results.md tells a reader to do with one class's rows."""
    total = np.full(len(frame), effects.loc[effects["term"] == "intercept", "estimate"].sum())
    for feature, rows in effects.groupby("feature"):
        x, estimates = frame[feature], rows.set_index("term")["estimate"]
        if feature == "town":
            total += (f"{feature}=" + x).map(estimates).fillna(0)
            continue
        x = (x - pd.Timestamp(0)).dt.days if feature == "day" else x
        if feature in estimates:
            total += estimates[feature] * x.fillna(x.mean())
        else:
            knots = rows.dropna(subset="value")
            past = x - x.clip(knots["value"].min(), knots["value"].max())
            curve = np.interp(x, knots["value"], knots["estimate"])
            total += (curve + past * estimates[f"{feature} (slope past the knots)"]).fillna(0)
        total += x.isna() * estimates.get(f"{feature} (missing)", 0)
    return total


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("fit", [{}, {"penalty": 3}, {"model": "additive", "penalty": 3}], ids=str)
@pytest.mark.parametrize("target", ["binary", "number", "classes"])
def test_effects_give_the_output_agents_scores_from_raw_columns(target, fit, intercept):
    frame, label = people(target)
    agents = path(2, bank=["pay", "town"], shop=["dose", "day", "member"])
    agents["shop1"]["parents"].append("bank")
    fitted = netagg.fit(frame, label, agents, intercept, target=target, **fit)
    effects, scores = fitted.effects, fitted.logits.filter(like="shop1")
    parts = [rows for _, rows in effects.groupby("class")] if target == "classes" else [effects]
    np.testing.assert_allclose(np.transpose([by_hand(rows, frame) for rows in parts]), scores, atol=1e-8)
    assert effects.groupby("party")["feature"].agg(set)["bank"] == {"pay", "town"}
    assert not effects["term"].str.contains("bend").any()
    if "model" in fit:
        knots = effects.query("feature == 'day'").dropna(subset="value")
        named = pd.to_datetime(knots["term"].str.removeprefix("day at "), format="ISO8601")
        assert list((named - pd.Timestamp(0)) / pd.Timedelta(days=1)) == pytest.approx(list(knots["value"]))
    else:
        pay = parts[0].set_index("term").loc["pay"]
        assert pay["standardised"] == pytest.approx(pay["estimate"] * frame["pay"].std(ddof=0))


@pytest.mark.parametrize(
    ("target", "stock"), [("binary", sm.Logit), ("number", sm.OLS), ("classes", sm.MNLogit)]
)
def test_after_enough_rounds_effects_are_the_stock_pooled_estimates(target, stock):
    frame, label = people(target)
    frame = frame[["pay", "dose", "town"]].fillna(0)
    fitted = netagg.fit(frame, label, path(30, bank=["pay"], shop=["dose", "town"]), target=target)
    columns = sm.add_constant(pd.get_dummies(frame, drop_first=True, dtype=float))
    expected = stock(label, columns).fit(disp=0).params
    np.testing.assert_allclose(fitted.effects["estimate"], np.ravel(expected, "F"), rtol=1e-6)
    assert "corrections to what the parents send" in str(fitted.summary())
    assert "corrections" not in str(fitted.summary("pooled"))


def test_effects_on_admissions_are_the_published_estimates(public_data):
    rows = pd.read_csv(public_data / "binary.csv").astype({"rank": "category"})
    fitted = netagg.fit(rows.drop(columns="admit"), rows["admit"], path(12, a=["gre"], b=["gpa", "rank"]))
    published = [-3.989979, 0.002264, 0.804038, -0.675443, -1.340204, -1.551464]
    assert list(fitted.effects["estimate"]) == pytest.approx(published, abs=5e-7)
    assert fitted.result().pvalues["gpa"] > 0.95


def test_a_linear_models_importance_is_twice_the_variance_of_what_is_shuffled():
    x = pd.DataFrame(np.random.default_rng(0).standard_normal((8000, 4)), columns=[*"abcd"])
    agents = path(3, bank=["a", "b"], shop=["c"])
    found = netagg.fit(x, x @ [1, 2, 3, 1], agents, target="number").importance
    assert list(found["feature"].fillna(found["party"])) == ["bank", "shop", *"abcd"]
    assert list(found["importance"]) == pytest.approx([10, 18, 2, 8, 18, 0], rel=0.08)


@pytest.mark.parametrize(
    ("target", "fit"),
    [
        ("classes", {"model": "trees"}),
        ("binary", {"message": "probability"}),
        ("number", {"channel": {"noise": 0.1}}),
        ("number", {"model": KNeighborsRegressor(15)}),
    ],
    ids=["trees", "probability", "noise", "estimator"],
)
def test_importance_reaches_a_column_that_the_output_agent_only_hears_of_and_spares_noise(target, fit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((ROWS, 3)), columns=["useful", "noise", "idle"])
    signal = 3 * frame["useful"] + rng.logistic(size=ROWS)
    label = {"number": signal, "binary": signal > 0, "classes": np.digitize(signal, [-1, 1])}[target]
    fitted = netagg.fit(frame, label, path(1, bank=["useful", "noise"], shop=["idle"]), target=target, **fit)
    found = fitted.importance.set_index("feature")
    assert found["importance_low"]["useful"] > 20 * found["importance"][["noise", "idle"]].abs().max()
    with pytest.raises(netagg.InputError, match="importance"):
        _ = fitted.effects


def test_training_rows_give_no_importance_to_what_a_model_only_remembers():
    rng = np.random.default_rng(0)
    frame, label = pd.DataFrame({"noise": rng.standard_normal(ROWS)}), rng.standard_normal(ROWS)
    fitted = netagg.fit(frame, label, path(1, bank=["noise"]), target="number", model=KNeighborsRegressor(1))
    assert fitted.importance["importance_low"][1] < 0 < fitted.importance["importance_high"][1]


def test_the_figure_of_thousands_of_terms_shows_the_largest_and_has_the_same_bytes_each_time(tmp_path):
    rng, names = np.random.default_rng(0), [f"$a long name$ {'of a column ' * 5}{n}" for n in range(2000)]
    effects = pd.DataFrame({"party": np.resize([*"abcdefghi"], 2000), "feature": names, "term": names})
    effects = effects.merge(pd.DataFrame({"class": [*"vwxyz"]}), how="cross").assign(case=0, replicate=0)
    effects = effects.assign(standardised=rng.uniform(-1, 1, len(effects)), estimate=1e-4)
    effects.loc[7, "standardised"] = -5
    agents = pd.DataFrame({"case": [0], "replicate": [0], "position": [1]})
    tables = {"effects": pa.Table.from_pandas(effects), "agents": pa.Table.from_pandas(agents)}
    cases = [{"swept": {}, "settings": {"data": {"kind": "table", "target": "classes"}}}]
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        with Section("s", Draft(folder, {}), 7.5, 10) as section:
            write_effects(section, case_views(StudyResults("s", cases, tables)))
    drawn = pd.read_csv(tmp_path / "a/published/effect-sizes.csv")
    assert (drawn["term"].nunique(), drawn["class"].nunique()) == (24, 3)
    assert drawn.loc[drawn["low"].idxmin(), ["term", "class", "low"]].tolist() == [names[1], "x", -5]
    for suffix in ("svg", "pdf"):
        assert len({file.read_bytes() for file in tmp_path.glob(f"*/published/*.{suffix}")}) == 1
