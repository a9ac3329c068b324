"""The report, figures and an export name nobody and give no row's value away. The owner keeps everything."""

import base64
import re
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from netagg.data.prepare_table import prepare_table
from netagg.data.table import table_from_frame
from netagg.relay.withholding import withheld_terms
from netagg.store.artefact import Artefact, Draft
from project import Project

ROWS = 1200
NOISE = np.random.default_rng(0).normal(size=ROWS)


def column(*runs, rest):
    """The values of (value, count) pairs, and then `rest`."""
    head = [value for value, count in runs for _ in range(count)]
    return [*head, *np.resize(rest, ROWS - len(head)).tolist()]


def levels(count):
    return [f"hush{number}" for number in range(count)]


def everything_in(*files):
    """All text, also that in Parquet columns, PDF streams and a page's pictures."""
    texts = []
    for file in files:
        content = file.read_bytes()
        parts = [content, *map(base64.b64decode, re.findall(rb'base64,([^"]+)', content))]
        if file.suffix == ".parquet":
            parts.append(pd.read_parquet(file).to_csv().encode())
        if file.suffix == ".pdf":
            streams = re.findall(rb"stream\n(x.*?)\nendstream", content, re.DOTALL)
            parts += [re.sub(rb"\0|\)[-\d.\s]+\(", b"", zlib.decompress(stream)) for stream in streams]
        texts += [part.decode("latin-1") for part in parts]
    return "\n".join(texts)


@pytest.mark.parametrize(
    ("values", "intercept", "expected"),
    [
        (NOISE, True, []),
        (np.exp(NOISE), True, []),
        (column(("m", 10), rest=["a", "b"]), True, []),
        (column(("m", 9), rest=["a", "b"]), True, ["std_error of x=b", "x=m"]),
        (column(("m", 5), ("n", 5), rest=["a", "b"]), True, ["x=m", "x=n"]),
        (column(("a", 9), rest=["b", "c"]), True, ["x=b", "x=c"]),
        (column(("m", 9), rest=["a", "b"]), False, ["x=a", "x=b", "x=m"]),
        (column((None, 9), rest=["a"]), True, ["x (missing)"]),
        (column(rest=levels(50)), True, []),
        (column(rest=levels(51)), True, sorted(f"x={level}" for level in levels(51)[1:])),
        (column(*((1000.5 * n, 1) for n in range(1, 11)), rest=[7]), True, []),
        (column(*((1000.5 * n, 1) for n in range(1, 10)), rest=[7]), True, ["x"]),
        (column((0.5, 9), rest=[7]), False, ["x"]),
        (column((np.nan, 10), rest=NOISE), True, []),
        (column((np.nan, 9), rest=NOISE), True, ["x (missing)"]),
        (column((np.nan, 300), (1.5, 3), (2.5, 3), rest=[0]), True, ["x"]),
        (column((1.5, 4), (2.5, 5), rest=[np.nan]), True, ["x", "x (missing)"]),
        (column((1e6, 2), rest=NOISE), True, ["x"]),
        (column((1e6, 10), rest=NOISE), True, []),
    ],
    ids=lambda value: "",
)
def test_which_terms_are_withheld(tmp_path, values, intercept, expected):
    table = table_from_frame(pd.DataFrame({"x": values}), np.arange(ROWS) // 7 % 2)
    draft = Draft(tmp_path, {})
    prepare_table(table, 0, intercept).write(draft, 0)
    draft.seal()
    rows = withheld_terms(Artefact(tmp_path), 0).to_pylist()
    assert sorted(f"{row['part']} of {row['term']}".removeprefix("all of ") for row in rows) == expected


def test_a_far_value_is_withheld_whether_it_is_fitted_or_held_out(tmp_path):
    table = table_from_frame(pd.DataFrame({"x": column((1e6, 1), rest=NOISE)}), np.arange(ROWS) % 2)
    draft, held_out = Draft(tmp_path, {}), set()
    for split in range(6):
        dataset = prepare_table(table, 0.5, True, replicate=split)
        held_out.add(0 in dataset.identity["position"][dataset.design.train :])
        dataset.write(draft, split)
    draft.seal()
    assert held_out == {True, False}
    assert [withheld_terms(Artefact(tmp_path), split)["term"].to_pylist() for split in range(6)] == [
        ["x"]
    ] * 6


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clinic"))
    table = {
        "grant": column((765431, 1), rest=[0]),
        "age": NOISE,
        "doctor": column(rest=levels(60)),
        "ward": column(("hushed", 3), rest=["east", "west"]),
        "y": np.random.default_rng(1).random(ROWS) < 1 / (1 + np.exp(-NOISE)),
    }
    pd.DataFrame(table).to_csv(project.folder / "t.csv", index=False)
    study = {
        "data": {"kind": "table", "path": "t.csv", "label": "y"},
        "network": {"kind": "path", "depth": 5},
    }
    far = {"kind": "table", "path": "t.csv", "label": "grant", "target": "number", "drop": ["doctor", "y"]}
    curved = study | {"data": far, "holdout": 0, "fit": {"model": "additive"}}
    project.configure({"s": study | {"sweep": {"holdout": [0, 0.25]}}, "far": curved}).run()
    project.command("export", "current", "out")
    return project


def test_nothing_that_is_shared_names_a_level(clinic):
    exported = [file for file in (clinic.folder / "out").rglob("*") if file.is_file()]
    figures = [
        file for svg in clinic.results.glob("studies/s/*.svg") for file in svg.parent.glob(f"{svg.stem}.*")
    ]
    assert not re.search("hush[e0-9]", everything_in(*exported, *figures, clinic.results / "manifest.json"))
    assert (clinic.folder / "out/report.html").read_text(encoding="utf-8") == clinic.report
    assert "fewer than 10 training rows" in clinic.report
    for suffix in ("svg", "pdf", "csv"):
        shown = everything_in(clinic.folder / f"out/studies/s/feature-use.{suffix}")
        assert "ward=west" in shown
        assert "withheld" in shown


def test_an_export_keeps_the_other_coefficients_and_the_owner_has_all(clinic):
    def pooled(table):
        return table.query("case == 0 and agent == 'pooled'").set_index("term")[["estimate", "std_error"]]

    own = pooled(clinic.load().coefficients("s"))
    assert (len(own), own["estimate"].notna().all()) == (1 + 1 + 1 + 59 + 2, True)
    pd.testing.assert_frame_equal(own, pooled(clinic.table("s", "coefficients")))

    table = pd.read_parquet(clinic.folder / "out/studies/s/coefficients.parquet")
    shared = pooled(table)
    assert list(shared.index) == [
        *("intercept", "age", "ward=west"),
        *("grant (withheld)", "doctor (withheld)", "ward (withheld)"),
    ]
    assert shared["estimate"].dropna().to_dict() == own["estimate"][["age", "ward=west"]].to_dict()
    assert shared["std_error"].dropna().to_dict() == own["std_error"][["age"]].to_dict()
    known = table.query("case == 0").dropna(subset="estimate").groupby("agent")["term"].agg(list)
    assert "a1" not in known
    assert known["a2"] == ["age"]  # All that a1 sends rests on the one grant.
    for name in ("effects", "effect-sizes"):
        effects = pd.read_csv(clinic.folder / f"out/studies/s/{name}.csv")
        assert set(effects.dropna(subset="estimate")["term"]) == {"age", "ward=west"}
    usage = pd.read_parquet(clinic.folder / "out/studies/s/usage.parquet")
    assert set(usage.dropna(subset="coefficient")["term"]) == {"age", "ward=west"}


def test_a_version_of_format_1_is_exported_by_the_same_rule(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-rare.tar.xz"), tmp_path)
    project = Project(tmp_path)
    assert "hush1" in everything_in(project.results / "report.html")
    project.command("export", "current", "out")
    exported = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert not re.search("hush[e0-9]", everything_in(*exported))
    assert "ward=west" in everything_in(tmp_path / "out/report.html")
    assert "What is withheld" in everything_in(tmp_path / "out/report.html")
    for name, values in (
        ("coefficients", "estimate"),
        ("usage", "coefficient"),
        ("feature-use", "coefficient"),
    ):
        terms = set(pd.read_csv(tmp_path / f"out/studies/s/{name}.csv").dropna(subset=values)["term"])
        assert {term for term in terms if not term.startswith(("logit", "intercept"))} == {"age", "ward=west"}
    project.command("verify")


def test_a_far_label_leaves_curves_and_coefficients_to_the_owner(clinic):
    for table, column in (
        ("curves", "effect"),
        ("coefficients", "estimate"),
        ("usage", "coefficient"),
        ("effects", "estimate"),
    ):
        assert clinic.table("far", table)[column].count() > 10
        assert pd.read_parquet(clinic.folder / f"out/studies/far/{table}.parquet")[column].count() == 0
    assert not list(clinic.results.glob("studies/far/column-curves*"))
