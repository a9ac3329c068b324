"""What is withheld of curves, pooled levels, classes and far labels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import netagg
from netagg.data.prepare_table import prepare_table
from netagg.data.table import table_from_frame
from netagg.relay.shareable import shareable
from netagg.relay.withholding import withheld_terms
from netagg.store.artefact import Artefact, Draft

ROWS = 300
X, Z, NOISE = np.random.default_rng(0).standard_normal((3, ROWS))
AGENTS = {"a1": {"features": ["x"]}, "a2": {"features": ["z"], "parents": ["a1"]}}


def withheld(folder, frame, label, target, **coding):
    draft = Draft(folder, {})
    prepare_table(table_from_frame(frame, label, target), 0, True, **coding).write(draft, 0)
    draft.seal()
    return withheld_terms(Artefact(folder), 0)


def shared(folder, x, label, target, model="additive", names=("coefficients", "curves", "effects")):
    """The tables of a fit of `x` and a harmless `z`, as an export has them."""
    frame = pd.DataFrame({"x": x, "z": Z})
    fitted = netagg.fit(
        frame, label, AGENTS, target=target, model=model, **({} if model == "trees" else {"penalty": "none"})
    )
    tables = {"withheld": withheld(folder, frame, label, target, coding=model)} | {
        name: pa.Table.from_pandas(getattr(fitted, name)) for name in names
    }
    for key in ("case", "replicate"):
        tables = {
            name: table.append_column(key, [np.zeros(len(table), int)]) for name, table in tables.items()
        }
    return {name: table.to_pandas() for name, table in (tables | shareable(tables)).items()}


def classes(*rare):
    label = np.resize(["low", "middle", "top"], ROWS).astype(object)
    label[: len(rare)] = rare
    return label


def test_a_curve_shows_no_rows_value_and_survives_a_far_one(tmp_path):
    x = np.r_[765431.0, X[1:]]
    curves = shared(tmp_path, x, X + NOISE, "number")["curves"].query("feature == 'x'")
    assert len(curves) > 10
    assert not np.isin(curves["value"], x).any()
    assert curves["value"].between(*np.sort(x)[[9, -10]]).all()


def test_a_withheld_column_loses_its_curve_and_message_in_every_class(tmp_path):
    x = np.r_[765431.0, 765432.0, 765433.0, np.zeros(ROWS - 3)]
    tables = shared(tmp_path, x, classes(), "classes")
    assert set(tables["curves"]["feature"]) == {"z"}
    rows = tables["coefficients"].query("agent != 'pooled'")
    for name in ("middle", "top"):
        empty = rows[(rows["class"] == name) & rows["estimate"].isna()]
        assert list(empty["term"]) == [
            *("intercept", "x (withheld)"),
            *("intercept", "logit(a1[middle])", "logit(a1[top])"),
        ]


def test_a_prediction_from_withheld_terms_is_withheld(tmp_path):
    rows = shared(tmp_path, np.r_[7.0, np.zeros(ROWS - 1)], NOISE, "number")["coefficients"]
    assert rows.set_index("term")["estimate"].isna()["prediction(a1)"]


def test_a_few_missing_values_leave_the_curve(tmp_path):
    tables = shared(tmp_path, np.r_[np.nan, X[1:]], NOISE, "number")
    assert set(tables["curves"]["feature"]) == {"x", "z"}
    assert list(tables["withheld"]["part"]) == ["all"]


def test_a_rare_class_is_not_named_and_has_no_numbers(tmp_path):
    tables = shared(tmp_path, X, classes(*["secret"] * 9), "classes")
    assert "secret" not in "".join(table.to_csv() for table in tables.values())
    assert set(tables["curves"]["class"]) == {"middle", "top"}
    given = tables["coefficients"].groupby("class")["estimate"].count()
    assert given["(withheld)"] == 0 < given["top"]
    effects = tables["effects"].groupby("class")[["value", "estimate", "standardised"]].count()
    assert effects.loc["(withheld)"].max() == 0 < effects.loc["top"].min()


@pytest.mark.parametrize("model", ["linear", "trees"])
def test_the_confusion_matrix_leaves_out_a_rare_class(tmp_path, model):
    label = classes(*["secret"] * 9)
    found = withheld(tmp_path, pd.DataFrame({"x": X}), label, "classes", coding=model).to_pandas()
    pairs = pd.MultiIndex.from_product([np.unique(label)] * 2, names=["actual", "predicted"])
    tables = {"withheld": found, "confusion": pairs.to_frame(index=False).assign(rows=range(16))}
    tables = {name: pa.Table.from_pandas(each.assign(case=0, replicate=0)) for name, each in tables.items()}
    assert shareable(tables)["confusion"]["rows"].to_pylist() == [0, 1, 3, 4, 5, 7, 12, 13, 15]


def test_the_notes_name_a_class_only_if_it_has_ten_training_rows():
    table = table_from_frame(pd.DataFrame({"x": X}), classes(*["secret"] * 12), "classes")
    assert "secret" not in str(table.notes)
    assert "low (96 rows), middle (96 rows), secret (12 rows)" in str(
        prepare_table(table, 0, True).design.notes
    )
    assert "are: low, middle, (withheld), top. " in str(prepare_table(table, 0.25, True).design.notes)


@pytest.mark.parametrize("model", ["linear", "additive"])
def test_effects_lose_a_withheld_column_and_the_intercept(tmp_path, model):
    x = np.r_[np.nan, 765431.0, 765432.0, np.zeros(ROWS - 3)]
    effects = shared(tmp_path, x, Z + NOISE, "number", model, ["effects"])["effects"]
    empty = effects[effects["estimate"].isna()]
    assert list(empty["term"]) == ["intercept", "x (withheld)"]
    assert empty.filter(["value", "standardised"]).isna().all(axis=None)
    assert set(effects.drop(empty.index)["feature"]) == {"z"}


@pytest.mark.parametrize(
    ("x", "label", "shown"),
    [
        (X, NOISE, [True] * 4),
        (np.r_[1.0, 2.0, np.zeros(ROWS - 2)], NOISE, [False, True, False, True]),
        (np.array(["a"] * 3 + ["b"] * (ROWS - 3)), NOISE, [False, True, False, True]),
        (X, np.r_[1e4, NOISE[1:]], [False] * 4),
    ],
    ids=lambda value: "",
)
def test_the_importance_of_few_rows_is_withheld_and_so_is_their_partys(tmp_path, x, label, shown):
    importance = shared(tmp_path, x, label, "number", "trees", ["importance"])["importance"]
    assert list(importance["party"]) == ["a1", "a2"] * 2
    assert importance.filter(like="importance").notna().to_numpy().T.tolist() == [shown] * 3


@pytest.mark.parametrize(
    ("label", "target", "is_withheld"),
    [
        (classes(*["first"] * 9), "classes", True),
        (classes(*["first"] * 10), "classes", False),
        (np.arange(ROWS) < 9, "binary", True),
        (np.arange(ROWS) < 10, "binary", False),
        (np.r_[1e4, NOISE[1:]], "number", True),
        (np.exp(NOISE), "number", False),
    ],
    ids=lambda value: "",
)
def test_a_label_that_rests_on_few_rows_withholds_every_coefficient(tmp_path, label, target, is_withheld):
    tables = shared(tmp_path, X, label, target)
    assert tables["coefficients"]["estimate"].isna().unique().tolist() == [is_withheld]
    assert tables["curves"].empty == is_withheld
    assert tables["effects"]["estimate"].isna().unique().tolist() == [is_withheld]


def test_the_few_levels_that_stay_out_of_a_pool_are_withheld(tmp_path):
    frame = pd.DataFrame({"post": [f"P{number}" for number in range(1100)] * 3 + ["Q", "R"] * 100})
    table, draft = (
        table_from_frame(frame, np.arange(len(frame)) // 7 % 2, "binary", True),
        Draft(tmp_path, {}),
    )
    prepare_table(table, 0, True, penalised=True).write(draft, 0)
    draft.seal()
    assert withheld_terms(Artefact(tmp_path), 0)["term"].to_pylist() == ["post=Q", "post=R", "post (other)"]
