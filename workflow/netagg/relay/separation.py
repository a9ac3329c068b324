"""Whether a finite maximum-likelihood fit exists."""

import numpy as np

from netagg.relay.network import Rows
from netagg.relay.solver import Columns, Solution, Unconverged, combine, minimise


def finite_fit(columns: Columns, label: np.ndarray) -> Solution | None:
    """The maximum-likelihood fit, or None where the columns separate the classes."""
    try:
        if (solution := minimise(columns, label, steps=25)).proved_finite:
            return solution
    except Unconverged:
        pass
    return None if _separable(columns, label) else minimise(columns, label)


def separating_features(rows: Rows, label: np.ndarray) -> list[str]:
    """The features that separate some rows on their own."""

    def ordered(column: np.ndarray, count: int) -> bool:
        """Whether a threshold, which is 0 without an intercept, has no class on both sides of it."""
        values, positive = column[:count], label[:count] > 0
        cut = [] if rows.intercept else [0.0]
        ones, zeros = np.append(values[positive], cut), np.append(values[~positive], cut)
        return not (len(ones) and len(zeros)) or zeros.max() <= ones.min() or ones.max() <= zeros.min()

    def separates(column: np.ndarray) -> bool:
        column = column[: len(label)]
        # The first few rows already clear most columns.
        if not (ordered(column, min(256, len(label))) and ordered(column, len(label))):
            return False
        return bool(np.ptp(column) if rows.intercept else column.any())

    # The sum of a feature's indicators stands for its reference level.
    return [
        name
        for name, columns in rows.features.items()
        if any(map(separates, columns)) or (len(columns) > 1 and separates(sum(columns[1:], columns[0])))
    ]


def _separable(columns: Columns, label: np.ndarray) -> bool:
    """Whether some direction helps a row and harms none, by a linear programme over the rows that bind."""
    from scipy.optimize import linprog

    count, sign = len(label), 2 * label - 1
    columns = _evened([column[:count] for column in columns])
    row_size = np.zeros(count)
    for column in columns:
        np.maximum(row_size, np.abs(column), out=row_size)
    factor = sign / np.where(row_size > 0, row_size, 1.0)
    gain = np.array([column @ factor for column in columns])
    binding = np.arange(0, count, max(1, count // (500 + 4 * len(columns))))
    while True:
        margins = np.array([column[binding] for column in columns]).T * factor[binding, None]
        options = {"primal_feasibility_tolerance": 1e-10}
        answer = linprog(-gain, -margins, np.zeros(len(binding)), bounds=(-1, 1), options=options)
        if not answer.success:
            raise Unconverged(
                "could not decide whether the classes are separated. Try `fit: {prior: always}`."
            )
        margin = combine(columns, answer.x, count) * factor
        harmed = np.setdiff1d(np.flatnonzero(margin < -1e-10), binding)
        if not len(harmed):
            return bool(margin.max() > 1e-6)
        binding = np.append(binding, harmed[np.argsort(margin[harmed])[:500]])


def _evened(columns: Columns) -> list[np.ndarray]:
    """The same span with typical values near 1, so that an outlier cannot hide the other rows."""
    constant = [bool(column[0]) and column.min() == column.max() for column in columns]
    evened = []
    for column, is_constant in zip(columns, constant, strict=True):
        shifted = column - np.median(column) if any(constant) and not is_constant else column
        sizes = np.abs(shifted[shifted != 0])
        evened.append(shifted / np.median(sizes) if len(sizes) else shifted)
    return evened
