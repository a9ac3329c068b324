"""Failures whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class NetaggError(Exception):
    """Any failure of netagg's. Its text is the cause, in plain words.

    >>> issubclass(netagg.InputError, netagg.NetaggError)
    True
    """


class InputError(NetaggError, ValueError):
    """A setting or a file that cannot be used.

    Attributes:
        cause: What is wrong, and how to mend it.
        key: The dotted key within the study, or else empty.

    >>> print(netagg.InputError("there is no column 'y'.", "data.label"))
    data.label: there is no column 'y'.
    """

    def __init__(self, cause: str, key: str = "") -> None:
        super().__init__(f"{key}: {cause}" if key else cause)
        self.cause = cause
        self.key = key


class UntrustedError(InputError):
    """Stored code or pickles are needed, and the user has not allowed them."""


class UserCodeError(NetaggError):
    """A failure within the code that a `use` names. Its text has that code's own traceback."""


@contextmanager
def on_behalf_of(who: str) -> Iterator[None]:
    """Name the agent, or other model, in any failure of a user's code."""
    try:
        yield
    except UserCodeError as error:
        error.args = (f"{who}: {error}",)
        raise


@contextmanager
def in_study(name: str) -> Iterator[None]:
    """Name the study in any failure."""
    try:
        yield
    except NetaggError as error:
        error.args = (f"study {name!r}: {error}",)
        raise
