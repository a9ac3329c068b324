"""Whether a finite maximum-likelihood fit exists."""

from collections.abc import Mapping, Sequence

import numpy as np

from netagg.models.learners import Inputs, Trained
from netagg.models.linear import MaximumLikelihood, pass_through, solved
from netagg.models.noise import EXACT, Noise, of_logit
from netagg.models.rank import evened, real_basis
from netagg.models.solver import Columns, Unconverged, combine


def finite_fit(learner: MaximumLikelihood, inputs: Inputs, label: np.ndarray) -> Trained | None:
    """The maximum-likelihood fit, or None where the columns separate the classes."""
    columns, noises = inputs.columns, inputs.noises or [EXACT] * len(inputs.columns)
    try:
        start = pass_through(inputs, learner.loss)
        if (solution := learner.minimise(columns, label, start, noises, steps=25)).proved_finite:
            return solved(solution)
    except Unconverged:
        pass
    return None if learner.loss.shape or _separable(columns, noises, label) else learner.fit(inputs, label)


def separating_features(features: Mapping[str, Columns], intercept: bool, label: np.ndarray) -> list[str]:
    """The features that separate some rows on their own."""

    def ordered(column: np.ndarray, count: int) -> bool:
        """Whether a threshold, which is 0 without an intercept, has no class on both sides of it."""
        values, positive = column[:count], label[:count] > 0
        cut = [] if intercept else [0.0]
        ones, zeros = np.append(values[positive], cut), np.append(values[~positive], cut)
        return not (len(ones) and len(zeros)) or zeros.max() <= ones.min() or ones.max() <= zeros.min()

    def separates(column: np.ndarray) -> bool:
        column = column[: len(label)]
        # The first few rows already clear most columns.
        if not (ordered(column, min(256, len(label))) and ordered(column, len(label))):
            return False
        return bool(np.ptp(column) if intercept else column.any())

    # The sum of a feature's indicators stands for its reference level.
    return [
        name
        for name, columns in features.items()
        if any(map(separates, columns)) or (len(columns) > 1 and separates(sum(columns[1:], columns[0])))
    ]


def _separable(columns: Columns, noises: Sequence[Noise], label: np.ndarray) -> bool:
    """Whether some direction helps a row and harms none, by a linear programme over the rows that bind."""
    from scipy.optimize import linprog

    count = len(label)
    even = evened([column[:count] for column in columns], noises)
    # A small direction would drown in the programme's tolerances, so it gets a column of its own.
    basis = real_basis(even.columns, even.noises, even.row_weights)
    small = basis.to_columns.T[np.abs(basis.to_columns.T * basis.sizes).max(axis=1) > 1e4]
    slack = sum(of_logit("", even.noises, weights, basis.sizes).total for weights in small) / 10
    signed = [column * (even.row_weights * (2 * label - 1)) for column in even.columns]
    signed += list(combine(signed, small, count))
    gain = np.array([column.sum() for column in signed])
    binding = np.arange(0, count, max(1, count // (500 + 4 * len(signed))))
    while True:
        margins = np.array([column[binding] for column in signed]).T
        options = {"primal_feasibility_tolerance": 1e-10}
        answer = linprog(-gain, -margins, np.full(len(binding), slack), bounds=(-1, 1), options=options)
        if not answer.success:
            raise Unconverged(
                "could not decide whether the classes are separated. Try `fit: {prior: always}`."
            )
        margin = combine(signed, answer.x, count)
        harmed = np.setdiff1d(np.flatnonzero(margin < -1e-10 - slack), binding)
        if not len(harmed):
            return bool(margin.max() > np.clip(1e3 * slack, 1e-6, 0.1))
        binding = np.append(binding, harmed[np.argsort(margin[harmed])[:500]])
