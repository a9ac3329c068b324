"""One table, saved in many ways, gives one result."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from netagg.config.table import FileOptions
from netagg.files.columns import read_column
from netagg.files.formats import read_sheet
from netagg.files.limits import MAX_COLUMNS, MAX_ROW_BYTES
from netagg.files.sheet import Source

NAMES = ["income", "town", "joined", "y"]
ROWS = [
    [1234.5, "Zürich", date(2021, 3, 14), 1],
    [-20.25, "St. Gallen, Ost", date(2020, 11, 2), 0],
    [None, "Zürich", date(2019, 7, 30), 0],
    [98765.75, None, date(2022, 1, 5), 1],
    [0.5, "St. Gallen, Ost", None, 1],
    [7.0, "Zürich", date(2018, 5, 21), 0],
]


def text(rows=(NAMES, *ROWS), cell=lambda value: value, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows([map(cell, row) for row in rows])
    return buffer.getvalue()


def numbers(spell, **dialect):
    return text(cell=lambda value: spell(value) if isinstance(value, float) else value, **dialect)


def dates(pattern):
    return text(cell=lambda value: value.strftime(pattern) if isinstance(value, date) else value)


def workbook(sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def parquet(**types):
    table = pa.table({name: [row[place] for row in ROWS] for place, name in enumerate(NAMES)})
    buffer = io.BytesIO()
    pq.write_table(
        pa.table({name: types.get(name, lambda same: same)(table[name]) for name in NAMES}), buffer
    )
    return buffer.getvalue()


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("export/t.csv", content)
    return buffer.getvalue()


CLEAN = text()
SAME = {
    "clean": CLEAN,
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "decimal commas": numbers(lambda value: str(value).replace(".", ","), delimiter=";"),
    "quoted decimal commas": numbers(lambda value: str(value).replace(".", ",")),
    "thousands commas": numbers("{:,}".format),
    "thousands points": numbers(
        lambda value: f"{value:_}".replace(".", ",").replace("_", "."), delimiter=";"
    ),
    "thousands spaces": numbers(
        lambda value: f"{value:_}".replace(".", ",").replace("_", "\xa0"), delimiter=";"
    ),
    "exponents": numbers("{:E}".format),
    "accounting": numbers(lambda value: f"${value:,}" if value > 0 else f"(${-value})"),
    "typographic minus": CLEAN.replace("-20", "\N{MINUS SIGN}20"),
    "byte-order mark": "\ufeff" + text(quoting=csv.QUOTE_ALL),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "no final newline": CLEAN.rstrip(),
    "spaces around cells": text(cell=lambda value: f" {'' if value is None else value} "),
    "spaces before quotes": text(delimiter="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "empty rows": CLEAN.replace("\n", "\n\n") + ",,,\n",
    "a line of spaces": CLEAN.replace("\n", "\n  \n", 2),
    "a closing page break": CLEAN + "\f\n",
    "typographic spaces": text(
        cell=lambda value: f"\N{EM SPACE}{'' if value is None else value}\N{THIN SPACE}"
    ),
    "closing delimiters": CLEAN.replace("\n", ",\n"),
    "closing delimiters below the header": CLEAN.replace("\n", ",\n").replace("y,\n", "y\n"),
    "title": "Customers, 2024\n\n" + CLEAN,
    "title of two lines in a cell": '"Customers\n2024",,,\r\n\r\n' + CLEAN,
    "export details": "sep=,\nExported by,Ann,on Monday\n" + CLEAN,
    "totals": CLEAN + "Total,,,3\n",
    "short totals": CLEAN + "Total,99987.5\n",
    "a note below": CLEAN + "\n\nTotal lent under plan A: 91000\n",
    "a note straight below": CLEAN + "(6 rows)\n",
    "notes as a spreadsheet pads them": CLEAN + "Total,,,3\n,,,\nSource: a survey,,,\nAs of May,2024,,\n",
    "notes with commas": CLEAN + "\nNotes\nIncome is in francs, rounded, per year, and net, of tax.\n",
    "R's row names": text([NAMES, *([f"r{n}", *row] for n, row in enumerate(ROWS))], delimiter="\t"),
    "R's defaults": text(
        [NAMES, *([str(n), *row] for n, row in enumerate(ROWS))], delimiter=" ", quoting=csv.QUOTE_NONNUMERIC
    ),
    "R's row names with commas": text(
        [NAMES, *([n, *row] for n, row in enumerate(ROWS))], quoting=csv.QUOTE_ALL
    ),
    "pandas' index": text([["", *NAMES], *([n, *row] for n, row in enumerate(ROWS))]),
    "some closing delimiters": CLEAN.replace(",0\n", ",0,,\n"),
    "averages": CLEAN + "Average,,,0.5\n",
    "letter case": CLEAN.replace("Zürich", "ZÜRICH.", 1).replace(",y\n", ",Y \n"),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    **{
        f"missing as {gap}": text(cell=lambda value, gap=gap: gap if value is None else value)
        for gap in ["NA", "n/a", "NULL", "NaN", "#N/A", "?", "-", "."]
    },
    "label in words": text([NAMES, *([*row[:3], ["No", "YES"][row[3]]] for row in ROWS)]).replace(
        "No", "no", 1
    ),
    "label as truth": text([NAMES, *([*row[:3], bool(row[3])] for row in ROWS)]),
    "label with a point": text([NAMES, *([*row[:3], float(row[3])] for row in ROWS)]),
    **{
        f"dates as {pattern}": dates(pattern)
        for pattern in [
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%d %b %Y",
            "%B %d, %Y",
            "%Y-%m-%dT00:00:00Z",
            "%m/%d/%Y 12:00 AM",
        ]
    },
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(CLEAN),
    "parquet": parquet(),
    "parquet of other types": parquet(
        income=lambda values: pa.array([value and Decimal(value) for value in values.to_pylist()]),
        town=lambda values: values.dictionary_encode(),
        joined=lambda values: values.cast(pa.timestamp("ns", "UTC")),
        y=lambda values: values.cast(pa.bool_()),
    ),
    "workbook": workbook({"data": [NAMES, *ROWS]}),
    "workbook with a cover, a title and a margin": workbook(
        {
            "about": [["Read", "me"], ["first", "!"]],
            "data": [["Customers"], [], *([None, *row] for row in [NAMES, *ROWS])],
        }
    ),
    "workbook of text": workbook(
        {"data": [NAMES, *([str(value or "n/a") for value in row[:3]] + row[3:] for row in ROWS)]}
    ),
}


def assert_is_the_table(table):
    features = table.features
    np.testing.assert_array_equal(features["income"], [1234.5, -20.25, np.nan, 98765.75, 0.5, 7.0])
    assert list(features["town"].cat.categories) == ["St. Gallen, Ost", "Zürich"]
    assert features["town"].cat.codes.tolist() == [1, 0, 1, -1, 0, 1]
    np.testing.assert_array_equal(features["joined"], np.array([row[2] for row in ROWS], "datetime64[us]"))
    assert list(features) == NAMES[:3]
    assert table.label.tolist() == [1, 0, 0, 1, 1, 0]
    assert table.rows.tolist() == list(range(6))


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_table(read, form):
    assert_is_the_table(read(SAME[form]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_their_setting(read, refusal, encoding):
    assert refusal(CLEAN.encode(encoding)).startswith("data.encoding: t.csv is not UTF-8")
    assert_is_the_table(read(CLEAN.encode(encoding), encoding=encoding))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_not_taken_for_utf_8(read, refusal, encoding):
    content = "x,y\n1.5,0\n2.5,1\n0.5,1\n".encode(encoding)
    assert refusal(content).startswith("data.encoding: t.csv looks like UTF-16")
    assert read(content, encoding=encoding).features["x"].tolist() == [1.5, 2.5, 0.5]


def test_a_bad_byte_far_down_is_found(refusal):
    assert "not UTF-8" in refusal(b"x,y\n" + b"a,1\nb,0\n" * 5000 + b"\xfc,1\n")


def test_several_fitting_sheets_need_a_choice(read, refusal):
    book = workbook({"2023": [NAMES, *ROWS[:3]], "2024": [NAMES, *ROWS]})
    assert "'2023', '2024'. Name one with `sheet`" in refusal(book)
    assert_is_the_table(read(book, sheet=2024))
    assert_is_the_table(read(book, sheet=2))
    assert "no sheet 'data'" in refusal(book, sheet="data")


def test_a_file_without_a_header(read, refusal):
    content = "1.5,2,0\n2.5,3,1\n0.5,2,1\n"
    assert "set `header: false`" in refusal(content, label="c3")
    assert read(content, label="c3", header=False).features.to_dict("list") == {
        "c1": [1.5, 2.5, 0.5],
        "c2": [2, 3, 2],
    }


def test_a_header_far_down_is_given_by_its_row(read):
    assert_is_the_table(read("a note\n" * 150 + CLEAN, header=151, delimiter="comma"))


def test_a_value_is_not_taken_for_the_header(refusal):
    assert "no column 'y'" in refusal("town,target\na,n\nb,y\na,y\nb,n\nb,y\n")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "t.csv is empty"),
        ("\N{ZERO WIDTH SPACE}\n", "t.csv is empty"),
        ("x,y\n", "has no rows of data"),
        ("x,y\n1,0\n\n2,5,1\n", "row 4 has 3 cells where the table has 2 columns"),
        ("x,z,y\n1,2,0\n2,1\n", "row 3 has 2 cells"),
        ('y,x\n1,a\n0,"b\n1,a\n0,b\n', "row 3: a double quote in cell 2 is not closed"),
        ('x,y\n"a,1\nb,0\nb",1\na,0\n', "row 2: a double quote in cell 1 is not closed"),
        ("id,x,y\n1,2,5,0\n2,7,5,1\n3,1,5,1\n", "row 2 has 4 cells where the table has 3 columns"),
        ("x,z,y\n1,2,0\n2,1,1\n\n3,1\n", "row 5 has 2 cells"),
        (b"$FL2@(#) IBM SPSS STATISTICS\xff", "t.csv is an SPSS file, which netagg does not read"),
        (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14", "is a SAS file"),
        ("HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "is a SAS file"),
        ("% Loans\n\n@RELATION loans\n@attribute y {0,1}\n@data\n1\n", "is an ARFF file"),
        (gzip.compress(b"X\n\0\0\0\3\0\4", mtime=0), "is an R data file"),
        ('[{"x": 1, "y": 0}]', "is a JSON file"),
        (zipped(parquet()), "is a packed workbook, Parquet"),
        (b"<stata_dta><header>", "cannot be read"),
        ("x,x,y\n1,2,0\n2,1,1\n", "several different columns named 'x'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "cannot be read"),
        (parquet()[:-20], "cannot be read"),
        (zipped(CLEAN)[:-30], "cannot be read"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "cannot be read"),
        (parquet(town=lambda _: pa.array([[1]] * 6)), "column 'town' holds list"),
        (
            ",".join(f"x{place}" for place in range(MAX_COLUMNS)) + ",y\n",
            "10,001 columns, and the limit is 10,000",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_broken_file_is_refused_with_its_cause(refusal, content, words):
    assert words in refusal(content)


@pytest.mark.parametrize("rows_above", [0, 500])
def test_a_row_past_the_limit_is_refused(refusal, rows_above):
    content = b"x,y\n" + b"1,0\n" * rows_above + b"1" * (3 * MAX_ROW_BYTES) + b",0\n2,1\n"
    assert "a row longer than the limit of 16 MB" in refusal(gzip.compress(content, 1))


def test_the_lower_level_reader_keeps_row_numbers(tmp_path):
    (path := tmp_path / "readings.csv").write_text("Readings\n\ntime;value\n1;0,5\n\n2;1,25\n")
    expected = pd.DataFrame({"time": [1.0, 2.0], "value": [0.5, 1.25]}, pd.Index([4, 6], name="row"))
    sheet = read_sheet(path, Source(path.name, FileOptions()))
    columns = {name: read_column(sheet, name, sheet.notation()).values for name in sheet.columns}
    pd.testing.assert_frame_equal(pd.DataFrame(columns, pd.Index(sheet.rows, name="row")), expected)


@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=4, max_size=30),
    words=st.lists(
        st.sampled_from(["a,b", 'say "hi"', "x;y", "tab\there", "two\nlines", "é"]), min_size=30, max_size=30
    ),
    delimiter=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "A title\n", "\n\n"]),
)
def test_any_numbers_and_words_come_back_exactly(read, values, words, delimiter, mark, ending, title):
    rows = [
        [f"{value:.17e}".replace(".", mark), word, place % 2]
        for place, (value, word) in enumerate(zip(values, words, strict=False))
    ]
    rows += [["1", "é", 0], ["2", "é", 1], ["3", "é", 0]]
    content = title + text([["x", "w", "y"], *rows], delimiter=delimiter, lineterminator=ending)
    table = read(content, numeric="x", categorical="w")
    assert table.features["x"].tolist() == [*values, 1, 2, 3]
    assert table.features["w"].tolist() == [" ".join(row[1].split()) for row in rows]


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("average,23,north", 3),
        ("average,23,", 3),
        ("total,89,north", 3),
        ("total,12,", 3),
        ("Average,44.5,", 2),
        ("Mean,45,", 2),
        ("Total,89,", 2),
    ],
)
def test_a_category_is_not_taken_for_a_closing_summary(tmp_path, last, rows):
    path = tmp_path / "new.csv"
    path.write_text(f"rating,age,town\ngood,31,north\npoor,58,south\n{last}\n")
    assert len(read_sheet(path, Source(path.name, FileOptions())).rows) == rows
