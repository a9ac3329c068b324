"""New rows are read in the notation of training, so a row's score never depends on its neighbours."""

import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import netagg
from frames import typed
from netagg.data.encoding import Encoding
from netagg.data.new_rows import read_new_rows, rows_from_frame
from netagg.data.table import load_table
from netagg.errors import InputError
from project import Project


def lines(delimiter="\t", **columns):
    return pd.DataFrame(columns).to_csv(index=False, sep=delimiter)


@pytest.fixture
def trained(settings, tmp_path):
    """A training table's fitted columns, and a function that gives those of a new file or DataFrame."""

    def train(delimiter="\t", options=None, **columns):
        count = len(next(iter(columns.values())))
        block = settings(lines(delimiter, **columns, y=np.arange(1, count + 1) // 2 % 2), **options or {})
        table = load_table(block)
        stored = json.dumps(Encoding.learn(table.features.items(), True, table.notations).to_json())
        encoding = Encoding.from_json(json.loads(stored))

        def read(content, **overrides):
            if isinstance(content, pd.DataFrame):
                return pd.DataFrame(rows_from_frame(content, encoding.notations))
            (path := tmp_path / "new.txt").write_text(content, encoding="utf-8")
            return pd.DataFrame(read_new_rows(block, {"": path}, encoding.notations, overrides).features)

        return (
            pd.DataFrame(table.features),
            read,
            lambda frame: np.column_stack(list(encoding.columns(typed(frame)))),
        )

    return train


def german(number):
    return f"{number:,}".removesuffix(".0").translate(str.maketrans(",.", ".,"))


NUMBERS = [str, "{:,}".format, german, "{}%".format, "${:,}".format, lambda number: f"{german(number)} €"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y 10:30", "%Y%m%d", "%b %d, %Y"]
LEVELS = [["+", "-", "?"], ["AA", "Aa", "aa"], ["North", "NORTH", "none"], ["1", "1.0", "01"]]


@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.integers(0, 99), *map(st.sampled_from, (NUMBERS, DATES, LEVELS, ",;\t")))
def test_any_training_row_alone_is_read_as_in_training(trained, seed, number, pattern, levels, delimiter):
    rng = np.random.default_rng(seed)
    days = [date(2024, 1, 25), date(2024, 2, 1), *(date(2023, 1, 1) + timedelta(37 * n) for n in range(4))]
    columns = {
        "amount": [number(value) for value in [1234.5, 1234, 12, 7000, *rng.integers(9000, size=2).tolist()]],
        "day": [day.strftime(pattern) for day in days],
        "kind": [*levels, *rng.choice(levels, 3)],
    }
    features, read, encode = trained(delimiter, {"categorical": "kind"}, **columns)
    for row in range(6):
        alone = {name: cells[row : row + 1] for name, cells in columns.items()}
        np.testing.assert_array_equal(encode(read(lines(delimiter, **alone))), encode(features)[[row]])
        np.testing.assert_array_equal(encode(read(pd.DataFrame(alone))), encode(features)[[row]])


GERMAN, ENGLISH, SHARES = ["1.234", "2.500,5", "7"], ["1.25", "7", "2.5"], ["3%", "12.5%", "7%"]


@pytest.mark.parametrize(
    ("training", "options", "new", "expected"),
    [
        (GERMAN, {}, "x\n1.234\n", [1234]),
        (GERMAN, {}, "x\n1,234\n", [1.234]),
        (GERMAN, {}, "x\n1234.5\n", [1234.5]),
        (GERMAN, {}, pd.DataFrame({"x": [1.234]}), [1.234]),
        (GERMAN, {}, pd.DataFrame({"x": [1.234, "1.234"]}), [1.234, 1234]),
        (ENGLISH, {}, 'x,z\n"1,234",a\n', [1234]),
        (ENGLISH, {}, "x;z\n1,234;a\n0,5;b\n", [1.234, 0.5]),
        (ENGLISH, {}, "x\n$4\n", [4]),
        (ENGLISH, {"missing": [-999, "tbd"]}, pd.DataFrame({"x": [-999, "TBD", 2]}), [np.nan, np.nan, 2]),
        (SHARES, {}, "x\n0\n250%\n", [0, 2.5]),
        (SHARES, {}, pd.DataFrame({"x": [0.031]}), [0.031]),
        (["82 kg", "7.5 kg", "90 kg"], {"numeric": "x"}, "x\n70\n60kg\n", [70, 60]),
    ],
)
def test_new_numbers(trained, training, options, new, expected):
    np.testing.assert_array_equal(trained(options=options, x=training)[1](new)["x"], expected)


@pytest.mark.parametrize(
    ("training", "options", "new", "words"),
    [
        (SHARES, {}, "x\n3.1\n", "have a % sign"),
        (SHARES, {}, pd.DataFrame({"x": [3.1]}), "3.1 has no % sign"),
        (ENGLISH, {}, "x\n3.1%\n", "have no % sign"),
        (["$1", "$4", "$2.5"], {}, "x\n€3\n", "Their unit is '$'"),
        (["82 kg", "7.5 kg", "90 kg"], {"numeric": "x"}, "x\n170 lb\n", "Their unit is 'kg'"),
        (GERMAN, {}, "x\n1.234\n2.5\n", "'1.234' is one number with training's decimal mark"),
        (ENGLISH, {}, "x;z\n1,234;a\n", "`decimal`"),
        (["25/01/2024", "01/02/2024", "03/02/2024"], {}, "x\n01/25/2024\n", "`dates`"),
        (["2024-01-25", "2024-02-01", "2024-02-03"], {}, "x\n01/02/2024\n", "dates: day-first"),
    ],
)
def test_a_new_cell_in_another_notation_is_refused(trained, training, options, new, words):
    with pytest.raises(InputError) as caught:
        trained(options=options, x=training)[1](new)
    assert words in str(caught.value)


def test_one_column_in_another_notation_casts_doubt_on_the_others(trained):
    _, read, _ = trained(x=GERMAN, z=GERMAN[::-1])
    with pytest.raises(InputError, match=r"column 'x', row 2: '1\.234' is one number"):
        read("x,z\n1.234,2.5\n")
    assert read("x,z\n1.234,2.5\n", decimal=".").to_numpy().tolist() == [[1.234, 2.5]]


def test_levels_are_found_as_training_told_them_apart(trained):
    columns = {"gene": ["AA", "Aa", "AA", "Aa"], "zip": ["007", "007", "120", "007"]}
    _, read, encode = trained(options={"categorical": "zip"}, **columns)
    new = read(pd.DataFrame({"gene": ["Aa", "aa"], "zip": [7, 120]}))
    assert encode(new).tolist() == [[1, 0], [0.5, 1]]


def test_missing_values_in_a_frame_are_counted_and_warned_of():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60), "town": rng.choice(["a", "b"], 60)})
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=60), "D")
    fit = netagg.fit(frame, rng.integers(2, size=60), {"all": {"features": list(frame)}})
    for name in frame:
        with pytest.warns(UserWarning, match=rf"Missing values are imputed in: {name} \(60\)"):
            scores = fit.predict(frame.assign(**{name: np.nan}))
        assert scores.attrs == {"missing": {name: 60}}


def test_the_stored_model_keeps_each_party_s_notation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project, rng = Project(tmp_path, saves_figures=False), np.random.default_rng(0)
    amount = np.append(1234, rng.integers(600, 18000, 79) / 2)
    label = (amount / 2000 + rng.logistic(size=80) > 2).astype(int)
    rate = [f"{value}%" for value in rng.integers(1, 30, 80)]
    (tmp_path / "a.tsv").write_text(lines(id=range(80), amount=list(map(german, amount.tolist())), y=label))
    (tmp_path / "b.csv").write_text(lines(",", id=range(80), rate=rate, age=[-9, *rng.integers(20, 60, 79)]))
    towns = pd.DataFrame({"id": range(80), "town": ["York", "Bath"] * 40})
    towns.to_parquet("c.parquet", partition_cols=["town"])
    files = {"a": "a.tsv", "b": {"path": "b.csv", "missing": -9}, "c": "c.parquet"}
    project.configure({"s": {"data": {"kind": "table", "path": files, "id": "id", "label": "y"}}}).run()
    stored = project.load().logits("s").set_index("row")["a24"]

    def predicted(*files):
        project.call("predict", "s", *(f"--data={file}" for file in files), "--out", "out.parquet")
        return pd.read_parquet("out.parquet")["logit"].tolist()

    assert predicted("a=a.tsv", "b=b.csv", "c=c.parquet") == stored[list(map(str, range(80)))].tolist()
    (tmp_path / "new.csv").write_text(f"amount,rate,age,town\n1.234,{rate[0]},-9,York\n")
    assert predicted("new.csv") == [stored["0"]]
    with pytest.warns(UserWarning, match=r"b.age \(1\)"):
        new = pd.DataFrame({"a.amount": ["1.234"], "b.rate": rate[:1], "b.age": [-9], "c.town": ["York"]})
        assert project.load().predict("s", new)["logit"].tolist() == [stored["0"]]
