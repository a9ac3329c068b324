"""Learners fit models. Each module here makes one as `learner(fit, loss)`, and `Fit.learner` names it."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import numpy as np

from netagg.config.fit import Fit
from netagg.models.folds import Folds
from netagg.models.losses import Loss
from netagg.models.noise import Noise, of_logit
from netagg.models.solver import Columns, Solution


class Vote(NamedTuple):
    """How some columns fare without any message, at strengths that are half powers of ten."""

    power: int
    """The best."""
    costs: list[float]
    """What each of the highest powers loses against it."""


class Carried(NamedTuple):
    """What the heard columns bring to a penalty. It holds no coefficient of another party."""

    own: np.ndarray
    """For each heard column, its effective coefficients on the own columns after the intercept."""
    root: np.ndarray
    """R'R is the heard columns' inner products in the other parties' penalty. R keeps twice the digits."""
    others: int = 0
    """How many columns of other parties are behind them."""
    strength: float = 0.0
    """What the own columns had before, if anything."""
    vote: Vote | None = None
    """Theirs, if they have been judged before."""
    votes: Sequence[Vote] = ()
    """Those of the other parties."""


class Penalty(NamedTuple):
    """What a penalised fit settled on."""

    strength: float
    criterion: float
    """The mean loss with the penalty or, if that was tuned, with each row left out."""
    relief: float = 1.0
    """The factor by which it lowered the other parties' strengths."""
    vote: Vote | None = None
    shares: np.ndarray = np.ones(0)
    """The part of the strength that each own column after the intercept bears."""


class Inputs(NamedTuple):
    columns: Columns
    """Own columns, then the messages that were heard."""
    noises: Sequence[Noise] = ()
    """Of each column. Without any, all are exact."""
    start: int | None = None
    """The place of the first column of the scores to improve on: the best parent's."""
    coded: Sequence[int] = ()
    """The places of the columns that hold a text's levels as codes."""
    folds: Folds | None = None
    carried: Carried | None = None
    heard: int = 0
    """How many of the columns are messages."""


class Model(Protocol):
    @property
    def coefficients(self) -> np.ndarray | None:
        """One for each column (and class), if the scores are their weighted sum."""

    def predict(self, columns: Columns, rows: int, folds: Folds | None = None) -> np.ndarray:
        """The scores of the first `rows` rows. With `folds`, they begin with those that it was fitted on."""

    def save(self) -> Any:
        """Plain lists, numbers and text, which its learner can `load`."""


class Trained(NamedTuple):
    model: Model
    loss: float
    """The mean on the rows that were fitted."""
    solution: Solution | None = None
    """The rank and covariance of the model's coefficients, if it has any."""
    penalty: Penalty | None = None

    def noises(self, name: str, noises: Sequence[Noise], width: int) -> list[Noise]:
        """The rounding in each column of the model's scores, given that in its inputs."""
        if self.solution is None:
            return [Noise(shared={}, heard=True)] * width
        weights, sizes = self.solution.weights, self.solution.sizes
        if weights.ndim == 1:
            return [of_logit(name, noises, weights, sizes, self.solution.unit)]
        return [of_logit(f"{name}[{place}]", noises, row, sizes) for place, row in enumerate(weights)]


class Learner(Protocol):
    loss: Loss
    departure: str
    """Why the paper's claims do not hold for its models, or nothing if they do."""
    descends: str
    """If they do not: what a fit still never raises above the best parent's, in words, or nothing."""

    def fit(self, inputs: Inputs, label: np.ndarray) -> Trained:
        """On the first len(label) rows."""

    def load(self, saved: Any) -> Model:
        """A model that predicts to the same bits as the one that was saved."""


def learner_of(fit: Fit, loss: Loss) -> Learner:
    return import_module(f"netagg.models.learners.{fit.learner}").learner(fit, loss)
