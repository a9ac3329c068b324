"""A folder that each released format wrote must open, whole, for good. Never make these archives again.

Beside its results, each holds its input files, and the logits and beliefs that its own release gave.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from netagg.errors import NetaggError
from project import Project


@pytest.fixture(params=["format-1"])
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.tar.xz"), tmp_path)
    return Project(tmp_path)


def test_tables_logits_and_models_open(stored):
    results = stored.load()
    assert results.studies == ["hard", "social", "table"]
    for file in stored.results.glob("studies/*/*.parquet"):
        pd.testing.assert_frame_equal(results.table(file.parent.name, file.stem), pd.read_parquet(file))
    for study in ("hard", "table"):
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
    assert (stored.load().manifest["format"], stored.load(old).manifest["format"]) == (2, 1)
    assert "study exact added" in stored.command("diff", old).stdout
    assert "Nothing to remove" in stored.command("gc").stdout
    stored.command("checkout", old)
    stored.command("verify")
    pd.testing.assert_frame_equal(stored.load().logits("table"), logits)
    assert old_bytes() == before
    assert json.loads((stored.results / "store" / "format.json").read_text())["format"] == 2


def test_what_a_killed_forced_run_held_comes_back(stored):
    before = stored.contents()
    (stored.results / ".work" / "held").mkdir(parents=True)
    (stored.results / "store" / "stage").rename(stored.results / ".work" / "held" / "stage")
    stored.call("log")
    assert stored.contents() == before


def test_what_a_repair_set_aside_comes_back(stored):
    before = stored.contents()
    (stored.results / "damaged").mkdir()
    for folder in (*stored.results.glob("store/stage/*"), *stored.results.glob("versions/6a*")):
        folder.rename(stored.results / "damaged" / f"{folder.name}-0a1b2c")
    stored.call("gc", "--yes")
    assert stored.contents() == before


def test_damaged_records_without_spares_cost_only_the_recomputing(stored):
    logits, folder = stored.load("first").logits("table"), next(stored.results.glob("versions/6a*"))
    (folder / "manifest.json").write_bytes((folder / "manifest.json").read_bytes() + b"x")
    (folder / "jobs.json").write_text("{")
    for command in (["verify", "--repair"], ["gc", "--yes"], ["verify"], ["checkout", "first"]):
        stored.call(*command)
    pd.testing.assert_frame_equal(stored.load().logits("table"), logits)
    with pytest.raises(NetaggError, match=r"has lost its jobs\.json"):
        stored.call("verify", "--recompute")
