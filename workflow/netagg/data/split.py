"""The split into training and held-out rows: within each class, or plainly at random for a number."""

import numpy as np

from netagg.config.fit import Target
from netagg.errors import InputError

_KEPT = 2
"""The rows that each of several classes keeps for training, if it has so many."""


def holdout_mask(
    label: np.ndarray, share: float, rng: np.random.Generator, target: Target = "binary"
) -> np.ndarray:
    """Which rows are held out: `share` of them, and of each class as nearly as whole rows allow."""
    # One draw for all classes, so that their names and their order change nothing.
    order = rng.permutation(len(label))
    groups = [order] if target == "number" else [order[label[order] == value] for value in np.unique(label)]
    groups = [rows for rows in groups if target != "classes" or len(rows) > _KEPT]
    groups.sort(key=lambda rows: (len(rows), rows[0]))
    sizes = np.array([len(rows) for rows in groups], int)
    counts = np.diff((share * sizes.cumsum() + 0.5).astype(int), prepend=0)
    if target == "classes":
        counts = np.minimum(counts, sizes - _KEPT)
    held = np.zeros(len(label), bool)
    for rows, count in zip(groups, counts, strict=True):
        held[rows[:count]] = True

    if target == "binary" and (lacking := (counts == 0) | (counts == sizes)).any():
        side = "training" if counts[lacking][0] else "held-out"
        fault = f"the {side} rows without one of the classes, of which the rarer has {sizes[0]:,}"
    elif not held.any():
        fault = "none held out" + (
            f", since each class keeps {_KEPT} to train on" if target == "classes" else ""
        )
    elif held.all() or label[~held].min() == label[~held].max():
        fault = "no two training rows that differ in the label"
    else:
        return held
    raise InputError(
        f"holding out {share:g} of {len(label):,} rows leaves {fault}. Choose a share nearer to 0.5, "
        "or `holdout: 0` to train on all rows.",
        "holdout",
    )
