"""The middle and the spread of a column's ordinary values, which no tail or far code can move."""

from typing import NamedTuple

import numpy as np

_SAMPLE = 5_000
"""Sorting a longer column would take as long as fitting it."""


class Typical(NamedTuple):
    median: float
    distance: float
    """The median distance from `median` among the values that differ from it, or 0 if none does."""
    tied: bool
    """Whether half of the values are equal, as in an indicator."""
    values: np.ndarray
    """The different values that were looked at, in order."""


def typical(column: np.ndarray) -> Typical:
    """Judged on evenly spaced rows. The column must have a value, and no NaN."""
    ordered = np.sort(_sample(column))
    median = float(ordered[(len(ordered) - 1) // 2])
    others = ordered[ordered != median]
    tied = 2 * len(others) <= len(ordered)
    if len(others) < _SAMPLE // 10 and len(ordered) < len(column):
        others = _sample(column[column != median])
        ordered = np.sort(np.append(others, median))
    distance, values = _distance(others, median), ordered[np.append(True, ordered[1:] != ordered[:-1])]
    # A far code can fill most rows, or most of those that are not zero. It is still only one value.
    middle = float(values[(len(values) - 1) // 2])
    if distance > 1e3 * abs(middle) and len(values) > 2:
        nearer = _distance(values[values != middle], middle)
        if distance > 1e3 * nearer:
            return Typical(middle, nearer, tied, values)
    return Typical(median, distance, tied, values)


def _sample(column: np.ndarray) -> np.ndarray:
    return column[:: (len(column) - 1) // _SAMPLE + 1 or 1]


def _distance(others: np.ndarray, middle: float) -> float:
    return _lower_median(np.abs(others - middle)) if len(others) else 0.0


def _lower_median(values: np.ndarray) -> float:
    """One of the values, since the mean of an ordinary value and a far one is far."""
    place = (len(values) - 1) // 2
    return float(np.partition(values, place)[place])
