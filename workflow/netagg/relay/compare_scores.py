"""A model's scores on held-out rows, each with a 95% interval for the draw of those rows."""

from statistics import NormalDist

import numpy as np

from netagg.models.learners import Learner
from netagg.models.linear import MaximumLikelihood
from netagg.models.losses.binary import LogLoss, sigmoid
from netagg.models.metrics import outranked, sorted_classes
from netagg.models.solver import minimise

Scores = dict[str, float]

_Z = NormalDist().inv_cdf(0.975)
_BINS = 10
_BIN_ROWS = 30
"""The fewest rows to a calibration bin, which also keeps single rows out of a table that is shared."""


def mean_of(name: str, values: np.ndarray, least: float = -np.inf) -> Scores:
    """A mean over rows. Pass differences between two models to get their paired interval."""
    return _interval(name, values.mean(), _variance_of_mean(values), least)


def scores(logit: np.ndarray, label: np.ndarray, pooled_losses: np.ndarray, learner: Learner) -> Scores:
    """The loss, its excess over the pooled model's, AUC, and calibration in slope and in the mean."""
    losses = learner.loss.rows(logit, label)
    return (
        mean_of("loss", losses, least=0.0)
        | mean_of("excess", losses - pooled_losses)
        | _auc(logit, label)
        | _slope(
            logit,
            label,
            learner if isinstance(learner, MaximumLikelihood) else MaximumLikelihood(minimise, LogLoss()),
        )
        | mean_of("bias", sigmoid(logit) - label)
    )


def calibration(logit: np.ndarray, label: np.ndarray) -> list[Scores]:
    """Predicted and observed shares of positives in bins of about equal size, with Wilson's intervals."""
    ranked = np.sort(logit)
    count = min(max(len(logit) // _BIN_ROWS, 1), _BINS)
    edges, start = [], 0
    for edge in ranked[np.arange(1, count) * len(logit) // count]:
        below = int(np.searchsorted(ranked, edge))  # Equal predictions share a bin.
        if below - start >= _BIN_ROWS:
            edges.append(edge)
            start = below
    bins = np.searchsorted(edges, logit, side="right")
    rows = np.bincount(bins)
    predicted, observed = (np.bincount(bins, values) / rows for values in (sigmoid(logit), label))
    center = (rows * observed + _Z**2 / 2) / (rows + _Z**2)
    half = _Z * np.sqrt(rows * observed * (1 - observed) + _Z**2 / 4) / (rows + _Z**2)
    columns = {
        "bin": np.arange(len(rows)) + 1,
        "rows": rows,
        "predicted": predicted,
        "observed": observed,
        "observed_low": np.clip(center - half, 0, observed),
        "observed_high": np.clip(center + half, observed, 1),
    }
    return [{name: values[index].item() for name, values in columns.items()} for index in range(len(rows))]


def _interval(
    name: str, value: float, variance: float, least: float = -np.inf, most: float = np.inf
) -> Scores:
    low, high = np.clip(value + _Z * np.sqrt(variance) * np.array([-1, 1]), least, most)
    return {name: float(value), f"{name}_low": float(low), f"{name}_high": float(high)}


def _variance_of_mean(values: np.ndarray) -> float:
    return float(values.var(ddof=1) / len(values)) if len(values) > 1 else np.nan


def _auc(logit: np.ndarray, label: np.ndarray) -> Scores:
    """With the variance of DeLong, DeLong and Clarke-Pearson (1988)."""
    ones, zeros = sorted_classes(logit, label)
    beaten, beating = outranked(ones, zeros) / len(zeros), outranked(zeros, ones) / len(ones)
    return _interval("auc", beaten.mean(), _variance_of_mean(beaten) + _variance_of_mean(beating), 0.0, 1.0)


def _slope(logit: np.ndarray, label: np.ndarray, learner: MaximumLikelihood) -> Scores:
    """The label's logistic regression on the logit. It has no finite slope unless the classes overlap."""
    ones, zeros = logit[label > 0], logit[label == 0]
    if ones.min() < zeros.max() and zeros.min() < ones.max():
        solution = learner.minimise([np.ones(len(label)), logit], label)
        if solution.identified[1]:
            return _interval("slope", solution.weights[1], solution.covariance[1, 1])
    return _interval("slope", np.nan, np.nan)
