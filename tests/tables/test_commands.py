"""`netagg init --data` and `netagg predict`, the tutorial, and names that could be taken for code."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from netagg.cli.main import app
from netagg.config.load import load_config
from netagg.data.table import load_table
from netagg.errors import InputError, NetaggError
from netagg.report.relay.comparison_case import settled_from
from project import CHECKOUT, Project

ODD = ["$x_1$ in $", "<b>bold</b>", '=cmd|"calc"', "a.b; $(touch oops)"]


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_the_tutorial_runs_as_written(tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (CHECKOUT / "docs/tutorial.md").read_text(), re.DOTALL)
    project, terminal = Project(tmp_path), ""
    for language, block in blocks:
        if language == "python":
            subprocess.run([sys.executable, "-c", block], cwd=tmp_path, check=True)
        elif language == "sh":
            terminal = project.command(*shlex.split(block)[1:]).stdout
        elif language == "text":
            assert all(" ".join(part.split()) in " ".join(terminal.split()) for part in block.split("\n\n"))
        elif block.startswith("studies"):
            assert YAML().load(block)["studies"] == YAML().load(tmp_path / "config.yaml")["studies"]
        else:
            (tmp_path / "more.yaml").write_text((tmp_path / "config.yaml").read_text() + block)
            assert len(load_config([tmp_path / "more.yaml"]).studies["visited"]) == 2
    scores = pd.read_csv(tmp_path / "scores.csv", dtype=str)
    assert list(map(float, scores["logit"])) == project.load().logits("visited")["a4"].tolist()
    assert len(scores) == 20_000 and scores["row"][0] == "000000"


def started(*arguments, folder="."):
    invoke("init", *arguments)
    ((case,),) = load_config([Path(folder) / "config.yaml"]).studies.values()
    return load_table(case.settings.data, case.settings.fit.pools_levels)


def test_init_finds_ids_names_and_the_rarer_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    ids = [f"k{number}" for number in range(40)]
    first = {
        "Client ID": ids,
        "a: #1": [f"Ms {name}" for name in ids],
        "x": rng.random(40),
        "state?": ["ok", "ok", "ok", "#bad"] * 10,
    }
    pd.DataFrame(first).to_csv("my [1].csv.gz")
    pd.DataFrame({"client_no": ids, "x": rng.random(40)})[::-1].to_excel("2024.xlsx")
    table = started(
        "--data", "my [1].csv.gz", "2024.xlsx", "--label", "state?", "new study", folder="new study"
    )
    assert table.parties == {"my_1": ["my_1.x"], "2024": ["2024.x"]}
    assert (table.rows.tolist(), table.label.tolist()) == (ids, [0, 0, 0, 1] * 10)
    with pytest.raises(NetaggError, match="exists already"):
        invoke("init", "new study")


def test_init_writes_nothing_until_the_files_can_be_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("day,n\n01/02/2024,3\n03/04/2024,0\n03/04/2024,1\n05/04/2024,2\n")
    given = ["--data", "t.csv", "--label", "n"]
    for arguments, words in [
        (given[:2], "needs both"),
        ([*given, "gone.csv"], "there is no file gone.csv"),
        ([*given, "--target", "binary"], "4 classes"),
        ([*given, "--target", "count"], "target: .*number"),
        ([*given, "--target", "number", "--at-least", 1], "is for `target: binary`"),
        ([*given, "--at-least", 1], "dates: day-first"),
        ([*given, "--option", "date=day-first"], "Did you mean 'dates'"),
    ]:
        with pytest.raises(InputError, match=words):
            invoke("init", *arguments)
    assert not Path("config.yaml").exists()
    assert started(*given, "--at-least", 1, "--option", "dates=day-first").label.tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize(
    ("content", "options", "label"),
    [
        ("31,Bath,1,A1\n45,York,0,A2\n52,Bath,0,A1\n", ["c3"], [1, 0, 0]),
        ("x,y\n3,paid\n1,late\n7,lost\n2,paid\n", ["y", "--positive", "late"], [0, 1, 0, 0]),
        ("x,y\n3,1\n1,0\n5,007\n7,1\n", ["y", "--option", "missing=[007]"], [1, 0, 1]),
        ("x,y\n3,1\n1,-1\n7,1\n", ["y"], [1, 0, 1]),
    ],
)
def test_init_finds_the_label_that_is_meant(tmp_path, monkeypatch, content, options, label):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(content)
    assert started("--data", "t.csv", "--label", *options).label.tolist() == label


@pytest.mark.parametrize(
    ("cells", "options", "target", "words"),
    [
        (["yes", "no", "None"], [], "binary", "has two classes"),
        (["cat", "dog", "hen"], [], "classes", "more than two"),
        (["none", "mild", "severe"], [], "classes", "more than two"),
        (["01", "02", "17"], [], "classes", "more than two"),
        (["0", "1", "2.0"], [], "classes", "3 whole numbers from 0 to 2. If they are amounts, change it"),
        (["3", "5", "8"], [], "number", "If they stand for classes, change it to `classes`"),
        (["3", "5", "8"], ["--target", "classes"], "classes", "has 3 classes"),
        (["3", "5", "8"], ["--option", "categorical=[y]"], "classes", "has 3 classes"),
        (["3", "5", "8"], ["--at-least", 5], "binary", "at least 5"),
        (["3,5", "5", "8,25"], [], "number", "holds numbers"),
        (["70 kg", "82 kg", "91 kg"], [], "number", "a number, in kg"),
    ],
)
def test_init_chooses_the_target_and_a_penalty(tmp_path, monkeypatch, cells, options, target, words):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"x": np.random.default_rng(0).random(12), "y": cells * 4}).to_csv("t.csv", index=False)
    assert words in invoke("init", "--data", "t.csv", "--label", "y", *options)
    study = YAML().load(Path("config.yaml"))["studies"]["y"]
    assert (study["data"]["target"], study["fit"]) == (target, {"penalty": "auto"})


def test_init_keeps_postcodes_and_drops_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, rows = np.random.default_rng(0), range(4500)
    frame = pd.DataFrame(
        {
            "postcode": [f"AB{row % 1500} {row % 3}X" for row in rows],
            "zip": [f"{row % 1100:05}" for row in rows],
            "sector": [f"s{row % 4000}" for row in rows],
            "name": [f"Ms {row // 1.1}" for row in rows],
            "y": rng.integers(2, size=len(rows)),
        }
    )
    frame.to_csv("t.csv", index=False)
    table = started("--data", "t.csv", "--label", "y", "--option", "categorical=[sector]")
    assert {name: len(values.categories) for name, values in table.features.items()} == {
        "postcode": 1500,
        "zip": 1100,
        "sector": 4000,
    }


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("odd") / "it's $HOME")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(dict(zip(ODD[:3], rng.normal(size=(3, 400)), strict=True)))
    frame[ODD[3]] = rng.choice(["@SUM(1)", "<script>", "$\\frac$"], 400)
    frame["y"] = frame[ODD[0]] + rng.logistic(size=400) > 0
    frame["id"] = [f"={number}+1" for number in range(400)]
    frame.to_csv(project.folder / "a; b $(c).csv", index=False)
    data = {"kind": "table", "path": "a; b $(c).csv", "label": "y", "id": "id"}
    sweep = {
        "network": [{"kind": "path", "depth": 10}, {"kind": "star", "spokes": 4}],
        "fit.intercept": [True, False],
    }
    project.configure({"odd": {"data": data, "keep_logits": "needed", "sweep": sweep}}).run()
    return project, frame


def test_users_text_stays_text(odd):
    project, _ = odd
    assert "&lt;b&gt;bold&lt;/b&gt; alone" in project.report
    assert "<b>bold" not in project.report and "<script>" not in project.report
    assert not list(project.folder.rglob("oops"))
    assert "$x_1$ in $ alone" in (project.results / "studies/odd/compared-models.svg").read_text()
    files = (project.results / "studies/odd").glob("*.csv")
    cells = {cell for file in files for row in csv.reader(file.open(encoding="utf-8-sig")) for cell in row}
    assert f"'{ODD[2]}" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_compared_networks_are_the_stored_ones(odd):
    project, _ = odd
    rows = project.table("odd", "comparison").merge(project.table("odd"), on=["case", "agent"])
    assert rows["round"].fillna(0).tolist() == [1, 2, 2.5, 0] * 2
    np.testing.assert_allclose(rows["loss"], rows["holdout_loss"], atol=1e-12)
    np.testing.assert_allclose(rows["auc"], rows["holdout_auc"], atol=1e-12)


def test_predict_counts_unseen_categories_and_overwrites_only_predictions(odd, monkeypatch):
    project, frame = odd
    monkeypatch.chdir(project.folder)
    new = frame[:3].drop(columns="y").assign(**{ODD[3]: ["other", "other", "<SCRIPT>"]})
    new.to_csv("new.csv", index=False)
    new.assign(**{ODD[0]: "tbd"}).to_csv("words.csv", index=False)
    new[[ODD[0]]].to_excel("first.xlsx", index=False)
    Path("notes.csv").write_text("mine")
    command = ["predict", "odd", "--case", 0, "--data"]
    for _ in range(2):
        assert f"count as the average category: {ODD[3]} (2 rows)" in invoke(
            *command, "new.csv", "--out", "out.csv"
        )
    assert pd.read_csv("out.csv")["row"].tolist() == ["'=0+1", "'=1+1", "'=2+1"]
    for arguments, words in [
        (["new.csv", "--out", "./new.csv", "--force"], "one of the files to read"),
        (["new.csv", "--out", "notes.csv"], "holds no predictions"),
        (["first.xlsx", "--out", "out.csv"], r"needs columns that are not there: .*'\.$"),
        (["words.csv", "--out", "out.csv"], "'tbd' is not a number.* give a setting as --option KEY=VALUE"),
        (["new.csv", "--out", "out.csv", "--policy", "uniform"], "social studies only"),
    ]:
        with pytest.raises(InputError, match=words):
            invoke(*command, *arguments)
    assert Path("notes.csv").read_text() == "mine"
    invoke(*command, "first.xlsx", "--agent", "a1", "--out", "notes.csv", "--force")
    stored = project.load().logits("odd", case=0).set_index("row")["a1"][new["id"]]
    np.testing.assert_allclose(pd.read_csv("notes.csv")["logit"], stored, atol=1e-12)


@pytest.mark.parametrize(
    ("excess", "expected"), [([3, 0, 2, 1, -1], 4), ([0, 0, 0, 0, 0], 1), ([0, 0, 0, 0, 2], None)]
)
def test_the_round_is_the_one_from_which_the_network_stays_close(excess, expected):
    assert settled_from(pd.Series(excess, range(1, 6)), 1) == expected
