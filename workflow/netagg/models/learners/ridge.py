"""A linear model with a ridge penalty on its effective coefficients: those on the features themselves."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from netagg.config.fit import Fit
from netagg.models.learners import Carried, Inputs, Penalty, Trained
from netagg.models.levels.columns import Column
from netagg.models.levels.matrix import Matrix, stack
from netagg.models.levels.sums import sizes_of
from netagg.models.linear import LinearModel, pass_through
from netagg.models.losses import Loss
from netagg.models.penalty.coordinates import Coordinates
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
        groups = inputs.folds.groups if inputs.folds else None
        matrix = stack(inputs.columns, rows)
        carried = inputs.carried or self._unknown(inputs, unit)
        first = len(matrix) - len(carried.own)
        row_weights = np.ones(rows)
        if self.loss.target != "number":  # A far logit must not hide the others.
            row_weights = SETTLED / np.abs(np.asarray(matrix[first:])).max(axis=0, initial=SETTLED)
        units = _units(matrix[free:first]) if self.strength == "auto" else np.ones(first - free)
        coordinates = Coordinates(matrix, free, carried, units, row_weights)

        parent = symmetric(np.atleast_2d(pass_through(inputs, self.loss)))
        # Without the bookkeeping, a penalty can only be on the way from the best parent.
        base = np.zeros_like(parent) if inputs.carried else parent
        problem = Problem(coordinates.columns, label / unit, self.loss, base @ matrix / unit, groups)
        start = coordinates.from_heard((parent - base)[:, first:]) / unit
        fixed = np.zeros(len(problem.columns))
        fixed[~coordinates.is_own] = [*[self._on_intercept(label)] * free, *coordinates.others.strengths]
        point, penalty = self._solve(problem, fixed, coordinates.is_own, start, carried)

        weights = against_first(base + coordinates.to_inputs(point.weights * unit))
        model = LinearModel(weights.reshape(*self.loss.shape, len(matrix)))
        loss = self.loss.mean(model.predict(inputs.columns, rows), label)
        sizes = sizes_of(inputs.columns, row_weights)
        # Shrunk estimates have no honest standard errors.
        root, identified = np.zeros((weights.size, 0)), np.zeros(len(matrix), bool)
        solution = Solution(model.coefficients, loss, len(fixed), root, identified, sizes, True)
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


def _units(columns: np.ndarray | Matrix) -> np.ndarray:
    """Each one's `_unit`. One sort of a wide table clears those whose values are nowhere crowded."""
    clear = np.zeros(len(columns), bool)
    if isinstance(columns, np.ndarray) and 8 <= (rows := columns.shape[1]) <= 1_000:
        ordered, near = np.sort(columns), np.sqrt(np.square(columns).mean(axis=1, keepdims=True)) / _TAIL
        gaps, quarters = np.diff(ordered), ordered[:, rows // 4 :] - ordered[:, : -(rows // 4)]
        clear = (quarters > 2 * near).all(axis=1) & (np.count_nonzero(gaps, axis=1) > 0.75 * rows)
        clear |= np.all(gaps > near, axis=1, where=gaps > 0)
    return np.array([1.0 if plain else _unit(column) for column, plain in zip(columns, clear, strict=True)])


def _unit(column: Column) -> float:
    """1, or less if far values have left the column's ordinary ones too small to afford a weight."""
    if not isinstance(column, np.ndarray):
        return 1.0
    size, reach = np.sqrt(column @ column / len(column)), _TAIL * typical(column).distance
    return float(reach / size) if 1e-100 < reach < size else 1.0


def learner(fit: Fit, loss: Loss) -> Ridge:
    assert fit.penalty != "none"
    return Ridge(fit.penalty, fit.intercept, loss)
