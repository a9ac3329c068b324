import hashlib
import json

import pandas as pd
import pytest

import netagg
from netagg.errors import InputError
from netagg.store.artefact import Draft
from netagg.store.integrity import read_record


def test_the_manifest_says_what_made_a_version(original):
    manifest = json.loads((original.results / "manifest.json").read_text())
    assert manifest["format"] == 2
    assert manifest["inputs"] == {
        "t.csv": hashlib.sha256((original.folder / "t.csv").read_bytes()).hexdigest()
    }
    assert manifest["config"]["studies"]["s"][0]["settings"]["fit"]["intercept"] is True
    assert manifest["packages"]["pandas"] == pd.__version__
    for ref, artefact in manifest["artefacts"].items():
        record = original.results / "store" / ref / "artefact.json"
        assert artefact["sha256"] == hashlib.sha256(record.read_bytes()).hexdigest()
        assert set(artefact["parents"]) <= set(manifest["artefacts"])


def test_dropped_columns_are_never_stored(original):
    for file in original.results.rglob("*"):
        if file.suffix == ".parquet":
            assert "hush" not in pd.read_parquet(file).to_csv()
        elif file.is_file():
            assert b"hush1" not in file.read_bytes()


def test_log_names_and_diff(later, original):
    later.command("name", original.version[:5], "submitted")
    entries = json.loads(later.command("log", "--json").stdout)
    assert [(e["version"], e["current"], e["names"]) for e in entries] == [
        (later.version, True, []),
        (original.version, False, ["submitted"]),
    ]
    assert later.command("log").stdout.startswith(f"* {later.version}")
    assert later.load("submitted").version == original.version
    changes = later.command("diff", "submitted", later.version).stdout
    assert all(
        words in changes
        for words in ("study other added", "s.network.agents.a5.features: (none) -> ", "s, training excess: ")
    )
    assert "already names" in later.command("name", "current", "submitted", fails=True).stderr
    assert "cannot name" in later.command("name", "current", "../x", fails=True).stderr
    later.command("unname", "submitted")
    with pytest.raises(netagg.NetaggError, match="no version 'submitted'"):
        later.load("submitted")


def test_export_has_no_rows_and_overwrites_nothing(later, original, tmp_path):
    later.command("export", original.version, tmp_path / "out")
    assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8") == original.report
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "report.html",
        "manifest.json",
        "config.yaml",
        "studies",
    }
    tables = list((tmp_path / "out").rglob("*.parquet"))
    assert tables
    assert all(len(pd.read_parquet(table)) < 50 for table in tables)
    assert str(later.folder.parent) not in (tmp_path / "out" / "manifest.json").read_text()
    assert "not an empty folder" in later.command("export", "current", tmp_path / "out", fails=True).stderr


def test_gc_asks_and_keeps_what_it_must(later, original):
    orphan = later.results / "store" / "stage" / "0123"
    orphan.mkdir()
    assert "stage/0123" in later.command("gc", answer="n\n").stdout
    later.command("gc", fails=True)  # Nobody is there to answer.
    assert orphan.exists()
    later.command("gc", answer="y\n")
    assert not orphan.exists()

    later.command("gc", "--older-than", "30d", "--yes")
    later.command("name", original.version, "keep")
    later.command("gc", "--older-than", "0s", "--yes")
    assert len(later.versions()) == 2
    later.command("unname", "keep")
    later.command("gc", "--older-than", "0s", "--yes")
    assert later.versions() == [later.version]
    assert {f"{path.parent.name}/{path.name}" for path in later.stamps()} == set(
        later.load().manifest["artefacts"]
    )
    later.command("verify")


def test_recompute_finds_a_wrong_value_that_has_a_right_hash(later):
    (later.folder / "t.csv").unlink()
    assert "8 identical, 1 skipped" in later.command("verify", "--recompute").stdout
    (pooled,) = later.results.glob("store/pooled/*")
    record, fit = read_record(pooled / "artefact.json"), json.loads((pooled / "0/pooled.json").read_text())
    (pooled / "0/pooled.json").write_text(json.dumps(fit | {"loss": fit["loss"] - 1e-6}))
    for name in ("artefact.json", ".snakemake_timestamp"):
        (pooled / name).unlink()
    Draft(pooled, record).seal()
    assert "differs: 0/pooled.json" in later.command("verify", "--recompute", fails=True).stdout


def test_a_newer_format_is_refused_by_name(project):
    manifest = project.results / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format": 2', '"format": 7', 1))
    for command in (["run", "config.yaml"], ["log"], ["gc", "--yes"], ["verify", "--repair"]):
        assert (
            "store format 7, and this netagg knows format 2" in project.command(*command, fails=True).stderr
        )
    with pytest.raises(netagg.NetaggError, match="format 7"):
        project.load()


def test_gc_spares_a_version_that_is_named_while_it_asks(later, original):
    asking = later.start("gc", "--older-than", "0s")
    asking.stdout.readline()
    later.command("name", original.version, "wait")
    asking.communicate("y\n")
    assert len(later.versions()) == 2
    later.command("verify")


def test_diff_draws_the_curves_of_both_versions(original, later):
    file = later.folder / "change.svg"
    assert f"Drew s in {file}." in later.call("diff", original.version, "--plot", str(file))
    assert all(f"<!-- {name} -->" in file.read_text() for name in (original.version[:8], "current"))
    for wrong in (later.folder / "t.csv", later.results / "studies/s/excess.svg"):
        before = wrong.read_bytes()
        with pytest.raises(InputError, match="--plot"):
            later.call("diff", original.version, "--plot", str(wrong))
        assert wrong.read_bytes() == before
