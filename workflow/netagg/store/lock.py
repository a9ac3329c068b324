"""One writer to a results folder at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from netagg.errors import NetaggError
from netagg.store.folder import Store, refs_in
from netagg.store.leftovers import bring_back


@contextmanager
def locked(store: Store) -> Iterator[None]:
    """Hold the operating system's lock, which ends with the process however that ends."""
    from filelock import FileLock, Timeout

    store.check_format()
    store.check_unclaimed()
    store.work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(store.work / "lock", timeout=0, thread_local=False):
            bring_back(store)
            yield
    except Timeout:
        cause = f"another netagg run or command is using {store.root.resolve()}. Wait for it to end."
        raise NetaggError(cause) from None


def release_held(store: Store) -> None:
    """Any command does this where it can, so that a copy without `.work` is whole."""
    if refs_in(store.held):
        with suppress(NetaggError, OSError), locked(store):
            pass
