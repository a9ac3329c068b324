"""Failures whose message is meant for the user, and is shown without a traceback."""


class NetaggError(Exception):
    """A failure with a cause in plain words."""


class InputError(NetaggError, ValueError):
    """A setting or a file that cannot be used. `key` is the dotted key within the study."""

    def __init__(self, cause: str, key: str = "") -> None:
        super().__init__(f"{key}: {cause}" if key else cause)
        self.cause = cause
        self.key = key
