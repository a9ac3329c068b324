"""Pickle a user's fitted estimators for others: without this machine's paths, and never with their rows."""

import io
import pickle
from collections.abc import Collection
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

_ROW_ATTRIBUTES = {"_fit_X", "X_fit_", "X_train_", "support_vectors_", "component_indices_"}
"""Under which scikit-learn's neighbours, kernel methods and Gaussian processes keep some or all rows."""


class _Pathless(cloudpickle.Pickler):
    """A function that is pickled whole names its file, of which only the last part is kept."""

    def persistent_id(self, part: Any) -> str | None:
        is_source = type(part) is str and part.endswith(".py") and Path(part).is_absolute()
        return Path(part).name if is_source else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> str:
        return name


def dumps(value: Any) -> bytes:
    _Pathless(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def loads(pickled: bytes) -> Any:
    return _Unpickler(io.BytesIO(pickled)).load()


class _Search(cloudpickle.Pickler):
    """Pickling visits all that a pickle would hold, however it is nested."""

    def __init__(self, counts: Collection[int]) -> None:
        super().__init__(io.BytesIO())
        self.counts, self.found = counts, ""

    def persistent_id(self, part: Any) -> str | None:
        if type(part).__module__ == "sklearn.tree._tree":  # Its nodes can be as many as the rows by chance.
            return "skipped"
        if type(part) is dict and (names := _ROW_ATTRIBUTES & part.keys()):
            self.found = self.found or f"`{min(names)}`"
        elif lengths := set(_shape(part)).intersection(self.counts):
            self.found = self.found or f"an array of {min(lengths):,} entries, one for each row"
        return "skipped" if self.found else None


def _shape(part: Any) -> tuple[int, ...]:
    """Of an array of numbers, a table, a sparse matrix or a list of rows."""
    if isinstance(part, np.ndarray):
        return part.shape if part.dtype.kind in "fiu" else ()
    if type(part) is list:
        return (len(part),) if part and isinstance(part[0], list | tuple | np.ndarray) else ()
    return shape if type(shape := getattr(part, "shape", ())) is tuple else ()


def rows_kept(estimator: Any, counts: Collection[int]) -> str:
    """Where an estimator keeps its training rows, in words, or nothing. `counts` are how many there were."""
    search = _Search(counts)
    search.dump(estimator)
    return search.found
