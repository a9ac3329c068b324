"""Newton's method for a loss plus a strength on each weight's square.

Steps are solved by conjugate gradients. So one factorisation serves several steps, and several classes need
a Hessian each, not one of all their weights together.
"""

import numpy as np

from netagg.models.kernels import relative_change
from netagg.models.penalty.curvature import Curvature, Whiteners, curvature_at, whitened
from netagg.models.penalty.objective import Point, Problem, centred
from netagg.models.solver import Unconverged, largest_size

_STEPS = 1000
"""A row with a far value gains 1 in its logit a step, until that is the logarithm of the value."""
_FLAT = 1e-13


def refreshed(problem: Problem, point: Point, curvature: Curvature | None, within: float) -> Curvature:
    if curvature and (
        curvature.scores is point.scores
        or problem.loss.target == "number"
        or largest_size(relative_change(curvature.scores, point.scores)) < within
    ):
        return curvature
    return curvature_at(problem, point)


def minimise(
    problem: Problem, strengths: np.ndarray, point: Point, curvature: Curvature | None, tolerance: float
) -> tuple[Point, Curvature]:
    """Go on from `point` until a step moves no score by the `tolerance`, or rounding ends the progress."""
    whiteners, last = None, np.zeros_like(point.scores)
    for _ in range(_STEPS):
        known, curvature = (
            curvature,
            refreshed(problem, point, curvature, curvature.stale if curvature else 0.0),
        )
        if whiteners is None or curvature is not known:
            whiteners = None  # Or two would be held at once.
            whiteners, damped = curvature.whiteners(strengths), strengths + curvature.rounding()
        downhill = -problem.gradient(point, strengths)
        if curvature.exact_at(point):
            step = (whiteners[0] @ (downhill[0] @ whiteners[0]))[None]
        else:
            step = _solve(problem, point, downhill, damped, whiteners)
        before = point.objective(strengths)
        flat = _FLAT * (before + len(problem.label) / 100)  # A loss near 0 has absolute rounding too.
        while True:
            trial = problem.at(point.weights + step)
            change, after = relative_change(point.scores, trial.scores), trial.objective(strengths)
            moved = largest_size(change)
            if after <= before + flat or moved < 1e-3:
                break
            step /= 2 if moved < 100 else 16
        # A flat objective alone is no end: it is flat while a far row fades, until the others can move.
        if moved < tolerance or (after >= before - flat and np.vdot(change, last) < 0):
            return trial, curvature
        point, last = trial, change
    raise Unconverged("the penalised fit did not converge")


def _solve(
    problem: Problem,
    point: Point,
    target: np.ndarray,
    strengths: np.ndarray,
    whiteners: Whiteners,
) -> np.ndarray:
    """The step that the penalised Hessian takes to `target`, by preconditioned conjugate gradients."""
    step, direction, size, enough = np.zeros_like(target), np.zeros_like(target), 1.0, 0.0
    for taken in range(200):
        white = whitened(centred(target), whiteners)
        before, size = size, float(np.vdot(white, white))
        if not taken:
            enough = size * np.clip(size, 1e-8, 1e-3)
        if size <= enough:
            break
        plain = np.array([whitener @ row for whitener, row in zip(whiteners, white, strict=True)])
        direction = centred(plain) + size / before * direction
        product = problem.hessian_times(point, direction) + strengths * direction
        bend = np.vdot(direction, product)
        if not bend > 0:
            break
        step, target = step + size / bend * direction, target - size / bend * product
    return step
