"""The split, the encoding, and prediction through them."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import netagg
from frames import typed
from netagg.data.encoding import Encoding
from netagg.data.prepare_table import prepare_table
from netagg.data.split import holdout_mask
from netagg.data.table import table_from_frame
from netagg.errors import InputError


def encoded(encoding, frame):
    return {
        term.name: column.tolist()
        for term, column in zip(encoding.terms, encoding.columns(typed(frame)), strict=True)
    }


@given(st.integers(10, 300), st.integers(10, 300), st.floats(0.15, 0.85), st.integers(0, 99))
def test_the_split_is_stratified_whichever_class_is_positive(ones, zeros, share, seed):
    label = np.random.default_rng(seed).permutation(np.repeat([1, 0], [ones, zeros]))
    held = holdout_mask(label, share, np.random.default_rng(seed))
    assert abs(held.sum() - share * len(label)) <= 0.5
    assert abs(held[label == 1].sum() - share * ones) <= 1
    assert abs(held[label == 0].sum() - share * zeros) <= 1
    np.testing.assert_array_equal(held, holdout_mask(1 - label, share, np.random.default_rng(seed)))


@pytest.mark.parametrize(("share", "side"), [(0.25, "held-out"), (0.75, "training")])
def test_a_split_that_loses_a_class_is_refused(share, side):
    with pytest.raises(InputError, match=f"holdout: .* leaves the {side} rows without one of the classes"):
        holdout_mask(np.arange(40) == 0, share, np.random.default_rng(0))


@given(st.integers(-200, 200), st.sampled_from([0, 1e6]), st.booleans())
def test_numbers_are_scaled_accurately_at_any_size(power, shift, center):
    base = np.random.default_rng(0).normal(size=50) + shift
    frame = pd.DataFrame({"x": base * 10.0**power})
    (column,) = Encoding.learn(typed(frame).items(), center).columns(typed(frame))
    expected = (base - base.mean()) / base.std() if center else base / np.sqrt(np.mean(base**2))
    np.testing.assert_allclose(column, expected, atol=1e-9 if shift else 1e-14)
    assert column.flags.c_contiguous


def test_constant_columns_stay_constant():
    frame = pd.DataFrame({"a": [0.1] * 3, "b": [0.3, 0.1 + 0.2, 0.3], "c": 0.0, "d": np.nan, "e": "same"})
    assert encoded(Encoding.learn(typed(frame).items(), True), frame) == {name: [0, 0, 0] for name in "abcde"}
    np.testing.assert_allclose(
        list(encoded(Encoding.learn(typed(frame).items(), False), frame).values()),
        np.outer([1, 1, 0, 0, 1], [1, 1, 1]),
    )


def test_terms_of_text_dates_and_gaps():
    dates = pd.to_datetime(["1970-01-02", "1970-01-04"] * 2)
    frame = pd.DataFrame({"x": [1, 3, np.nan, np.nan], "t": ["b", "a", None, "b"], "d": dates})
    encoding = Encoding.from_json(
        json.loads(json.dumps(Encoding.learn(typed(frame).items(), True).to_json()))
    )
    root = 1 / np.sqrt(0.5)
    assert encoded(encoding, frame) == {
        "x": [-root, root, 0, 0],
        "x (missing)": [0, 0, 1, 1],
        "t=b": [1, 0, 0, 1],
        "t (missing)": [0, 0, 1, 0],
        "d": [-1, 1, -1, 1],
    }
    assert (encoding.terms[-1].center, encoding.terms[-1].scale) == (2, 1)
    assert [term.name for term in Encoding.learn(typed(frame[["t"]]).items(), False).terms] == [
        "t=a",
        "t=b",
        "t (missing)",
    ]
    new = pd.DataFrame({"t": ["B", "c"]})
    assert encoded(encoding.only(["t"]), new) == {"t=b": [1, 0.5], "t (missing)": [0, 0.25]}
    assert encoding.unseen(typed(new)) == {"t": 1}


def test_a_format_1_date_counts_days_from_1970():
    stored = {"feature": "d", "kind": "date", "names": ["d"], "constant": False}
    encoding = Encoding.from_json({"features": [stored | {"mean": 3.0, "center": 3.0, "scale": 2.0}]})
    assert encoded(encoding, pd.DataFrame({"d": pd.to_datetime(["1970-01-08", None])})) == {"d": [2, 0]}


def test_a_few_values_among_many_zeros_set_the_priors_unit():
    column = np.zeros(50_000)
    column[[1, 3, 7]] = 20, 30, 1e12
    encoding = Encoding.learn(typed(pd.DataFrame({"x": column})).items(), True)
    assert encoding.prior_values()[0] * encoding.terms[0].scale == pytest.approx(30)
    assert encoding.terms[0].center == 0


def test_term_names_never_collide():
    frame = pd.DataFrame(
        {"t": ["a", "b"], "t=b": [1, 2], "intercept": [1, 2], "logit(a1)": [1, 2], "intercept_": [1, 2]}
    )
    names = [term.name for term in Encoding.learn(typed(frame).items(), True).terms]
    assert names == ["t=b_", "t=b", "intercept__", "logit(a1)_", "intercept_"]


def test_too_many_indicators_are_refused():
    frame = pd.DataFrame({f"t{number}": pd.Categorical(map(str, range(1000))) for number in range(11)})
    with pytest.raises(InputError, match="10,989 columns, and the limit is 10,000"):
        Encoding.learn(typed(frame).items(), True)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.normal(5, 2, 400), "town": rng.choice(["a", "b", "c"], 400)})
    label = (frame["x"] - 5 + (frame["town"] == "b") + rng.logistic(size=400) > 0).astype(int)
    return frame.assign(x=frame["x"].mask(rng.random(400) < 0.1)), label


def test_held_out_rows_teach_nothing(people):
    frame, label = people
    before = prepare_table(table_from_frame(frame, label), 0.25, True)
    held = before.identity["position"][before.design.train :]
    changed = frame.copy()
    changed.loc[held, ["x", "town"]] = 1e6, "elsewhere"
    after = prepare_table(table_from_frame(changed, label), 0.25, True).design
    assert after.encoding == before.design.encoding
    assert "town (100 rows)" in after.notes[-1]


def test_a_fit_with_text_and_gaps_equals_stock_statsmodels_and_predicts(people):
    frame, label = people
    fit = netagg.fit(frame, label, {"all": {"features": ["x", "town"]}})
    stock = smf.logit(
        "y ~ filled + gap + town", frame.assign(y=label, filled=frame["x"].fillna(0), gap=frame["x"].isna())
    ).fit(disp=0)
    np.testing.assert_allclose(fit.logits["all"], stock.fittedvalues, atol=1e-7)
    np.testing.assert_array_equal(fit.predict(frame.iloc[::-1, ::-1])["logit"], fit.logits["all"][::-1])
    with pytest.warns(UserWarning, match=r"unseen in training.*town \(1 row\)"):
        new = fit.predict(pd.DataFrame({"x": 5, "town": ["a", "B ", "c", "d"]}))
    shares = frame["town"].value_counts(normalize=True).sort_index().to_numpy()
    assert new["logit"].iloc[3] == pytest.approx(new["logit"].iloc[:3] @ shares)
    assert new.attrs["unseen"] == {"town": 1}
