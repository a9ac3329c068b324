"""The compiled passes over large files give what Arrow and Python give, or else step aside."""

import gzip
import io
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from netagg.config.table import FileOptions
from netagg.errors import InputError
from netagg.files import delimited, formats, quick
from netagg.files.sheet import Source

pytestmark = pytest.mark.xdist_group("quick")  # So that they are compiled once.

CELLS = ["", "1", "-2.5", "é", " a b ", "x" * 40, '""', '"a,b"', '"a""b"', '"a\nb"', '""""', '"a\r\n,"']
STRAYS = ['"', 'a"b', '"a"b', ' "a"', '"a"b"c"', "\0", "\ufeff"]


def test_rows_are_split_as_arrow_splits_them(monkeypatch):
    rng, taken = random.Random(0), 0
    for _ in range(500):
        monkeypatch.setattr(quick, "BLOCK", rng.choice([200, 333, 4096]))
        width, ends = rng.randint(1, 4), rng.choice([["\n"], ["\r\n"], ["\n", "\r\n", "\r"]])
        cells = rng.choice([CELLS[:6], CELLS, CELLS * 4 + STRAYS])
        widths = rng.choices([width, rng.randint(0, 5)], [9, 1], k=rng.randint(1, 25))
        text = "".join(",".join(rng.choices(cells, k=count)) + rng.choice(ends) for count in widths)
        encoding = rng.choice(["utf-8-sig", "utf-8", "utf-16"])
        content = text[: rng.choice([None, -1])].encode(encoding)
        if parsed := quick.parse(io.BytesIO(content), ",", width, encoding):
            parsed[0].validate(full=True)
            assert parsed == delimited._parse(
                io.BytesIO(content), ",", width, Source("", FileOptions()), encoding
            )
            taken += 1
    assert taken > 250


def test_decimals_are_the_nearest_floats():
    rng = random.Random(0)
    usual = [f"{rng.gauss(0, 10 ** rng.randint(-2, 6)):.{rng.randint(0, 7)}f}" for _ in range(5000)]
    usual += [repr(rng.uniform(0.001, 1) * 10 ** rng.randint(0, 9)) for _ in range(5000)]
    others = ["".join(rng.choices("0123456789" * 4 + "000.-", k=rng.randint(0, 26))) for _ in range(20_000)]
    others += ["".join(rng.choices("019.,-+e /:é", k=rng.randint(0, 10))) for _ in range(5000)]
    for _ in range(5000):  # As near to halfway between two floats as 18 digits come.
        low, places = rng.uniform(1, 9), rng.randint(0, 17)
        low *= 10 ** (17 - places)
        digits = str(round((Fraction(low) + Fraction(np.spacing(low)) / 2) * 10**places))
        others.append(f"{digits[: len(digits) - places]}.{digits[len(digits) - places :]}")
    cells = [*usual, *others, *sorted(others, key=len), "-0", "-0.0", "-0.00000000000000000"]
    values = quick.decimals(pa.chunked_array([pa.array(["9", *cells])[1:]]), ".")
    assert np.isnan(values[: len(usual)]).mean() < 0.001
    for cell, value in zip(cells, values.tolist(), strict=True):
        assert np.isnan(value) or value.hex() == float(cell).hex(), cell


KINDS = [
    lambda rng: f"{rng.gauss(0, 100):.4f}",
    lambda rng: f"{rng.gauss(0, 100):.2f}",
    lambda rng: f"{rng.uniform(1, 999):.3f}",
    lambda rng: repr(rng.gauss(0, 1e-3)),
    lambda rng: str(rng.randint(-5, 30)),
    lambda rng: f"{rng.randint(0, 9):03}",
    lambda rng: f"{rng.randint(0, 10**7):,}",
    lambda rng: str(rng.randint(10**17, 10**20)),
    lambda rng: f"202401{rng.randint(10, 28)}",
    lambda rng: f"{rng.randint(10, 28)}/01/2024",
    lambda rng: rng.choice(["north", "North ", "south"]),
]
ODD_CELLS = [
    "",
    "",
    "NA",
    "n/a",
    "n.a.",
    ".",
    "-",
    "?",
    "none",
    "-999",
    " 7 ",
    "+1",
    "1e3",
    "1.234",
    "inf",
    "5%",
    "x",
]


def random_file(rng, label):
    """Its text. Rare cells come at any height, also below those that settle the notation."""
    delimiter, swap = rng.choice([(",", {}), ("\t", {}), (";", {}), (";", str.maketrans(".,", ",."))])
    count, style = rng.choice([12, 150, 1100]), rng.choice(["{}", "{}", "{:05}", "C{}"])
    columns = [["id", *map(style.format, rng.sample(range(count), count))]]
    for name in ["a", "b.c"]:
        kind = rng.choice(KINDS[:5] * 3 + KINDS)
        cells = [kind(rng).translate(swap) for _ in range(count)]
        for _ in range(rng.randint(0, 2)):
            cells[rng.choice([-1, rng.randrange(count)])] = rng.choice(ODD_CELLS)
        columns.insert(rng.randint(0, 1), [name, *cells])
    if label:
        columns.append(["y", *rng.choices("01", k=count)])
    quoted = [[f'"{cell}"' if delimiter in cell else cell for cell in cells] for cells in columns]
    lines = [delimiter.join(row) for row in zip(*quoted, strict=True)]
    lines = rng.choice([[], ["Export", ""]]) + lines + rng.choice([[], [], ["", "Source: the office."]])
    return rng.choice(["\n", "\r\n"]).join(lines)


def outcome(read, content, **options):
    try:
        table = read(content, **options)
    except InputError as error:
        return str(error)
    columns = {name: (values.dtype, [*map(repr, values)]) for name, values in table.features.items()}
    return columns, table.label.tolist(), table.rows.tolist(), table.notes, table.notations


def test_a_file_reads_alike_as_small_and_as_large(read, monkeypatch):
    rng, tables = random.Random(0), 0
    monkeypatch.setattr(quick, "BLOCK", 8192)
    for _ in range(40):
        content = rng.choice([bytes, gzip.compress])(random_file(rng, label=True).encode())
        options = {"id": "id", "missing": rng.choice([[], ["-999"]])}
        monkeypatch.setattr(formats, "LARGE", 10**9)
        expected = outcome(read, content, **options)
        monkeypatch.setattr(formats, "LARGE", 1)
        assert outcome(read, content, **options) == expected
        tables += not isinstance(expected, str)
    assert tables > 15


@pytest.mark.parametrize(("name", "note"), [("x", "\nSource: the office.\n"), ("no. of kg", "")])
def test_a_point_outside_the_cells_does_not_settle_the_decimal_mark(read, name, note):
    table = read(f"{name};y\n1,5;0\n2,25;1\n3,5;1\n{note}")
    assert (table.features[name].tolist(), table.notations[name].decimal) == ([1.5, 2.25, 3.5], ",")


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
