"""A text's indicators, held as one column of codes. Code that knows nothing of this can still index them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netagg.models.padded.columns import Padded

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

    def __abs__(self) -> "Level":
        return self


Column = np.ndarray | Level | Padded
Columns = Sequence[Column]


def grouped(columns: Iterable[Column]) -> Iterator[np.ndarray | Padded | Text]:
    """With each text in place of its levels."""
    for column in columns:
        if not isinstance(column, Level):
            yield column
        elif not column.place:
            yield column.text


def split(columns: Columns) -> tuple[dict[int, np.ndarray | Padded], list[tuple[slice, Text]]]:
    """The arrays by their places, and each text with the places of its levels."""
    arrays, texts, place = {}, [], 0
    while place < len(columns):
        if isinstance(column := columns[place], Level):
            texts.append((slice(place, place + column.text.none), column.text))
            place += column.text.none
        else:
            arrays[place], place = column, place + 1
    return arrays, texts


def dense(columns: Iterable[Column]) -> list[np.ndarray]:
    return list(map(np.asarray, columns))


def rearranged(columns: Iterable[Column], change: Callable[[np.ndarray], np.ndarray]) -> Iterator[Column]:
    """`change` picks or reorders rows. Levels stay levels, and so does padding while it has any rows."""
    before = after = np.empty(0, np.intp)
    for each in grouped(columns):
        if isinstance(each, Text):
            yield from Text(change(each.codes), each.shares).levels()
        elif isinstance(each, Padded):
            if each.codes is not before:
                before, after = each.codes, change(each.codes)
                padded = after.min(initial=0) < 0
            yield each.at(after) if padded else each.values[after]
        else:
            yield change(each)


def at_rows(columns: Iterable[Column], rows: slice | np.ndarray) -> list[Column]:
    return list(rearranged(columns, lambda values: values[rows]))
