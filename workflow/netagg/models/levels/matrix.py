"""Numbers and levels as a matrix with a row for each, and as much of an array's interface as fits need."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from netagg.models import kernels
from netagg.models.levels.columns import Column, Columns, Level, at_rows, dense, split
from netagg.models.levels.sums import level_sums, products
from netagg.models.padded.matrix import Transposed
from netagg.models.solver import combine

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
        self.columns, self.rows = at_rows(columns, np.s_[:rows]), rows
        arrays, self.texts = split(self.columns)
        self.numbers, self.places = dense(arrays.values()), np.array(list(arrays), dtype=np.intp)
        """Of the columns that are no levels."""

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, chosen: slice | np.ndarray) -> "np.ndarray | Matrix":
        return stack([self.columns[place] for place in np.arange(len(self))[chosen]], self.rows)

    def __rmatmul__(self, weights: np.ndarray) -> np.ndarray:
        return combine(self.columns, weights, self.rows)

    @property
    def T(self) -> Transposed:
        return Transposed(partial(products, self.columns))

    def quadratic(self, symmetric: np.ndarray) -> np.ndarray:
        """For each row x of the data, x'Sx. Between two levels of one text, S is not read."""
        doubled = 2 * symmetric[self.places]
        doubled[:, self.places] /= 2
        total = np.zeros(self.rows)
        for column, weights in zip(self.numbers, doubled, strict=True):
            total += column * (weights @ self)
        for places, text in self.texts:
            total += text.scores(symmetric.diagonal()[places], self.rows)
        for (places, text), (across, other) in combinations(self.texts, 2):
            total += 2 * np.pad(symmetric[places, across], (0, 1))[text.codes, other.codes]
        return total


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
        *others, (wide, widest) = texts = sorted(matrix.texts, key=lambda each: each[1].none)
        rest = np.concatenate([matrix.places, *(np.r_[places] for places, _ in others)])
        ends = np.cumsum([len(matrix.places), *(text.none for _, text in texts)])
        spans = {text: slice(*at) for (_, text), at in zip(texts, pairwise(ends), strict=True)}
        upper = np.zeros((len(rest), ends[-1]))
        # Each text has two more places here, for the rows that have none of its levels.
        firsts, spare = ends[:-1] + 2 * np.arange(len(texts)), np.zeros((ends[0], ends[-1] + 2 * len(texts)))
        codes = kernels.addresses([text.codes.view(float) for text in spans], matrix.rows)
        columns = kernels.addresses(matrix.numbers, matrix.rows)
        kernels.weighted_products(columns, weights, np.column_stack([codes, firsts]), spare)
        upper[: ends[0]] = np.delete(spare, np.add.outer(firsts + np.diff(ends), [0, 1]).ravel(), axis=1)
        for one, other in combinations(spans, 2):
            cells = np.bincount(one.codes * other.unseen + other.codes, weights, one.unseen * other.unseen)
            upper[spans[one], spans[other]] = cells.reshape(one.unseen, other.unseen)[:-1, :-1]
        for _, text in others:
            span = spans[text]
            upper[span, : span.start] = upper[: span.start, span].T
            np.fill_diagonal(upper[span, span], level_sums(text, weights))
        return cls(wide, rest, level_sums(widest, weights), upper[:, len(rest) :], upper[:, : len(rest)])

    def diagonal(self) -> np.ndarray:
        values = np.empty(len(self.of_wide) + len(self.rest))
        values[self.wide], values[self.rest] = self.of_wide, self.of_rest.diagonal()
        return values

    def whole(self) -> np.ndarray:
        square = np.diag(self.diagonal())
        square[np.ix_(self.rest, self.rest)] = self.of_rest
        square[self.rest, self.wide], square[self.wide, self.rest] = self.across, self.across.T
        return square
