"""Any scikit-learn estimator: against stock scikit-learn, and the finding and running of a user's code."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import netagg
from netagg.config.fit import Fit
from netagg.config.problems import validated
from netagg.models.folds import Folds
from netagg.models.learners import Inputs, learner_of
from netagg.models.losses import loss_named

RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame(RNG.standard_normal((300, 2)), columns=["a", "b"])
NUMBER = (FEATURES.sum(axis=1) + RNG.logistic(size=300)).to_numpy()
LABELS = {"binary": 1.0 * (NUMBER > 0), "classes": 1.0 * np.digitize(NUMBER, [-1, 1]), "number": NUMBER}
COLUMNS = [np.ones(300), *FEATURES.to_numpy().T]
PAIR = {"bank": {"features": ["a"]}, "shop": {"features": ["b"], "parents": ["bank"]}}

OWN = """
from sklearn.linear_model import LinearRegression

class Shifted(LinearRegression):
    def predict(self, features):
        from helpers.amounts import SHIFT

        return super().predict(features) + SHIFT
"""


def learner(model, target="binary", **context):
    loss = loss_named(target, list("abc") if target == "classes" else [])
    return learner_of(validated(Fit, {"model": model}, {"trust": True} | context), loss)


def project(folder, shift, name="own.py"):
    (folder / "helpers").mkdir(parents=True)
    (folder / name).write_text(OWN)
    (folder / "helpers/amounts.py").write_text(f"from .base import BASE\nSHIFT = BASE + {shift}\n")
    (folder / "helpers/base.py").write_text("BASE = 0\n")
    return learner({"use": f"{name}:Shifted"}, "number", folder=folder)


@pytest.mark.parametrize("target", LABELS)
def test_scores_are_stock_out_of_fold_and_elsewhere_the_mean_of_the_fold_models(target):
    stock, label = LinearRegression() if target == "number" else LogisticRegression(), LABELS[target][:200]
    folds, matrix = Folds(label, stratified=target != "number"), FEATURES.to_numpy()
    model = learner(stock, target).fit(Inputs(COLUMNS, folds=folds), label).model
    fits = cross_validate(
        stock, matrix[:200], label, cv=PredefinedSplit(folds.of_rows), return_estimator=True
    )
    method = "predict" if target == "number" else "decision_function"
    each = np.array([getattr(fit, method)(matrix) for fit in fits["estimator"]])
    expected = np.concatenate([each[folds.of_rows, np.arange(200)], each[:, 200:].mean(axis=0)])
    expected = (expected[:, 1:] - expected[:, :1]).T if target == "classes" else expected
    usual = np.abs(np.atleast_2d(expected)).max(axis=0) < 3  # Away from the limits on probabilities.
    assert usual.mean() > 0.7
    np.testing.assert_allclose(
        model.predict(COLUMNS, 300, folds)[..., usual], expected[..., usual], atol=1e-9
    )
    assert not hasattr(stock, "coef_")


def test_a_pipeline_with_a_lambda_learns_from_both_parties():
    pipeline = make_pipeline(FunctionTransformer(lambda x: 2 * x), StandardScaler(), LogisticRegression())
    fit, linear = (netagg.fit(FEATURES, LABELS["binary"], PAIR, model=each) for each in (pipeline, "linear"))
    np.testing.assert_allclose(fit.agents["train_loss"], linear.agents["train_loss"], atol=0.02)
    for agent in ("shop", "pooled"):
        np.testing.assert_allclose(
            *(each.predict(FEATURES, agent)["logit"] for each in (fit, linear)), atol=0.3
        )


def test_a_child_with_nothing_to_add_passes_its_parent_on():
    agents = PAIR | {"idle": {"features": ["noise"], "parents": ["shop"]}}
    features = FEATURES.assign(noise=np.random.default_rng(1).normal(size=300))
    logits = netagg.fit(features, NUMBER, agents, target="number", model=LinearRegression).logits
    assert not logits["shop"].equals(logits["bank"])
    np.testing.assert_array_equal(logits["idle"], logits["shop"])


def test_unset_random_states_are_fixed_and_numpys_generator_is_left_as_it_was():
    class Shaken(RegressorMixin, BaseEstimator):
        def fit(self, features, label):
            self.shift_ = np.random.normal()

        def predict(self, features):
            return features[:, 0] + self.shift_

    forest = {"use": "sklearn.ensemble:RandomForestClassifier", "with": {"n_estimators": 3, "n_jobs": -1}}
    saved, scores = set(), set()
    for seed in (1, 2):
        np.random.seed(seed)
        saved.add(learner(forest).fit(Inputs(COLUMNS), LABELS["binary"]).model.save())
        scores.add(learner(Shaken, "number").fit(Inputs(COLUMNS), NUMBER).loss)
        assert np.random.random() == np.random.RandomState(seed).random()
    assert len(saved) == len(scores) == 1
    seeded = RandomForestClassifier(3, random_state=7)
    assert learner(seeded).fit(Inputs(COLUMNS), LABELS["binary"]).model.save() not in saved


def test_probabilities_of_0_and_1_count_as_half_a_row():
    folds = Folds(LABELS["binary"], stratified=True)
    model = learner(DecisionTreeClassifier()).fit(Inputs(COLUMNS, folds=folds), LABELS["binary"]).model
    np.testing.assert_allclose(np.abs(model.predict(COLUMNS, 300, folds)), np.log(600))


@pytest.mark.parametrize("target", ["binary", "classes"])
def test_a_fold_may_lack_a_class(target):
    label = 2 * LABELS["binary"] if target == "classes" else np.zeros(300)
    label[0], folds = 1, Folds(label, stratified=True)
    fitting = learner(LogisticRegression(), target)
    scores = fitting.fit(Inputs(COLUMNS, folds=folds), label).model.predict(COLUMNS, 300, folds)
    assert np.exp(-fitting.loss.rows(scores, label)[0]) == pytest.approx(0.5 / 300, rel=0.01)
    assert fitting.loss.mean(scores, label) < 0.6


@pytest.mark.parametrize(
    ("model", "target", "cause"),
    [
        (
            LinearRegression(),
            "binary",
            "LinearRegression is a regressor, and `target: binary` needs a classifier",
        ),
        (LogisticRegression, "number", "is a classifier, and `target: number` needs a regressor"),
        (KMeans(), "number", "is a clusterer"),
        ({"use": "sklearn.svm:SVC"}, "classes", "sklearn.svm:SVC has no `predict_proba`. Wrap it in"),
        ({"use": "collections:Counter"}, "binary", "gives a Counter, which is no estimator"),
        ({"use": "sklearn.svm:SCV"}, "binary", "sklearn.svm:SCV does not exist"),
        ({"use": SVC, "with": {"depth": 3}}, "binary", "unexpected keyword argument 'depth'"),
        (
            {"use": "sklearn.svm.SVC"},
            "binary",
            "model.use: should be `package.module:Name` or `file.py:Name`",
        ),
        ({"use": "sklern.svm:SVC"}, "binary", "model.use: no module 'sklern' is installed"),
        ({"use": "absent.py:Model"}, "binary", "model.use: there is no file"),
        ({"use": "sklearn.svm:SVC", "whit": {}}, "binary", "model.whit: unknown key.*with"),
    ],
)
def test_what_cannot_serve_is_named(model, target, cause):
    with pytest.raises(netagg.NetaggError, match=cause):
        netagg.fit(FEATURES, LABELS[target], PAIR, target=target, model=model)


def test_a_failure_names_the_agent_and_shows_only_the_users_traceback():
    class Fussy(LinearRegression):
        def fit(self, features, label):
            self.share_ = 1 // (features.shape[1] - 1)
            return super().fit(features, label)

    with pytest.raises(netagg.NetaggError, match="agent 'bank': Fussy failed") as failure:
        netagg.fit(FEATURES, NUMBER, PAIR, target="number", model=Fussy())
    assert "self.share_ = 1 // (features.shape[1] - 1)" in str(failure.value)
    assert str(failure.value).count('File "') == 1
    assert isinstance(failure.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(("answer", "cause"), [(np.nan, "missing or infinite"), ([[1, 2]], "shape")])
def test_a_bad_prediction_is_refused(answer, cause):
    class Broken(LinearRegression):
        def predict(self, features):
            return np.ones((len(features), 1)) * answer

    with pytest.raises(netagg.NetaggError, match=f"the pooled model: Broken gave .*{cause}"):
        netagg.fit(FEATURES, NUMBER, PAIR, target="number", model=Broken())


def test_a_saved_model_keeps_its_own_modules_whatever_their_place_and_needs_trust(tmp_path):
    first, moved, other = (
        project(tmp_path / folder, shift, name).fit(Inputs(COLUMNS), NUMBER).model
        for folder, shift, name in (("a", 0, "own.py"), ("b", 0, "renamed.py"), ("c", 100, "own.py"))
    )
    assert first.save() == moved.save()
    np.testing.assert_allclose(other.predict(COLUMNS, 300) - first.predict(COLUMNS, 300), 100)
    assert "helpers" not in sys.modules

    gone = {"use": "gone.py:Shifted"}
    loaded = learner(gone, "number").load(other.save())
    np.testing.assert_array_equal(loaded.predict(COLUMNS, 300), other.predict(COLUMNS, 300))
    distrusted = learner_of(Fit(model=gone), loss_named("number"))
    with pytest.raises(netagg.InputError, match="--trust"):
        distrusted.load(other.save()).predict(COLUMNS, 300)
    with pytest.raises(netagg.InputError, match="--trust"):
        distrusted.fit(Inputs(COLUMNS), NUMBER)


def test_reading_a_config_finds_the_code_and_runs_none_of_it(tmp_path, monkeypatch):
    project(tmp_path / "own", 0)
    (tmp_path / "own/helpers/base.py").write_text("import scipy, elsewhere\nraise SystemExit")
    (tmp_path / "elsewhere.py").write_text("import pandas\nraise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    for named, own in (("own.py:Shifted", "netagg_use"), ("own:Shifted", "own")):
        use = validated(Fit, {"model": {"use": named}}, {"folder": tmp_path / "own"}).model
        assert use.files.keys() == {own, "helpers.amounts", "helpers.base"}
        assert (use.watched, use.use.imports) == ([tmp_path / "elsewhere.py"], {"pandas", "scipy", "sklearn"})
    (tmp_path / "own/helpers/base.py").write_text("\nBASE = = 0")
    with pytest.raises(netagg.InputError, match=r"base\.py, line 2: invalid syntax"):
        validated(Fit, {"model": {"use": "own.py:Shifted"}}, {"folder": tmp_path / "own"})
