"""Several parties' files, joined for training and for prediction."""

import io
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from netagg.data import new_rows
from netagg.errors import InputError
from netagg.files.notation import Notation

BANK = "id,x,y\n007,0.5,1\n10,1.5,0\n9,2.5,1\n7,3.5,0\n44,4.5,1\n"
SHOP = "id,x\n7,-3.5\n9,-2.5\n55,0.1\n10,-1.5\n,0.2\n007,-0.5\n"


def read_new_rows(trained, files, kinds, **options):
    return new_rows.read_new_rows(
        trained, files, {name: Notation(kind) for name, kind in kinds.items()}, **options
    )


def saved(frame, form):
    buffer = io.BytesIO()
    getattr(frame, f"to_{form}")(buffer, index=False)
    return buffer.getvalue()


def test_rows_are_matched_by_id_and_counted(read):
    table = read({"bank": BANK, "shop": SHOP}, id="id")
    assert table.rows.tolist() == ["007", "7", "9", "10"]
    assert table.features.to_dict("list") == {
        "bank.x": [0.5, 3.5, 2.5, 1.5],
        "shop.x": [-0.5, -3.5, -2.5, -1.5],
    }
    assert table.label.tolist() == [1, 0, 1, 0]
    assert table.parties == {"bank": ["bank.x"], "shop": ["shop.x"]}
    assert table.notes[:2] == [
        "bank: 5 rows read, 4 matched, 1 dropped.",
        "shop: 6 rows read, 4 matched, 2 dropped (1 with no id).",
    ]
    assert "csv" not in str(table.notes)


@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text("0123456789ab", min_size=1, max_size=22), min_size=4, max_size=20, unique=True),
    st.randoms(),
)
def test_no_file_s_row_order_matters(read, ids, random):
    def joined():
        first, second = (random.sample(range(len(ids)), len(ids)) for _ in range(2))
        files = {
            "a": "id,x,y\n" + "".join(f"{ids[row]},{row}.5,{row % 2}\n" for row in first),
            "b": "id,x\n" + "".join(f"{ids[row]},{row}.25\n" for row in second),
        }
        return read(files, id="id")

    table = joined()
    assert table.rows.tolist() == joined().rows.tolist()
    assert sorted(table.rows) == sorted(ids)
    places = np.array([ids.index(row) for row in table.rows])
    np.testing.assert_array_equal(table.features.T, [places + 0.5, places + 0.25])
    np.testing.assert_array_equal(table.label, places % 2)


@pytest.mark.parametrize(
    ("form", "written", "stored"),
    [
        ("excel", ["001", "020", "300"], [1, 20, 300]),
        ("excel", ["001", "01", "1"], ["001", "01", "1"]),
        ("excel", [str(10**15 + step) for step in (1, 2, 3)], [10**15 + step for step in (1, 2, 3)]),
        ("parquet", ["1", "20", "300"], [1.0, 20.0, 300.0]),
        ("parquet", [str(2**62 + step) for step in range(3)], [2**62 + step for step in range(3)]),
        ("csv", ["01", "02", "03"], ['="01"', '="02"', '="03"']),
        ("csv", ["1", "20", "300"], [1.0, 20.0, 300.0]),
    ],
)
def test_ids_match_across_formats(read, form, written, stored):
    other = saved(pd.DataFrame({"id": stored, "x": [0.1, 0.2, 0.3]})[::-1], form)
    table = read({"b": other, "a": saved(pd.DataFrame({"id": written, "y": [0, 1, 1]}), "csv")}, id="id")
    assert (table.rows.tolist(), table.features["b.x"].tolist()) == (written, [0.1, 0.2, 0.3])


def test_ids_that_nearly_match_need_a_decision(read, refusal):
    files = {
        "a": "id,y\n001,0\nab,1\n100,1\n200,0\n300,1\n",
        "b": "id,x\n1,0.1\nAB,0.2\n100,0.3\n200,0.4\n300,0.5\n",
    }
    assert (
        "2 ids differ only in leading zeros or letter case, such as '001' in a.csv and '1' in b.csv"
        in refusal(files, id="id")
    )
    assert read(files, id="id", id_match="loose").features["b.x"].tolist() == [0.1, 0.2, 0.3, 0.4, 0.5]
    assert read(files, id="id", id_match="exact").rows.tolist() == ["100", "200", "300"]


def test_each_party_has_its_own_options(read):
    shop = (
        "Kunde;x;memo\n7;1,234;ä\n9;-9;b\n10;2,5;c\n".encode("cp1252"),
        {"id": "kunde", "encoding": "cp1252", "drop": "memo"},
    )
    table = read({"bank": BANK, "shop": shop}, id="id", missing=[-9, 10], drop="bank.x")
    assert table.rows.tolist() == ["7", "9", "10"]
    np.testing.assert_array_equal(table.features.T, [[1.234, np.nan, 2.5]])


@pytest.mark.parametrize("label", ["y", "bank.y"])
def test_the_label_in_any_file_is_the_label(read, label):
    shop = "id,Y,x\n7,no,0.1\n9,,0.2\n10,No,0.3\n44,yes,0.4\n"
    table = read({"bank": BANK.replace("4.5,1", "4.5,"), "shop": shop}, id="id", label=label)
    assert (list(table.features), table.label.tolist()) == (["bank.x", "shop.x"], [0, 1, 0, 1])


def test_files_without_a_header_share_no_label(read):
    files = {"a": "1,0\n2,1\n3,1\n", "b": "1,0.5\n2,0.7\n3,0.1\n"}
    assert list(read(files, id="c1", label="a.c2", header=False).features) == ["b.c2"]


@pytest.mark.parametrize(
    ("shop", "words"),
    [
        ("id,y\n7,0\n9,0\n10,0\n", "bank.csv and shop.csv disagree on the label for 1 id, such as '9'"),
        ("id,won\n7,b\n9,a\n10,b\n44,a\n", "drop: [shop.won]"),
        ("id,x\n7,1\n9,2\n 7,3\n", "shop.csv, column 'id', row 4: the id '7' is repeated from row 2"),
        ("id,x\nK1,1\nK2,2\n", "the join is empty: bank.csv has '007', '10', '9'; shop.csv has 'K1', 'K2'"),
        ("id,x\n7,1\n1.23457E+17,2\n", "row 3: the id 1.23457E+17 was stored as a floating-point number"),
        (saved(pd.DataFrame({"id": [7, 10**17 + 1], "x": 1}), "excel"), "stored as a floating-point number"),
        ("key,x\n7,1\n", "data.path.shop.id: shop.csv has no column 'id'"),
        ("id,x\n7,1\n9,2\n10,oops\n", "data.path.shop.missing: shop.csv, column 'x', row 4"),
    ],
    ids=range(8),
)
def test_bad_joins(refusal, shop, words):
    assert words in refusal({"bank": BANK, "shop": shop}, id="id")


def test_new_rows_are_typed_as_at_training_and_keep_their_order(settings, tmp_path):
    trained = settings({"bank": BANK, "shop": SHOP}, id="id")
    (bank := tmp_path / "1.csv").write_text("name,X,id\nAnn,2,b\nBo,,a\nCy,1,c\n")
    (shop := tmp_path / "2.csv").write_text("id;x\na;1,5\nb;2,5\n")
    new = read_new_rows(trained, {"bank": bank, "shop": shop}, {"bank.x": "text", "shop.x": "number"})
    assert (new.rows.tolist(), new.features["shop.x"].tolist()) == (["b", "a"], [2.5, 1.5])
    assert pd.Series(new.features["bank.x"]).dropna().to_dict() == {0: "2"}
    assert len(read_new_rows(trained, {"bank": bank}, {"bank.x": "number"}).rows) == 3
    for files, kinds, words in [
        ({"bank": bank}, {"shop.x": "number"}, "--data shop=FILE"),
        ({"bank": bank}, {"bank.z": "number"}, "not there: 'z'"),
        ({"bank": bank}, {"bank.name": "number"}, "row 2: 'Ann' is not a number"),
        ({"": bank}, {"bank.x": "number", "shop.x": "number"}, "not there: 'bank.x', 'shop.x'"),
        ({"": bank}, {"shop.x": "number"}, "not there: 'shop.x'"),
    ]:
        with pytest.raises(InputError, match=words):
            read_new_rows(trained, files, kinds, trained_on=["bank.x", "shop.x"])


def test_new_rows_without_a_header_cannot_shift(settings, tmp_path):
    trained = settings("0,1.5,2.5,9\n", header=False, label="c1", drop="c4")
    (path := tmp_path / "new.csv").write_text("1.5,2.5,9\n")
    kinds = {"c2": "number", "c3": "number"}
    with pytest.raises(InputError, match="Keep every column in its place"):
        read_new_rows(trained, {"": path}, kinds, trained_on=kinds)
    path.write_text(",1.5,2.5,9\n")
    assert pd.DataFrame(
        read_new_rows(trained, {"": path}, kinds, trained_on=kinds).features
    ).to_numpy().tolist() == [[1.5, 2.5]]


def test_ids_of_digits_join_and_sort_as_text_does(read):
    rng = random.Random(0)
    for digits in (2, 17, 18, 25):
        ids = list({f"{rng.randrange(10**digits):0{rng.randint(1, digits)}}" for _ in range(60)})
        files = {
            party: f"id,{name}\n"
            + "".join(f"{id},{cell(ids.index(id))}\n" for id in rng.sample(ids, len(ids)))
            for party, name, cell in (("a", "y", lambda at: at % 2), ("b", "x", lambda at: at + 0.5))
        }
        table = read(files, id="id")
        assert table.rows.tolist() == sorted(ids, key=lambda id: (int(id), id))
        assert pd.Series(table.rows).map(ids.index).add(0.5).tolist() == table.features["b.x"].tolist()
