"""From Python's values to the plain data of a config."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any


def plain(value: Any) -> Any:
    """Arrays, tuples and ranges become lists, and paths text. Other objects stay."""
    if type(value) is str:
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, PathLike):
        return fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value
