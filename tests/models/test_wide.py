"""More columns than rows, and many parents: the results are those of stock solvers and of square matrices."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import netagg
from netagg.models import kernels, rank
from netagg.models.learners import ridge
from netagg.models.losses import loss_named
from netagg.models.noise import EXACT
from netagg.models.padded.columns import Padded
from netagg.models.padded.matrix import PaddedMatrix
from netagg.models.padded.whitener import Whitener
from netagg.relay import sample
from netagg.relay.soundness import Unsound, check_orthogonality

pytestmark = pytest.mark.filterwarnings("ignore:The new rows have categories")

NAMES = [f"x{place}" for place in range(40)]
ROUNDS = {
    "a1": {"features": NAMES[::2]},
    "b1": {"features": NAMES[1::2], "parents": ["a1"]},
    "a2": {"features": NAMES[::2], "parents": ["a1", "b1"]},
    "few": {"features": NAMES[:2], "parents": ["b1"]},
}


def table(seed, target, rows=24):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(3, 2, (rows, len(NAMES))), columns=NAMES)
    score = frame[NAMES[:5]].sum(axis=1).to_numpy() + rng.normal(size=rows)
    cuts = np.quantile(score, [0.5] if target == "binary" else [1 / 3, 2 / 3])
    return frame, score if target == "number" else np.digitize(score, cuts)


@pytest.fixture(autouse=True)
def however_small(monkeypatch):
    monkeypatch.setattr(rank, "MANY", 8)
    monkeypatch.setattr(sample, "MANY", 8)


def both_ways(monkeypatch, *arguments, **options):
    wide = netagg.fit(*arguments, **options)
    assert len(wide.logits) and len(wide.agents)
    with monkeypatch.context() as patch:
        patch.setattr(rank, "MANY", np.inf)
        patch.setattr(sample, "MANY", np.inf)
        return wide, netagg.fit(*arguments, **options)


@pytest.mark.parametrize("target, stock", [("binary", sm.Logit), ("classes", sm.MNLogit)])
def test_the_prior_gives_what_statsmodels_does_with_its_rows(monkeypatch, target, stock):
    frame, label = table(0, target)
    monkeypatch.setattr(Padded, "__array__", None)
    fitted = netagg.fit(frame, label, {"all": {"features": NAMES}}, target=target)
    distances = np.sort(np.abs(frame - np.sort(frame, axis=0)[11]), axis=0)[12]
    units, kinds = np.minimum(2 * distances, frame.std(ddof=0)), label.max() + 1
    prior = np.repeat(np.column_stack([np.zeros(40), np.diag(units)]), kinds, axis=0)
    inputs = np.vstack([sm.add_constant(frame), prior])
    model = stock(np.append(label, np.tile(range(kinds), 40)), inputs).fit(disp=False, tol=1e-12)
    found = fitted.coefficients.query("agent == 'all'")
    assert fitted.prior
    np.testing.assert_allclose(found["estimate"], model.params.T.ravel(), atol=1e-8)
    np.testing.assert_allclose(found["std_error"], model.bse.T.ravel(), rtol=1e-7)


def test_a_number_gets_the_smallest_weights_that_fit():
    frame, label = table(1, "number")
    fitted = netagg.fit(frame, label, {"all": {"features": NAMES}}, target="number")
    scaled = ((frame - frame.mean()) / frame.std(ddof=0)).to_numpy()
    expected = np.linalg.lstsq(scaled, label - label.mean())[0] / frame.std(ddof=0)
    np.testing.assert_allclose(fitted.coefficients.query("agent == 'all'")["estimate"][1:], expected)


@pytest.mark.parametrize("target", ["binary", "classes", "number"])
@pytest.mark.parametrize("kind", ["plain", "untidy", "twice", "far", "low rank"])
def test_a_network_is_the_same_as_with_square_matrices(monkeypatch, target, kind):
    frame, label = table(2, target)
    options = {"target": target, "holdout": 0.2, "intercept": kind != "twice"}
    if kind == "untidy":
        frame["x0"], frame["x1"], frame["x2"] = [f"t{row % 22}" for row in range(24)], frame["x3"], 7.0
        frame.loc[::5, "x4"], options["columns"] = np.nan, {"categorical": ["x0"]}
    elif kind == "twice":
        frame.iloc[12:] = frame.iloc[:12].to_numpy()
    elif kind == "far":
        frame.loc[3, ["x5", "x6"]] = frame.loc[7, "x9"] = 99_999_999.0
    elif kind == "low rank":
        frame[:] = frame[NAMES[5:7]].to_numpy() @ frame.iloc[:2].to_numpy()
    wide, square = both_ways(monkeypatch, frame, label, ROUNDS, **options)
    assert wide.prior == square.prior == (target != "number" and kind != "low rank")
    np.testing.assert_allclose(wide.logits, square.logits, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(wide.agents["train_loss"], square.agents["train_loss"], atol=1e-11)
    np.testing.assert_allclose(wide.predict(frame).iloc[:, 0], square.predict(frame).iloc[:, 0], 1e-6, 1e-6)
    if wide.prior and kind != "far":
        for column in ("estimate", "std_error"):
            np.testing.assert_allclose(wide.coefficients[column], square.coefficients[column], 1e-4, 1e-7)


def test_results_and_importance_are_the_same(monkeypatch):
    wide, square = both_ways(monkeypatch, *table(3, "binary"), ROUNDS)
    np.testing.assert_allclose(wide.result("b1").cov_params(), square.result("b1").cov_params(), 1e-4, 1e-7)
    np.testing.assert_allclose(wide.importance["importance"], square.importance["importance"], atol=1e-8)


@pytest.mark.parametrize("target, stock", [("binary", sm.Logit), ("number", sm.OLS), ("classes", sm.MNLogit)])
def test_many_parents_give_the_pooled_model_without_a_square_matrix(monkeypatch, target, stock):
    frame, label = table(4, target, 300)
    frame, agents = frame[NAMES[2:8]], {}
    for place in range(36):
        agents[f"p{place}"] = {
            "features": [NAMES[2 + place % 6], NAMES[2 + (place + 1 + place // 6 % 5) % 6]]
        }
    agents["judge"], triangle = {"parents": list(agents)}, kernels.triangle
    monkeypatch.setattr(kernels, "triangle", lambda columns, rows: triangle(columns[:8], rows))
    fitted = netagg.fit(frame, label, agents, target=target)
    model = stock(label, sm.add_constant(frame)).fit(**({} if target == "number" else {"disp": False}))
    expected = (model.model.exog @ np.asarray(model.params)).reshape(300, -1)
    np.testing.assert_allclose(fitted.logits.filter(like="judge"), expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_a_factor_is_short_and_keeps_each_direction_however_small(seed):
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(7, 30)) * np.logspace(0, -11, 7)[:, None]
    columns = rng.normal(size=(50, 7)) @ directions * 10.0 ** rng.integers(-9, 9, (50, 1))
    columns[rng.integers(50)], weights = 0.0, rng.uniform(size=30)
    basis = rank.real_basis(list(columns), [EXACT] * 50, weights)
    made = basis.to_columns.T @ columns * weights
    assert len(rank.factor(list(columns), [EXACT] * 50, weights)) < 10 and not basis.identified.any()
    np.testing.assert_allclose(made @ made.T / (weights @ weights), np.eye(7), atol=1e-2)


def padded(rng, count, size=1.0):
    codes = np.append(np.arange(12), ~(np.arange(2 * count + 4) // 2))
    own = [
        Padded(codes, rng.normal(size=12), term + 1, rng.uniform(0.5, 2)) for term in rng.permutation(count)
    ]
    own[0].values[0] *= size
    return [1.0 * (codes >= 0), *own, rng.normal(size=len(codes))], len(codes)


@pytest.mark.parametrize("count, size", [(5, 1), (30, 1), (30, 1e6)])
def test_a_whitener_is_a_root_of_the_inverse(count, size):
    rng = np.random.default_rng(count)
    columns, rows = padded(rng, count, size)
    weights, matrix = rng.uniform(0.1, 1, rows), np.array(columns)
    white = Whitener.of(PaddedMatrix(columns, rows), weights)
    made = np.asarray(white).T @ matrix
    np.testing.assert_allclose(made * weights @ made.T, np.eye(len(columns)), atol=1e-8)
    np.testing.assert_allclose(white.lengths(), np.linalg.norm(white, axis=1), rtol=1e-8)
    np.testing.assert_allclose(white @ np.eye(len(columns)), white, atol=1e-12)


def test_the_referee_sees_a_wrong_fit_on_padded_columns():
    columns, rows = padded(np.random.default_rng(0), 30)
    label, loss = np.arange(rows) % 2.0, loss_named("binary", [])
    best = sm.Logit(label, np.transpose(columns)).fit(disp=False, tol=1e-12).fittedvalues
    check_orthogonality("it", columns, [EXACT] * 32, best + 1e-6 * columns[3][:], 0.0, label, loss)
    with pytest.raises(Unsound):
        check_orthogonality("it", columns, [EXACT] * 32, best + 1e-2 * columns[3][:], 0.0, label, loss)


@pytest.mark.parametrize("rows", [8, 9, 30, 100])
def test_one_sort_gives_each_column_its_own_unit(rows):
    rng = np.random.default_rng(rows)
    columns = rng.normal(size=(400, rows)) * np.exp(
        rng.uniform(0, 4, (400, 1)) * rng.normal(size=(400, rows))
    )
    columns[::2] = columns[::2].round()
    columns[::3] *= rng.uniform(size=columns[::3].shape) < 0.3
    columns[::5] += 1e6 * (rng.uniform(size=columns[::5].shape) < 0.6)
    units = ridge._units(columns)
    assert units.tolist() == list(map(ridge._unit, columns)) and 0.1 < np.mean(units < 1) < 0.9
