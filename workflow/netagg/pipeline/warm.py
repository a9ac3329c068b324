"""Fork local jobs from a process that has loaded the numerical packages, which takes longer than a small job.

A rule's command stays as it is. `launch.py` hands its ref and its output streams to the server that
`NETAGG_SERVER` names, and waits for the exit status. With none, as on a cluster, it runs the job itself.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

VARIABLE = "NETAGG_SERVER"
LAUNCHER = Path(__file__).with_name("launch.py")
_FITTING = ["netagg.models.learners.compiled", "netagg.models.learners.ridge", "netagg.models.channels.logit"]
_ALSO = {
    "pooled": _FITTING,
    "stage": _FITTING,
    "evaluate": ["pandas"],
    "social": ["seaborn"],
    "summarise": [
        *("pandas", "matplotlib", "matplotlib.axes", "matplotlib.figure", "matplotlib.backends.backend_pdf"),
        "netagg.report.relay.section",
    ],
}
"""What a rule's step, or the summary of its study, loads once it runs. A job may wait on each piece."""


class Server:
    """The workflow's side."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._address, self._exit = "", ExitStack()

    def expect(self, rules: Sequence[str]) -> None:
        """Have it load these rules' packages, in this order, in place of any that it has yet to load."""
        if not self._address and os.environ.get(VARIABLE) != "off":
            self._start()
        if self._process and self._process.stdin:
            with suppress(BrokenPipeError):  # The first job says that it was killed.
                self._process.stdin.write(f"{json.dumps([str(Path.cwd()), rules])}\n".encode())

    def _start(self) -> None:
        self._address = f"{self._exit.enter_context(tempfile.TemporaryDirectory())}/jobs"
        if len(os.fsencode(self._address)) > 100:  # The most that a socket's path may have.
            return
        # Closed here, or a job would wait for ever on a server that has died.
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self._address)
            listener.listen(1024)
            command = [sys.executable, "-P", str(LAUNCHER), "--serve", str(listener.fileno())]
            self._process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        self._exit.enter_context(self._process)
        self._exit.callback(self._process.kill)

    def close(self) -> None:
        self._exit.close()
        self._process, self._address = None, ""

    @contextmanager
    def serving(self, rules: Sequence[str]) -> Iterator[None]:
        """Inside the block, jobs are forked. `rules` are those that will run here, in order."""
        if os.environ.get(VARIABLE) != "off":
            os.environ.pop(VARIABLE, None)  # That of a run which started this one.
        if rules:
            self.expect(rules)
        else:
            self.close()
        if is_serving := bool(self._process):
            os.environ[VARIABLE] = self._address
        try:
            yield
        finally:
            if is_serving:
                del os.environ[VARIABLE]
            self.close()


SERVER = Server()


def serve(descriptor: str) -> None:
    """Load each rule's packages while no job waits. It ends when the workflow closes its input."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener, orders = socket.socket(fileno=int(descriptor)), os.fdopen(0, "rb", buffering=0)
    waiting: dict[str, Iterator[bool]] = {}
    while True:
        ready = select.select([listener.fileno(), 0], [], [], 0 if waiting else None)[0]
        if 0 in ready:
            if not (order := orders.readline()):
                return
            folder, rules = json.loads(order)
            os.chdir(folder)
            waiting = {rule: _load(rule) for rule in rules}
        elif ready:
            with listener.accept()[0] as connection:
                ref, streams, _, _ = socket.recv_fds(connection, 1024, 2)
                list(waiting.pop(ref.decode().partition("/")[0], ()))
                if ref and not os.fork():
                    listener.close()
                    _run(connection, ref.decode(), streams)
                for stream in streams:
                    os.close(stream)
        elif not next(waiting[first := next(iter(waiting))], False):
            del waiting[first]


def _load(rule: str) -> Iterator[bool]:
    """One piece at each turn."""
    with suppress(Exception):  # What fails to load fails again in the job, which reports it.
        from netagg.pipeline.plan.code import note_software

        note_software(rule)
        for module in ("netagg.pipeline.steps.runner", *_ALSO.get(rule, ()), f"netagg.pipeline.steps.{rule}"):
            import_module(module)
            yield True
        if rule in ("pooled", "stage"):
            _load_kernels()


@cache
def _load_kernels() -> None:
    """numba sets itself up at the first call, and reads each kernel at that one's first."""
    import numpy as np

    from netagg.config.fit import Fit
    from netagg.models.learners import Inputs, learner_of
    from netagg.models.losses import loss_named

    for fit in (Fit(), Fit(penalty=1.0)):
        learner_of(fit, loss_named("binary")).fit(Inputs([np.ones(2)]), np.arange(2.0))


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
        connection.sendall(bytes([main(*ref.split())]))
    finally:
        os._exit(0)
