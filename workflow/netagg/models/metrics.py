"""How good a logit column is."""

from typing import NamedTuple

import numpy as np

from netagg.models.levels.sums import products, sizes_of
from netagg.models.losses import Loss
from netagg.models.solver import Columns


def sorted_classes(logit: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logits of the positive rows and of the negative ones, each in order."""
    positive = label > 0
    return np.sort(np.compress(positive, logit)), np.sort(np.compress(~positive, logit))


def outranked(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each of `own`, how many of the sorted `others` are lower, with ties counting half."""
    below = np.searchsorted(others, own)
    tied = others[np.minimum(below, len(others) - 1)] == own
    counts = below.astype(float)
    counts[tied] += (np.searchsorted(others, own[tied], side="right") - below[tied]) / 2
    return counts


def auc(logit: np.ndarray, label: np.ndarray) -> float:
    """The chance that a positive row outranks a negative one."""
    ones, zeros = sorted_classes(logit, label)
    pairs = len(ones) * len(zeros)
    return float(outranked(ones, zeros).sum() / pairs) if pairs else np.nan


def orthogonality(residual: np.ndarray, inputs: Columns) -> float:
    """The largest |mean(u (p - y))| over the inputs u, and over classes (Lemma 3.1)."""
    return float(np.abs(products(inputs, residual)).max(initial=0.0) / residual.shape[-1])


class Evidence(NamedTuple):
    """What the paper's lemmas speak of, measured from scores and not taken from their solver.

    For a number, p is the prediction z itself. For several classes, products are summed over them.
    """

    train_loss: float
    orthogonality: float
    imbalance: float
    """`orthogonality` in units of the loss (Lemma 3.1)."""
    kl: float
    """Mean KL(pooled p, p) or, for a number, mean (pooled z - z)^2 (Lemma 3.3)."""
    squared_gap: float
    """Mean (pooled p - p)^2 (Lemma 3.4). For several classes, half its sum over them all."""
    residual_term: float
    """|mean((p - y) pooled z)| (Lemmas 3.5 and 3.6)."""


class Yardstick:
    """The pooled model's scores, against which agents are measured on the first len(label) rows."""

    def __init__(self, scores: np.ndarray, label: np.ndarray, loss: Loss) -> None:
        self._scores, self._label, self._loss = scores[..., : len(label)], label, loss
        self._mean, self._residual = loss.measure(scores, label)
        self._own_term = np.vdot(self._residual, self._scores)

    def evidence(
        self, scores: np.ndarray, inputs: Columns, heard: int = 0, intercept: bool = False
    ) -> Evidence:
        """The last `heard` of the inputs are messages."""
        count = len(self._label)
        mean, residual = self._loss.measure(scores, self._label)
        largest = orthogonality(residual, inputs)
        if self._loss.target == "number":
            return Evidence(mean, largest, *self._of_number(residual, inputs, heard, intercept))
        # What the loss has above its tangent at the pooled scores, in which the label's terms cancel.
        tangent = (np.vdot(self._residual, scores[..., :count]) - self._own_term) / count
        residual_term = abs(np.vdot(residual, self._scores)) / count
        residual -= self._residual
        gap = np.vdot(residual, residual) / count
        if residual.ndim > 1:  # The first class makes up for the changes in the others.
            gap = (gap + np.mean(residual.sum(axis=0) ** 2)) / 2
        return Evidence(
            mean, largest, largest, *map(float, (mean - self._mean - tangent, gap, residual_term))
        )

    def _of_number(self, residual: np.ndarray, inputs: Columns, heard: int, intercept: bool) -> list[float]:
        """Measured so that neither the label's mean nor a feature's unit can hide a fault, or feign one."""
        count, own = len(residual), len(inputs) - heard

        def product(scores: np.ndarray) -> float:
            # With an intercept the residuals sum to 0, so the scores' mean would only multiply rounding.
            return abs(float(residual @ (scores - scores.mean() if intercept else scores))) / count

        spread = np.sqrt(self._loss.unit(self._label))
        sizes = sizes_of(inputs[:own], np.ones(count))
        of_own = np.abs(products(inputs[:own], residual)) / (count * np.where(sizes, sizes, 1.0)) * spread
        largest = max([*of_own, *(product(column[:count]) for column in inputs[own:])], default=0.0)
        gap = float(np.mean((residual - self._residual) ** 2))
        return [float(largest), gap, gap, product(self._scores)]
