"""A linear model with a ridge penalty on its effective coefficients: those on the features themselves.

An agent takes its own part out of each message that it hears. Its weights on its own columns are then their
effective coefficients, and the other parties' penalty depends only on its weights on what is left.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from scipy.linalg import qr

from netagg.config.fit import Fit
from netagg.models.learners import Carried, Inputs, Penalty, Trained
from netagg.models.linear import LinearModel, pass_through
from netagg.models.losses import Loss
from netagg.models.penalty.heard import others_part
from netagg.models.penalty.newton import minimise
from netagg.models.penalty.objective import Point, Problem, against_first, symmetric
from netagg.models.penalty.tuning import choose
from netagg.models.solver import SETTLED, Solution
from netagg.models.spread import typical

_TAIL = 20.0
"""A column whose root mean square is more typical distances than this owes its scale to a few values."""


class Ridge:
    departure = "a penalty shrinks the coefficients"

    def __init__(self, strength: float | Literal["auto"], intercept: bool, loss: Loss) -> None:
        self.strength, self.free, self.loss = strength, int(intercept), loss
        self.descends = "" if strength == "auto" else "loss plus penalty"

    def fit(self, inputs: Inputs, label: np.ndarray) -> Trained:
        rows, free, unit = len(label), self.free, np.sqrt(self.loss.unit(label)) or 1.0
        matrix = np.reshape([column[:rows] for column in inputs.columns], (-1, rows))
        parent = symmetric(np.atleast_2d(pass_through(inputs, self.loss)))
        carried = inputs.carried or self._unknown(inputs, unit)
        first = len(matrix) - len(carried.own)
        own, heard = matrix[free:first], matrix[first:]
        # Without the bookkeeping, a penalty can only be on the way from the best parent.
        base, start = (0 * parent, parent[:, first:]) if inputs.carried else (parent, 0 * parent[:, first:])

        row_weights = np.ones(rows)
        if self.loss.target != "number":  # A far logit must not hide the others.
            row_weights = SETTLED / np.abs(heard).max(axis=0, initial=SETTLED)
        others = others_part(own, heard, carried, row_weights, bool(free))
        units = _units(own) if self.strength == "auto" else np.ones(len(own))
        columns, to_own = _narrowed(own / units[:, None])
        problem = Problem(
            np.vstack([matrix[:free], others.columns, columns]), label / unit, self.loss, base @ matrix / unit
        )
        ends = np.cumsum([free, len(others.columns)])
        on_own = start @ carried.own * units
        weights = np.hstack(
            [
                (start @ others.means)[:, None][:, :free],
                start @ others.from_heard.T,
                on_own if to_own is None else on_own @ to_own.T,
            ]
        )
        strengths = np.concatenate(
            [[self._on_intercept(label)] * free, others.strengths, np.zeros(len(columns))]
        )
        is_own = np.arange(len(strengths)) >= ends[1]
        point, penalty = self._solve(problem, strengths, is_own, weights / unit, carried)

        intercept, on_others, on_own = np.hsplit(point.weights * unit, ends)
        on_heard = on_others @ others.to_heard
        on_own = (on_own if to_own is None else on_own @ to_own) / units - on_heard @ carried.own
        weights = base + np.hstack([intercept - (on_heard @ others.means)[:, None], on_own, on_heard])
        model = LinearModel(against_first(weights).reshape(*self.loss.shape, len(matrix)))
        loss = self.loss.mean(model.predict(inputs.columns, rows), label)
        sizes = np.sqrt(np.einsum("ij,ij,j->i", matrix, matrix, row_weights**2) / rows)
        unknown = np.zeros(len(matrix), bool)  # Shrunk estimates have no honest standard errors.
        solution = Solution(
            model.coefficients,
            loss,
            len(strengths),
            np.zeros((model.coefficients.size, 0)),
            unknown,
            sizes,
            True,
        )
        criterion = penalty.criterion * self.loss.slope * unit**2 / rows
        return Trained(model, loss, solution, penalty._replace(criterion=criterion, shares=units**2))

    def load(self, saved: Sequence[Any]) -> LinearModel:
        return LinearModel(np.array(saved, dtype=float))

    def _solve(
        self, problem: Problem, fixed: np.ndarray, own: np.ndarray, start: np.ndarray, carried: Carried
    ) -> tuple[Point, Penalty]:
        """With `fixed` strengths on all weights but the `own`."""
        strength = carried.strength if self.strength == "auto" else self.strength
        strengths = fixed + strength * own
        point = min(map(problem.at, (0 * start, start)), key=lambda each: each.objective(strengths))
        if self.strength != "auto" or not own.any():
            point = minimise(problem, strengths, point, None, 1e-6)[0] if len(fixed) else point
            return point, Penalty(strength if own.any() else np.nan, point.objective(strengths))
        heard = ~own & (np.arange(len(own)) >= self.free)
        strength, relief, vote, tuned = choose(problem, fixed, own, heard, point, carried)
        strengths = np.where(heard, relief * fixed, fixed) + strength * own
        point, _ = minimise(problem, strengths, tuned.point, tuned.curvature, 1e-6)
        return point, Penalty(strength, tuned.loss, relief, vote)

    def _on_intercept(self, label: np.ndarray) -> float:
        """No strength, unless a class has no rows and so no finite intercept."""
        return 1e-6 * (self.loss.target != "number" and len(np.unique(label)) <= self.loss.width)

    def _unknown(self, inputs: Inputs, unit: float) -> Carried:
        """Messages of unknown coefficients get a strength of 1 on their weights, alike for all classes."""
        count, width = len(inputs.columns), self.loss.width
        places = [place for place, noise in enumerate(inputs.noises) if noise.heard]
        first = min([*places, count if inputs.start is None else inputs.start])
        contrasts = against_first(np.eye(width + (width > 1))).T
        root = np.kron(np.eye((count - first) // width), contrasts) * unit
        return Carried(np.zeros((count - first, first - self.free)), root)


def _units(columns: np.ndarray) -> np.ndarray:
    """For each column 1, or less if far values have left its ordinary ones too small to afford a weight."""
    sizes = np.sqrt(np.vecdot(columns, columns) / columns.shape[1])
    reaches = _TAIL * np.array([typical(column).distance for column in columns])
    return np.divide(reaches, sizes, out=np.ones(len(sizes)), where=(reaches < sizes) & (reaches > 1e-100))


def _narrowed(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """No more columns than rows, and the rotation that takes their weights back. It keeps the penalty."""
    if len(columns) <= columns.shape[1]:
        return columns, None
    rotation, triangle, order = qr(columns, mode="economic", pivoting=True)
    return triangle[:, np.argsort(order)], rotation.T


def learner(fit: Fit, loss: Loss) -> Ridge:
    assert fit.penalty != "none"
    return Ridge(fit.penalty, fit.intercept, loss)
