"""Failures whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class NetaggError(Exception):
    """A failure with a cause in plain words."""


class InputError(NetaggError, ValueError):
    """A setting or a file that cannot be used. `key` is the dotted key within the study."""

    def __init__(self, cause: str, key: str = "") -> None:
        super().__init__(f"{key}: {cause}" if key else cause)
        self.cause = cause
        self.key = key


@contextmanager
def in_study(name: str) -> Iterator[None]:
    """Name the study in any failure."""
    try:
        yield
    except NetaggError as error:
        error.args = (f"study {name!r}: {error}",)
        raise
