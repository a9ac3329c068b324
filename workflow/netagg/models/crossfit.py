"""Models that would overstate themselves on their own training rows, and so are fitted once for each fold.

A training row is scored by the fold model that never saw it, and any other row by the mean of them all.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from netagg.models.folds import COUNT, Folds
from netagg.models.learners import Inputs, Learner, Trained
from netagg.models.levels.columns import at_rows
from netagg.models.losses import Loss
from netagg.models.solver import Columns
from netagg.threads import spread

_STANDARD_ERRORS = 1.5
"""The least gain that counts. Fitting noise loses out of fold, so chance seldom reaches it."""


class Frame(NamedTuple):
    """What an agent's fold models see of its inputs, and the scores that they have to improve on."""

    start: int | None
    """As in `Inputs`."""
    base: list[float]
    """The scores of the model with no features, which stand in where there is no `start`."""
    used: list[int]
    """The places of the columns that vary on the training rows."""
    centres: list[float]
    scales: list[float]
    """Heard numbers come in the label's unit, which may be any, so they are standardised."""

    @classmethod
    def of(cls, inputs: Inputs, label: np.ndarray, loss: Loss) -> Self:
        used = [
            place for place, column in enumerate(inputs.columns) if (column[: len(label)] != column[:1]).any()
        ]
        if loss.target != "number":
            counts = np.bincount(label.astype(np.intp), minlength=loss.width + 1).clip(0.5)
            base = np.log(counts[1:] / counts[0]).tolist()
            return cls(inputs.start, base, used, [0.0] * len(used), [1.0] * len(used))
        mean, spread = float(label.mean()), spread_of(label - label.mean())
        heard = range(len(inputs.columns) - inputs.heard, len(inputs.columns))
        centres = [mean if place in heard else 0.0 for place in used]
        return cls(inputs.start, [mean], used, centres, [spread if place in heard else 1.0 for place in used])

    def matrix(self, columns: Columns, rows: int) -> np.ndarray:
        matrix = np.empty((rows, len(self.used)))
        for index, place in enumerate(self.used):
            matrix[:, index] = (columns[place][:rows] - self.centres[index]) / self.scales[index]
        return matrix

    def starting_scores(self, columns: Columns, rows: int) -> np.ndarray:
        """Like all scores in this module, with a first axis even where a message is one column."""
        if self.start is None:
            return np.repeat(np.array(self.base)[:, None], rows, axis=1)
        return np.array([columns[self.start + index][:rows] for index in range(len(self.base))])


def spread_of(values: np.ndarray) -> float:
    """The root mean square, at any scale, or 1 if all are 0."""
    peak = np.abs(values).max()
    return float(peak * np.sqrt(np.mean(np.square(values / peak)))) if peak else 1.0


class FoldModels(Protocol):
    def scores(self, fold: int, matrix: np.ndarray) -> np.ndarray:
        """From the model that was fitted without the rows of this fold."""

    def save(self) -> Any:
        """Plain lists, numbers and text."""

    def pared(self) -> "FoldModels":
        """For others: models that give the same scores and keep no more of the rows than that needs."""


def splits(folds: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """For each fold, the rows to fit on and the rows to score."""
    return ((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(COUNT))


def out_of_fold(models: FoldModels, matrix: np.ndarray, folds: np.ndarray, width: int) -> np.ndarray:
    """The scores of all rows, of which the first have `folds`."""
    scores = np.empty((width, len(matrix)))
    for fold, (_, scored) in enumerate(splits(folds)):
        if len(scored):
            scores[:, scored] = models.scores(fold, matrix[scored])
    if len(others := matrix[len(folds) :]):
        scores[:, len(folds) :] = sum(models.scores(fold, others) for fold in range(COUNT)) / COUNT
    return scores


def refitted_out_of_fold(learner: Learner, inputs: Inputs, label: np.ndarray, train: int) -> np.ndarray:
    """For a linear model, the first `train` rows' scores from fits without their fold. Later rows stay in."""
    assert inputs.folds is not None
    folds, scores = inputs.folds.of_rows[:train], np.empty((learner.loss.width, train))

    def refit(scored: np.ndarray) -> None:
        assert inputs.folds is not None
        kept = np.delete(np.arange(len(label)), scored)
        rest = inputs._replace(columns=at_rows(inputs.columns, kept), folds=inputs.folds.among(kept))
        model = learner.fit(rest, label[kept]).model
        scores[:, scored] = model.predict(at_rows(inputs.columns, scored), len(scored))

    list(spread(refit, (np.flatnonzero(folds == fold) for fold in np.unique(folds))))
    return scores


@dataclass(frozen=True)
class CrossFitted:
    """`keep` times the starting scores, plus `weight` times those of the fold models if there are any."""

    frame: Frame
    shape: tuple[int, ...]
    models: FoldModels | None = None
    keep: float = 1.0
    weight: float = 0.0
    coefficients = None

    def predict(self, columns: Columns, rows: int, folds: Folds | None = None) -> np.ndarray:
        scores = self.frame.starting_scores(columns, rows)
        if self.models:
            of_rows = folds.of_rows[:rows] if folds else np.empty(0)
            fitted = out_of_fold(self.models, self.frame.matrix(columns, rows), of_rows, len(scores))
            scores = self.keep * scores + self.weight * fitted
        return scores.reshape(*self.shape, rows)

    def pared(self) -> Self:
        return replace(self, models=self.models.pared() if self.models else None)

    def save(self) -> str:
        models = self.models.save() if self.models else None
        return json.dumps({"frame": self.frame, "models": models, "keep": self.keep, "weight": self.weight})

    @classmethod
    def load(cls, saved: str, loss: Loss, load_models: Callable[[Any], FoldModels]) -> Self:
        fields = json.loads(saved)
        models = load_models(fields["models"]) if fields["models"] else None
        return cls(Frame(*fields["frame"]), loss.shape, models, fields["keep"], fields["weight"])


class Task:
    """One fit: what both kinds of fold models are given, and how they are judged."""

    def __init__(self, inputs: Inputs, label: np.ndarray, loss: Loss) -> None:
        self.label, self.loss, self.frame = label, loss, Frame.of(inputs, label, loss)
        folds = inputs.folds or Folds(label, stratified=loss.target != "number")
        self.folds, self._groups = folds.of_rows, folds.groups
        self.matrix = self.frame.matrix(inputs.columns, len(label))
        self.start = self.frame.starting_scores(inputs.columns, len(label))

    @property
    def can_learn(self) -> bool:
        return bool(self.frame.used) and len(np.unique(self.folds)) == COUNT

    def passed_on(self) -> Trained:
        """The best parent's scores, or else the model with no features."""
        return Trained(CrossFitted(self.frame, self.loss.shape), self._mean(self.start))

    def best_of(self, models: FoldModels, mixes: Iterable[tuple[float, float]], tested: bool) -> Trained:
        """The best `keep` and `weight` out of fold. If `tested`, they must beat the start beyond chance."""
        fitted = out_of_fold(models, self.matrix, self.folds, self.loss.width)
        keep, weight = min(mixes, key=lambda mix: self._mean(mix[0] * self.start + mix[1] * fitted))
        scores = keep * self.start + weight * fitted
        gains = self._rows(self.start) - self._rows(scores)
        pulls = gains - gains.mean()
        if self._groups is not None:  # A group's rows gain or lose together.
            pulls = np.bincount(self._groups, pulls) * (self._groups.max() + 1) / len(gains)
        error = spread_of(pulls) / np.sqrt(len(pulls)) if np.ptp(gains) else 0.0
        if tested and not gains.mean() > _STANDARD_ERRORS * error:
            return self.passed_on()
        return Trained(CrossFitted(self.frame, self.loss.shape, models, keep, weight), self._mean(scores))

    def _rows(self, scores: np.ndarray) -> np.ndarray:
        return self.loss.rows(scores.reshape(*self.loss.shape, -1), self.label)

    def _mean(self, scores: np.ndarray) -> float:
        return self.loss.mean(scores.reshape(*self.loss.shape, -1), self.label)
