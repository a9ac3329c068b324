"""Maximum likelihood by stock statsmodels.

`Logit.fit` takes every step. On its own it is wrong on nearly collinear columns, can diverge, and takes
separated rows for converged, so it is given an orthonormal basis, and each of its steps is judged.
"""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from netagg.config.fit import Fit
from netagg.models import kernels, solver
from netagg.models.linear import MaximumLikelihood
from netagg.models.losses import Loss
from netagg.models.solver import Columns, Descent, Solution, Unconverged, combine, loss_and_residual

_STEPS = 12
"""The most in one basis, which goes stale as the logits move. An ordinary fit needs fewer."""
_LARGE = 8.0


def _stock_steps(basis: np.ndarray, label: np.ndarray, offset: np.ndarray) -> list[np.ndarray]:
    """The steps by which `Logit.fit` goes from the offset towards the minimum."""
    from statsmodels.discrete.discrete_model import Logit  # Slow to import, and no prediction needs it.

    visited = [np.zeros(basis.shape[1])]
    # It rounds 1 - p to 0 long before p. Swapping a row's class and signs leaves the likelihood as it is.
    swapped = offset > _LARGE
    sign = np.where(swapped, -1.0, 1.0)
    label, basis, offset = np.where(swapped, 1 - label, label), basis * sign[:, None], offset * sign
    model = Logit(label, basis, offset=offset, hasconst=False, check_rank=False)
    with suppress(np.linalg.LinAlgError):  # Its last Hessian is singular if it diverged.
        model.fit(maxiter=_STEPS, disp=False, callback=visited.append, warn_convergence=False)
    return list(np.diff(visited, axis=0))


@np.errstate(all="ignore")
def _descend(columns: Columns, label: np.ndarray, start: np.ndarray, free: int, steps: int) -> Descent:
    """Ends as `kernels.newton` does. After a step that had to be shortened, statsmodels starts again."""
    rows, weights, root, sizes = len(label), start.copy(), np.zeros((free, free)), np.zeros(free)
    matrix = np.reshape([column[:rows] for column in columns[:free]], (free, rows))
    peaks, logit = np.abs(matrix).max(axis=1), combine(columns, weights, rows)
    loss, residual = loss_and_residual(logit, label)
    if not free:
        return Descent(kernels.CONVERGED, loss, 0, weights, root, sizes)
    ahead: list[np.ndarray] = []
    for taken in range(steps):
        decay = np.exp(-np.abs(logit))
        hessian = matrix * (decay / (1 + decay) ** 2) @ matrix.T / rows
        if not kernels.invert(hessian, peaks, root):
            return Descent(kernels.ILL_CONDITIONED, loss, taken, weights, root, sizes)
        sizes = np.sqrt(3 * hessian.diagonal() / loss)
        whitened = matrix @ residual @ root / rows
        decrement, remaining = whitened @ whitened, np.abs(root @ whitened) @ peaks
        converged = decrement < 1e-11 and remaining < 1e-4
        if not converged and decrement < 1e-20:
            return Descent(kernels.FLAT, loss, taken, weights, root, sizes)
        if not remaining < 1e17:
            return Descent(kernels.ILL_CONDITIONED, loss, taken, weights, root, sizes)
        ahead = ahead or [root @ step for step in _stock_steps(matrix.T @ root, label, logit)]
        step = np.pad(ahead.pop(0), (0, len(columns) - free))
        move, reach = np.abs(step[:free]) @ peaks, np.abs(weights[:free]) @ peaks
        share, before = min(1.0, (1e4 + reach) / move), loss
        while True:
            logit = combine(columns, weights + share * step, rows)
            loss, residual = loss_and_residual(logit, label)
            if loss <= before or not share * move > 1.0:
                break
            share /= 2
        weights += share * step
        if converged:
            return Descent(kernels.CONVERGED, loss, taken + 1, weights, root, sizes)
        if share < 1:
            ahead = []
    return Descent(kernels.UNFINISHED, loss, steps, weights, root, sizes)


def _minimise(*arguments: Any, **options: Any) -> Solution:
    try:
        return partial(solver.minimise, descend=_descend)(*arguments, **options)
    except Unconverged:
        raise Unconverged("stock statsmodels did not converge, where `solver: compiled` may") from None


def learner(fit: Fit, loss: Loss) -> MaximumLikelihood:
    return MaximumLikelihood({"binary": _minimise}[loss.target], loss)
