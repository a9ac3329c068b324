"""Run a command in the project's environment, which is first built from the lock file if need be.

python3 scripts/env.py snakemake --cores all
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
ENVIRONMENT = CHECKOUT / ".venv"
LOCK = CHECKOUT / "envs" / "requirements.lock"
PYTHON = ENVIRONMENT / "bin" / "python"


def build() -> None:
    stamp = ENVIRONMENT / "built-from"
    wanted = hashlib.sha256(
        LOCK.read_bytes() + (CHECKOUT / "pyproject.toml").read_bytes() + bytes(CHECKOUT)
    ).hexdigest()
    if stamp.is_file() and stamp.read_text() == wanted:
        return
    print(f"Building {ENVIRONMENT} from {LOCK.name}. This takes a minute or two.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
    for what in (["--requirement", str(LOCK)], ["--no-build-isolation", "--editable", str(CHECKOUT)]):
        if subprocess.call([str(PYTHON), "-m", "pip", "install", "--quiet", "--no-deps", *what]):
            sys.exit("pip could not build the environment. Its message is above.")
    stamp.write_text(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036  This script is what an older Python meets first.
        sys.exit("netagg needs Python 3.11 or later.")
    build()
    if command := sys.argv[1:]:
        os.environ["PATH"] = f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}"
        os.environ["VIRTUAL_ENV"] = str(ENVIRONMENT)
        os.execvp(command[0], command)
