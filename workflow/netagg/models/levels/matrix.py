"""Numbers and levels as a matrix with a row for each, and as much of an array's interface as fits need."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from netagg.models.levels.columns import Column, Columns, Level, Text, at_rows, split

_FEWEST_CELLS = 200_000


def worth_codes(columns: Columns, rows: int) -> bool:
    """Whether to fit on the codes. A small or wide table is quicker with an array for each level."""
    return len(columns) < rows and rows * sum(isinstance(each, Level) for each in columns) >= _FEWEST_CELLS


def stack(columns: Columns, rows: int) -> "np.ndarray | Matrix":
    """The first `rows` rows."""
    if worth_codes(columns, rows):
        return Matrix(columns, rows)
    return np.reshape([column[:rows] for column in columns], (-1, rows))


class Matrix:
    __array_ufunc__ = None  # So that `array @ matrix` comes here.

    def __init__(self, columns: Columns, rows: int) -> None:
        self._columns, self.rows = at_rows(columns, np.s_[:rows]), rows
        arrays, self.texts = split(self._columns)
        self.places = np.array(list(arrays), dtype=np.intp)
        """Of the `numbers`."""
        self.numbers = np.reshape(list(arrays.values()), (-1, rows))

    def __len__(self) -> int:
        return len(self._columns)

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def __getitem__(self, chosen: slice | np.ndarray) -> "np.ndarray | Matrix":
        return stack([self._columns[place] for place in np.arange(len(self))[chosen]], self.rows)

    def __rmatmul__(self, weights: np.ndarray) -> np.ndarray:
        scores = weights[..., self.places] @ self.numbers
        for places, text in self.texts:
            scores += text.scores(weights[..., places], self.rows)
        return np.asarray(scores)

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    def quadratic(self, symmetric: np.ndarray) -> np.ndarray:
        """For each row x of the data, x'Sx. Between two levels of one text, S is not read."""
        mixed = symmetric[np.ix_(self.places, self.places)] @ self.numbers
        total = np.zeros(self.rows)
        for places, text in self.texts:
            mixed += text.scores(2 * symmetric[self.places, places], self.rows)
            total += text.scores(symmetric.diagonal()[places], self.rows)
        for (places, text), (across, other) in combinations(self.texts, 2):
            total += 2 * np.pad(symmetric[places, across], (0, 1))[text.codes, other.codes]
        return np.asarray(total + np.einsum("ij,ij->j", mixed, self.numbers))


class _Transposed:
    __array_ufunc__ = None

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix

    def __rmatmul__(self, values: np.ndarray) -> np.ndarray:
        sums = np.empty((*values.shape[:-1], len(self._matrix)))
        sums[..., self._matrix.places] = values @ self._matrix.numbers.T
        for places, text in self._matrix.texts:
            sums[..., places] = text.sums(values)
        return sums


class Gram(NamedTuple):
    """The columns' weighted inner products. The widest text's among themselves are only a diagonal."""

    wide: slice
    """The places of its levels."""
    rest: np.ndarray
    """The places of all other columns."""
    of_wide: np.ndarray
    across: np.ndarray
    of_rest: np.ndarray

    @classmethod
    def of(cls, matrix: Matrix, weights: np.ndarray) -> "Gram":
        (wide, widest), *others = sorted(matrix.texts, key=lambda each: -each[1].none)
        weighted, texts = matrix.numbers * weights, [text for _, text in others]

        def against(text: Text, some: list[Text]) -> np.ndarray:
            return np.vstack([text.sums(weighted), *(_table(other, text, weights) for other in some)])

        rest = np.concatenate([matrix.places, *(np.r_[places] for places, _ in others)])
        square, start = np.zeros((len(rest), len(rest))), len(weighted)
        square[:start, :start] = weighted @ matrix.numbers.T
        for count, text in enumerate(texts):
            own, block = np.s_[start : start + text.none], against(text, texts[:count])
            square[:start, own], square[own, :start] = block, block.T
            np.fill_diagonal(square[own, own], text.sums(weights))
            start += text.none
        return cls(wide, rest, widest.sums(weights), against(widest, texts), square)

    def diagonal(self) -> np.ndarray:
        values = np.empty(len(self.of_wide) + len(self.rest))
        values[self.wide], values[self.rest] = self.of_wide, self.of_rest.diagonal()
        return values

    def whole(self) -> np.ndarray:
        square = np.diag(self.diagonal())
        square[np.ix_(self.rest, self.rest)] = self.of_rest
        square[self.rest, self.wide], square[self.wide, self.rest] = self.across, self.across.T
        return square


def _table(one: Text, other: Text, weights: np.ndarray) -> np.ndarray:
    """The summed weights for each pair of levels."""
    cells = np.bincount(one.codes * other.unseen + other.codes, weights, one.unseen * other.unseen)
    return cells.reshape(one.unseen, other.unseen)[:-1, :-1]
