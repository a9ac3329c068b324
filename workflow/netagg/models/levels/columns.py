"""A text's indicators, held as one column of codes. Code that knows nothing of this can still index them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

FEWEST = 16
"""A text with fewer indicators has an array for each."""


@dataclass(frozen=True, eq=False)
class Text:
    codes: np.ndarray
    """Each row's indicator, or else `none` or `unseen`."""
    shares: np.ndarray
    """What each indicator holds in an `unseen` row. No such row is ever fitted."""

    @property
    def none(self) -> int:
        return len(self.shares)

    @property
    def unseen(self) -> int:
        return len(self.shares) + 1

    def levels(self) -> list["Level"]:
        return [Level(self, place) for place in range(len(self.shares))]

    def scores(self, weights: np.ndarray, rows: int) -> np.ndarray:
        """The weighted sum of the indicators. The last axis of `weights` runs over them."""
        average = np.sum(weights * self.shares, axis=-1, keepdims=True)
        return np.concatenate([weights, np.zeros_like(average), average], axis=-1).take(self.codes[:rows], -1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each level's sum of `values`, whose last axis runs over the first rows."""
        codes, count = self.codes[: values.shape[-1]], self.none
        sums = [np.bincount(codes, row, count)[:count] for row in values.reshape(-1, len(codes))]
        return np.reshape(sums, (*values.shape[:-1], count))


@dataclass(frozen=True, eq=False, slots=True)
class Level:
    """One indicator. Among other columns, a text's levels always stand together and in order."""

    text: Text
    place: int

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        values = np.zeros(self.text.unseen + 1)
        values[self.place], values[-1] = 1.0, self.text.shares[self.place]
        return values.take(self.text.codes[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self[:]


Column = np.ndarray | Level
Columns = Sequence[Column]


def grouped(columns: Iterable[Column]) -> Iterator[np.ndarray | Text]:
    """With each text in place of its levels."""
    for column in columns:
        if not isinstance(column, Level):
            yield column
        elif not column.place:
            yield column.text


def split(columns: Columns) -> tuple[dict[int, np.ndarray], list[tuple[slice, Text]]]:
    """The arrays by their places, and each text with the places of its levels."""
    arrays, texts = {}, []
    for place, column in enumerate(columns):
        if not isinstance(column, Level):
            arrays[place] = column
        elif not column.place:
            texts.append((slice(place, place + column.text.none), column.text))
    return arrays, texts


def dense(columns: Iterable[Column]) -> list[np.ndarray]:
    return list(map(np.asarray, columns))


def rearranged(columns: Iterable[Column], change: Callable[[np.ndarray], np.ndarray]) -> Iterator[Column]:
    """`change` picks or reorders rows. Levels stay levels."""
    for each in grouped(columns):
        yield from (
            Text(change(each.codes), each.shares).levels() if isinstance(each, Text) else [change(each)]
        )


def at_rows(columns: Iterable[Column], rows: slice | np.ndarray) -> list[Column]:
    return list(rearranged(columns, lambda values: values[rows]))


def products(columns: Columns, values: np.ndarray) -> np.ndarray:
    """Each column's inner product with `values`, on the first rows. The last axis runs over the columns."""
    rows, sums = values.shape[-1], np.empty((*values.shape[:-1], len(columns)))
    arrays, texts = split(columns)
    for place, column in arrays.items():
        sums[..., place] = values @ column[:rows]
    for places, text in texts:
        sums[..., places] = text.sums(values)
    return sums


def sizes_of(columns: Columns, row_weights: np.ndarray) -> np.ndarray:
    """Each column's root mean square on the first rows, once those are multiplied by their weights."""
    arrays, texts = split(columns)
    squares, sums = row_weights**2, np.empty(len(columns))
    for place, column in arrays.items():
        sums[place] = np.einsum("i,i,i", *[column[: len(squares)]] * 2, squares)
    for places, text in texts:
        sums[places] = text.sums(squares)
    return np.sqrt(sums / len(squares))
