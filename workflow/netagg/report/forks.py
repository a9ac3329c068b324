"""Write files side by side. Matplotlib is not safe in threads, and would gain nothing from them."""

import os
from collections.abc import Callable
from functools import partial

Write = Callable[[], None]


class SideBySide:
    """At most 256 calls, whose only effect is on files. Forks make some while the caller adds more."""

    def __init__(self, cores: int) -> None:
        self._spare, self._writes, self._begun = cores - 1, list[Write](), 0
        self._forks: list[int] = []
        self._failed = False

    def add(self, write: Write) -> None:
        self._writes.append(write)
        self.wait(os.WNOHANG)
        if len(self._forks) < self._spare:
            self._forks.append(_forked(self._writes[self._begun]))
            self._begun += 1

    def finish(self) -> None:
        """This process and its forks each take the next of those that are left."""
        queue, inlet = os.pipe()
        os.write(inlet, bytes(range(self._begun, len(self._writes))))
        os.close(inlet)
        try:
            for _ in range(min(self._spare, len(self._writes) - self._begun - 1)):
                self._forks.append(_forked(partial(self._work, queue)))
            self._work(queue)
        finally:
            os.close(queue)
            self.wait()
        for write in self._writes if self._failed else ():  # Here, so that a failure has its usual cause.
            write()

    def wait(self, options: int = 0) -> None:
        for fork in self._forks.copy():
            ended, status = os.waitpid(fork, options)
            if ended:
                self._forks.remove(fork)
                self._failed |= bool(status)

    def _work(self, queue: int) -> None:
        while place := os.read(queue, 1):
            self._writes[place[0]]()


def _forked(work: Write) -> int:
    if process := os.fork():
        return process
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)
