"""`NetworkClassifier` and `NetworkRegressor`, as scikit-learn and its users call them."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import netagg
from netagg import NetworkClassifier, NetworkRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
SIGNAL = X @ [2, -1, 1] + RNG.logistic(size=150)
FRAME = pd.DataFrame(
    {
        "income": np.where(RNG.random(150) < 0.1, np.nan, X[:, 0]),
        "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta((100 * X[:, 1]).round(), "D"),
        "town": np.where(RNG.random(150) < 0.1, None, np.where(X[:, 2] > 0, "York", "Hull")),
    },
    index=[f"person-{row}" for row in range(150)],
)
PARTIES = {"bank": ["income", "opened"], "shop": ["town"]}


@pytest.mark.parametrize("kind", [NetworkClassifier, NetworkRegressor])
def test_every_check_of_scikit_learn_passes(kind):
    results = check_estimator(kind(passes=2), on_skip=None)
    assert len(results) > 45
    # scikit-learn skips this one for every estimator, unless SCIPY_ARRAY_API is set before scipy is imported.
    assert {each["check_name"] for each in results if each["status"] != "passed"} <= {"check_array_api_input"}
    check_dataframe_column_names_consistency(kind.__name__, kind(passes=1))


def test_only_the_estimators_import_scikit_learn():
    code = "import sys, netagg; netagg.fit, netagg.load_model; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_enough_passes_reach_the_stock_models():
    options, with_constant = {"passes": 12, "penalty": "none"}, sm.add_constant(X)
    regressor = NetworkRegressor(**options).fit(X, SIGNAL)
    np.testing.assert_allclose(regressor.predict(X), LinearRegression().fit(X, SIGNAL).predict(X), atol=1e-6)
    for label in (SIGNAL > 0, np.digitize(SIGNAL, [-1, 1])):
        stock = sm.MNLogit(label.astype(int), with_constant).fit(disp=0).predict(with_constant)
        parties = [[0, 1, 2]] if label.max() > 1 else None
        classifier = NetworkClassifier(parties, **options).fit(X, label)
        np.testing.assert_allclose(classifier.predict_proba(X), stock, atol=1e-3)


def test_it_is_netagg_fit_on_a_path():
    agents = {"a": {"features": PARTIES["bank"]}, "b": {"features": "town", "parents": "a"}}
    with pytest.warns(UserWarning, match="Missing values"):
        expected = netagg.fit(FRAME, SIGNAL > 0, agents, penalty="auto").predict(FRAME)["logit"]
    for parties, rows in (
        (PARTIES, FRAME),
        ({"bank": np.arange(2), "shop": -1}, FRAME),
        ([[0, 1], [2]], FRAME.to_numpy()),
    ):
        classifier = NetworkClassifier(parties, passes=1).fit(rows, SIGNAL > 0)
        np.testing.assert_array_equal(classifier.decision_function(rows), expected)


@pytest.mark.parametrize(
    "names",
    [[False, True], [7, -3], ["yes", "no"], [10, 2, 1], ["NA", "", "na", " na"], ["1", "01", "1.0"]],
)
def test_labels_keep_their_classes(names):
    label = np.array(names)[np.digitize(X[:, 0], np.linspace(-1, 1, len(names) + 1)[1:-1])]
    for given in (
        label.astype(object),
        pd.Series(label, dtype="category"),
        pd.Series(label).convert_dtypes(),
    ):
        classifier = NetworkClassifier({"bank": 0}, passes=1).fit(X, given)
        assert repr(classifier.classes_.tolist()) == repr(sorted(names))
        assert classifier.score(X, label) > 0.9


def test_pipelines_cross_validation_and_grid_searches():
    pipeline = make_pipeline(StandardScaler(), NetworkRegressor(passes=1))
    assert cross_val_score(pipeline, X, SIGNAL, cv=2).min() > 0.5
    grid = {"parties": [{"shop": "town"}, PARTIES], "model": ["linear", "additive", "trees"]}
    search = GridSearchCV(NetworkClassifier(passes=1), grid, cv=2, scoring="roc_auc", error_score="raise")
    search.fit(FRAME, SIGNAL > 0)
    assert search.best_params_["parties"] == PARTIES and search.best_score_ > 0.8
    back = pickle.loads(pickled := pickle.dumps(search))
    assert b"person-" not in pickled
    np.testing.assert_array_equal(back.predict_proba(FRAME), search.predict_proba(FRAME))
    assert len(copy.deepcopy(search).best_estimator_.network_.logits) == len(FRAME)


def test_arrays_are_taken_as_they_are_and_named_columns_are_screened():
    label = SIGNAL > 0
    rows = np.column_stack([label, np.arange(150), 20240101 + np.arange(150) % 28])
    classifier = NetworkClassifier(passes=1).fit(rows, label)
    assert (classifier.predict(rows * [1, 1, 3]) == label).mean() > 0.5
    assert classifier.score(rows, label) == 1
    assert NetworkRegressor(passes=1).fit(SIGNAL[:, None], SIGNAL).score(SIGNAL[:, None], SIGNAL) > 0.99
    suspect = FRAME.assign(customer=FRAME.index, outcome=label)
    with pytest.raises(netagg.InputError, match=r"(?s)'customer'.*'outcome': it is the label"):
        NetworkClassifier().fit(suspect, label)
    assert NetworkClassifier(PARTIES, passes=1).fit(suspect, label).parties_ == PARTIES


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parties": {"bank": ["incme"]}}, "parties.bank: unknown column 'incme'. Did you mean 'income'"),
        ({"parties": {"bank": [3]}}, "no position 3 among 3"),
        ({"parties": {"bank": []}}, "needs a column"),
        ({"parties": "income"}, "each party's columns"),
        ({"passes": 0}, "passes"),
        ({"model": "tree"}, "Did you mean 'trees'"),
        ({"model": "trees", "penalty": 1}, "penalty"),
    ],
)
def test_bad_settings_are_named_and_leave_no_earlier_fit(options, cause):
    regressor = NetworkRegressor({"shop": "town"}, passes=1).fit(FRAME, SIGNAL).set_params(**options)
    with pytest.raises(netagg.InputError, match=cause):
        regressor.fit(FRAME, SIGNAL)
    with pytest.raises(NotFittedError):
        regressor.predict(FRAME)
