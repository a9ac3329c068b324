"""Damage to a version's records, followed by a repair and by `gc`."""

import os
import shutil

import pandas as pd
import pytest

from netagg.errors import NetaggError


def append(file):
    file.write_bytes(file.read_bytes() + b"x")


def truncate(file):
    os.truncate(file, file.stat().st_size // 2)


def renumber(file):
    file.write_bytes(file.read_bytes().replace(b'"format": 2', b'"format": 3', 1))


def predicted(project, version):
    return project.load(version).predict("s", pd.read_csv(project.folder / "t.csv"))


@pytest.mark.parametrize("spoil", [append, truncate, renumber, os.remove])
@pytest.mark.parametrize("name", ["manifest.json", "jobs.json"])
def test_a_damaged_record_is_restored(later, original, name, spoil):
    later.call("name", original.version, "keep")
    before = later.contents()
    spoil(later.results / "versions" / original.version / name)
    with pytest.raises(NetaggError, match=name):
        later.call("checkout", "keep")
    assert "[keep]" in later.call("log")
    for command in (
        ["gc", "--yes"],
        ["verify", "--repair"],
        ["gc", "--older-than", "0s", "--yes"],
        ["verify"],
    ):
        later.call(*command)
    assert later.contents() == before
    pd.testing.assert_frame_equal(predicted(later, "keep"), predicted(original, None))


@pytest.mark.parametrize("pattern", ["manifest.*", "*"])
def test_a_version_without_a_sound_manifest_keeps_its_artefacts_for_the_next_run(later, original, pattern):
    later.call("name", original.version, "keep")
    for file in (later.results / "versions" / original.version).glob(pattern):
        truncate(file)
    stored = later.stamps()
    assert "a run of its config records it again" in later.call("verify", "--repair")
    later.call("gc", "--older-than", "0s", "--yes")
    assert later.version in later.call("log")
    assert later.stamps() == stored
    later.configure({"s": later.study()})
    assert later.made() == []
    later.call("verify")
    assert later.load("keep").version == original.version


def test_a_lost_name_still_protects_its_version(later, original):
    later.call("name", original.version, "keep")
    before = later.contents()
    shutil.rmtree(later.results / "names")
    later.call("gc", "--older-than", "0s", "--yes")
    assert f"names/keep/{original.version} is missing" in later.call("verify", "--repair")
    assert later.contents() == before


def test_a_run_records_the_current_version_again(project, original):
    shutil.rmtree(project.results / "versions" / project.version)
    assert "Nothing to remove" in project.call("gc", "--yes")
    assert project.made() == []
    assert project.contents() == original.contents()


def test_a_repair_keeps_the_sound_files_of_a_damaged_artefact(later, original):
    first = later.load(original.version).manifest
    summary = later.results / "store" / first["studies"]["s"]["summary"]
    append(summary / "section.json")
    append(later.results / "store" / first["report"] / "artefact.json")
    later.call("verify", "--repair")
    later.call("gc", "--yes")
    pd.testing.assert_frame_equal(later.load(original.version).agents("s"), original.table("s"))
    assert later.load(original.version).store.open(first["report"]).is_whole()


@pytest.mark.parametrize("spoil", [append, os.remove, lambda file: shutil.rmtree(file.parents[1])])
def test_checkout_refuses_a_version_that_is_not_whole(later, original, two_versions, spoil):
    (evaluated,) = (ref for ref in original.load().manifest["artefacts"] if ref.startswith("pooled/"))
    spoil(later.results / "store" / evaluated / "0" / "pooled.json")
    with pytest.raises(NetaggError, match=evaluated):
        later.call("checkout", original.version)
    assert later.published() == two_versions.published()
