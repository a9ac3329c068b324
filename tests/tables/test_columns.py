"""What a column is taken for, and what is refused."""

import numpy as np
import pandas as pd
import pytest

from netagg.data.table import load_table, table_from_frame
from netagg.errors import InputError
from netagg.files.limits import MAX_LEVELS


def table(delimiter=",", **columns):
    count = len(next(iter(columns.values())))
    return pd.DataFrame({"y": [place // 2 % 2 for place in range(1, count + 1)]} | columns).to_csv(
        index=False, sep=delimiter
    )


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234", "12", "2,500"], {"decimal": "."}, [1234, 12, 2500]),
        (["1,234", "12", "2,500"], {"decimal": ","}, [1.234, 12, 2.5]),
        (["1.234", "12", "2.501"], {}, [1.234, 12, 2.501]),
        (["1.234", "12.000", "2.500"], {}, [1.234, 12, 2.5]),
        (["1.234", "12", "2.500"], {"decimal": ","}, [1234, 12, 2500]),
        (["1,234", "0,125", "7"], {}, [1.234, 0.125, 7]),
        (["1,234", "1,000,000", "1,00,000"], {}, [1234, 1e6, 1e5]),
        (["5%", "12.5 %", "0"], {}, [0.05, 0.125, 0]),
        (["TRUE", "false", "None", "True", "true"], {}, [1, 0, np.nan, 1, 1]),
        (["\N{FULLWIDTH DIGIT ONE}", "2-", "+3"], {}, [1, -2, 3]),
        (
            ["-999.0", "2", "tbd", "3", "inf"],
            {"missing": [-999, "TBD", "inf"]},
            [np.nan, 2, np.nan, 3, np.nan],
        ),
        (["82 kg", "7.5kg", "90 kg"], {"numeric": "x"}, [82, 7.5, 90]),
        (["20240131", "20240132", "20240201"], {}, [20240131, 20240132, 20240201]),
        (["007", "010", "120"], {"numeric": "x"}, [7, 10, 120]),
    ],
)
def test_numbers(read, cells, options, expected):
    np.testing.assert_array_equal(read(table(x=cells), **options).features["x"], expected)


def test_other_columns_settle_the_decimal_mark(read):
    assert read(table(";", x=["1.234", "12", "7"], z=["0,5", "1", "2"])).features["x"].tolist() == [
        1234,
        12,
        7,
    ]
    assert read(table(";", x=["1.234", "12", "7"], z=["0.5", "1", "2"])).features["x"].tolist() == [
        1.234,
        12,
        7,
    ]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["01/02/2024", "03/04/2024", "05/06/2024"], {"dates": "day-first"}, "2024-02-01"),
        (["01/02/2024", "03/04/2024", "05/06/2024"], {"dates": "month-first"}, "2024-01-02"),
        (["1-Feb-69", "3-Mar-68", "5-Jun-24"], {"dates": "day-first"}, "1969-02-01"),
        (["2024-01-02 01:30+02:00", "2024-01-03", "2024-01-04"], {}, "2024-01-01T23:30"),
        (["1/13/2024 1:05:30 PM", "1/2/2024", "1/3/2024"], {}, "2024-01-13T13:05:30"),
        (["20240131", "20231231", "", "20240201"], {}, "2024-01-31"),
        (["20240131", "tbd", "20231231", "20240201"], {"missing": "tbd"}, "2024-01-31"),
        (["2024-01-31 24:00", "2024-01-31 23:00", "2024-01-31 01:00"], {}, "2024-02-01"),
        (["Jan-2020", "Sept 2021", "March 2020"], {}, "2020-01-01"),
        (["2020-03", "2020-12", "2021-01"], {}, "2020-03-01"),
        (["03/2020", "12/2020", "1/2021"], {}, "2020-03-01"),
        (["1st August, 2024", "22nd Aug. 2024", "3AUG2024"], {}, "2024-08-01"),
        (
            ["2024-01-02T01:30:00.123456789-02", "2024-01-03 00:00 UTC", "2024-1-4"],
            {},
            "2024-01-02T03:30:00.123456",
        ),
        (["9999-12-31", "2024-01-03", "1600-01-04"], {}, "9999-12-31"),
    ],
)
def test_dates(read, cells, options, expected):
    assert read(table(x=cells), **options).features["x"].to_numpy()[0] == np.datetime64(expected)


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (table(x=["1", "2.5", "tbd", "4"]), "data.missing: t.csv, column 'x', row 4: 'tbd' is not a number"),
        (
            table(x=["tbd"] * 9 + ["1", "2", "3"]),
            "data.missing: t.csv, column 'x', row 2: 'tbd' is not a number",
        ),
        (table(x=[*np.linspace(0, 1, 5000), "12O"]), "data.missing: t.csv, column 'x', row 5002: '12O'"),
        (table(x=["1.5", "2.5", "3,5"]), "data.missing: t.csv, column 'x', row 4: '3,5' is not a number"),
        (table(x=["$1", "$2", "€3"]), "data.missing: t.csv, column 'x', row 4: '€3' is not a number"),
        (table(x=["1", "1e999", "2"]), "data.missing: t.csv, column 'x', row 3: the number is infinite"),
        (table("\t", x=["750", "1.500", "7"]), "data.decimal: t.csv, column 'x', row 3: '1.500' may have"),
        (
            table(x=[f"{n} kg" for n in range(12)]),
            "data.numeric: t.csv, column 'x', row 2: its cells end in 'kg'",
        ),
        (table(x=[f"{n}{'.,'[n % 2]}5" for n in range(40)]), "data.missing: t.csv, column 'x', row 3: '1,5'"),
        (table(x=["12", "1,234", "7"]), "data.decimal: t.csv, column 'x', row 3: '1,234' may have"),
        (table(";", x=["12", "1.234", "7"]), "data.decimal: t.csv, column 'x', row 3: '1.234' may have"),
        (
            table(x=["01/01/2024", "01/02/2024", "03/04/2024"]),
            "data.dates: t.csv, column 'x', row 3: '01/02/2024'",
        ),
        (table(x=["13/01/55", "14/02/60", "15/03/61"]), "data.dates: t.csv, column 'x', row 2: '13/01/55'"),
        (
            table(x=["2024-01-01", "2024-02-30", "2024-03-01"]),
            "data.missing: t.csv, column 'x', row 3: '2024-02-30' is not a date",
        ),
        (
            table(x=["13/01/2024", "14/01/2024", "01/15/2024"]),
            "data.missing: t.csv, column 'x', row 4: '01/15/2024' is not a date",
        ),
    ],
    ids=range(15),
)
def test_a_doubtful_cell_is_named_with_its_setting(refusal, content, start):
    assert refusal(content).startswith(start)


def test_only_a_month_s_name_makes_a_date(read):
    months = pd.date_range("2024-01-01", periods=12, freq="MS")
    assert read(table(x=months.strftime("%B %Y"))).features["x"].tolist() == months.tolist()
    words = ["Marketing 2024", "Junior 2024", "Market 2024"]
    assert read(table(x=words)).features["x"].tolist() == words


def test_levels(read):
    features = read(
        table(a=["none", "mild", "", "Mild", "mild"], b=["10", "2", "2.0", "3+", "2"], c=list("+-+-+")),
        categorical="b",
    ).features
    assert features["a"].cat.codes.tolist() == [1, 0, -1, 0, 0]
    assert [list(features[name].cat.categories) for name in "abc"] == [
        ["mild", "none"],
        ["2", "10", "3+"],
        ["+", "-"],
    ]


@pytest.mark.parametrize(
    ("cells", "options", "levels"),
    [
        ("AA Aa aa Aa", {}, "AA Aa aa"),
        ("AA Aa aa Aa", {"categorical": "x"}, "AA Aa aa"),
        ("AABB AaBb aabb Aabb", {}, "AABB AaBb Aabb aabb"),
        ("A/A A/a a/a a/a", {}, "A/A A/a a/a"),
        ("North NORTH North south", {}, "North south"),
        ("North NORTH North south", {"categorical": "x"}, "North south"),
        ("McKay MCKAY McKay iOS", {}, "iOS McKay"),
        ("NY ny NY CA", {}, "CA NY"),
        ("M m F M", {}, "F M"),
        ("No NO No Yes", {}, "No Yes"),
        ("A a A B", {"categorical": "x"}, "A a B"),
        ("A a A B", {"ignore_case": "x"}, "A B"),
        ("Polish polish Polish Czech", {"match_case": "x"}, "Czech Polish polish"),
    ],
)
def test_letter_case_counts_where_it_means_something(read, cells, options, levels):
    found = read(table(x=cells.split() * 3 + cells.split()[:1]), **options)
    assert list(found.features["x"].cat.categories) == levels.split()
    apart = len(set(levels.lower().split())) < len(levels.split())
    assert ("Letter case tells levels apart in: x." in found.notes) == apart
    assert ("Spellings that differ in letter case are one level in: x." in found.notes) != apart


@pytest.mark.parametrize(
    "codes", [["A", "a"], ["Aaa", "AAA"], ["mW", "MW"], ["type B", "type b"], ["aB3x", "Ab3X"]]
)
def test_codes_that_differ_only_in_case_need_a_decision(refusal, codes):
    assert "differ only in letter case. List the column under `ignore_case`" in refusal(table(x=codes * 4))


def test_whole_amounts_are_not_taken_for_ids(read):
    rng = np.random.default_rng(0)
    columns = {
        "lent": rng.integers(10**6, 10**7, 100),
        "sale_price": np.sort(rng.integers(10**5, 10**7, 100)),
        "unix time": rng.integers(1.6e9, 1.7e9, 100),
    }
    assert list(read(table(**columns)).features) == list(columns)


def test_ids_and_names_are_named_together_with_the_line_to_paste(read, refusal):
    rng = np.random.default_rng(0)
    content = table(
        **{
            "": rng.normal(size=200),
            "row": rng.permutation(200) + 1,
            "filtered": rng.permutation(300)[:200],
            "customer_id": rng.integers(10**9, size=200),
            "full name": [f"Person {number}" for number in range(200)],
            "zip, old": rng.choice(["01234", "90210"], 200),
            "account": rng.integers(10**9, 10**10, 200),
            "sparse": np.sort(rng.permutation(10**5)[:200]),
            "note": ["old"] * 200,
            "salary": rng.permutation(10**5)[:200],
            "age": rng.integers(18, 90, 200),
        }
    )
    line = 'drop: [note, c2, row, filtered, customer_id, full name, "zip, old", account, sparse]'
    assert line in refusal(content, drop="note")
    kept = read(
        content,
        drop=["note", "c2", "filtered", "customer_id", "full name", "account", "sparse"],
        numeric="row",
        categorical="zip, old",
    )
    assert list(kept.features) == ["row", "zip, old", "salary", "age"]


@pytest.mark.parametrize("levels", [MAX_LEVELS + 1, 20 * MAX_LEVELS + 1])
def test_many_levels_need_a_model_that_pools_them(refusal, settings, levels):
    codes = [f"k{number}" for number in range(levels)] * 3
    content = table(x=codes)
    assert len(load_table(settings(content), pools=True).features["x"].categories) == levels
    assert "set `fit: {penalty: auto}`" in refusal(content)
    frame = pd.DataFrame({"x": codes, "name": [f"Ms {number}" for number in range(len(codes))]})
    with pytest.raises(InputError, match=r"columns=\['name'\]"):
        table_from_frame(frame, frame.index % 2, pools=True)
    assert refusal(content, label="x").startswith("data.label: ")
    assert f"{levels:,} different values, and the limit is 1,000" in refusal(content, categorical="x")


@pytest.mark.parametrize(
    ("cells", "positive", "expected", "words"),
    [
        (["Y", "n", "TRUE", "0"], None, [1, 0, 1, 0], "TRUE or Y"),
        (["yes", "no", "None", "No"], True, [1, 0, 0], "yes"),
        (["1", "0", "0", "1"], 0, [0, 1, 1, 0], "0"),
        (["Bad", "good", "BAD ", "Bad"], "bad", [1, 0, 1, 1], "Bad"),
        (["+", "-", "-", "+"], "+", [1, 0, 0, 1], "+"),
        (["none", "fraud", "none", "none"], "fraud", [0, 1, 0, 0], "fraud"),
        (["-1", "+1", "1", "1"], None, [0, 1, 1, 1], "+1 or 1"),
        (["-1", "1", "1", "1"], -1, [1, 0, 0, 0], "-1"),
        (["Negative", "positive", "positive", "positive"], None, [0, 1, 1, 1], "positive"),
        (["AA", "Aa", "aa", "Aa"], ["Aa"], [0, 1, 0, 1], "Aa"),
        (["-1", "1.0", "-1", "1"], 1, [0, 1, 0, 1], "1"),
        (["a", "b", "c", "a"], ["a", "c"], [1, 0, 1, 1], "a or c"),
        (["5,5", "6", "NA", "7,25"], {"at_least": 6}, [0, 1, 1], "at least 6"),
    ],
)
def test_labels(read, cells, positive, expected, words):
    found = read(table(x=[0.1, 0.7, 0.9, 0.2], y=cells), positive=positive)
    assert found.label.tolist() == expected
    assert f"The positive class is where y is {words}:" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        ("1221", {}, "data.positive: t.csv, column 'y' has the classes '1', '2'"),
        ("abba", {"positive": "c"}, "never holds 'c'"),
        ("0120", {}, "has 3 classes"),
        ("abca", {"positive": "a"}, "list them: `positive: [a]`"),
        ("1111", {}, "needs two classes, but all 4 rows are positive"),
        ("1221", {"positive": {"at_least": 3}}, "all 4 rows are negative"),
        ("????", {}, "no row has a value in the label"),
        ("0110", {"label": "why"}, "data.label: there is no column 'why' in t.csv"),
        ("0110", {"drop": "y"}, "the label 'y' cannot be dropped"),
        ("0110", {"drop": "xx"}, "data.drop: there is no column 'xx' in t.csv. Did you mean 'x'?"),
        ("0110", {"drop": "x"}, "no column is left"),
    ],
)
def test_bad_labels_and_names(refusal, cells, options, words):
    assert words in refusal(table(x=[0.1, 0.7, 0.9, 0.2], y=list(cells)), **options)


def test_rows_without_a_label_are_left_out_and_counted(read):
    found = read("x,y\n1,0\n2,\n3,1\n5,0\nSource: a survey,\n")
    assert (found.rows.tolist(), found.features["x"].tolist()) == ([0, 2, 3], [1, 3, 5])
    assert "Left out for having no label: 2 rows." in found.notes


def test_recoded_copies_of_the_label_are_refused_and_strong_features_are_not(refusal):
    rng = np.random.default_rng(0)
    grade = rng.integers(3, 9, 300)
    good = grade >= 6
    content = table(
        y=grade,
        flipped=5 - 3 * good,
        words=np.where(good, "fine", "poor"),
        marked=np.where(good, "x", ""),
        gaps=np.where(rng.random(300) < 0.1, np.nan, good),
        tenfold=10 * grade,
        letters=np.array(list("qwertyuio"))[grade],
        separating=good + rng.random(300),
        nearly=good ^ (np.arange(300) == 150),
    )
    assert (
        "drop: [flipped, words, marked, gaps, tenfold, letters]\n"
        in refusal(content, positive={"at_least": 6}) + "\n"
    )


def test_a_continuous_label_is_not_copied_by_any_other_continuous_column(refusal):
    score, other = np.random.default_rng(0).normal(size=(2, 50))
    assert refusal(table(y=score, other=other, cubed=score**3), positive={"at_least": 0}).endswith(
        "drop: [cubed]"
    )


FRAME = pd.DataFrame(
    {
        "t": range(6),
        "flag": [True, False, True, True, True, False],
        "count": pd.array([1, None, 3, 4, 4, 4], "Int64"),
        "mixed": [1, "2.5", None, 4.5, "n/a", 6],
        "size": pd.Categorical(list("SLSMMS"), categories=list("SML")),
        5: pd.date_range("2024-01-01", periods=6, tz="UTC"),
    },
    index=list("abcdef"),
)
LABEL = pd.Series(["yes", "no", "no", None, "Yes", "yes"], FRAME.index, name="won")


def test_a_frame_is_typed_like_a_file():
    found = table_from_frame(FRAME, LABEL)
    assert (found.rows.tolist(), found.label.tolist(), found.label_name) == (
        [0, 1, 2, 4, 5],
        [1, 0, 0, 1, 1],
        "won",
    )
    expected = [[0, 1, 2, 4, 5], [1, 0, 1, 1, 0], [1, np.nan, 3, 4, 4], [1, 2.5, np.nan, np.nan, 6]]
    np.testing.assert_array_equal(list(found.features.values())[:4], expected)
    assert list(found.features["size"].categories) == ["S", "M", "L"]
    assert found.features["5"][-1] == pd.Timestamp("2024-01-06")


@pytest.mark.parametrize(
    ("features", "label", "words"),
    [
        (FRAME.assign(won=LABEL), LABEL, "'won': it is the label"),
        (FRAME, LABEL[::-1], "index"),
        (FRAME, [0, 1], "one value for each of 6 rows"),
        (FRAME, list("ababab"), "by passing `label == 'b'`"),
        (FRAME, [0, 1, 2, 0, 1, 2], "3 classes"),
        (FRAME.assign(name=list("uvwxyz")), LABEL, "features.drop(columns=['name'])"),
        (FRAME.assign(t=np.inf), LABEL, "infinite"),
        (FRAME[["t", "t"]], LABEL, "several columns named 't'"),
        (FRAME.to_numpy(), LABEL, "DataFrame"),
        (FRAME[:0], LABEL[:0], "no row"),
    ],
)
def test_bad_frames(features, label, words):
    with pytest.raises(InputError) as caught:
        table_from_frame(features, label)
    assert words in str(caught.value)


@pytest.mark.parametrize(("name", "note"), [("x", "\nSource: the office.\n"), ("no. of kg", "")])
def test_a_point_outside_the_cells_does_not_settle_the_decimal_mark(read, name, note):
    table = read(f"{name};y\n1,5;0\n2,25;1\n3,5;1\n{note}")
    assert (table.features[name].tolist(), table.notations[name].decimal) == ([1.5, 2.25, 3.5], ",")
