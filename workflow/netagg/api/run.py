"""Run the workflow from Python."""

import inspect
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from netagg.api.plain import plain
from netagg.api.results import Results, load
from netagg.api.wire import Wired
from netagg.config.load import load_config
from netagg.errors import InputError, NetaggError
from netagg.store.folder import RESULTS

_AFTER_CAUSE = re.compile(r"\n(?:\n\n|RuleException:|WorkflowError:|Complete log|\[\w{3} \w{3} )")
"""Where Snakemake's own output goes on."""


def run(
    config: str | PathLike[str] | Mapping[str, Any],
    directory: str | PathLike[str] = ".",
    *,
    cores: int | None = None,
    profile: str | None = None,
) -> Results:
    """Run a config as `netagg run` does, in a process of its own, and print nothing.

    Args:
        config: A YAML file, or its keys as a dict. There, `use`, `model` or `channel` may be a class or
            function from a module. The run imports and versions that module's file as it is on disk.
        directory: The folder whose `results/` is written. A dict's relative paths start there.
        cores, profile: As `--cores` and `--profile`. By default it runs here, on all cores.
    Returns:
        The `Results`. A config that cannot be read raises `InputError`, and a failed job `NetaggError`.

    >>> study = {"data": {"kind": "hard", "k": 4, "rows": "infinite"}}
    >>> netagg.run({"studies": {"hard": study}}, "trial").agents("hard")["limit_excess"].iloc[-1].round(6)
    np.float64(3.2e-05)
    """
    folder = Path(directory).expanduser().resolve()
    if not isinstance(config, str | PathLike | Mapping):
        raise InputError(f"should be a YAML file or a dict, not {type(config).__name__}.", "config")
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if isinstance(config, Mapping):
                written = stack.enter_context(NamedTemporaryFile(dir=folder, prefix=".", suffix=".yaml"))
                written.write(json.dumps(_named(config, ""), ensure_ascii=False, indent=1).encode())
                written.flush()
                config = written.name
        except OSError as error:
            raise InputError(f"cannot write in {folder}: {error.strerror}.", "directory") from None
        file = Path(config).expanduser().resolve()
        load_config([file])
        options = {"cores": cores, "profile": profile}
        _command(
            [str(file), *(f"--{key}={each}" for key, each in options.items() if each is not None)], folder
        )
    return load(folder / RESULTS, trust=True)


def _named(value: Any, key: str) -> Any:
    """Plain data, in which code is named as a config names it."""
    if isinstance(value, Wired) and (value.path or value.layout.candidates):
        raise InputError("`memory`, `until` and greedy features need `wire`'s own arguments here.", key)
    if isinstance(value, Mapping):
        return {str(name): _named(item, f"{key}.{name}".lstrip(".")) for name, item in value.items()}
    if isinstance(value := plain(value), list):
        return [_named(item, key) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if (last := key.rpartition(".")[2]) not in ("use", "model", "channel"):
        raise InputError(f"a config cannot hold a {type(value).__name__}.", key)
    module, name = inspect.getmodule(value), getattr(value, "__qualname__", "")
    file = getattr(module, "__file__", None)
    if not module or not file or module.__name__ == "__main__" or getattr(module, name, None) is not value:
        raise InputError(
            "a run versions code by its file, so it takes a class or function from the top of a module, and "
            "no instance, lambda, or code of a notebook or of the running script. Move it to a file, as in "
            '{"use": "mine.py:Name", "with": {...}}. `netagg.fit` takes any object.',
            key,
        )
    alone = not module.__package__ and file.endswith(".py") and "-packages" not in Path(file).parent.name
    named = f"{Path(file).resolve() if alone else module.__name__}:{name}"
    return named if last == "use" else {"use": named}


def _command(arguments: list[str], folder: Path) -> None:
    """Snakemake changes a process's folder, logging and signal handlers, so it gets one of its own."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "netagg", "run", *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,  # So that an interrupt reaches it once, from a terminal or a notebook.
    ) as process:
        try:
            output = process.communicate()[0]
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
            process.communicate()
            raise
    if process.returncode:
        causes = [_AFTER_CAUSE.split(part)[0].strip() for part in f"\n{output}".split("\nnetagg: ")[1:]]
        ending = "\n".join([f"the run ended with status {process.returncode}:", *output.splitlines()[-20:]])
        raise NetaggError("\n".join(dict.fromkeys(causes)) or ending)
