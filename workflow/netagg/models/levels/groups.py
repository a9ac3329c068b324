"""Products within each group of rows, whose cost follows the levels that the group has."""

import numpy as np
from numba import njit

from netagg.models.levels.matrix import Matrix


class Groups:
    """A matrix's rows in sparse form: a value and its column for each number and each text."""

    def __init__(self, matrix: Matrix, groups: np.ndarray) -> None:
        _, self.codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self._order, self._ends = np.argsort(groups, kind="stable"), np.cumsum(sizes)
        self._values = np.column_stack(
            [*matrix.numbers, *(text.codes < text.none for _, text in matrix.texts)]
        )
        self._values = self._values.astype(float, copy=False)
        self._places = np.empty(self._values.shape, np.uint32)
        self._places[:, : len(matrix.places)] = matrix.places
        for at, (places, text) in enumerate(matrix.texts, len(matrix.places)):
            self._places[:, at] = places.start + np.minimum(text.codes, text.none - 1)

    def pulled(self, symmetric: np.ndarray, push: np.ndarray) -> np.ndarray:
        """For each row x, x'S times the sum over its group of each row times its `push`."""
        return _pulled(self._values, self._places, self._order, self._ends, symmetric, push)


@njit(cache=True, nogil=True)
def _pulled(
    values: np.ndarray,
    places: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    symmetric: np.ndarray,
    push: np.ndarray,
) -> np.ndarray:
    pulled, pull, step = np.zeros(len(push)), np.zeros(len(symmetric)), np.zeros(len(symmetric))
    used, last_group, start = np.zeros(len(symmetric), np.uint32), np.full(len(symmetric), -1), 0
    for group, end in enumerate(ends):
        count = 0
        for row in order[start:end]:
            for j, place in enumerate(places[row]):
                if last_group[place] != group:
                    last_group[place], pull[place], used[count] = group, 0.0, place
                    count += 1
                pull[place] += values[row, j] * push[row]
        for place in used[:count]:
            total = 0.0
            for other in used[:count]:
                total += symmetric[place, other] * pull[other]
            step[place] = total
        for row in order[start:end]:
            for j, place in enumerate(places[row]):
                pulled[row] += values[row, j] * step[place]
        start = end
    return pulled
