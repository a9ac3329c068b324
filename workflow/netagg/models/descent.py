"""Newton's method under the rules of `kernels.newton`, for steps that are worked out elsewhere."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from netagg.models import kernels
from netagg.models.solver import Descent


class Step(NamedTuple):
    """Newton's step for the free weights, and a `Descent`'s `root` and `sizes` where it starts."""

    change: np.ndarray
    decrement: float
    root: np.ndarray
    sizes: np.ndarray
    exact: bool = True
    """Whether it has seen every direction, so that a short step proves the minimiser finite."""


class Likelihood(Protocol):
    peaks: np.ndarray
    """The largest size in each of the free columns, which come first."""

    def visit(self, weights: np.ndarray) -> float:
        """The mean loss."""

    def step(self) -> Step | None:
        """From the weights last visited, unless no step is worth taking, as on an ill-conditioned Hessian."""


Propose = Callable[[np.ndarray, Step], list[np.ndarray]]
"""From weights and Newton's step there, to the changes that another solver would make one after another."""


def given_up(weights: np.ndarray, free: int, loss: float = np.nan, steps: int = 0) -> Descent:
    root = np.zeros((weights[..., :free].size, 1))
    return Descent(kernels.ILL_CONDITIONED, loss, steps, weights, root, np.zeros(free))


def descend(likelihood: Likelihood, start: np.ndarray, steps: int, propose: Propose | None = None) -> Descent:
    """With `propose`, Newton's step only says when to stop. It is asked again after a step is shortened."""
    peaks, free = likelihood.peaks, len(likelihood.peaks)

    def reach(weights: np.ndarray) -> float:
        return kernels.span(weights if weights.ndim == 2 else weights[None], peaks)

    weights, loss, before = start, likelihood.visit(start), np.inf
    ahead: list[np.ndarray] = []
    if not free:
        return Descent(kernels.CONVERGED, loss, 0, weights, np.zeros((0, 0)), peaks)
    for taken in range(steps):
        if (step := likelihood.step()) is None:
            return given_up(weights, free, loss, taken)
        move = reach(step.change)
        outcome = kernels.verdict(step.decrement, move)
        if outcome == kernels.UNFINISHED and step.decrement < 1e-11 and not loss < before:
            outcome = kernels.FLAT  # What is left is the rounding of far rows.
        if outcome in (kernels.FLAT, kernels.ILL_CONDITIONED):
            return Descent(outcome, loss, taken, weights, step.root, step.sizes)
        ahead = ahead or (propose(weights, step) if propose else [step.change])
        change = np.zeros(weights.shape)
        change[..., :free] = ahead.pop(0)
        move = reach(change) if propose else move
        if outcome == kernels.CONVERGED and move < 1e-3:
            outcome, loss = kernels.CONVERGED if step.exact else kernels.FLAT, loss - step.decrement / 2
            return Descent(outcome, loss, taken + 1, weights + change, step.root, step.sizes)
        share, before = kernels.first_share(move, reach(weights)), loss
        while kernels.overshot(loss := likelihood.visit(weights + share * change), before, share * move):
            share /= 2
        weights, ahead = weights + share * change, ahead if share == 1 else []
    return given_up(weights, free, loss, steps)._replace(outcome=kernels.UNFINISHED)
