"""Strengths that are picked by approximate leave-one-out loss (Rad and Maleki, arXiv 1801.10243)."""

from typing import Any, NamedTuple

import numpy as np

from netagg.models.penalty.newton import Curvature, minimise, refreshed
from netagg.models.penalty.objective import Point, Problem

_RATIO = 10**0.5
"""Strengths are its powers."""
USUAL = 10.0
"""The strength that tuning starts from. Below it, each step down must earn the toll."""
import os
_TOLL = float(os.environ.get("TIE",1))
"""In summed log likelihood. Without it a column that separates a few rows takes its party's strength to 0."""
_TIE = 0.01
"""What each step down must earn in any case."""
_CAP = 20.0
"""The most that leaving out a row adds to its loss, so that one far value cannot silence all columns."""
_MOST_FITS = 10


class Tuned(NamedTuple):
    factor: float
    loss: float
    """Summed over the rows, each left out in turn."""
    point: Point
    curvature: Curvature


def tune(problem: Problem, fixed: np.ndarray, scaled: np.ndarray, start: Tuned, most: float) -> Tuned:
    """The best factor up to `most` in the strengths `fixed + factor * scaled`.

    One fit forecasts the loss at every factor. The best is then fitted, and stands only if it is better.
    """
    power, top, usual = (round(2 * np.log10(value)) for value in (start.factor, most, USUAL))
    best, tried, least = start, [], np.inf

    def cost(powers: Any, losses: Any) -> Any:
        likelihood = losses
        if problem.loss.target == "number":
            likelihood = len(problem.label) / 2 * np.log(losses + 1e-24)
        return likelihood + _TOLL * np.maximum(usual - powers, 0) - _TIE * powers

    while power not in tried and len(tried) < _MOST_FITS:
        tried.append(power)
        factor = 10 ** (power / 2)
        point, curvature = minimise(problem, fixed + factor * scaled, best.point, best.curvature, 3e-2)
        curvature = refreshed(problem, point, curvature, 0.1)
        shifts, losses = left_out(problem, point, curvature, fixed, factor * scaled, top - power)
        loss = float(losses[shifts == 0][0])
        if cost(power, loss) < least:
            best, least, held = Tuned(factor, loss, point, curvature), cost(power, loss), power
            powers, forecast = power + shifts, cost(power + shifts, losses)
        # No further than half of the way to a factor that did worse.
        worse = np.setdiff1d(tried, held)
        near = np.abs(powers - held) <= np.abs(powers - worse[:, None]).min(axis=0, initial=1000)
        power = int(powers[near][np.argmin(forecast[near])])
        # Where classes are nearly separated, the forecast flatters weak strengths.
        if power == held < top and problem.loss.target != "number" and best.loss > 1.05 * best.point.loss:
            power += 1
    return best


def relieve(
    problem: Problem, strengths: np.ndarray, scaled: np.ndarray, now: Tuned, others: int
) -> Tuned | None:
    """A factor below 1 on the `scaled` strengths of all parties at once, if that gains beyond doubt.

    Columns of two parties may help only together, as a start and an end time do. Each party then shrinks its
    own, and neither can afford the other's. But messages were fitted to these very rows, and leaving one out
    does not undo that. So the gain must exceed what the `others` columns behind them could make from noise.
    """
    needed = (2 * others * problem.loss.width + 10) * dispersion(problem, now.loss)
    gradient = problem.gradient(now.point, 0 * strengths)
    at_most = np.square(np.vecmat(gradient, now.curvature.whiteners(1e-28 * strengths))).sum() / 2
    if not at_most > needed:
        return None
    lowered = tune(problem, strengths * ~scaled, strengths * scaled, now._replace(factor=1.0), 1.0)
    return lowered if now.loss - lowered.loss > needed else None


def dispersion(problem: Problem, loss: float) -> float:
    """What a summed loss is divided by to be a log likelihood."""
    return 2 * loss / len(problem.label) if problem.loss.target == "number" else 1.0


class _Spectrum(NamedTuple):
    """Directions in which the Hessian at any factor is diagonal: `rest + factor * scaled`."""

    directions: np.ndarray
    rest: np.ndarray
    scaled: np.ndarray


def _spectra(curvature: Curvature, fixed: np.ndarray, scaled: np.ndarray) -> list[_Spectrum]:
    spectra, rounding = [], curvature.rounding()
    for root, whitener in zip(curvature.roots, curvature.whiteners(fixed + scaled), strict=True):
        rest = np.vstack([root @ whitener, (np.sqrt(fixed)[:, None] * whitener)[fixed > 0]])
        _, values, vectors = np.linalg.svd(rest, full_matrices=False)
        directions = vectors @ whitener.T
        real = values**2 > 100 * np.square(directions) @ rounding + 1e-28
        spectra.append(_Spectrum(directions[real], values[real] ** 2, np.square(directions[real]) @ scaled))
    return spectra


def left_out(
    problem: Problem, point: Point, curvature: Curvature, fixed: np.ndarray, scaled: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """Powers of the ratio from `top` downwards, and the leave-one-out loss with `scaled` times each.

    Both the new strengths and the missing row are taken as one Newton step, which is exact for a number.
    """
    spectra = _spectra(curvature, fixed, scaled)
    weakest = min((each.rest / np.maximum(each.scaled, 1e-30)).min(initial=1.0) for each in spectra)
    shifts = np.arange(np.clip(top, 0, 24), min(0, np.log(weakest / 100) // np.log(_RATIO)) - 1, -1).astype(
        int
    )
    factors = _RATIO ** shifts[:, None]
    inverses = [1 / (each.rest + factors * each.scaled) for each in spectra]
    steps = [
        -inverse * (each.directions @ gradient + (factors - 1) * (each.directions @ (scaled * weights)))
        for each, inverse, gradient, weights in zip(
            spectra, inverses, problem.gradient(point, fixed + scaled), point.weights, strict=True
        )
    ]
    losses = np.zeros(len(shifts))
    for rows in problem.blocks():
        scores, residual, bend = (each[:, rows] for each in (point.scores, point.residual, curvature.by_row))
        change, variance = np.empty((2, len(shifts), *scores.shape))
        for place, each in enumerate(spectra):
            columns = each.directions @ problem.columns[:, rows]
            change[:, place], variance[:, place] = (
                steps[place] @ columns,
                inverses[place] @ np.square(columns),
            )
        change += variance * (residual + bend * change) / np.maximum(1 - variance * bend, 1e-12)
        cap = problem.row_losses(scores, rows) + _CAP
        losses += [np.minimum(problem.row_losses(scores + each, rows), cap).sum() for each in change]
    return shifts, losses
