"""The folds of the training rows. All agents share them, so a row's label never reaches its own message."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

COUNT = 5
_MOST_LOTS = 2_000
"""More groups than this are bundled at random, and the bundles are dealt."""


class Folds:
    """Drawn when first asked for, since a linear fit needs none. `groups` are codes that count from 0."""

    def __init__(self, label: np.ndarray, stratified: bool, groups: np.ndarray | None = None) -> None:
        self._label, self._stratified, self.groups = label, stratified, groups

    @cached_property
    def of_rows(self) -> np.ndarray:
        """Each fitted row's fold. Where `stratified`, each class is spread evenly over them."""
        classes = self._label if self._stratified else np.zeros(len(self._label))
        return draw_folds(classes, COUNT, np.random.default_rng(0), self.groups).astype(np.int8)

    def among(self, rows: np.ndarray) -> "Folds":
        """For a fit on only these rows."""
        groups = None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        return Folds(self._label[rows], self._stratified, groups)


def draw_folds(
    classes: np.ndarray, count: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold, with each class spread evenly and each group kept whole."""
    if groups is not None:
        return deal_groups(classes, groups, [1 / count] * count, rng)
    order = rng.permutation(len(classes))
    folds = np.empty(len(order), np.intp)
    folds[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(order)) % count
    return folds


def deal_groups(
    classes: np.ndarray, groups: np.ndarray, shares: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """Each row's part, so that parts have about these shares of all rows and of each class.

    Groups are dealt roughly from the largest down, each to the part that most lacks what it brings.
    """
    lots = rng.permutation(int(groups.max()) + 1)[groups] % max(_MOST_LOTS, len(shares))
    counts = np.zeros((lots.max() + 1, int(classes.max()) + 1))
    np.add.at(counts, (lots, classes.astype(np.intp)), 1)
    counts = np.column_stack([counts, counts.sum(axis=1)])
    brought = counts / counts.sum(axis=0).clip(1)
    sizes = np.square(brought).sum(axis=1)
    filled, parts = np.zeros((len(shares), brought.shape[1])), np.empty(len(sizes), np.intp)
    for lot in np.argsort(-sizes * rng.uniform(0.25, 1, len(sizes)), kind="stable"):
        parts[lot] = np.argmin((filled @ brought[lot] + sizes[lot] / 2) / shares)
        filled[parts[lot]] += brought[lot]
    return np.asarray(parts[lots])
