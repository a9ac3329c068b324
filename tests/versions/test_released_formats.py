"""What each released format holds must open, whole, for good. Never make these archives again.

Each also holds its input files, and the logits, predictions and beliefs that its own release gave.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from netagg.errors import NetaggError
from project import Project

MODELS = ["additive", "penalty", "table", "trees"]
STUDIES = {1: ["hard", "social", "table"], 2: sorted(["hard", "social", *MODELS])}


def unpacked(name, folder):
    shutil.unpack_archive(Path(__file__).with_name(f"{name}.tar.xz"), folder)
    return Project(folder)


@pytest.fixture(params=STUDIES)
def stored(request, tmp_path):
    project = unpacked(f"format-{request.param}", tmp_path)
    project.format = request.param
    return project


@pytest.fixture
def first(tmp_path):
    return unpacked("format-1", tmp_path)


def test_tables_logits_and_models_open(stored):
    results = stored.load()
    assert results.studies == STUDIES[stored.format]
    for file in stored.results.glob("studies/*/*.parquet"):
        pd.testing.assert_frame_equal(results.table(file.parent.name, file.stem), pd.read_parquet(file))
    for study in set(results.studies) - {"social"}:
        pd.testing.assert_frame_equal(
            results.logits(study, 0), pd.read_parquet(stored.folder / f"{study}-logits.parquet"), rtol=1e-12
        )
    assert "logit(a3)" in str(results.summary("table"))

    stored.command(
        "predict", "table", "--data", "left=left.csv", "--data", "right=right.csv", "--out", "new.parquet"
    )
    predicted = pd.read_parquet(stored.folder / "new.parquet").sort_values("row")
    np.testing.assert_allclose(predicted["logit"], results.logits("table")["a4"], rtol=1e-12)
    stored.command("predict", "social", "--data", "readings.csv", "--out", "new.csv")
    pd.testing.assert_frame_equal(*(pd.read_csv(stored.folder / name) for name in ("new.csv", "beliefs.csv")))


def test_a_model_can_be_saved_from_it(stored):
    model, files = str(stored.folder / "table.netagg"), []
    for party in ("left", "right"):
        files += ["--data", f"{party}={stored.folder / party}.csv"]
    stored.call("save", "table", "--out", model)
    stored.call("predict", "table", *files, "--out", str(stored.folder / "study.csv"))
    shutil.rmtree(stored.results)
    stored.call("predict", "--model", model, *files, "--out", str(stored.folder / "model.csv"))
    assert (stored.folder / "model.csv").read_bytes() == (stored.folder / "study.csv").read_bytes()


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_predicts_as_it_did(name, tmp_path):
    saved, out = unpacked("model-format-1", tmp_path), tmp_path / "new.parquet"
    files = [f"--data={party}={tmp_path / party}.csv" for party in ("left", "right")]
    saved.call("predict", "--model", str(tmp_path / f"{name}.netagg"), *files, "--out", str(out))
    pd.testing.assert_frame_equal(*map(pd.read_parquet, (out, tmp_path / f"{name}.parquet")), rtol=1e-12)


def test_real_parties_score_with_the_shares_that_they_trained(tmp_path):
    from consortium import Consortium

    parties = Consortium(unpacked("party-format-1", tmp_path).folder, {}, None)
    parties.parties = ["bank", "shop"]
    files = {party: pd.read_csv(tmp_path / party / "own.csv", dtype=str) for party in parties.parties}
    expected = pd.read_parquet(tmp_path / "predictions.parquet")
    pd.testing.assert_frame_equal(parties.predict(files)[1], expected, rtol=1e-12)


def test_history_works(stored):
    stored.command("verify")
    assert [entry["names"] for entry in json.loads(stored.command("log", "--json").stdout)] == [[], ["first"]]
    assert "study hard added" in stored.command("diff", "first").stdout
    assert "Nothing to remove" in stored.command("gc").stdout
    stored.command("checkout", "first")
    assert stored.load("first").version in stored.report


def test_a_new_run_joins_the_old_versions(stored):
    def old_bytes():
        return [file.read_bytes() for file in files]

    files = [file for top in ("store/*/*", "versions") for file in stored.results.glob(f"{top}/**/*.*")]
    before, old, logits = old_bytes(), stored.version, stored.load().logits("table")
    exact = {"data": {"kind": "hard", "k": 2, "rows": "infinite"}, "network": {"kind": "path", "depth": 3}}
    stored.configure({"exact": exact}).run()
    assert (stored.load().manifest["format"], stored.load(old).manifest["format"]) == (2, stored.format)
    assert "study exact added" in stored.command("diff", old).stdout
    assert "Nothing to remove" in stored.command("gc").stdout
    stored.command("checkout", old)
    stored.command("verify")
    pd.testing.assert_frame_equal(stored.load().logits("table"), logits)
    assert old_bytes() == before
    assert json.loads((stored.results / "store" / "format.json").read_text())["format"] == 2


def test_what_a_killed_forced_run_held_comes_back(first):
    before = first.contents()
    (first.results / ".work" / "held").mkdir(parents=True)
    (first.results / "store" / "stage").rename(first.results / ".work" / "held" / "stage")
    first.call("log")
    assert first.contents() == before


def test_what_a_repair_set_aside_comes_back(first):
    before = first.contents()
    (first.results / "damaged").mkdir()
    for folder in (*first.results.glob("store/stage/*"), *first.results.glob("versions/6a*")):
        folder.rename(first.results / "damaged" / f"{folder.name}-0a1b2c")
    first.call("gc", "--yes")
    assert first.contents() == before


def test_damaged_records_without_spares_cost_only_the_recomputing(first):
    logits, folder = first.load("first").logits("table"), next(first.results.glob("versions/6a*"))
    (folder / "manifest.json").write_bytes((folder / "manifest.json").read_bytes() + b"x")
    (folder / "jobs.json").write_text("{")
    for command in (["verify", "--repair"], ["gc", "--yes"], ["verify"], ["checkout", "first"]):
        first.call(*command)
    pd.testing.assert_frame_equal(first.load().logits("table"), logits)
    with pytest.raises(NetaggError, match=r"has lost its jobs\.json"):
        first.call("verify", "--recompute")
