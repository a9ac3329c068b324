"""Labels that are numbers or several classes: reading them, splitting by them and predicting them."""

import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import netagg
from netagg.data.split import holdout_mask
from netagg.data.table import table_from_frame
from netagg.errors import InputError
from netagg.files.spreadsheet import csv_bytes


def table(y, **more):
    columns = {"x": np.random.default_rng(0).random(len(y)).round(4), "y": list(y)} | more
    return pd.DataFrame(columns).to_csv(index=False)


def named(found):
    return [found.classes[int(place)] for place in found.label]


@pytest.mark.parametrize(
    ("cells", "options", "expected", "note"),
    [
        (["1.234,5", " 7,25 ", "n/a", "-3"], {}, [1234.5, 7.25, -3], "The label y is a number."),
        (["$1,200.50", "(30)", "None", "$8"], {}, [1200.5, -30, 8], "a number, in $."),
        (["82 kg", "75.5 kg", "", "90 kg"], {}, [82, 75.5, 90], "a number, in kg."),
        (["12%", "50%", "?", "0"], {}, [0.12, 0.5, 0], "with 12% read as 0.12."),
        (["1", "-999.0", "3", "2"], {"missing": [-999]}, [1, 3, 2], "no label: 1 row."),
    ],
)
def test_numbers_as_people_write_them(read, cells, options, expected, note):
    found = read(table(cells), target="number", **options)
    assert found.label.tolist() == expected
    assert note in " ".join(found.notes) and "positive" not in " ".join(found.notes)


@pytest.mark.parametrize(
    ("cells", "options", "classes", "places"),
    [
        (["10", "2", "2.0", "+2", "-1", "10.0000", "None"], {}, ["-1", "2", "10"], [2, 1, 1, 1, 0, 2]),
        (["North", " north ", "NORTH", "North", "East", "NA"], {}, ["East", "North"], [1, 1, 1, 1, 0]),
        (["none", "mild", "severe", "None", "none"], {}, ["mild", "none", "severe"], [1, 0, 2, 1, 1]),
        (["2,5", "2.5", "10", "4+"], {}, ["2,5", "10", "4+"], [0, 0, 1, 2]),
        (["1.1", "1.10", "2", "2"], {"categorical": "y"}, ["1.1", "1.10", "2"], [0, 1, 2, 2]),
        (["1.1", "1.10", "2", "2"], {"numeric": "y"}, ["1.1", "2"], [0, 0, 1, 1]),
        (["A", "a", "B", "B"], {"match_case": "y"}, ["A", "a", "B"], [0, 1, 2, 2]),
    ],
)
def test_classes_as_people_spell_them(read, cells, options, classes, places):
    found = read(table(cells), target="classes", **options)
    assert (list(found.classes), found.label.tolist()) == (classes, places)


def test_the_note_counts_the_classes(read):
    assert read(table("abcab"), target="classes").notes == [
        "The table has 5 rows and 1 feature. The label y has 3 classes."
    ]


@pytest.mark.parametrize(
    ("cells", "target", "words"),
    [
        (["7", "7.0", "7"], "number", "'y' is 7 in all 3 rows, so there is nothing to predict"),
        (["1", "2", "tbd"], "number", "row 4: 'tbd' is not a number"),
        ("abca", "number", "If the label holds classes, set `target: classes`"),
        (["1", "2", "inf"], "number", "infinite"),
        (["1e200", "2", "3"], "number", "Rescale it"),
        (["1e-200", "0", "0"], "number", "Rescale it"),
        ("???", "number", "no row has a value"),
        ("???", "classes", "no row has a value"),
        (["Cat", "cat ", "Cat"], "classes", "needs two classes or more, but all 3 rows are 'Cat'"),
        (["1.1", "1.10", "2"], "classes", "row 3: '1.1', '1.10' differ only in zeros"),
        (["1", "1,000", "2"], "classes", "differ only in zeros"),
        (["A", "a", "B"], "classes", "differ only in letter case"),
        (
            range(101),
            "classes",
            "101 classes, and the limit is 100. If it holds amounts, set `target: number`",
        ),
        (range(3000), "classes", "3,000 classes, and the limit is 100"),
        ("abca", "binary", "To predict them all, set `target: classes`. To set"),
        ("0120", "binary", "set `target: classes`. To predict a number, set `target: number`."),
        (range(21_000), "binary", "set `target: number`"),
    ],
)
def test_labels_that_cannot_be_learnt(refusal, cells, target, words):
    assert words in refusal(table(cells), target=target)


def test_a_hundred_classes_are_read(read):
    assert len(read(table([*range(100)] * 2), target="classes").classes) == 100


def test_files_spell_classes_apart_and_hold_different_ones(read, refusal):
    bank = "id,x,y\n1,.5,Low\n2,.1,\n3,.7,2.50\n4,.3,Low\n5,.2,gone\n"
    shop = "id;z;y\n1;3;LOW\n2;1;high\n3;4;2,5\n4;1;\n"
    found = read({"bank": bank, "shop": shop}, id="id", target="classes")
    assert (found.classes, named(found)) == (("2.50", "high", "Low"), ["Low", "high", "2.50", "Low"])
    assert "No joined row has 1 of the label's 4 classes." in found.notes
    files = {"bank": bank, "shop": shop.replace("LOW", "high")}
    assert "disagree on the label for 1 id, such as '1'" in refusal(files, id="id", target="classes")


def test_files_must_agree_on_a_number(read, refusal, tmp_path):
    bank = "id,x,y\n1,.5,0.5\n2,.1,\n3,.7,19.99\n4,.3,0\n"
    shop = pd.DataFrame({"id": [1, 2, 3, 4], "z": [3, 1, 4, 1], "y": np.float32([0.5, 2, 19.99, 0])})
    shop.to_parquet(tmp_path / "shop.parquet")
    files, options = {"bank": bank, "shop": tmp_path / "shop.parquet"}, {"id": "id", "target": "number"}
    assert read(files, **options).label.tolist() == [0.5, 2, 19.99, 0]
    assert "for 1 id, such as '3'" in refusal(files | {"bank": bank.replace("19.99", "20")}, **options)
    files = {"bank": "id,x,y\n1,3,$5\n2,1,\n", "shop": "id,z,y\n1,1,\n2,4,€7\n"}
    assert "in '$' in bank.csv and in '€' in shop.csv" in refusal(files, **options)


def test_a_categorical_keeps_its_order_less_its_unused_classes(read, tmp_path):
    label = pd.Categorical(["top", "low", None, "mid", "low"], ["low", "never", "mid", "top"], ordered=True)
    frame = pd.DataFrame({"x": [0.3, 0.1, 0.4, 0.15, 0.9]})
    frame.assign(y=label).to_parquet(tmp_path / "t.parquet")
    for found in (
        table_from_frame(frame, label, "classes"),
        table_from_frame(frame, pd.Series(label).cat.as_unordered(), "classes"),
        read(tmp_path / "t.parquet", target="classes"),
    ):
        assert (found.classes, found.label.tolist()) == (("low", "mid", "top"), [2, 0, 1, 0])


def test_python_is_advised_in_its_own_words():
    with pytest.raises(InputError, match=r'pass `target="classes"`.* pass `target="number"`'):
        table_from_frame(pd.DataFrame({"x": [0.3, 0.1, 0.4]}), [0.5, 1.5, 2.5])


@pytest.mark.parametrize("sort", [False, True])
def test_copies_of_a_number_are_found_through_rounding(refusal, sort):
    rng = np.random.default_rng(0)
    price = np.exp(rng.normal(12, 0.5, 2000)).round()
    price = np.sort(price) if sort else price
    content = table(
        price,
        total_k=(price / 1000).round(),
        logged=np.log(price).round(3),
        close=(price * rng.normal(1, 0.01, 2000)).round(1),
        time=np.arange(2000) / 8,
    )
    assert refusal(content, target="number").endswith("drop: [total_k, logged]")


def test_a_copy_of_classes_is_found_and_the_mark_of_one_class_is_not(refusal):
    label = np.random.default_rng(0).integers(4, size=200)
    content = table(np.array(list("abcd"))[label], code=np.array([7, 1, 9, 3])[label], is_a=label == 0)
    assert refusal(content, target="classes").endswith("drop: [code]")


@given(st.lists(st.integers(1, 60), min_size=1, max_size=8), st.floats(0.1, 0.9), st.integers(0, 99))
def test_classes_are_split_in_proportion_and_each_keeps_training_rows(sizes, share, seed):
    sizes = np.array([*sizes, 50])
    label = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    held = holdout_mask(label, share, np.random.default_rng(seed), "classes")
    counts = np.bincount(label[held], minlength=len(sizes))
    assert (sizes - counts >= np.minimum(sizes, 2)).all()
    assert (np.abs(counts - np.minimum(share * sizes, np.maximum(sizes - 2, 0))) <= 1).all()
    np.testing.assert_array_equal(held, holdout_mask(-label, share, np.random.default_rng(seed), "classes"))


def test_a_number_has_no_say_in_its_split():
    first, second = (
        holdout_mask(label, 0.25, np.random.default_rng(0), "number")
        for label in np.random.default_rng(1).normal(size=(2, 102))
    )
    assert first.sum() == 26 and (first == second).all()


def test_a_binary_split_is_the_released_one():
    held = holdout_mask(np.arange(30) % 3 == 0, 0.25, np.random.default_rng(0))
    assert np.flatnonzero(held).tolist() == [2, 4, 6, 10, 11, 18, 21, 26]


@pytest.mark.parametrize(
    ("label", "share", "target", "words"),
    [
        ([0, 0, 1, 1, 2], 0.5, "classes", "none held out, since each class keeps 2"),
        ([1, 2, 3], 0.1, "number", "none held out"),
        ([1, 2, 3], 0.7, "number", "no two training rows that differ"),
        ([1, 2, 3], 0.9, "number", "no two training rows that differ"),
    ],
)
def test_splits_that_cannot_serve(label, share, target, words):
    with pytest.raises(InputError, match=words):
        holdout_mask(np.array(label), share, np.random.default_rng(0), target)


def test_predictions_are_those_of_stock_models_under_the_users_names():
    rng = np.random.default_rng(0)
    rows, new = (pd.DataFrame(rng.normal(size=(size, 2)), columns=["a", "b"]) for size in (300, 20))
    signal = rows["a"] - rows["b"] + rng.logistic(size=300)
    agents, codes = {"one": {"features": ["a", "b"]}}, np.digitize(signal, [-1, 1])
    found = netagg.fit(rows, signal, agents, target="number").predict(new)
    stock = sm.OLS(signal, sm.add_constant(rows)).fit().predict(sm.add_constant(new))
    pd.testing.assert_frame_equal(found, stock.to_frame("prediction"), atol=1e-9)

    stock = sm.MNLogit(codes, sm.add_constant(rows)).fit(disp=0).predict(sm.add_constant(new)).to_numpy()
    for names in ([-1, 2, 10], ["=1+1", 'a, "b"', "é]"]):
        fitted = netagg.fit(rows, [names[code] for code in codes], agents, target="classes")
        found = fitted.predict(new)
        assert list(found) == [*(f"probability[{name}]" for name in names), "class"]
        assert list(fitted.logits) == [f"one[{name}]" for name in names[1:]]
        np.testing.assert_allclose(found.iloc[:, :3], stock, atol=1e-8)
        assert found["class"].tolist() == [names[place] for place in stock.argmax(axis=1)]
        assert list(fitted.predict(new[:0])) == list(found)
    header, *lines = csv.reader(io.StringIO(csv_bytes(pa.table(found)).decode("utf-8-sig")))
    assert header == list(found) and {line[-1] for line in lines} == {"'=1+1", 'a, "b"', "é]"}
