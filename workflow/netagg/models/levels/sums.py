"""Sums over rows, for columns among which may be a text's levels."""

import numpy as np

from netagg.models import kernels
from netagg.models.levels.columns import Columns, Text, split
from netagg.models.padded.columns import padded_among
from netagg.models.padded.matrix import PaddedMatrix


def level_sums(text: Text, values: np.ndarray) -> np.ndarray:
    """Each level's sum of `values`, whose last axis runs over the first rows."""
    sums = np.zeros((*values.shape[:-1], text.unseen + 1))
    for row, into in zip(np.atleast_2d(values), np.atleast_2d(sums), strict=True):
        kernels.add_by_code(text.codes[: len(row)], np.ascontiguousarray(row), into)
    return sums[..., : text.none]


def products(columns: Columns, values: np.ndarray) -> np.ndarray:
    """Each column's inner product with `values`, on the first rows. The last axis runs over the columns."""
    if padded_among(columns):
        return PaddedMatrix(columns, values.shape[-1]).products(values)
    rows, sums = values.shape[-1], np.empty((*values.shape[:-1], len(columns)))
    arrays, texts = split(columns)
    for place, column in arrays.items():
        sums[..., place] = values @ column[:rows]
    for places, text in texts:
        sums[..., places] = level_sums(text, values)
    return sums


def sizes_of(columns: Columns, row_weights: np.ndarray) -> np.ndarray:
    """Each column's root mean square on the first rows, once those are multiplied by their weights."""
    if padded_among(columns):
        return np.sqrt(PaddedMatrix(columns, len(row_weights)).squares(row_weights**2) / len(row_weights))
    arrays, texts = split(columns)
    squares, sums, even = row_weights**2, np.empty(len(columns)), np.all(row_weights == 1)
    for place, column in arrays.items():
        weighted = column[: len(squares)] if even else column[: len(squares)] * row_weights
        sums[place] = weighted @ weighted
    for places, text in texts:
        sums[places] = level_sums(text, squares)
    return np.sqrt(sums / len(squares))
