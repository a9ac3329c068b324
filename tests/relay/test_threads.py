"""Any number of threads gives the same bits, and they are right."""

import threading
import time
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.dummy import DummyRegressor

import netagg
from netagg.config.fit import Fit
from netagg.data.generate import draw
from netagg.models.kernels import PART
from netagg.models.learners import Inputs, learner_of
from netagg.models.losses import loss_named
from netagg.models.solver import combine
from netagg.store import parquet
from netagg.store.artefact import Artefact, Draft
from netagg.threads import spread, using_threads


def on_threads(call):
    for count in (1, 2, 5):
        with using_threads(count):
            result = call()
        yield result


@pytest.mark.parametrize("target, model", [("binary", sm.Logit), ("number", sm.OLS), ("classes", sm.MNLogit)])
def test_a_fit_in_parts(target, model):
    rng, rows = np.random.default_rng(0), 2 * PART + 77
    columns = np.vstack([np.ones(rows), rng.normal(size=rows), np.linspace(-1, 2, rows)])
    noisy = rng.normal(size=(3 if target == "classes" else 2, 3)) @ columns
    noisy += rng.gumbel(size=noisy.shape)
    label = noisy[0] if target == "number" else noisy.argmax(axis=0).astype(float)
    learner = learner_of(Fit(), loss_named(target, ["a", "b", "c"] * (target == "classes")))

    def fit():
        solution = learner.fit(Inputs(list(columns)), label).solution
        return solution.weights, solution.covariance, combine(list(columns), solution.weights, rows)

    first, *others = on_threads(fit)
    assert all(a.tobytes() == b.tobytes() for other in others for a, b in zip(first, other, strict=True))
    stock = model(label, columns.T).fit(**{} if target == "number" else {"disp": 0})
    np.testing.assert_allclose(first[0], stock.params.T, rtol=1e-9)
    np.testing.assert_allclose(first[1].diagonal() ** 0.5, stock.bse.T.ravel(), rtol=1e-5)
    np.testing.assert_allclose(first[2], stock.params.T @ columns, atol=1e-9)


@pytest.mark.parametrize("options", [{"model": "trees"}, {"penalty": "auto"}])
def test_trees_and_a_tuned_penalty(options):
    rng = np.random.default_rng(0)
    columns = [np.ones(10_000), *rng.normal(size=(3, 10_000))]
    label = 1.0 * (columns[1] * columns[2] + columns[3] > rng.logistic(size=10_000))
    learner = learner_of(Fit(**options), loss_named("binary"))
    first, *others = on_threads(lambda: learner.fit(Inputs(columns), label))
    assert first.loss < 0.65 and [other.model.save() for other in others] == [first.model.save()] * 2


def test_estimators_that_draw_from_the_global_generator_take_turns():
    class Lucky(DummyRegressor):
        def fit(self, features, label):
            time.sleep(0.002)
            return super().fit(features, label + np.random.normal())

    options = Fit.model_validate({"model": Lucky()}, context={"folder": Path.cwd(), "trust": True})
    learner, column = learner_of(options, loss_named("number")), np.arange(50.0)
    losses = on_threads(lambda: set(spread(lambda _: learner.fit(Inputs([column]), column).loss, range(6))))
    assert len(set.union(*losses)) == 1


@pytest.mark.parametrize("signal", [{}, {"signal": {"family": "t", "df": 3, "loc": 0}}])
def test_a_social_study(signal):
    agents = [
        {
            "count": 3,
            "family": "norm" if signal else "laplace",
            "likelihood": {"loc": [0, 3 if signal else 1]},
        }
        | signal
    ]
    settings = {"step_sizes": [0.5, 0.1], "policies": ["uniform"], "simulation": {"effort": 0.05}}
    first, *others = on_threads(lambda: netagg.social_study(agents, {"kind": "ring"}, **settings))
    assert set(first.table("errors")["method"]) == {"simulation", "importance sampling"}
    for other in others:
        assert all(other.table(name).equals(first.table(name)) for name in ("errors", "transient"))


@pytest.mark.parametrize("count", range(1, 11))
def test_logits_add_their_terms_one_by_one(count):
    """As released stores' did. The weights are powers of two, so that each product is exact."""
    rng = np.random.default_rng(count)
    columns, weights = rng.normal(size=(count, 1001)), 2.0 ** rng.integers(-3, 4, count)
    assert np.array_equal(combine(list(columns), weights, 1001), sum(weights[:, None] * columns))


def test_drawn_columns_are_stored_as_the_same_bytes(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(parquet, "_FILE_BYTES", 1)

    def store():
        features, label = draw(np.tri(12), np.ones(12), 100_000, seed=0, noise=0.5)
        columns = {str(place): column for place, column in enumerate([*features, label])}
        draft = Draft(tmp_path_factory.mktemp("draft"), {})
        writer = parquet.ColumnWriter(draft, "terms")
        for name, column in columns.items():
            writer.add(name, column)
        writer.close()
        draft.seal()
        read = parquet.read_columns(stored := Artefact(draft.folder), "terms", columns)
        assert np.array_equal(list(read.values()), list(columns.values()))
        return stored.read("terms.json"), list(stored.files.items())

    first, *others = on_threads(store)
    assert others == [first, first]


def test_two_calls_run_at_once_and_the_first_failure_is_raised():
    both = threading.Barrier(2, timeout=20)

    def fail(number):
        both.wait()
        raise ValueError(f"call {number}")

    before = threading.active_count()
    with pytest.raises(ValueError, match="call 0"), using_threads(2):
        list(spread(fail, range(2)))
    assert threading.active_count() == before
