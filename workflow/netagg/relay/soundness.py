"""Checks that stop a run where netagg has fitted wrongly."""

from collections.abc import Sequence

import numpy as np

from netagg.errors import NetaggError
from netagg.models import kernels
from netagg.models.losses import Loss
from netagg.models.metrics import orthogonality
from netagg.models.noise import Noise
from netagg.models.rank import against_noise, noise_level, reciprocal
from netagg.models.solver import SETTLED, Columns, Solution, combine, loss_and_residual

TOLERANCE = 1e-9
_BALANCED = 1e-10
"""A gradient that is a smaller share of its terms is rounding."""
_MARGIN = 30
"""How far above its noise a direction must be before a fit is blamed for leaving it out."""


class Unsound(NetaggError):
    """A fit that contradicts the paper's lemmas, which only a fault in netagg can cause."""

    def __init__(self, finding: str) -> None:
        super().__init__(f"{finding}. That is a bug in netagg, so nothing is published.")


def loss_error(noise: float, rows: int) -> float:
    """How far rounding can move the loss of a logit with this much noise."""
    return float(noise / rows**0.5)


def measured(logit: np.ndarray, inputs: Columns, label: np.ndarray, loss: Loss) -> tuple[float, float]:
    """A logit's loss and `orthogonality`."""
    mean, residual = loss.measure(logit, label)
    return mean, orthogonality(residual, inputs)


def plainly_orthogonal(solution: Solution, largest: float) -> bool:
    """Whether the largest |mean(u (p - y))| settles Lemma 3.1, as it does for most right fits."""
    return solution.proved_finite and largest <= _BALANCED * min(
        filter(None, solution.sizes.tolist()), default=0
    )


def check_orthogonality(
    who: str, inputs: Columns, noises: Sequence[Noise], logit: np.ndarray, noise: float, label: np.ndarray
) -> None:
    """Lemma 3.1 in a form that no choice of units can hide: no step along the inputs lowers the loss."""
    rows = len(label)
    inputs, logit = [column[:rows] for column in inputs], logit[:rows]
    loss, residual = loss_and_residual(logit, label)
    size = np.abs(residual)
    if all(abs(residual @ column) <= _BALANCED * (size @ np.abs(column)) for column in inputs):
        return
    if not np.isfinite(loss):
        raise Unsound(f"{who} has logits that are not finite")
    residual[logit * (2 * label - 1) > SETTLED] = 0.0  # Or a far row would pin the step.
    step = combine(inputs, _newton_step(inputs, noises, residual), rows)
    for share in (1.0, 0.25, 0.01):
        gain = loss - loss_and_residual(logit + share * step, label)[0]
        if gain > TOLERANCE + loss_error(noise, rows):
            raise Unsound(f"{who} fails Lemma 3.1: its own inputs can lower its loss by {gain:.6g}")


def _newton_step(inputs: Columns, noises: Sequence[Noise], residual: np.ndarray) -> np.ndarray:
    """As a least-squares problem, within the directions that are well above their noise."""
    size = np.abs(residual)
    root = np.sqrt(size * np.maximum(1 - size, 1e-6))
    working = np.divide(residual, root**2, out=np.zeros_like(root), where=root > 0)
    factor = kernels.triangle(kernels.addresses([*inputs, working], len(root)), root) / (
        np.linalg.norm(root) or 1
    )
    sizes = np.hypot.reduce(factor[:, :-1], axis=0)
    scale = reciprocal(sizes)
    unit = factor[:, :-1] * scale
    level = noise_level(unit, noises, scale, float(np.linalg.norm(unit, 2)))
    ratios, directions = against_noise(unit, level)
    basis = directions[:, ratios > _MARGIN] / ratios[ratios > _MARGIN]
    return np.asarray(-scale * (basis @ np.linalg.lstsq(unit @ basis, factor[:, -1])[0]))
