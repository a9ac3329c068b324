"""A job that is forked from the server reports as one that starts afresh."""

import os
import subprocess
import sys
import time
from functools import partial
from importlib import metadata

import pandas as pd

from netagg.pipeline import launch, warm
from netagg.pipeline.plan import code
from netagg.report.forks import SideBySide
from netagg.report.section import Section
from netagg.store.artefact import Draft
from netagg.store.job import Job
from netagg.threads import using_threads


def start(ref):
    return subprocess.run([sys.executable, "-P", launch.__file__, ref], capture_output=True, text=True)


def test_a_failure_has_the_same_status_and_words_either_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(warm.VARIABLE, raising=False)
    afresh = start("report/unplanned")
    with warm.SERVER.serving(["no_such_step", "report"]):
        address, forked = os.environ[warm.VARIABLE], start("report/unplanned")
    assert (forked.returncode, forked.stderr) == (afresh.returncode, afresh.stderr)
    assert forked.returncode == 1 and "unplanned.json" in forked.stderr

    assert warm.VARIABLE not in os.environ
    monkeypatch.setenv(warm.VARIABLE, address)
    assert "the process that starts jobs was killed" in start("report/unplanned").stderr


def test_software_must_be_as_planned_both_now_and_when_it_was_loaded(tmp_path, monkeypatch):
    def install(version):
        (tmp_path / "toy-1.dist-info").mkdir(exist_ok=True)
        (tmp_path / "toy-1.dist-info/METADATA").write_text(f"Name: toy\nVersion: {version}\n\nVersion: 9\n")
        return Job("report", "0", "", {}, {}, [], {}, code.code_hash("report"), {"toy": version})

    monkeypatch.syspath_prepend(tmp_path)
    first = install("1.0")
    assert code.changed_software(first) == []
    second = install("2.0")
    assert code.changed_software(first) == code.changed_software(second) == ["the package toy"]
    monkeypatch.setattr(code, "file_hash", lambda _: "edited")
    assert "netagg's code" in code.changed_software(first)
    for name in code.package_names("summarise", required=True):
        assert code.installed_version(name) == metadata.version(name)


def test_figures_have_the_same_bytes_on_any_number_of_cores(tmp_path):
    def saved(count):
        (folder := tmp_path / str(count)).mkdir()
        with using_threads(count), Section("s", Draft(folder, {}), 3, 8) as section:
            for name in "abc":
                with section.figure(name, "", pd.DataFrame({"x": [1]})) as figure:
                    figure.subplots().set_title(f"Affine {name}")
        return {file.name: file.read_bytes() for file in folder.glob("published/*")}

    assert len(alone := saved(1)) == 9
    assert saved(3) == alone


def test_what_a_fork_fails_to_write_is_not_lost(tmp_path):
    parent, lost = os.getpid(), tmp_path / "lost"

    def write(name):
        if os.getpid() != parent:
            lost.touch()
            raise OSError
        while not lost.exists():
            time.sleep(0.01)
        (tmp_path / name).touch()

    writes = SideBySide(2)
    for name in "ab":
        writes.add(partial(write, name))
    writes.finish()
    assert {file.name for file in tmp_path.iterdir()} == {"a", "b", "lost"}
