"""Run a command in the project's environment, which is first built from the lock file if need be.

python3 scripts/env.py snakemake --cores all

With --lowest before the command, a second environment holds the lowest versions that pyproject.toml allows.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
LOCK = CHECKOUT / "envs" / "requirements.lock"
PROJECT = CHECKOUT / "pyproject.toml"


def lowest_versions() -> list[str]:
    """Exact pins, since a resolver would quietly pass over a lower bound that cannot be installed."""
    dependencies = declared()["dependencies"]
    if unbounded := [dependency for dependency in dependencies if ">=" not in dependency]:
        sys.exit(f"{PROJECT.name} gives no lower bound for {', '.join(unbounded)}.")
    return [dependency.replace(">=", "==") for dependency in dependencies]


def declared() -> dict[str, Any]:
    import tomllib  # Not at the top, where it would stop an older Python before it is told why.

    return dict(tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"])


def build(environment: Path, *installs: list[str | Path], optional: list[str | Path] | None = None) -> None:
    stamp = environment / "built-from"
    wanted = hashlib.sha256(LOCK.read_bytes() + PROJECT.read_bytes() + bytes(CHECKOUT)).hexdigest()
    if stamp.is_file() and stamp.read_text() == wanted:
        return
    print(f"Building {environment}. This takes a minute or two.", file=sys.stderr)
    venv.create(environment, with_pip=True, symlinks=True)
    for install in installs:
        if subprocess.call(install):
            sys.exit("The environment could not be built. The installer's message is above.")
    if optional and subprocess.call(optional):
        print("This system has no build of the `party` extra. All else works without it.", file=sys.stderr)
    stamp.write_text(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036  This script is what an older Python meets first.
        sys.exit("netagg needs Python 3.11 or later.")
    environment, command = CHECKOUT / ".venv", sys.argv[1:]
    is_lowest = command[:1] == ["--lowest"]
    if is_lowest:
        environment, command = environment / "lowest", command[1:]
    pip = [environment / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-deps"]
    if is_lowest:
        uv = [environment / "bin" / "uv", "pip", "install", "--quiet", "--python", environment]
        build(
            environment,
            [*pip, "--constraint", LOCK, "uv"],
            [*uv, *lowest_versions(), "--editable", f"{CHECKOUT}[dev]"],
        )
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # uv leaves compiling to the first import.
    else:
        party = [each.replace(">=", "==") for each in declared()["optional-dependencies"]["party"]]
        build(
            environment,
            [*pip, "--no-compile", "--requirement", LOCK],
            # pip would compile on one core, and the packages' own tests too.
            [pip[0], "-m", "compileall", "-qq", "-j0", "-x", "/tests?/", environment / "lib"],
            [*pip, "--no-build-isolation", "--editable", CHECKOUT],
            optional=[*pip[:-1], *party],
        )
    if command:
        os.environ["PATH"] = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
        os.environ["VIRTUAL_ENV"] = str(environment)
        os.execvp(command[0], command)
