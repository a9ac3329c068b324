"""A job that is forked from the server reports as one that starts afresh."""

import os
import subprocess
import sys

from netagg.pipeline import launch, warm


def start(ref):
    return subprocess.run([sys.executable, "-P", launch.__file__, ref], capture_output=True, text=True)


def test_a_failure_has_the_same_status_and_words_either_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(warm.VARIABLE, raising=False)
    afresh = start("report/unplanned")
    with warm.serving(launch.__file__, ["no_such_step", "report"]):
        address, forked = os.environ[warm.VARIABLE], start("report/unplanned")
    assert (forked.returncode, forked.stderr) == (afresh.returncode, afresh.stderr)
    assert forked.returncode == 1 and "unplanned.json" in forked.stderr

    assert warm.VARIABLE not in os.environ
    monkeypatch.setenv(warm.VARIABLE, address)
    assert "the process that starts jobs was killed" in start("report/unplanned").stderr
