"""A column with the prior's rows, which are not held: all are zero but those of its own term."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, slots=True)
class Padded:
    """Code that knows nothing of this can still index it."""

    codes: np.ndarray
    """For each row, its place in `values`, or `~term` if it is the prior's. All columns share them."""
    values: np.ndarray
    term: int
    unit: float

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        codes = self.codes[rows]
        return np.where(codes >= 0, self.values.take(codes, mode="clip"), self.unit * (codes == ~self.term))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self[:]

    def __abs__(self) -> "Padded":
        return Padded(self.codes, np.abs(self.values), self.term, self.unit)

    def at(self, codes: np.ndarray) -> "Padded":
        return Padded(codes, self.values, self.term, self.unit)


def padded_among(columns: Sequence[Any]) -> range:
    """The places of an agent's own columns, which follow any intercept, if they are padded."""
    for start, first in enumerate(columns[:2]):
        if isinstance(first, Padded):
            stop = start
            while stop < len(columns) and getattr(columns[stop], "codes", None) is first.codes:
                stop += 1
            return range(start, stop)
    return range(0)
