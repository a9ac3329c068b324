"""Whether a finite maximum-likelihood fit exists."""

from collections.abc import Mapping, Sequence

import numpy as np

from netagg.models.learners import Inputs, Trained
from netagg.models.levels.columns import Level, Text, dense
from netagg.models.linear import MaximumLikelihood, pass_through, solved
from netagg.models.noise import EXACT, Noise, of_logit
from netagg.models.odds import with_first
from netagg.models.rank import evened, low_rank, real_basis
from netagg.models.softmax import all_apart
from netagg.models.solver import Columns, Unconverged, combine


def finite_fit(learner: MaximumLikelihood, inputs: Inputs, label: np.ndarray) -> Trained | None:
    """The maximum-likelihood fit, or None where the columns separate the classes."""
    columns, noises = inputs.columns, inputs.noises or [EXACT] * len(inputs.columns)
    rows = len(label)
    if (
        low_rank(noises, rows)
        and real_basis(dense(columns), noises, np.ones(rows)).to_columns.shape[1] == rows
    ):
        return None  # Each row can have any logits.
    try:
        start = pass_through(inputs, learner.loss)
        if (solution := learner.minimise(columns, label, start, noises, steps=25)).proved_finite:
            return solved(solution)
        if all_apart(solution.loss, len(label)):
            return None
    except Unconverged:
        pass
    return None if _separable(columns, noises, label, learner.loss.width + 1) else learner.fit(inputs, label)


def separating_features(features: Mapping[str, Columns], intercept: bool, label: np.ndarray) -> list[str]:
    """The features that separate some rows on their own."""
    classes = label.astype(np.intp)
    kinds = max(2, classes.max() + 1)

    def ordered(column: np.ndarray, count: int) -> bool:
        """Whether a threshold, 0 without an intercept, parts the classes into those below and those above."""
        lows = np.full(kinds, np.inf if intercept else 0.0)
        highs = -lows
        np.minimum.at(lows, classes[:count], column[:count])
        np.maximum.at(highs, classes[:count], column[:count])
        order = np.lexsort((highs, lows))
        return bool(np.any(np.maximum.accumulate(highs[order])[:-1] <= lows[order][1:]))

    def separates(column: np.ndarray) -> bool:
        column = column[: len(label)]
        # The first few rows already clear most columns.
        if not (ordered(column, min(256, len(label))) and ordered(column, len(label))):
            return False
        return bool(np.ptp(column) if intercept else column.any())

    def lacks_a_class(text: Text) -> bool:
        """The same for all of a text's indicators and their sum, from the rows of each level and class."""
        cells = np.bincount(text.codes[: len(label)] * kinds + classes, minlength=text.unseen * kinds)
        inside = cells.reshape(-1, kinds)[:-1]
        inside = np.vstack([inside, inside.sum(axis=0)])
        outside, lacking = np.bincount(classes, minlength=kinds) - inside, ~inside.all(axis=1)
        if intercept:
            lacking = (lacking | ~outside.all(axis=1)) & outside.any(axis=1)
        return bool(np.any(lacking & inside.any(axis=1)))

    def alone(columns: Columns) -> bool:
        if columns and isinstance(columns[0], Level):
            return lacks_a_class(columns[0].text)
        first, *others = dense(columns) or [np.zeros(len(label))]
        # The sum of a feature's indicators stands for its reference level.
        return any(map(separates, [first, *others])) or (bool(others) and separates(sum(others, first)))

    return [name for name, columns in features.items() if alone(columns)]


def _separable(columns: Columns, noises: Sequence[Noise], label: np.ndarray, kinds: int) -> bool:
    """Whether some direction helps a row and harms none, where there are so many `kinds` of class."""
    count, classes = len(label), label.astype(np.intp)
    even = evened([column[:count] for column in columns], noises)
    # A small direction would drown in the programme's tolerances, so it gets a column of its own.
    basis = real_basis(even.columns, even.noises, even.row_weights)
    small = basis.to_columns.T[np.abs(basis.to_columns.T * basis.sizes).max(axis=1) > 1e4]
    slack = sum(of_logit("", even.noises, weights, basis.sizes).total for weights in small) / 10
    scaled = [column * even.row_weights for column in even.columns]
    if low_rank(noises, count):
        scaled = list(combine(scaled, basis.to_columns.T, count))
    else:
        scaled += list(combine(scaled, small, count))
    if kinds == 2:
        return _helps(scaled, classes, 2, slack)
    # The programme for many classes takes minutes, so smaller ones go first.
    groups = _overlapping(np.array(scaled), classes, kinds, slack)
    kinds = groups.max() + 1
    alone = reversed(range(kinds if kinds > 2 else 0))
    if any(_helps(scaled, (groups == each).astype(np.intp), 2, slack) for each in alone):
        return True
    return bool(kinds > 1) and _helps(scaled, groups, kinds, slack)


def _overlapping(matrix: np.ndarray, classes: np.ndarray, kinds: int, slack: float) -> np.ndarray:
    """Each row's group of classes, to all of which a separating direction must give the same weights.

    That is so for two whose rows span every direction and cannot be separated. Large classes come first.
    """
    groups, count, rank = np.full(len(classes), -1), 0, np.linalg.matrix_rank(matrix)
    for each in np.argsort(-np.bincount(classes, minlength=kinds), kind="stable"):
        own, joined = classes == each, count
        for group in np.argsort(-np.bincount(groups[groups >= 0]), kind="stable")[:3]:
            rows = own | (groups == group)
            both = np.compress(rows, matrix, axis=1)
            if np.linalg.matrix_rank(both) == rank and not _helps(
                list(both), own[rows].astype(np.intp), 2, slack
            ):
                joined = int(group)
                break
        groups[own], count = joined, max(count, joined + 1)
    return groups


def _helps(columns: Sequence[np.ndarray], classes: np.ndarray, kinds: int, slack: float) -> bool:
    """By a linear programme over the margins that bind. A row has a margin over each rival class."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, hstack

    count, signs = len(classes), np.eye(kinds)[:, 1:]
    totals = np.array([np.bincount(classes, column, kinds) for column in columns]).T
    gain = (kinds * totals - totals.sum(axis=0))[1:]
    rows = np.arange(0, count, max(1, count // (500 + 4 * gain.size)))
    binding = (classes[rows] + 1 + np.arange(len(rows)) % (kinds - 1)) % kinds * count + rows
    while True:
        rivals, rows = np.divmod(binding, count)
        values = np.array([column[rows] for column in columns]).T
        margins = hstack(
            [csr_array(values * sign[:, None]) for sign in (signs[classes[rows]] - signs[rivals]).T]
        )
        options = {"primal_feasibility_tolerance": 1e-10}
        answer = linprog(-gain.ravel(), -margins, np.full(len(rows), slack), bounds=(-1, 1), options=options)
        if not answer.success:
            raise Unconverged(
                "could not decide whether the classes are separated. Try `fit: {prior: always}`."
            )
        logits = with_first(combine(columns, answer.x.reshape(gain.shape), count))
        margin = (logits[classes, np.arange(count)] - logits).ravel()
        harmed = np.setdiff1d(np.flatnonzero(margin < -1e-10 - slack), binding)
        if not len(harmed):
            return bool(margin.max() > np.clip(1e3 * slack, 1e-6, 0.1))
        binding = np.append(binding, harmed[np.argsort(margin[harmed])[: max(500, gain.size)]])
