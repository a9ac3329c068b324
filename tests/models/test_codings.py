"""Text as codes or pooled levels, numbers for trees, and the terms of additive models."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from frames import typed
from netagg.data.encoding import Encoding
from netagg.data.splines import MOST_KNOTS
from netagg.errors import InputError

NOISE = np.random.default_rng(0).standard_normal(2000)


def learned(frame, coding="linear", penalised=True, center=True):
    return Encoding.learn(typed(frame).items(), center, None, coding, penalised)


def encoded(encoding, frame):
    names = [term.name for term in encoding.terms]
    return pd.DataFrame(dict(zip(names, map(np.asarray, encoding.columns(typed(frame))), strict=True)))


def stored(encoding):
    return Encoding.from_json(json.loads(json.dumps(encoding.to_json(), allow_nan=False)))


def postcodes():
    """1,200 levels of 5 rows, of which the last 100 have 6, and 300 levels of one row."""
    counts = [5] * 1100 + [6] * 100 + [1] * 300
    return pd.DataFrame({"post": np.repeat([f"P{number:04d}" for number in range(1500)], counts)})


def test_trees_get_text_as_one_column_of_codes():
    encoding = stored(learned(pd.DataFrame({"t": ["b", "a", None, "c"]}), "trees", False))
    assert [(term.name, term.coded) for term in encoding.terms] == [("t", True)]
    new = pd.DataFrame({"t": ["a", "b", "c", None, "d"]})
    assert encoded(encoding, new)["t"].tolist() == [0, 1, 2, 3, -1]
    assert encoding.unseen(typed(new)) == {"t": 1}


@pytest.mark.parametrize("code", [-1e300, -999_999_999, 1e18, 1.7e308])
@pytest.mark.parametrize("share", [0.001, 0.4, 0.9])
@pytest.mark.parametrize("unit", [1e-60, 1.0])
def test_trees_get_numbers_in_their_order_whatever_far_codes_they_hold(code, share, unit):
    values = np.where(np.arange(2000) < 2000 * share, code, NOISE * unit)
    frame = pd.DataFrame({"x": values})
    column = encoded(stored(learned(frame, "trees", False)), frame)["x"]
    assert column.rank().equals(frame["x"].rank())
    # LightGBM takes anything below 1e-35 for 0.
    assert 1e-30 < column.abs().min() < column.abs().max() < 1e150


def test_a_penalised_fit_does_not_depend_on_which_level_comes_first():
    levels = np.random.default_rng(1).choice(["a", "b", "c"], 60)
    label, fits = (levels == "a") * 3 + NOISE[:60], []
    for names in (levels, np.where(levels == "a", "z", levels)):
        frame = pd.DataFrame({"t": names})
        columns = encoded(learned(frame), frame)
        fits.append(Ridge(10).fit(columns, label).predict(columns))
    np.testing.assert_allclose(*fits, atol=1e-12)


@pytest.mark.parametrize("coding", ["linear", "trees"])
def test_the_rarest_levels_are_pooled_whatever_the_order_of_rows(coding):
    frame = postcodes()
    encoding = learned(frame, coding)
    assert encoding.pooled() == {"post": (501, 999)}
    assert learned(frame.sample(frac=1, random_state=0), coding).to_json() == encoding.to_json()
    new = pd.DataFrame({"post": ["P0898", "P1100", "P0899", "P1499", "unseen"]})
    rows = encoded(stored(encoding), new)
    assert rows.duplicated().tolist() == [False, False, False, True, True]
    if coding == "linear":
        assert rows.idxmax(axis=1).tolist()[:3] == ["post=P0898", "post=P1100", "post (other)"]
        assert rows.sum(axis=1).tolist() == [1] * 5
    assert encoding.unseen(typed(new)) == {}


def test_a_long_table_keeps_fewer_indicators():
    names = pd.Index([f"P{number}" for number in range(2000)])
    frame = pd.DataFrame({"post": pd.Categorical.from_codes(np.arange(500_000) % 2000, names)})
    assert len(learned(frame).terms) == 101
    assert learned(frame, "trees").pooled() == {"post": (1001, 999)}


def awkward(rng):
    """A column with some mixture of skew, ties, far codes and gaps."""
    rows = int(rng.choice([3, 25, 60, 400, 3000]))
    values = rng.standard_normal(rows)
    values = np.exp(2 * values) if rng.random() < 0.3 else values
    values = np.round(values * rng.choice([0.1, 1, 4])) if rng.random() < 0.4 else values
    values = values * rng.choice([1e-200, 1, 1, 1e200]) + rng.choice([0, 0, 1.7e9])
    for code in (0.0, rng.choice([-999, 1e18, -1.7e308]), 1.7e308, np.nan):
        values[rng.random(rows) < rng.choice([0, 0, 0, 0.005, 0.2, 0.9])] = code
    return values


@pytest.mark.parametrize("seed", range(4))
def test_curves_of_awkward_columns_are_bounded_stored_exactly_and_blind_to_row_order(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        frame = pd.DataFrame({"x": awkward(rng)})
        encoding = learned(frame, "additive")
        new = pd.concat([frame, pd.DataFrame({"x": [-1.7e308, 1.7e308, np.nan]})])
        columns = encoded(encoding, new)
        assert columns.abs().to_numpy().max() < 5 * len(frame) ** 0.5
        assert len(columns.columns) <= MOST_KNOTS
        assert encoded(stored(encoding), new).equals(columns)
        assert learned(frame[::-1], "additive").to_json() == encoding.to_json()
        for knot in encoding.curves()["x"].knots:
            values = frame["x"].clip(-1e300, 1e300)
            assert min((values <= knot).sum(), (values >= knot).sum()) >= 10


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([7.0], ["x"]),
        ([np.nan], ["x"]),
        ([0, 1], ["x"]),
        ([0, 1, np.nan], ["x", "x (missing)"]),
        ([1, 2, 5, 9, np.nan], ["x", "x (bend 1)", "x (bend 2)", "x (missing)"]),
    ],
)
def test_a_column_with_few_values_gets_no_more_terms_than_tell_them_apart(values, names):
    frame = pd.DataFrame({"x": np.resize(np.array(values, float), 300)})
    columns = encoded(learned(frame, "additive"), frame)
    assert list(columns) == names
    assert np.linalg.matrix_rank(columns.assign(one=1.0)) == len(values)


def test_the_terms_span_the_broken_lines_through_the_knots_and_favour_smooth_ones():
    frame = pd.DataFrame({"x": NOISE})
    encoding = learned(frame, "additive")
    knots = encoding.curves()["x"].knots
    grid = pd.DataFrame({"x": np.linspace(knots[0], knots[-1], 200)})
    columns, costs = encoded(encoding, grid).assign(one=1.0), []
    for heights in (np.array(knots), np.square(knots) / 2**0.5, (-1.0) ** np.arange(len(knots))):
        wanted = np.interp(grid["x"], knots, heights)
        weights = np.linalg.lstsq(columns, wanted)[0]
        np.testing.assert_allclose(columns @ weights, wanted, atol=1e-9)
        costs.append(weights[:-1] @ weights[:-1])
    assert costs[0] == pytest.approx(NOISE.var())
    assert 25 * costs[0] < 5 * costs[1] < costs[2]


def test_too_many_curves_are_refused(monkeypatch):
    monkeypatch.setattr("netagg.data.width.MAX_COLUMNS", 30)
    frame = pd.DataFrame(np.tile(NOISE[:, None], 3), columns=["a", "b", "c"])
    with pytest.raises(InputError, match="make 33 columns, and the limit is 30"):
        learned(frame, "additive")
