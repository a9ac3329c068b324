"""Share a job's work among threads. Results come in order, so no value depends on how many there are."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool: ThreadPoolExecutor | None = None
_count = 1


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """The caller's own is one of them. Outside this block it is the only one, so a fork is safe there."""
    global _pool, _count
    _pool, _count = ThreadPoolExecutor(count - 1) if count > 1 else None, count
    try:
        yield
    finally:
        if _pool:
            _pool.shutdown(cancel_futures=True)
        _pool, _count = None, 1


def cores() -> int:
    """How many the job may keep busy."""
    return _count


class Tasks(Generic[Result]):
    """Calls that other threads may make meanwhile. Whoever would wait for one makes another instead."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Future[Result], Callable[[], Result]]] = deque()

    def add(self, call: Callable[[], Result]) -> list[Result]:
        """Gives the results that are due. Only a few calls are held at a time."""
        if not _pool:
            return [call()]
        self._waiting.append((_pool.submit(call), call))
        return self.finish(_count + 2)

    def finish(self, leave: int = 0) -> list[Result]:
        waiting, results = self._waiting, []
        while waiting and (len(waiting) > leave or waiting[0][0].done()):
            if waiting[0][0].done() or not self._take_one():
                results.append(waiting.popleft()[0].result())
        return results

    def _take_one(self) -> bool:
        for place, (future, call) in enumerate(self._waiting):
            if future.cancel():
                made: Future[Result] = Future()
                self._waiting[place] = made, call
                try:
                    made.set_result(call())
                except Exception as error:  # An earlier call's failure comes first.
                    made.set_exception(error)
                return True
        return False


def spread(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`. The items are made in the caller's thread, a few ahead of the results."""
    tasks: Tasks[Result] = Tasks()
    for item in items:
        yield from tasks.add(partial(function, item))
    yield from tasks.finish()
