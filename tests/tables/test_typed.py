"""Typed files and DataFrames: their values stay what they are, and options mean what they do for text."""

import io
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from netagg.cli.main import app
from netagg.config.load import load_config
from netagg.data.table import table_from_frame
from netagg.pipeline.plan.build import make_plan
from netagg.store.folder import Store

LABEL = [0, 1, 1, 0]


def parquet(values, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"x": values, "size": ["1,5", "2,25"] * 2, "y": LABEL}), buffer, **options)
    return buffer.getvalue()


def saved(frame, form, **options):
    buffer = io.BytesIO()
    getattr(frame, f"to_{form}")(buffer, **options)
    return buffer.getvalue()


def excel(cells):
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=object), "size": ["1,5", "2,25"] * 2, "y": LABEL})
    return saved(frame, "excel", index=False)


def decimals(*texts, kind=None):
    return pa.array(map(Decimal, texts), kind or pa.decimal128(10, 3))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (parquet(decimals("5.123", "4.500", "6.001", "1")), {}, [5.123, 4.5, 6.001, 1]),
        (
            parquet(decimals("5.123", "-99.9", "6", "1")),
            {"decimal": ",", "missing": -99.9},
            [5.123, None, 6, 1],
        ),
        (parquet(pa.array([0.5, -99.9, 2, 1], pa.float32())), {"missing": -99.9}, [0.5, None, 2, 1]),
        (parquet([True, False, True, True]), {"missing": False}, [1, None, 1, 1]),
        (parquet(pa.array([1, 2, 3, 3]).dictionary_encode()), {"numeric": "x"}, [1, 2, 3, 3]),
        (excel([1.234, "n/a", 1e-7, 12]), {}, [1.234, None, 1e-7, 12]),
        (excel([1.234, "2,5", 3.5, 12]), {}, [1.234, 2.5, 3.5, 12]),
        (excel([1.234, "1.234", -9, "-9"]), {"decimal": ",", "missing": -9}, [1.234, 1234, None, None]),
        (excel([0.05, "7%", 0.5, 0]), {}, [0.05, 0.07, 0.5, 0]),
        (excel([82.5, "70 kg", 60, "9 kg"]), {"numeric": "x"}, [82.5, 70, 60, 9]),
        (excel([True, "FALSE", "?", False]), {}, [1, 0, None, 0]),
    ],
    ids=range(11),
)
def test_typed_numbers_are_not_parsed_again(read, content, options, expected):
    np.testing.assert_array_equal(read(content, **options).features["x"], np.array(expected, float))


def test_a_word_among_typed_cells_is_named(refusal):
    assert "row 3: 'tbd' is not a number" in refusal(excel([1.5, "tbd", 2, 7]))
    assert "row 5: '45000' is not a date" in refusal(excel([*(date(2024, 1, n) for n in (1, 5, 9)), 45000]))


DAYS = [datetime(2024, 1, 2), datetime(9999, 12, 31, 23, 59, 59), datetime(2024, 3, 4), datetime(2024, 5, 26)]
OPEN_ENDED = {
    "text": pd.DataFrame({"x": list(map(str, DAYS)), "y": LABEL}).to_csv(index=False),
    "text, day first": "x,y\n02/01/2024,0\n31/12/9999,1\n04/03/2024,1\n26/05/2024,0\n",
    "digits": parquet([int(f"{day:%Y%m%d}") for day in DAYS]),
    "dates": parquet([day.date() for day in DAYS]),
    "times": parquet(DAYS),
    "Spark's times": parquet(DAYS, use_deprecated_int96_timestamps=True),
    "workbook": excel(DAYS),
    "workbook with text": excel([DAYS[0], "9999-12-31", "4 Mar 2024", DAYS[3]]),
}


@pytest.mark.parametrize("form", OPEN_ENDED)
@pytest.mark.parametrize("missing", ["9999-12-31", "31/12/9999"])
def test_a_missing_date_is_missing_in_every_format(read, form, missing):
    expected = np.array([DAYS[0], None, *DAYS[2:]], "datetime64[us]")
    np.testing.assert_array_equal(read(OPEN_ENDED[form], missing=missing).features["x"], expected)


def test_far_dates_and_zones(read):
    assert read(OPEN_ENDED["Spark's times"]).features["x"][1] == DAYS[1]
    local = pd.to_datetime(["2024-01-02", "1970-01-01", "2024-03-04", "2024-03-05"]).tz_localize("Asia/Tokyo")
    for content in (parquet(pa.array(local)), pd.DataFrame({"x": local, "y": LABEL}).to_csv(index=False)):
        found = read(content, missing="1970-01-01").features["x"]
        assert (found[0], found.isna().tolist()) == (datetime(2024, 1, 1, 15), [False, True, False, False])


@pytest.mark.parametrize(
    ("values", "options", "levels"),
    [
        (decimals("1", "2.5", "1", "-9"), {"categorical": "x", "missing": "-9.0"}, ["1", "2.5"]),
        (pa.array([0.1, 0.2, 0.1, 0.1], pa.float32()), {"categorical": "x"}, ["0.1", "0.2"]),
        (pa.array(["NA", "EU", None, "EU"]).dictionary_encode(), {}, ["EU", "NA"]),
        (pa.array(["1", "2", "2", "2"]).dictionary_encode(), {}, ["1", "2"]),
    ],
)
def test_typed_levels(read, values, options, levels):
    assert list(read(parquet(values), **options).features["x"].cat.categories) == levels


def test_decimal_ids_keep_every_digit(read):
    ids = [str(10**24 + step) for step in range(4)]
    assert read(parquet(decimals(*ids, kind=pa.decimal128(38, 3))), id="x").rows.tolist() == ids


FRAME = pd.DataFrame(
    {"id": [5, 6, 7, 8], "rank": pd.Categorical([3, 1, 3, 3]), "x": [0.5, 2, 1, 7], "y": LABEL}
)


@pytest.mark.parametrize(
    "content",
    [
        saved(FRAME, "parquet"),
        saved(FRAME.set_axis(pd.RangeIndex(5, 9, name="id")).drop(columns="id"), "parquet"),
        saved(FRAME.set_index("id"), "parquet", index=True),
        saved(FRAME.set_axis(list("dcab")), "parquet"),
        saved(FRAME, "feather"),
        saved(FRAME.assign(rank=pd.Categorical(list("3133"))), "stata", write_index=False),
        saved(FRAME.assign(rank=pd.Categorical(list("3133"))), "stata", write_index=False, version=118),
    ],
    ids=range(7),
)
def test_what_pandas_saves_comes_back(read, content):
    table = read(content, id="id")
    assert table.rows.tolist() == list("5678")
    assert table.features.to_dict("list") == {"rank": list("3133"), "x": [0.5, 2, 1, 7]}


def test_a_folder_of_parquet_files_is_one_table(read, refusal, tmp_path):
    folder = tmp_path / "parts"
    FRAME.assign(rank=list("caca")).to_parquet(folder, partition_cols=["rank"])
    (folder / "_SUCCESS").touch()
    assert read(folder, id="id").features.to_dict("list") == {"x": [0.5, 2, 1, 7], "rank": list("caca")}
    FRAME[["id", "y"]].to_parquet(folder / "rank=c" / "more.parquet")
    assert "files with different columns" in refusal(folder, id="id")


def test_a_folder_is_versioned_by_its_names_too(tmp_path, monkeypatch):
    def version():
        return make_plan(load_config([tmp_path / "config.yaml"]), Store(tmp_path / "results")).version

    monkeypatch.chdir(tmp_path)
    FRAME.to_parquet("t.parquet", partition_cols=["rank"])
    CliRunner().invoke(app, ["init", "--data", "t.parquet", "--label", "y"], catch_exceptions=False)
    first = version()
    (tmp_path / "t.parquet/_SUCCESS").touch()
    assert version() == first
    max((tmp_path / "t.parquet").glob("rank=*")).rename(tmp_path / "t.parquet/rank=z")
    assert version() != first


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.qcut([9.0, 1, 30, 2], 2), ["(5.5, 30.0]", "(0.999, 5.5]"] * 2),
        (pd.arrays.IntervalArray.from_tuples([(0, 1), (1, 2)] * 2), ["(0, 1]", "(1, 2]"] * 2),
        ([Decimal("1.234"), Decimal(2), Decimal("7.5"), Decimal("3.001")], [1.234, 2, 7.5, 3.001]),
        (pd.period_range("2024-01", periods=4, freq="M"), [datetime(2024, n, 1) for n in (1, 2, 3, 4)]),
        ([date(2024, 1, 2), *DAYS[1:]], DAYS),
        (pd.Series([timedelta(hours=6 * n) for n in range(4)], dtype=object), [0, 0.25, 0.5, 0.75]),
        (pd.arrays.SparseArray([0, 0, 2.5, 0]), [0, 0, 2.5, 0]),
        (np.array([0.5, 1, 2, 4], np.float16), [0.5, 1, 2, 4]),
    ],
    ids=range(8),
)
def test_the_columns_that_pandas_makes(column, expected):
    frame = pd.DataFrame({"x": column, "size": ["1,5", "2,25"] * 2})
    assert table_from_frame(frame, LABEL).features["x"].tolist() == expected


def test_bins_keep_their_order():
    bins = pd.cut([1, 20, 5, 100, 1, 1], [0, 2, 10, 1000])
    found = table_from_frame(pd.DataFrame({"x": bins}), [0, 1, 1, 0, 1, 0]).features["x"]
    assert list(found.categories) == ["(0, 2]", "(2, 10]", "(10, 1000]"]


@pytest.mark.parametrize("kind", ["Float64", "double[pyarrow]", "float32", pd.SparseDtype(float), object])
def test_any_kind_of_float_keeps_its_place_among_plain_ones(kind):
    frame = pd.DataFrame(np.arange(18).reshape(6, 3) / 4, columns=list("abc")).replace(1.0, np.nan)
    found = table_from_frame(frame.astype({"b": kind}), [0, 1, 1, 0, 1, 0]).features
    pd.testing.assert_frame_equal(pd.DataFrame(found), frame)
