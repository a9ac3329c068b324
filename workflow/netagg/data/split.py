"""The stratified split into training and held-out rows."""

import numpy as np

from netagg.errors import InputError


def holdout_mask(label: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Which rows are held out: `share` of them, and of each class as nearly as whole rows allow."""
    held = np.zeros(len(label), bool)
    # One draw for both classes, so that naming the other one changes nothing.
    order = rng.permutation(len(label))
    classes = sorted(
        (order[label[order] == value] for value in (0, 1)), key=lambda rows: (len(rows), rows[:1].tolist())
    )
    rare = int(share * len(classes[0]) + 0.5)
    for rows, count in zip(classes, (rare, int(share * len(label) + 0.5) - rare), strict=True):
        if not 0 < count < len(rows):
            raise InputError(
                f"holding out {share:g} of {len(label):,} rows leaves the "
                f"{'training' if count else 'held-out'} rows without one of the classes, of which the rarer "
                f"has {len(classes[0]):,}. Choose a share nearer to 0.5, "
                "or `holdout: 0` to train on all rows.",
                "holdout",
            )
        held[rows[:count]] = True
    return held
