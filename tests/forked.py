"""A command in a fork of a process that has loaded the packages, which is most of a small run.

The command itself, Snakemake and the jobs run as ever. Tests of how processes start and end use
`Project.start`, which gives them a fresh Python.
"""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from runpy import run_module, run_path
from unittest.mock import patch

_HERE = Path(__file__).parent
_PRELOADING = "NETAGG_TESTS_PRELOAD"


def _preload():
    run_path(str(_HERE.parent / "workflow/netagg/pipeline/launch.py"))["load_package"]()
    from netagg.pipeline import warm

    for step in sorted(warm.LAUNCHER.parent.glob("steps/[a-z]*.py")):
        list(warm._load(step.stem))
    for module in ("snakemake.cli", "snakemake.workflow", "netagg.cli.main", "netagg.pipeline.plan.build"):
        __import__(module)
    __import__("matplotlib.style")
    gc.freeze()


class _JobServer:
    """In place of the Python that a run starts to fork its jobs from."""

    def __init__(self, command, *_, **__):
        from netagg.pipeline.warm import serve

        orders, own_end = os.pipe()
        if not (pid := os.fork()):
            try:
                os.dup2(orders, 0)
                os.close(own_end)
                serve(os.dup(int(command[-1])))
            finally:
                os._exit(0)
        os.close(orders)
        self.pid, self.stdin = pid, os.fdopen(own_end, "wb", buffering=0)

    def __enter__(self):
        return self

    def kill(self):
        os.kill(self.pid, 9)

    def __exit__(self, *_):
        self.stdin.close()
        os.waitpid(self.pid, 0)


def _blank_files(_figure, *files):
    for file in files:
        file.write_text("<svg/>")


def _main(module, arguments, folder, environment, streams, saves_figures):
    from netagg.cli.main import main
    from netagg.pipeline import warm
    from netagg.report import section

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment | {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS")})
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), number)
    sys.stdin, sys.argv = os.fdopen(0, closefd=False), [module, *arguments]
    if (
        module == "snakemake"
    ):  # It has threads by the time that it starts the jobs' server, so that is no fork.
        run_module(module, run_name="__main__", alter_sys=True)
        return
    if not saves_figures:
        section.save_figure = _blank_files
    with patch.object(warm, "subprocess", Popen=_JobServer):
        main()


@cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with patch.dict(os.environ, {"PYTHONPATH": str(_HERE), _PRELOADING: "1"}):
        forkserver.ensure_running()
    return context


def run(module, arguments, folder, environment, answer, saves_figures):
    """As `subprocess.run` with captured text."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "error")]
        for path, text in zip(streams, (answer, "", ""), strict=True):
            path.write_text(text)
        process = _context().Process(
            target=_main, args=(module, arguments, folder, environment, streams, saves_figures)
        )
        process.start()
        process.join(600)
        process.kill()
        process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, *map(Path.read_text, streams[1:]))


if os.environ.pop(_PRELOADING, None):
    _preload()
