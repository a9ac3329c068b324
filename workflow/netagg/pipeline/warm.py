"""Fork local jobs from a process that has loaded the numerical packages, which takes longer than a small job.

A rule's command stays as it is. `launch.py` hands its ref and its output streams to the server that
`NETAGG_SERVER` names, and waits for the exit status. With none, as on a cluster, it runs the job itself.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

VARIABLE = "NETAGG_SERVER"
_LOADED_LATE = {
    "evaluate": ["pandas"],
    "social": ["seaborn"],
    "summarise": ["netagg.report.relay.section", "networkx"],
}
"""What a rule's step, or the summary of its study, loads only once it runs."""


@contextmanager
def serving(launcher: Path, rules: Sequence[str]) -> Iterator[None]:
    """Inside the block, jobs are forked. `rules` are those that will run, in order."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address = f"{folder}/jobs"
        if len(os.fsencode(address)) > 100:  # The most that a socket's path may have.
            yield
            return
        listener.bind(address)
        listener.listen(1024)
        command = [sys.executable, "-P", str(launcher), "--serve", str(listener.fileno()), *rules]
        server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        listener.close()  # Or a job would wait for ever on a server that has died.
        os.environ[VARIABLE] = address
        try:
            yield
        finally:
            del os.environ[VARIABLE]
            server.kill()
            server.communicate()


def serve(descriptor: str, *rules: str) -> None:
    """Load each rule's packages while no job waits. It ends when the workflow closes its input."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener, waiting = socket.socket(fileno=int(descriptor)), list(rules)
    while sys.stdin not in (ready := select.select([listener, sys.stdin], [], [], 0 if waiting else None)[0]):
        if not ready:
            _load(waiting.pop(0))
            continue
        with listener.accept()[0] as connection:
            ref, streams, _, _ = socket.recv_fds(connection, 1024, 2)
            if (rule := ref.decode().partition("/")[0]) in waiting:
                _load(waiting.pop(waiting.index(rule)))
            if ref and not os.fork():
                listener.close()
                _run(connection, ref.decode(), streams)
            for stream in streams:
                os.close(stream)


def _load(rule: str) -> None:
    with suppress(Exception):  # What fails to load fails again in the job, which reports it.
        import_module("netagg.pipeline.steps.runner")
        import_module(f"netagg.pipeline.steps.{rule}")
        for module in _LOADED_LATE.get(rule, ()):
            import_module(module)
        if rule in ("pooled", "stage"):  # numba sets itself up at the first call.
            import numpy as np

            from netagg.models.solver import minimise

            minimise([np.ones(2)], np.arange(2.0))


def _run(connection: socket.socket, ref: str, streams: Sequence[int]) -> None:
    """The job ends with the command that asked for it, so killing that works as ever."""
    from netagg.pipeline.steps.runner import main

    def end_with_command() -> None:
        connection.recv(1)
        os._exit(1)

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number, stream in enumerate(streams, start=1):
            os.dup2(stream, number)
        threading.Thread(target=end_with_command, daemon=True).start()
        connection.sendall(bytes([main(ref)]))
    finally:
        os._exit(0)
