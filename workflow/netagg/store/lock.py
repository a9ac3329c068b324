"""One writer to a results folder at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from netagg.errors import NetaggError
from netagg.store.folder import Store
from netagg.store.leftovers import bring_back, held


@contextmanager
def locked(store: Store) -> Iterator[None]:
    """Hold the operating system's lock, which ends with the process however that ends."""
    from filelock import FileLock, Timeout

    store.check_format()
    store.check_unclaimed()
    store.work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(store.work / "lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise NetaggError(
            f"another netagg run or command is using {store.root.resolve()}. Wait for it to end."
        ) from None
    try:
        bring_back(store)
        yield
    finally:
        lock.release()


def release_held(store: Store) -> None:
    """Any command does this where it can, so that a copy without `.work` is whole."""
    if held(store):
        with suppress(NetaggError, OSError), locked(store):
            pass
