"""A model in a file of its own, and a pickled fit: the same predictions, and none of the rows."""

import base64
import copy
import gzip
import hashlib
import io
import json
import pickle
import struct
import zlib

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import BaggingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import netagg
from netagg.store import model_file
from project import Project

pytestmark = pytest.mark.filterwarnings("ignore:.*(Missing values|unseen in training)")

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "income": RNG.normal(50, 10, 200),
        "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, 200), "D"),
        "visits": np.where(RNG.random(200) < 0.1, np.nan, RNG.normal(size=200)),
        "town": RNG.choice(["Hull", "York", "Bath"], 200),
    },
    index=[f"person-{row}" for row in range(200)],
)
SIGNAL = (ROWS["income"] - 50) / 4 + 2 * (ROWS["town"] == "York") + RNG.logistic(size=200)
LABELS = {"binary": SIGNAL > 0, "number": SIGNAL, "classes": np.digitize(SIGNAL, [-1, 2])}
AGENTS = {
    "bank": {"features": ["income", "opened"]},
    "shop": {"features": ["visits", "town"], "parents": ["bank"]},
}
NEW = ROWS.assign(income=ROWS["income"] * 3 - 100, town=["Hull", "York", "Leeds", None] * 50)


def fitted(target="binary", **options):
    return netagg.fit(ROWS, LABELS[target], AGENTS, target=target, **options)


def text_of(path):
    return gzip.decompress(path.read_bytes().split(b"\n", 2)[2]).decode()


def rewritten(path, body, format=1):
    first = b"netagg model, format %d\n" % format
    path.write_bytes(b"%ssha256 %s\n%s" % (first, hashlib.sha256(first + body).hexdigest().encode(), body))
    return path


def same(one, other):
    pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.fixture(scope="module")
def plain():
    return fitted()


@pytest.fixture(scope="module")
def whole(plain, tmp_path_factory):
    plain.save(path := tmp_path_factory.mktemp("saved") / "whole.netagg")
    return path


@pytest.mark.parametrize("target", LABELS)
@pytest.mark.parametrize("model", ["linear", "penalised", "additive", "trees", "estimator"])
def test_a_file_and_a_pickle_predict_to_the_bit(target, model, tmp_path):
    estimator = Ridge() if target == "number" else LogisticRegression()
    options = {"penalised": {"penalty": "auto"}, "estimator": {"model": estimator}}
    fit = fitted(target, **options.get(model, {"model": model}))
    back = pickle.loads(pickle.dumps(fit))
    for agent in (None, "pooled"):
        back.save(path := tmp_path / "model.netagg", agent)
        expected = fit.predict(NEW, agent)
        assert expected.iloc[:, 0].nunique() > 3
        same(netagg.load_model(path, trust=model == "estimator").predict(NEW), expected)
        same(back.predict(NEW, agent), expected)
        assert ("pickle" in text_of(path)) == (model == "estimator")
    same(back.agents, fit.agents)


@pytest.mark.parametrize(
    "options",
    [
        {"message": "probability"},
        {"channel": {"step": 0.5, "noise": 0.3}, "seed": 5},
        {"intercept": False, "prior": "always"},
    ],
)
def test_the_options_of_a_fit_are_kept(options, tmp_path):
    (fit := fitted(**options)).save(tmp_path / "model")
    same(netagg.load_model(tmp_path / "model").predict(NEW), fit.predict(NEW))


@pytest.mark.parametrize(
    ("study", "choice"),
    [
        ("number", {"agent": "pooled"}),
        ("additive", {"case": 1}),
        ("trees", {}),
        ("estimator", {"agent": "a2"}),
    ],
)
def test_the_commands_give_the_bytes_of_the_study(models_run, study, choice, tmp_path):
    model, data = tmp_path / "model.netagg", ["--data", str(models_run.folder / "customers.csv")]
    trust = ["--trust"] * (study == "estimator")
    chosen = [study, *trust, *(f"--{key}={value}" for key, value in choice.items())]
    assert "names the levels, rare ones too, of: region" in models_run.call("save", *chosen, f"--out={model}")
    own = models_run.call("predict", *chosen, *data, f"--out={tmp_path}/study.csv")
    saved = models_run.call("predict", f"--model={model}", *trust, *data, f"--out={tmp_path}/model.csv")
    assert (tmp_path / "model.csv").read_bytes() == (tmp_path / "study.csv").read_bytes()
    assert saved.splitlines()[1:-1] == own.splitlines()[1:-1]
    for secret in (str(models_run.folder), "customers", "holdout", "notes"):
        assert secret not in text_of(model)


def test_the_commands_refuse_by_name(models_run, whole, tmp_path):
    out = f"--out={tmp_path}/out.csv"
    data = f"--data={models_run.folder}/customers.csv"
    for arguments, cause in (
        (["save", "estimator", out], "--trust"),
        (["save", "additive", out], "--case"),
        (["save", "additive-generated", out], "generated"),
        (["save", "social", out], "fits no agents"),
        (["save", "number", "--agent=a9", out], "no agent 'a9'"),
        (["predict", data, out], "name a study"),
        (["predict", "number", f"--model={whole}", data, out], "give no study"),
        (["predict", f"--model={whole}", "--agent=bank", data, out], "holds one model"),
        (["predict", f"--model={whole}", data, out], "not there: 'opened', 'town'"),
    ):
        with pytest.raises(netagg.InputError, match=cause):
            models_run.call(*arguments)
    assert not list(tmp_path.iterdir())


def test_a_fit_takes_no_column_of_a_file_for_its_label(tmp_path):
    rows = ROWS.assign(y=LABELS["binary"].astype(int))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    netagg.fit(ROWS, rows["y"] == 0, AGENTS).save(tmp_path / "model")
    printed = Project(tmp_path).call(
        "predict", f"--model={tmp_path}/model", f"--data={tmp_path}/rows.csv", f"--out={tmp_path}/out.csv"
    )
    assert "Wrote 200 rows" in printed and "Log loss" not in printed


def test_a_file_holds_only_what_its_agent_depends_on(plain, tmp_path):
    plain.save(path := tmp_path / "bank.netagg", "bank")
    assert [word for word in ("shop", "pooled", "visits", "York", "person") if word in text_of(path)] == []
    assert netagg.load_model(path).features == ["income", "opened"]
    same(netagg.load_model(path).predict(NEW[["income", "opened"]]), plain.predict(NEW, "bank"))


def test_saved_trees_tell_no_extremes_and_no_counts(tmp_path):
    fitted(model="trees").save(path := tmp_path / "trees.netagg")
    network = json.loads(text_of(path))["network"]
    (scale,) = [entry["scale"] for entry in network["encoding"]["features"] if entry["feature"] == "income"]
    assert str(ROWS["income"].max() / scale)[:10] not in text_of(path)
    assert "threshold=" in text_of(path) and "_count=" not in text_of(path)


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 8))
def test_any_flipped_bit_or_cut_is_refused(whole, place, bit):
    content = bytearray(whole.read_bytes())
    at = int(place**3 * len(content))
    if bit == 8:
        del content[at:]
    else:
        content[at] ^= 1 << bit
    (path := whole.with_name("hurt.netagg")).write_bytes(content)
    with pytest.raises(netagg.InputError, match=r"hurt\.netagg is (damaged|not a netagg model|in model f)"):
        netagg.load_model(path)


def test_foreign_newer_malformed_and_oversized_files_are_refused(whole, tmp_path, monkeypatch):
    def refused(cause):
        with pytest.raises(netagg.InputError, match=cause) as error:
            netagg.load_model(path)
        assert "other.netagg" in str(error.value)

    path, text = tmp_path / "other.netagg", text_of(whole)
    refused("there is no file")
    path.write_bytes(pickle.dumps([1]))
    refused("not a netagg model")
    rewritten(path, gzip.compress(text.encode()), format=2)
    refused("format 2, which is newer.*Upgrade")
    for wrong in ("[]", "{", text.replace('"binary"', '"os"'), text.replace('["bank"]', '["nobody"]')):
        rewritten(path, gzip.compress(wrong.encode()))
        refused("does not hold what")
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    for body in (gzip.compress(b" " * 1001), bytes(1001)):
        rewritten(path, body)
        refused("past the limit of 1,000 bytes")


def test_only_a_model_is_replaced_unasked(plain, whole, tmp_path):
    (path := tmp_path / "rows.csv").write_text("a,b\n")
    with pytest.raises(netagg.InputError, match=r"rows\.csv exists.*--force"):
        plain.save(path)
    assert path.read_text() == "a,b\n"
    with pytest.raises(netagg.InputError, match="is not a file"):
        plain.save(tmp_path, force=True)
    plain.save(path, "bank", force=True)
    plain.save(path)
    assert path.read_bytes() == whole.read_bytes()


def test_an_estimator_needs_trust_and_names_no_folder(tmp_path, monkeypatch):
    fit = fitted("number", model=make_pipeline(FunctionTransformer(lambda x: x / 2), DecisionTreeRegressor()))
    fit.save(path := tmp_path / "model.netagg")
    same(netagg.load_model(path, trust=True).predict(NEW), fit.predict(NEW))
    stored = json.loads(json.loads(text_of(path))["network"]["weights"]["bank"])["models"]["pickle"]
    pickled = zlib.decompress(base64.b64decode(stored))
    assert b"test_saving.py" in pickled and __file__.encode() not in pickled
    monkeypatch.setattr("netagg.models.pickles.loads", lambda _: pytest.fail("unpickled"))
    with pytest.raises(netagg.InputError, match=r"model\.netagg holds a pickle of .*Pipeline.*trust=True"):
        netagg.load_model(path)


class Hoarder(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_ = X.tolist()
        return self

    def predict(self, X):
        return X[:, 0]


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
        BaggingRegressor(KNeighborsRegressor(), 2, max_samples=0.3),
        SVR(),
        KernelRidge(),
        GaussianProcessRegressor(optimizer=None),
        Hoarder(),
    ],
)
def test_an_estimator_that_keeps_rows_is_neither_saved_nor_pickled(model, tmp_path):
    fit = netagg.fit(ROWS[["income"]], SIGNAL, {"bank": {"features": "income"}}, target="number", model=model)
    for refused in (lambda: fit.save(tmp_path / "model"), lambda: pickle.dumps(fit)):
        with pytest.raises(netagg.InputError, match=f"{type(model).__name__} keeps training rows"):
            refused()
    assert not list(tmp_path.iterdir())
    same(copy.deepcopy(fit).logits, fit.logits)


def test_a_pickled_fit_holds_no_row_and_says_what_needs_them():
    fit = fitted("number", model="additive")
    logits = fit.logits
    joblib.dump(fit, buffer := io.BytesIO())
    columns = [logits["shop"], SIGNAL, ROWS["income"], fit._sample.rows.features["income"][0]]
    values = [struct.pack(f"{order}d", value) for order in "<>" for value in np.concatenate(columns)]
    for content in (pickle.dumps(fit), buffer.getvalue()):
        assert not any(value in content for value in (b"person-", *values))
    back = pickle.loads(pickle.dumps(joblib.load(io.BytesIO(buffer.getvalue()))))
    assert (repr(back), back.prior) == (repr(fit), fit.prior)
    for table in ("agents", "coefficients", "curves", "claims", "effects"):
        same(getattr(back, table), getattr(fit, table))
    for needs_rows in (lambda: back.logits, lambda: back.importance, back.result, back.summary):
        with pytest.raises(netagg.InputError, match="needs the training rows"):
            needs_rows()


def test_a_pickle_does_not_grow_with_the_rows(plain):
    more = netagg.fit(pd.concat([ROWS] * 20), np.tile(LABELS["binary"], 20), AGENTS)
    assert abs(len(pickle.dumps(more)) - len(pickle.dumps(plain))) < 200


def test_a_copy_keeps_the_rows(plain):
    before = plain.logits.copy()
    twin = copy.deepcopy(plain)
    twin.logits.iloc[0] = 0.0
    same(plain.logits, before)
    for each in (twin, copy.copy(plain)):
        assert each.result().nobs == len(ROWS)
