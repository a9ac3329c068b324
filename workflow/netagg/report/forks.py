"""Write files side by side. Matplotlib is not safe in threads, and would gain nothing from them."""

import os
from collections.abc import Callable, Sequence


def write_side_by_side(writes: Sequence[Callable[[], None]], cores: int) -> None:
    """At most 256 calls, whose only effect is on files. This process and its forks each take the next."""
    queue, inlet = os.pipe()
    os.write(inlet, bytes(range(len(writes))))
    os.close(inlet)

    def work() -> None:
        while place := os.read(queue, 1):
            writes[place[0]]()

    forks = []
    try:
        for _ in range(min(cores, len(writes)) - 1):
            forks.append(_forked(work))
        work()
    finally:
        os.close(queue)
        failed = [fork for fork in forks if os.waitpid(fork, 0)[1]]
    for write in writes if failed else ():  # Here, so that a failure has its usual cause.
        write()


def _forked(work: Callable[[], None]) -> int:
    if process := os.fork():
        return process
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)
