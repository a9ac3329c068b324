"""Maximum likelihood by stock statsmodels.

`OLS.fit`, `Logit.fit` or `MNLogit.fit` takes every step. On their own they are wrong on nearly collinear
columns, and the last two can diverge and take separated rows for converged. So they are given an orthonormal
basis, and each of their steps is judged. They are imported late, since no prediction needs them.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from netagg.config.fit import Fit
from netagg.errors import InputError
from netagg.models import kernels, least_squares, softmax, solver
from netagg.models.descent import Step, descend
from netagg.models.kernels import Arrays
from netagg.models.linear import MaximumLikelihood
from netagg.models.losses import Loss
from netagg.models.noise import Noise
from netagg.models.rank import reciprocal
from netagg.models.solver import Columns, Descent, Solution, Unconverged, combine

_STEPS = 12
"""The most in one basis, which goes stale as the logits move. An ordinary fit needs fewer."""
_LARGE = 8.0
_LARGEST = 300.0
"""`MNLogit` takes the exponential of each logit, which must leave its steps room below overflow."""


def _ols(basis: np.ndarray, target: np.ndarray) -> np.ndarray:
    from statsmodels.regression.linear_model import OLS

    return OLS(target, basis.T, hasconst=False).fit().params


def _stock_steps(model: Any, start: np.ndarray, **options: Any) -> np.ndarray:
    """The steps by which a model's `fit` goes from the start towards the minimum."""
    visited = [start]
    with suppress(np.linalg.LinAlgError):  # Its last Hessian is singular if it diverged.
        model.fit(
            start_params=start,
            maxiter=_STEPS,
            disp=False,
            callback=visited.append,
            warn_convergence=False,
            **options,
        )
    steps = np.diff(visited, axis=0)
    steps = steps[np.isfinite(steps).all(axis=1)]
    if not len(steps):
        raise Unconverged("it took no step")
    return steps


def _logit_steps(columns: Arrays, label: np.ndarray, weights: np.ndarray, step: Step) -> list[np.ndarray]:
    from statsmodels.discrete.discrete_model import Logit

    offset, free = combine(columns, weights, len(label)), len(step.root)
    basis = combine(columns[:free], step.root.T, len(label)).T
    # It rounds 1 - p to 0 long before p. Swapping a row's class and signs leaves the likelihood as it is.
    swapped = offset > _LARGE
    sign = np.where(swapped, -1.0, 1.0)
    label, basis, offset = np.where(swapped, 1 - label, label), basis * sign[:, None], offset * sign
    model = Logit(label, basis, offset=offset, hasconst=False, check_rank=False)
    return list(_stock_steps(model, np.zeros(free)) @ step.root.T)


def _mnlogit_steps(columns: Arrays, label: np.ndarray, weights: np.ndarray, step: Step) -> list[np.ndarray]:
    """`MNLogit` has no offset, so it starts at the weights on the basis that give the logits so far.

    What the basis leaves of them, as where directions were dropped, enters as columns whose weights are held
    at 1 by a huge ridge on its Hessian.
    """
    from statsmodels.discrete.discrete_model import MNLogit

    (width, free), rows = step.change.shape, len(label)
    logits = combine(columns, weights, rows)
    logits -= np.maximum(logits.max(axis=0) - _LARGEST, 0.0)
    scale = reciprocal(step.sizes)
    inputs = np.array([column[:rows] for column in columns[:free]]) * scale[:, None]
    if free == len(columns):
        values, vectors = np.linalg.eigh(inputs @ inputs.T / rows + np.diag(scale == 0))
        turn = vectors / np.sqrt(values)
    else:  # They are a basis already.
        turn = np.eye(free)
    basis = turn.T @ inputs
    start = np.linalg.lstsq(basis.T, logits.T)[0].T
    left = logits - start @ basis
    ridge = np.full(start.shape, 1e-14)
    if np.abs(left).max() > 1e-11:
        basis, start = np.vstack([basis, logits]), np.eye(width, free + width, free)
        ridge = np.hstack([ridge, np.full((width, width), 1e200)])
    observed = (label[:, None] == np.arange(width + 1)) * 1.0  # The rows outside a fold may lack a class.
    model = MNLogit(observed, basis.T, hasconst=False, check_rank=False)
    steps = _stock_steps(model, start.ravel(), ridge_factor=ridge.ravel())
    return list(steps.reshape(-1, *start.shape)[..., :free] @ turn.T * scale)


class _Logistic:
    """What judges the steps of `Logit`."""

    def __init__(self, columns: Arrays, label: np.ndarray, free: int) -> None:
        self.where, self.rows = kernels.addresses([*columns, label], len(label)), len(label)
        self.peaks = np.zeros(free)

    def visit(self, weights: np.ndarray) -> float:
        self.loss, self.gradient, self.hessian = kernels.likelihood(
            self.where[:-1], self.where[-1], self.rows, weights, self.peaks, True, False
        )
        return self.loss

    def step(self) -> Step | None:
        root = np.zeros_like(self.hessian)
        if not kernels.invert(self.hessian, self.peaks, root):
            return None
        whitened, sizes = self.gradient @ root, np.sqrt(3 * self.hessian.diagonal() / self.loss)
        return Step(-root @ whitened, whitened @ whitened, root, sizes)


@np.errstate(all="ignore")
def _descend(columns: Arrays, label: np.ndarray, start: np.ndarray, free: int, steps: int) -> Descent:
    if start.ndim == 2:
        return softmax.dense(columns, label, start, free, steps, partial(_mnlogit_steps, columns, label))
    return descend(_Logistic(columns, label, free), start, steps, partial(_logit_steps, columns, label))


def _logistic(
    columns: Columns,
    label: np.ndarray,
    start: np.ndarray | None = None,
    noises: Sequence[Noise] = (),
    steps: int = 1000,
) -> Solution:
    if start is not None and start.ndim == 2 and start.size > softmax.MOST_DENSE:
        raise InputError(
            f"{len(start) + 1} classes on {len(columns):,} columns make {start.size:,} coefficients, and "
            f"stock statsmodels is limited to {softmax.MOST_DENSE:,}. Use `compiled`.",
            "fit.solver",
        )
    try:
        return solver.minimise(columns, label, start, noises, steps, _descend)
    except Unconverged:
        raise Unconverged("stock statsmodels did not converge, where `solver: compiled` may") from None


_SOLVERS: dict[str, Callable[..., Solution]] = {
    "binary": _logistic,
    "classes": _logistic,
    "number": partial(least_squares.minimise_in_basis, solve=_ols),
}


def learner(fit: Fit, loss: Loss) -> MaximumLikelihood:
    return MaximumLikelihood(_SOLVERS[loss.target], loss)
