"""What people and other programs do to a results folder."""

import os
import shutil
import time

import pytest

from netagg.store.folder import Store
from netagg.store.versions import publish

STRAYS = [".DS_Store", "Thumbs.db", "desktop.ini", "._manifest.json", "a.partial", "backup/2024/data.txt"]
STRAYS += ["@eaDir/thumbnail", ".notes.txt.swp", "0123456789abcdef0123 (conflicted copy)"]


def test_strays_in_every_folder_break_nothing_and_stay(later, original):
    later.call("name", original.version, "keep")
    folders = [later.results, *filter(os.path.isdir, later.results.rglob("*"))]
    strays = [folder / name for folder in folders for name in STRAYS]
    for stray in strays:
        stray.parent.mkdir(parents=True, exist_ok=True)
        stray.write_text("mine")
    assert "All is sound: 2 version(s)" in later.call("verify")
    assert "Nothing to remove" in later.call("gc", "--yes")
    assert len(later.call("log").splitlines()) == 2
    later.call("checkout", "keep")
    later.call("unname", "keep")
    assert later.made() == []
    later.call("gc", "--older-than", "0s", "--yes")
    assert "All is sound: 1 version(s)" in later.call("verify")
    assert "Nothing to remove" in later.call("gc", "--yes")
    assert all(stray.read_text() == "mine" for stray in strays if ".work" not in stray.parts)


def test_a_file_managers_notes_do_not_keep_a_dropped_folder(later, original):
    for folder in (later.results / "versions" / later.version, later.results / "studies" / "other"):
        (folder / ".DS_Store").touch()
    later.call("checkout", original.version)
    later.call("gc", "--older-than", "0s", "--yes")
    assert later.versions() == [original.version]
    assert not (later.results / "studies" / "other").exists()


def test_a_users_file_under_a_published_name_is_kept(later, original, two_versions):
    edited = later.results / "studies" / "other" / "agents.csv"
    edited.write_text("mine")
    later.call("checkout", original.version)
    assert list(edited.parent.iterdir()) == [edited]
    later.call("checkout", two_versions.version)
    later.call("verify")
    assert edited.with_name("agents.yours-1.csv").read_text() == "mine"


def test_a_run_restores_an_overwritten_file(project, original):
    (project.results / "studies" / "s" / "agents.csv").write_text("overwritten")
    assert project.made() == []
    assert project.published() == original.published()
    assert "Nothing to be done" in project.run().stderr


def test_any_change_to_a_published_file_is_seen_and_unchanged_ones_are_not_read(
    project, tmp_path, monkeypatch
):
    store, version = Store(project.results), project.version
    time.sleep(2.1)  # Only then is a file's hash remembered.
    assert publish.is_in_place(store, version)
    with monkeypatch.context() as patch:
        patch.setattr("netagg.store.inputs.file_hash", pytest.fail)
        assert publish.is_in_place(store, version)
    for file in (*(project.results / path for path in project.published()), *store.versions.glob("*/*")):
        saved = shutil.copy2(file, tmp_path / "saved")
        file.write_bytes(file.read_bytes()[::-1])
        shutil.copystat(saved, file)
        assert not publish.is_in_place(store, version)
        file.unlink()
        assert not publish.is_in_place(store, version)
        shutil.copy2(saved, file)
        assert publish.is_in_place(store, version)
