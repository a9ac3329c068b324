"""Learners fit models. Each module here holds one as `LEARNER`, and is named as `fit.solver` names it."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import numpy as np

from netagg.models.loss import Loss
from netagg.models.noise import Noise, of_logit
from netagg.models.solver import Columns, Solution


class Inputs(NamedTuple):
    columns: Columns
    """Own columns, then the messages that were heard."""
    noises: Sequence[Noise] = ()
    """Of each column. Without any, all are exact."""
    start: int | None = None
    """The place of a column of scores to improve on: the best parent's."""


class Model(Protocol):
    @property
    def coefficients(self) -> np.ndarray | None:
        """One for each column, if the scores are their weighted sum."""

    def predict(self, columns: Columns, rows: int) -> np.ndarray:
        """The scores of the first `rows` rows."""

    def save(self) -> Any:
        """Plain lists, numbers and text, which its learner can `load`."""


class Trained(NamedTuple):
    model: Model
    loss: float
    """The mean on the rows that were fitted."""
    solution: Solution | None = None
    """The rank and covariance of the model's coefficients, if it has any."""

    def noise(self, name: str, noises: Sequence[Noise]) -> Noise:
        """The rounding in the model's scores, given that in its inputs."""
        if self.solution is None:
            return Noise(shared={}, heard=True)
        return of_logit(name, noises, self.solution.weights, self.solution.sizes)


class Learner(Protocol):
    loss: Loss
    departure: str
    """Why the paper's claims do not hold for its models, or nothing if they do."""

    def fit(self, inputs: Inputs, label: np.ndarray) -> Trained:
        """On the first len(label) rows."""

    def load(self, saved: Any) -> Model:
        """A model that predicts to the same bits as the one that was saved."""


def learner_named(name: str) -> Learner:
    return import_module(f"netagg.models.learners.{name}").LEARNER
