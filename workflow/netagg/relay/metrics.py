"""How good a logit column is."""

from typing import NamedTuple

import numpy as np

from netagg.relay import kernels
from netagg.relay.solver import Columns


def _loss_and_moments(logit: np.ndarray, label: np.ndarray, columns: Columns) -> tuple[float, np.ndarray]:
    where = kernels.addresses([*columns, logit, label], len(label))
    return kernels.measure(where[:-2], where[-2], where[-1], len(label))


def log_loss(logit: np.ndarray, label: np.ndarray) -> float:
    """Mean log loss in nats over the first len(label) rows."""
    return _loss_and_moments(logit, label, [])[0]


def auc(logit: np.ndarray, label: np.ndarray) -> float:
    """The chance that a positive row outranks a negative one, with ties counting half."""
    positive = label > 0
    ones, zeros = np.sort(np.compress(positive, logit)), np.sort(np.compress(~positive, logit))
    if not len(ones) or not len(zeros):
        return np.nan
    below = np.searchsorted(zeros, ones)
    tied = zeros[np.minimum(below, len(zeros) - 1)] == ones
    ties = (np.searchsorted(zeros, ones[tied], side="right") - below[tied]).sum()
    return float((below.sum() + ties / 2) / (len(ones) * len(zeros)))


class Evidence(NamedTuple):
    """What the paper's lemmas speak of, measured from a logit column and not taken from its solver."""

    train_loss: float
    orthogonality: float
    """The largest |mean(u (p - y))| over the agent's inputs u (Lemma 3.1)."""
    kl: float
    """Mean KL(pooled p, p) (Lemma 3.3)."""
    squared_gap: float
    """Mean (pooled p - p)^2 (Lemma 3.4)."""
    residual_term: float
    """|mean((p - y) pooled z)| (Lemmas 3.5 and 3.6)."""


def evidence(logit: np.ndarray, inputs: Columns, pooled_logit: np.ndarray, label: np.ndarray) -> Evidence:
    loss, moments = _loss_and_moments(logit, label, [*inputs, pooled_logit])
    kl, squared_gap = kernels.divergence(*kernels.addresses([logit, pooled_logit], len(label)), len(label))
    sizes = np.abs(moments).tolist()
    return Evidence(loss, max(sizes[:-1], default=0.0), kl, squared_gap, sizes[-1])
