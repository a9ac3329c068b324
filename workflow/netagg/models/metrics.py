"""How good a logit column is."""

from typing import NamedTuple

import numpy as np

from netagg.models.solver import Columns, loss_and_residual


def sigmoid(logit: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-logit, 700)))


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
    """The largest |mean(u (p - y))| over the inputs u (Lemma 3.1)."""
    return float(
        max((abs(residual @ column[: len(residual)]) for column in inputs), default=0.0) / len(residual)
    )


class Evidence(NamedTuple):
    """What the paper's lemmas speak of, measured from a logit column and not taken from its solver."""

    train_loss: float
    orthogonality: float
    kl: float
    """Mean KL(pooled p, p) (Lemma 3.3)."""
    squared_gap: float
    """Mean (pooled p - p)^2 (Lemma 3.4)."""
    residual_term: float
    """|mean((p - y) pooled z)| (Lemmas 3.5 and 3.6)."""


class Yardstick:
    """The pooled model's logit, against which agents are measured on the first len(label) rows."""

    def __init__(self, logit: np.ndarray, label: np.ndarray) -> None:
        self._logit, self._label = logit[: len(label)], label
        self._loss, self._residual = loss_and_residual(logit, label)
        self._own_term = self._residual @ self._logit

    def evidence(self, logit: np.ndarray, inputs: Columns) -> Evidence:
        count = len(self._label)
        loss, residual = loss_and_residual(logit, self._label)
        largest = orthogonality(residual, inputs)
        # KL is softplus(z) - softplus(z*) - p* (z - z*), and the label's terms cancel.
        kl = loss - self._loss - (self._residual @ logit[:count] - self._own_term) / count
        residual_term = abs(residual @ self._logit) / count
        residual -= self._residual
        return Evidence(loss, *map(float, (largest, kl, residual @ residual / count, residual_term)))
