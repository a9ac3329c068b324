"""The folds of the training rows. All agents share them, so a row's label never reaches its own message."""

from functools import cached_property

import numpy as np

COUNT = 5


class Folds:
    """Drawn when first asked for, since a linear fit needs none."""

    def __init__(self, label: np.ndarray, stratified: bool) -> None:
        self._label, self._stratified = label, stratified

    @cached_property
    def of_rows(self) -> np.ndarray:
        """Each fitted row's fold. Where `stratified`, each class is spread evenly over them."""
        order = np.random.default_rng(0).permutation(len(self._label))
        if self._stratified:
            order = order[np.argsort(self._label[order], kind="stable")]
        folds = np.empty(len(order), np.int8)
        folds[order] = np.arange(len(order)) % COUNT
        return folds
