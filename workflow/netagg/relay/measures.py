"""The measures that people decide by, for each target, on labelled rows that no model has seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netagg.models.losses import Loss
from netagg.models.losses.binary import sigmoid
from netagg.models.losses.classes import log_probabilities
from netagg.models.metrics import outranked, sorted_classes
from netagg.models.solver import minimise
from netagg.relay.intervals import Intervals, Scores, Z, interval

TOP_SHARE = 0.1
"""Of the rows, those with the highest scores, among which `lift` counts the positives."""
_BINS = 10
_BIN_ROWS = 30
"""The fewest rows to a calibration bin, which also keeps single rows out of a table that is shared."""


def measures(loss: Loss, scores: np.ndarray, label: np.ndarray, intervals: Intervals) -> Scores:
    """The loss and the target's own measures, each with its interval."""
    own = {"binary": _of_two_classes, "classes": _of_classes, "number": _of_number}[loss.target]
    return intervals.mean("loss", loss.rows(scores, label), least=0.0) | own(scores, label, intervals)


def _of_two_classes(logit: np.ndarray, label: np.ndarray, intervals: Intervals) -> Scores:
    errors, ranking = sigmoid(logit) - label, _Ranking(logit, label)
    return (
        _auc(logit, label, intervals)
        | intervals.jackknife("average_precision", ranking.average_precision, most=1.0)
        | intervals.mean("brier", errors**2, least=0.0)
        | intervals.jackknife("lift", ranking.lift)
        | _slope(logit, label, intervals)
        | intervals.mean("bias", errors)
    )


def _of_classes(scores: np.ndarray, label: np.ndarray, intervals: Intervals) -> Scores:
    return intervals.mean("accuracy", (_likeliest(scores) == label).astype(float), 0.0, 1.0)


def _of_number(prediction: np.ndarray, label: np.ndarray, intervals: Intervals) -> Scores:
    errors, spread = prediction - label, np.square(label - label.mean())
    squares, total = errors**2, spread.sum() or np.nan
    left = squares.sum() / total
    return (
        {name: value**0.5 for name, value in intervals.mean("rmse", squares, least=0.0).items()}
        | intervals.mean("mae", np.abs(errors), least=0.0)
        | intervals.around("r2", 1 - left, (squares - left * spread) / total, most=1.0)
        | intervals.mean("bias", errors)
    )


class _Ranking:
    """Rows from the highest logit down, where equal logits are one step."""

    def __init__(self, logit: np.ndarray, label: np.ndarray) -> None:
        self._order = np.argsort(-logit)
        self._positive = label[self._order] > 0
        self._ends = np.flatnonzero(np.diff(logit[self._order], append=-np.inf))

    def _counts(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the positives down to each step."""
        kept = kept[self._order]
        return np.cumsum(kept)[self._ends], np.cumsum(kept & self._positive)[self._ends]

    def average_precision(self, kept: np.ndarray) -> float:
        rows, ones = self._counts(kept)
        return float(np.diff(ones, prepend=0) @ (ones / np.maximum(rows, 1)) / (ones[-1] or np.nan))

    def lift(self, kept: np.ndarray) -> float:
        rows, ones = self._counts(kept)
        found = np.interp(TOP_SHARE * rows[-1], np.append(0, rows), np.append(0, ones))
        return float(found / TOP_SHARE / (ones[-1] or np.nan))


def _auc(logit: np.ndarray, label: np.ndarray, intervals: Intervals) -> Scores:
    """Each row pulls by its share of pairs in the right order (DeLong, DeLong and Clarke-Pearson, 1988)."""
    (ones, zeros), positive, pulls = sorted_classes(logit, label), label > 0, np.empty(len(label))
    if not (len(ones) and len(zeros)):
        return interval("auc", np.nan, np.nan)
    beaten = outranked(logit[positive], zeros) / len(zeros)
    pulls[positive] = (beaten - beaten.mean()) / len(ones)
    pulls[~positive] = (1 - outranked(logit[~positive], ones) / len(ones) - beaten.mean()) / len(zeros)
    return intervals.around("auc", beaten.mean(), pulls, 0.0, 1.0)


def _slope(logit: np.ndarray, label: np.ndarray, intervals: Intervals) -> Scores:
    """The label's logistic regression on the logit. It has no finite slope unless the classes overlap."""
    ones, zeros = logit[label > 0], logit[label == 0]
    if len(ones) and len(zeros) and ones.min() < zeros.max() and zeros.min() < ones.max():
        fit = minimise([np.ones(len(label)), logit], label)
        (level, slope), (cross, variance) = fit.weights, fit.covariance[1]
        if fit.identified[1] and not intervals.grouped:
            return interval("slope", slope, Z * np.sqrt(variance))
        if fit.identified[1]:
            pulls = (cross + variance * logit) * (label - sigmoid(level + slope * logit))
            return intervals.around("slope", slope, pulls)
    return interval("slope", np.nan, np.nan)


def _likeliest(scores: np.ndarray) -> np.ndarray:
    return np.asarray(log_probabilities(scores).argmax(axis=0))


def confusion(scores: np.ndarray, label: np.ndarray, classes: Sequence[str]) -> list[dict[str, Any]]:
    """The rows of each class that are taken for each class."""
    pairs = label.astype(np.intp) * len(classes) + _likeliest(scores)
    counts = np.bincount(pairs, minlength=len(classes) ** 2).reshape(len(classes), -1)
    return [
        {"actual": classes[actual], "predicted": classes[predicted], "rows": int(count)}
        for (actual, predicted), count in np.ndenumerate(counts)
    ]


def calibration(logit: np.ndarray, label: np.ndarray, intervals: Intervals) -> list[Scores]:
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
    size = rows / _design_effects(bins, label - observed[bins], intervals)
    center = (size * observed + Z**2 / 2) / (size + Z**2)
    half = Z * np.sqrt(size * observed * (1 - observed) + Z**2 / 4) / (size + Z**2)
    columns = {
        "bin": np.arange(len(rows)) + 1,
        "rows": rows,
        "predicted": predicted,
        "observed": observed,
        "observed_low": np.clip(center - half, 0, observed),
        "observed_high": np.clip(center + half, observed, 1),
    }
    return [{name: values[index].item() for name, values in columns.items()} for index in range(len(rows))]


def _design_effects(bins: np.ndarray, deviations: np.ndarray, intervals: Intervals) -> np.ndarray | float:
    """For each bin, how many of its rows tell as much as one independent row."""
    if not intervals.grouped:
        return 1.0
    cells, cell_of = np.unique(bins * intervals.count + intervals.groups, return_inverse=True)
    together = np.bincount(cells // intervals.count, np.bincount(cell_of, deviations) ** 2)
    return np.maximum(together / np.maximum(np.bincount(bins, deviations**2), 1e-300), 1.0)
