"""The measures that people decide by, for each target, on labelled rows that no model has seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netagg.models.losses import Loss
from netagg.models.losses.binary import sigmoid
from netagg.models.losses.classes import log_probabilities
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
    ranked: Scores = {}
    for name, measure, most in (
        ("auc", ranking.auc, 1.0),
        ("average_precision", ranking.average_precision, 1.0),
        ("lift", ranking.lift, 1 / TOP_SHARE),
    ):
        value, pulls = measure() if 0 < label.sum() < len(label) else (np.nan, label * np.nan)
        ranked |= intervals.around(name, value, pulls, 0.0, most)
    return (
        ranked
        | intervals.mean("brier", errors**2, least=0.0)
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
    """Steps of equal logits, from the highest down. Each measure comes with how far each row pulls it."""

    def __init__(self, logit: np.ndarray, label: np.ndarray) -> None:
        self._label, self._step = label, np.unique(-logit, return_inverse=True)[1]
        self._rows, self._ones = np.bincount(self._step), np.bincount(self._step, label)

    def auc(self) -> tuple[float, np.ndarray]:
        """A row pulls by its share of pairs in order (DeLong, DeLong and Clarke-Pearson, 1988)."""
        ones, zeros = self._ones, self._rows - self._ones
        beaten = 1 - (zeros.cumsum() - zeros / 2) / zeros.sum()
        beating = (ones.cumsum() - ones / 2) / ones.sum()
        value = ones @ beaten / ones.sum()
        of_one, of_zero = (beaten - value) / ones.sum(), (beating - value) / zeros.sum()
        return value, np.where(self._label > 0, of_one[self._step], of_zero[self._step])

    def average_precision(self) -> tuple[float, np.ndarray]:
        """A row pulls by its own precision, and by its part in that of each positive row below it."""
        shares, above = self._ones / self._ones.sum(), self._rows.cumsum()
        precision = self._ones.cumsum() / above
        value = shares @ precision
        up, down = (np.cumsum((shares / above * each)[::-1])[::-1] for each in (1, precision))
        own = (precision - value) / self._ones.sum()
        return value, self._label * (own + up)[self._step] - down[self._step]

    def lift(self) -> tuple[float, np.ndarray]:
        """A row that enters the top pushes out one at its edge."""
        count, label = len(self._label), self._label

        def within(share: float) -> np.ndarray:
            return np.clip((share * count - self._rows.cumsum()) / self._rows + 1, 0, 1)[self._step]

        top = within(TOP_SHARE)
        edge = (within(1.5 * TOP_SHARE) - within(0.5 * TOP_SHARE)) @ label / (TOP_SHARE * count)
        value = top @ label / TOP_SHARE / label.sum()
        pulls = ((label - edge) * top / TOP_SHARE - value * label) / label.sum()
        return value, pulls - pulls.mean()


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
