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
    others = np.count_nonzero(ordered != median)
    tied = bool(2 * others <= len(ordered))
    if others < _SAMPLE // 10 and len(ordered) < len(column):
        ordered = np.sort(np.append(_sample(column[column != median]), median))
    distance, changes = _distance(ordered, median), ordered[1:] != ordered[:-1]
    values = ordered if np.count_nonzero(changes) == len(changes) else ordered[np.append(True, changes)]
    # A far code can fill most rows, or most of those that are not zero. It is still only one value.
    middle = float(values[(len(values) - 1) // 2])
    if distance > 1e3 * abs(middle) and len(values) > 2:
        nearer = _distance(values, middle)
        if distance > 1e3 * nearer:
            return Typical(middle, nearer, tied, values)
    return Typical(median, distance, tied, values)


def _sample(column: np.ndarray) -> np.ndarray:
    return column[:: (len(column) - 1) // _SAMPLE + 1 or 1]


def _distance(values: np.ndarray, middle: float) -> float:
    """The lower median of those that are not 0, since the mean of an ordinary one and a far one is far."""
    distances = np.abs(values - middle)
    place = len(values) - 1 - np.count_nonzero(values != middle) // 2
    distances.partition(place)
    return float(distances[place])
