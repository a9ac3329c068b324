import os

import pytest


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a command on the PATH that prints a fixed answer, or fails if that is None."""
    folder = tmp_path / "stand-ins"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def put(name, answer):
        script = folder / name
        script.write_text("#!/bin/sh\n" + ("exit 1" if answer is None else f"cat <<'END'\n{answer}\nEND\n"))
        script.chmod(0o755)

    for name in ("sacct", "scancel", "scontrol", "sinfo", "squeue"):
        put(name, None)
    return put
