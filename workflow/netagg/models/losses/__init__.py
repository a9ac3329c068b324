"""Losses judge scores. Each module here holds one as `LOSS`, and is named as `data.target` names it.

Scores are one column, or for several classes an array with a column (a row of the array) for each class
after the first. Either way the last axis runs over the rows of the data.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module

import numpy as np

from netagg.config.fit import Target


class Loss(ABC):
    target: Target
    shape: tuple[int, ...] = ()
    """Of one row's scores."""
    width = 1
    """The values in one row of a message."""
    slope = 1.0
    """A row's loss has this times its residual as its gradient."""

    def __init__(self, classes: Sequence[str] = ()) -> None:
        self.classes = classes

    @abstractmethod
    def check(self, label: np.ndarray) -> None:
        """Raise `InputError` unless this loss can judge the label."""

    @abstractmethod
    def rows(self, scores: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Each row's loss."""

    @abstractmethod
    def expected(self, scores: np.ndarray) -> np.ndarray:
        """What the scores predict, in their own shape: probabilities, or the number."""

    @abstractmethod
    def measure(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss and the residuals (expected less observed), over the first len(label) rows."""

    @abstractmethod
    def predictions(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that a user gets for new rows."""

    def mean(self, scores: np.ndarray, label: np.ndarray) -> float:
        return self.measure(scores, label)[0]

    def null(self, label: np.ndarray) -> float:
        """The mean loss of scores of 0, where an agent without parents starts."""
        return self.mean(np.zeros((*self.shape, len(label))), label)

    def of_constant(self, label: np.ndarray) -> float:
        """The mean loss of the best constant: for classes, the entropy of their shares."""
        shares = np.unique(label, return_counts=True)[1] / len(label)
        return float(-shares @ np.log(shares))

    def unit(self, label: np.ndarray) -> float:
        """The size of a loss on this label, to which tolerances are relative."""
        return 1.0

    def p_value(self, before: float, after: float, added: int, rank: int, rows: int) -> float:
        """The likelihood-ratio test of a fall in mean loss, when columns were `added` to `rank` others."""
        from scipy.special import chdtrc

        return float(chdtrc(added * self.width, max(0.0, 2 * rows * (before - after))))


def loss_named(target: Target, classes: Sequence[str] = ()) -> Loss:
    return import_module(f"netagg.models.losses.{target}").LOSS(classes)


def columns_of(scores: np.ndarray) -> list[np.ndarray]:
    return [scores] if scores.ndim == 1 else list(scores)
