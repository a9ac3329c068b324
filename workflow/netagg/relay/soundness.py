"""Checks that stop a run where netagg has fitted wrongly."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netagg.errors import NetaggError
from netagg.models.levels.absorbing import Absorbed
from netagg.models.levels.columns import at_rows
from netagg.models.levels.sums import products
from netagg.models.losses import Loss
from netagg.models.metrics import orthogonality
from netagg.models.noise import EXACT, Noise
from netagg.models.odds import against_rest
from netagg.models.rank import against_noise, exact_redundancy, factor, noise_level, reciprocal, searched
from netagg.models.solver import SETTLED, Columns, Solution, combine, fading, loss_and_residual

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


def allowance(loss: Loss, label: np.ndarray, mean: float, noise: float) -> float:
    """What a check forgives in the `mean` loss of scores with this much noise."""
    error = loss_error(noise, len(label))
    if loss.target != "number":
        return TOLERANCE + error
    return TOLERANCE * max(loss.unit(label), mean) + 2 * mean**0.5 * error + noise**2


def measured(logit: np.ndarray, inputs: Columns, label: np.ndarray, loss: Loss) -> tuple[float, float]:
    """A logit's loss and `orthogonality`."""
    mean, residual = loss.measure(logit, label)
    return mean, orthogonality(residual, inputs)


def plainly_orthogonal(solution: Solution, largest: float) -> bool:
    """Whether the largest |mean(u (p - y))| settles Lemma 3.1, as it does for most right fits."""
    smallest = min(filter(None, solution.sizes.tolist()), default=0)
    return solution.proved_finite and largest <= _BALANCED * smallest * solution.unit


def check_orthogonality(
    who: str,
    inputs: Columns,
    noises: Sequence[Noise],
    scores: np.ndarray,
    noise: float,
    label: np.ndarray,
    loss: Loss,
) -> None:
    """Lemma 3.1 in a form that no choice of units can hide: no step along the inputs lowers the loss."""
    rows = len(label)
    inputs, scores = at_rows(inputs, np.s_[:rows]), scores[..., :rows]
    mean, residual = loss.measure(scores, label)
    sizes: list[Any] = [abs(each) for each in inputs]
    if np.all(np.abs(products(inputs, residual)) <= _BALANCED * products(sizes, np.abs(residual))):
        return
    if not np.isfinite(mean):
        raise Unsound(f"{who} has scores that are not finite")
    if loss.target == "number":
        left = residual + _newton_step(inputs, noises, residual, np.ones(rows))
        gain = mean - left @ left / rows
    elif loss.target == "binary":
        gain = _logistic_gain(inputs, noises, scores, label)
    else:
        gain = _softmax_gain(inputs, noises, scores, label)
    if gain > allowance(loss, label, mean, noise):
        raise Unsound(f"{who} fails Lemma 3.1: its own inputs can lower its loss by {gain:.6g}")


def _softmax_gain(inputs: Columns, noises: Sequence[Noise], logits: np.ndarray, label: np.ndarray) -> float:
    """In one class's logit alone, the loss is the logistic loss of that class against the rest."""
    # A row that one class has settled still counts for the others, so all share one set of directions.
    absorbed = Absorbed(inputs, noises, fading(logits))
    directions = _clear_directions(_factor(absorbed, fading(logits)), absorbed.noises, absorbed.sizes)
    clear: Columns = [*absorbed.levels, *combine(absorbed.rest, directions.T, len(label))]
    odds, exact = enumerate(against_rest(logits) if clear else ()), [EXACT] * len(clear)
    return max(
        (_logistic_gain(clear, exact, logit, (label == each) * 1.0) for each, logit in odds), default=0
    )


def _logistic_gain(inputs: Columns, noises: Sequence[Noise], logit: np.ndarray, label: np.ndarray) -> float:
    """The most that a Newton step, or a part of it, lowers the loss."""
    loss, residual = loss_and_residual(logit, label)
    residual[logit * (2 * label - 1) > SETTLED] = 0.0  # Or a far row would pin the step.
    size = np.abs(residual)
    root = np.sqrt(size * np.maximum(1 - size, 1e-6))
    step = _newton_step(inputs, noises, residual, root)
    return max(loss - loss_and_residual(logit + share * step, label)[0] for share in (1.0, 0.25, 0.01))


def _newton_step(
    inputs: Columns, noises: Sequence[Noise], residual: np.ndarray, root: np.ndarray
) -> np.ndarray:
    """The change in the scores, as a least-squares problem. `root` is that of each row's curvature."""
    working = np.divide(residual, root**2, out=np.zeros_like(root), where=root > 0)
    absorbed = Absorbed([*inputs, working], [*noises, EXACT], root)
    whole, (*rest, left) = _factor(absorbed, root), absorbed.rest
    sizes = None if absorbed.sizes is None else absorbed.sizes[:-1]
    basis = _clear_directions(whole[:, :-1], absorbed.noises[:-1], sizes)
    weights = -basis @ np.linalg.lstsq(whole[:, :-1] @ basis, whole[:, -1])[0]
    return np.asarray(combine(rest, weights, len(root)) + (left - working))


def _factor(absorbed: Absorbed, row_weights: np.ndarray) -> np.ndarray:
    return factor(absorbed.rest, absorbed.noises, row_weights) / (np.linalg.norm(row_weights) or 1)


def _clear_directions(root: np.ndarray, noises: Sequence[Noise], sizes: np.ndarray | None) -> np.ndarray:
    """Weights that give an orthonormal basis of the directions that are well above their noise."""
    if not noises:
        return np.zeros((0, 0))
    scale = reciprocal(np.hypot.reduce(root, axis=0) if sizes is None else sizes)
    unit = root * scale
    _, values, vectors = np.linalg.svd(unit, full_matrices=False)
    given = unit, noises, scale, values[0], (space := searched(vectors))
    _, distinct = exact_redundancy(*given)
    ratios, directions = against_noise(unit @ space @ distinct, noise_level(*given) @ distinct)
    clear = distinct @ directions[:, ratios > _MARGIN] / ratios[ratios > _MARGIN]
    return np.asarray(scale[:, None] * space @ clear)
