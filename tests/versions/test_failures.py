"""Kills, full disks, damaged files and rival runs."""

import os
import resource
import shutil
import signal
import subprocess
import time

import pandas as pd
import pytest

import netagg
from netagg.store.artefact import STAMP
from netagg.store.folder import Store
from netagg.store.versions.verify import find_problems


def flip(file, place=None):
    content = bytearray(file.read_bytes())
    content[len(content) // 2 if place is None else place] ^= 1
    file.write_bytes(content)


def start_until(project, reached, *options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
    process = project.start("run", "config.yaml", *options, start_new_session=True, **quiet)
    while process.poll() is None and not reached():
        time.sleep(0.001)
    return process


def kill(process):
    assert process.poll() is None, "the run ended before the moment came"
    os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL


def assert_whole(project, original):
    pd.testing.assert_frame_equal(project.load(original.version).logits("s"), original.load().logits("s"))
    assert not [problem for problem in find_problems(Store(project.results)) if "store" in problem.path.parts]


def test_kills_at_each_phase_lose_nothing(project, original, two_versions):
    project.configure((two_versions.folder / "config.yaml").read_text())
    results = project.results
    moments = [
        lambda: any(results.glob(".work/scratch/*/0/*")),
        lambda: len(list(results.glob("store/stage/*/artefact.json"))) == 3,
        lambda: any(results.glob(".work/scratch/*/published/*.svg")),
        lambda: not any(results.glob(".current/*")),
    ]
    for reached in moments:
        kill(start_until(project, reached))
        assert_whole(project, original)
    project.run()
    project.command("verify")
    assert project.report == two_versions.report


def test_a_copy_after_a_killed_forced_run_is_whole(project, original):
    stamps = list(project.results.glob(f"store/stage/*/{STAMP}"))
    forced = start_until(project, lambda: not all(stamp.exists() for stamp in stamps), "--forceall")
    kill(forced)
    shutil.rmtree(project.results / ".work")
    assert project.contents() == original.contents()
    project.call("verify")
    project.snakemake("--workflow-profile", "none")
    assert project.contents() == original.contents()


def test_a_write_that_fails_as_on_a_full_disk(project, original):
    study = {"data": {"kind": "hard", "k": 2, "rows": 100_000}, "network": {"kind": "path", "depth": 90}}
    project.configure({"s": project.study(), "large": study})
    failed = project.run(
        fails=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, 10**7))
    )
    assert "File too large" in failed.stderr
    assert project.published() == original.published()
    assert_whole(project, original)
    assert project.made() == ["evaluate", "report", "stage", "summarise"]


def test_verify_names_any_damaged_file(project):
    store = Store(project.results)
    files = [
        file
        for folder in ("store", "versions", "studies")
        for file in (store.root / folder).rglob("[!.]*")
        if file.is_file()
    ]
    assert len(files) > 40
    for file in [*files, store.manifest, store.report]:
        content = file.read_bytes()
        for spoil in (
            flip,
            lambda file: flip(file, -1),
            lambda file: os.truncate(file, file.stat().st_size - 1),
        ):
            spoil(file)
            assert [problem.path for problem in find_problems(store)] == [file]
            file.write_bytes(content)


def test_damage_reaches_no_table_and_repair_restores_it(project, original, two_versions):
    stages = [
        project.results / "store" / ref
        for ref in project.load().manifest["studies"]["s"]["batches"][0]["artefacts"]["stages"]
    ]
    logits, data = (
        stages[1] / "0" / "logits-000.parquet",
        next(project.results.glob("store/table/*/0/terms-000.parquet")),
    )
    flip(logits)
    with pytest.raises(netagg.NetaggError, match="is damaged"):
        project.load().logits("s")
    project.configure({"s": project.study(depth=6)})
    assert "logits-000.parquet is damaged" in project.run(fails=True).stderr
    assert project.published() == original.published()

    os.truncate(data, 100)
    flip(project.results / "studies" / "s" / "agents.parquet")
    named = project.command("verify", fails=True).stdout
    assert all(str(file.relative_to(project.folder)) in named for file in (logits, data))
    project.command("verify", "--repair")
    project.configure({"s": project.study()})
    assert project.made() == ["stage", "table"]
    project.command("verify")
    assert project.published() == original.published()


def test_repair_uses_a_sound_copy_where_there_is_one(project, original):
    flip(next(project.results.glob("store/summarise/*/published/agents.parquet")))
    flip(project.results / "versions" / project.version / "manifest.json")
    assert "is damaged" in project.command("checkout", "current", fails=True).stderr
    project.command("verify", "--repair")
    project.command("verify")
    assert project.published() == original.published()


def test_a_second_run_is_refused(project, original, two_versions):
    project.configure((two_versions.folder / "config.yaml").read_text())
    first = start_until(project, lambda: any(project.results.glob(".work/scratch/*")))
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        refusals = [project.run(fails=True), project.snakemake(fails=True)]
        refusals += [
            project.command(*words, fails=True) for words in (["gc", "--yes"], ["checkout", original.version])
        ]
    finally:
        os.killpg(first.pid, signal.SIGCONT)
    assert first.wait() == 0
    assert all("another netagg run" in refusal.stderr for refusal in refusals)
    project.command("verify")
    assert project.report == two_versions.report


def test_a_job_refuses_an_input_that_changed_after_planning(project):
    project.configure({"s": project.study()}, seed=1)
    specs = project.results / ".work" / "jobs" / "table"
    first = start_until(project, lambda: len(list(specs.glob("*.json"))) == 2)
    with (project.folder / "t.csv").open("a") as file:
        file.write("1,1,1,hush,1\n")
    assert first.wait() == 1
    assert any("t.csv has changed" in log.read_text() for log in project.results.glob("logs/table/*"))
    assert len(project.versions()) == 1
