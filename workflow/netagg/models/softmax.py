"""One multinomial logistic fit. `solver` chooses the columns and the basis, and the steps are made here."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.linalg.lapack import dtrtri

from netagg.models import kernels, solver
from netagg.models.descent import Propose, Step, descend, given_up
from netagg.models.kernels import Arrays
from netagg.models.noise import Noise
from netagg.models.odds import log_probabilities, probabilities
from netagg.models.rank import reciprocal
from netagg.models.solver import Columns, Descent, Solution, combine

MOST_DENSE = 1_500
"""With more weights than this, the Hessian is not formed, and so there are no standard errors."""
_MOST_STEPS = 50
"""In one basis. A fit that takes more is held up by far rows, which `solver` then draws in."""


def minimise(
    columns: Columns, label: np.ndarray, start: np.ndarray, noises: Sequence[Noise] = (), steps: int = 1000
) -> Solution:
    """As `solver.minimise`, with a row of `start` for each class after the first."""
    return solver.minimise(
        columns, label, start, noises, steps, dense if start.size <= MOST_DENSE else _matrix_free
    )


def all_apart(loss: float, rows: int) -> bool:
    """Whether so low a mean loss puts every row in its own class. No minimiser is finite, and steps end."""
    return bool(loss * rows < np.log(2) / 2)


def hessian_of(logits: np.ndarray, gram: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Of the summed loss, where `gram` gives the columns' inner products under any weights on the rows."""
    shares = np.exp(log_probabilities(logits))[1:]
    places = range(len(shares))
    lower = [[gram(shares[a] * ((a == b) - shares[b])) for b in range(a + 1)] for a in places]
    return np.block([[lower[max(a, b)][min(a, b)] for b in places] for a in places])


def dense(
    columns: Arrays,
    label: np.ndarray,
    start: np.ndarray,
    free: int,
    steps: int,
    propose: Propose | None = None,
) -> Descent:
    """Newton steps with the whole Hessian. Offsets follow the `free` columns where those are a basis."""
    where, peaks = kernels.addresses([*columns, label], len(label)), np.zeros(free)
    gram = kernels.likelihood(where[:free], where[-1], len(label), np.zeros(free), peaks, True, True)[2]
    # A message is often of low rank, which this shows for far less than a Hessian costs.
    if 0 < free == len(columns) and not kernels.invert(gram, peaks, np.empty((free, free))):
        return given_up(start, free)
    run = descend(_Dense(columns, label, where, peaks), start, min(steps, _MOST_STEPS), propose)
    return (
        run._replace(outcome=kernels.FLAT) if run.outcome == kernels.UNFINISHED and run.steps < steps else run
    )


class _Dense:
    def __init__(self, columns: Arrays, label: np.ndarray, where: np.ndarray, peaks: np.ndarray) -> None:
        self.columns, self.label, self.where, self.peaks = columns, label, where, peaks

    def visit(self, weights: np.ndarray) -> float:
        self.weights, rows = np.ascontiguousarray(weights), len(self.label)
        self.loss, self.gradient, self.hessian = kernels.softmax_likelihood(
            self.where[:-1], self.where[-1], rows, self.weights, len(self.peaks)
        )
        return self.loss

    def step(self) -> Step | None:
        if all_apart(self.loss, len(self.label)):
            return None
        diagonal = self.hessian.diagonal().reshape(self.gradient.shape)
        root, condition = kernels.inverse_root(self.hessian)
        curved = diagonal.min() > 1e-300 or np.all(diagonal > 1e-300, where=self.peaks > 0)
        exact = condition < 1e8 and bool(curved)
        if not exact and len(self.peaks) == len(self.columns):
            return None
        if not condition < 1e13:
            scale = reciprocal(np.sqrt(diagonal)).ravel()
            root = np.ascontiguousarray(dtrtri(self._factor(scale))[0] * scale[:, None])
        change, decrement = kernels.newton_step(root, self.gradient.ravel())
        sizes = np.sqrt(diagonal.sum(axis=0) * (3 / self.loss))
        return Step(change.reshape(diagonal.shape), decrement, root, sizes, exact)

    def _factor(self, scale: np.ndarray) -> np.ndarray:
        """The scaled Hessian's Cholesky factor by QR, which keeps twice the digits and costs far more.

        A far row can tie some classes' weights together and leave the others free, which no basis undoes.
        """
        rows, free = len(self.label), len(self.peaks)
        _, shares, others, _ = probabilities(combine(self.columns, self.weights, rows), self.label)
        inputs, factor = (
            np.array([column[:rows] for column in self.columns[:free]]),
            1e-13 * np.eye(len(scale)),
        )
        for place, share in enumerate(shares):
            deviations = -shares
            deviations[place] = others[place]
            deviations *= np.sqrt(share / rows)
            for start in range(0, rows, 4096):
                block = deviations[1:, None, start : start + 4096] * inputs[:, start : start + 4096]
                stacked = np.vstack([factor, block.reshape(len(scale), -1).T * scale])
                factor = np.asarray(np.linalg.qr(stacked, mode="r"))
        return factor


def _matrix_free(columns: Arrays, label: np.ndarray, start: np.ndarray, free: int, steps: int) -> Descent:
    """Newton steps by conjugate gradients. They cannot see redundant columns, so they need a basis."""
    if free == len(columns):
        return given_up(start, free)
    run = descend(_MatrixFree(columns, label, free), start, steps)
    return run._replace(root=np.full((len(start) * free, 1), np.nan))


class _MatrixFree:
    def __init__(self, columns: Arrays, label: np.ndarray, free: int) -> None:
        self.matrix, self.label = np.array([column[: len(label)] for column in columns]), label
        self.inputs = self.matrix[:free]
        self.peaks = np.abs(self.inputs).max(axis=1)

    def visit(self, weights: np.ndarray) -> float:
        self.loss, self.shares, self.others, self.residual = probabilities(weights @ self.matrix, self.label)
        return self.loss

    def step(self) -> Step | None:
        from scipy.sparse.linalg import LinearOperator, cg

        if all_apart(self.loss, len(self.label)):
            return None
        gradient = self.residual @ self.inputs.T / len(self.label)
        operator = partial(LinearOperator, (gradient.size, gradient.size), dtype=float)
        hessian, preconditioner = (
            operator(self._product),
            operator(partial(_by_class, self._inverse_blocks())),
        )
        accuracy = np.clip(np.linalg.norm(gradient) ** 0.5, 1e-4, 0.1)
        change, unfinished = cg(hessian, -gradient.ravel(), rtol=accuracy, maxiter=500, M=preconditioner)
        decrement, unknown = -np.vdot(gradient, change), np.empty((0, 0))
        return Step(change.reshape(gradient.shape), decrement, unknown, self.peaks, not unfinished)

    def _product(self, flat: np.ndarray) -> np.ndarray:
        """The Hessian times a change of weights."""
        change = flat.reshape(len(self.residual), -1) @ self.inputs
        change -= np.einsum("ki,ki->i", self.shares[1:], change)
        change *= self.shares[1:]
        return (change @ self.inputs.T).ravel() / len(self.label)

    def _inverse_blocks(self) -> np.ndarray:
        """Of the Hessian of each class's weights alone, as if the first class had weights too."""
        weighted = (self.inputs * row for row in np.sqrt(self.shares * self.others / len(self.label)))
        blocks = np.array([each @ each.T for each in weighted])
        floors = 1e-13 * np.trace(blocks, axis1=1, axis2=2) + 1e-30
        return np.linalg.inv(blocks + floors[:, None, None] * np.eye(len(self.inputs)))


def _by_class(inverses: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Each class's own Newton step, less the first class's. Leaving that out would slow their common move."""
    gradient = flat.reshape(len(inverses) - 1, -1)
    return (np.matvec(inverses[1:], gradient) + inverses[0] @ gradient.sum(axis=0)).ravel()
