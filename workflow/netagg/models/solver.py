"""One logistic fit on any columns, however they are scaled or related.

For several classes, weights and logits have a row for each class after the first.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from netagg.errors import NetaggError
from netagg.models import kernels
from netagg.models.kernels import Arrays
from netagg.models.levels.columns import Columns as Columns
from netagg.models.levels.columns import dense, split
from netagg.models.noise import EXACT, Noise
from netagg.models.odds import certainty, margins, probabilities
from netagg.models.padded.columns import padded_among
from netagg.models.padded.matrix import PaddedMatrix
from netagg.models.padded.whitener import Whitener
from netagg.models.rank import low_rank, real_basis

SETTLED = 20.0
"""A row whose logit is this far on the side of its label adds next to nothing to the loss."""
_FADING = 8.0
"""The logit beyond which a row counts for less in a basis."""
_MODERATE = 15.0
"""Up to this logit, a row still counts for enough that no direction goes unseen."""
_REACHES = (1e2, 1e5, 1e8, 1e11)
"""How many times the size of the others a far row has in each stage. The last costs 1e-10 in loss at most."""
_NO_GAIN = 1e-13


class Unconverged(NetaggError):
    """Newton's method did not reach a minimiser."""


class Solution(NamedTuple):
    weights: np.ndarray
    """For several classes, a row for each after the first. `root` takes those rows one after another."""
    loss: float
    rank: int
    """Of the columns."""
    root: np.ndarray | Whitener
    """Times its transpose, the weights' covariance. Nearly equal columns leave that too few digits.

    It is one column of NaN where the Hessian is too large to form.
    """
    identified: np.ndarray
    """False for a column that is zero, or that the other columns can stand in for."""
    sizes: np.ndarray
    """About each column's root mean square, on the rows that are not settled."""
    proved_finite: bool
    direct: bool = False
    """Whether Newton's method converged on the columns as they are, with a well-conditioned Hessian."""
    unit: float = 1.0
    """The size of an ordinary difference between scores: for a number, the residuals' root mean square."""

    @property
    def covariance(self) -> np.ndarray:
        root = np.asarray(self.root)
        return np.asarray(root @ root.T)

    @property
    def roots(self) -> np.ndarray:
        """The `root` with its rows in the shape of the weights."""
        root = np.asarray(self.root)
        return root.reshape(*self.weights.shape, root.shape[1])

    def widened(self, count: int) -> "Solution":
        """The same fit with unused columns after its own, up to `count`."""
        unused, classes = (0, count - len(self.sizes)), [(0, 0)] * (self.weights.ndim - 1)
        weights = np.pad(self.weights, [*classes, unused])
        root = np.pad(self.roots, [*classes, unused, (0, 0)])
        return self._replace(
            weights=weights,
            root=root.reshape(weights.size, root.shape[-1]),
            sizes=np.pad(self.sizes, unused),
            identified=np.pad(self.identified, unused),
        )


def combine(columns: Columns, weights: np.ndarray, rows: int) -> np.ndarray:
    """Weights into logits, for fitting and for prediction alike. A matrix gives one logit for each row."""
    weights = np.array(weights, dtype=float, order="C")
    if weights.shape[-1] != len(columns):
        raise ValueError(f"{weights.shape[-1]} weights for {len(columns)} columns")
    if set(map(type, columns)) <= {np.ndarray}:
        logits = np.empty((*weights.shape[:-1], rows))
        views = (weights, logits) if weights.ndim == 2 else (weights[None], logits[None])
        kernels.combine(kernels.addresses(cast(Arrays, columns), rows), *views)
        return logits
    if padded_among(columns):
        return weights @ PaddedMatrix(columns, rows)
    arrays, texts = split(columns)
    logits = combine(dense(arrays.values()), weights.take(np.array(list(arrays), int), -1), rows)
    for places, text in texts:
        logits += text.scores(weights[..., places], rows)
    return logits


class Descent(NamedTuple):
    """Where some Newton steps ended. `kernels.verdict` explains the outcomes."""

    outcome: int
    loss: float
    steps: int
    weights: np.ndarray
    root: np.ndarray
    sizes: np.ndarray


Descend = Callable[[Arrays, np.ndarray, np.ndarray, int, int], Descent]


def _newton(columns: Arrays, label: np.ndarray, start: np.ndarray, free: int, steps: int) -> Descent:
    """Move the weights of the first `free` columns from their `start`."""
    where = kernels.addresses([*columns, label], len(label))
    weights, root, sizes = start.copy(), np.zeros((free, free)), np.zeros(free)
    newton = kernels.for_rows(kernels.newton, len(label))
    outcome, loss, taken = newton(where[:-1], where[-1], len(label), weights, root, sizes, steps)
    return Descent(outcome, loss, taken, weights, root, sizes)


class _Problem(NamedTuple):
    columns: Arrays
    label: np.ndarray
    noises: Sequence[Noise]
    descend: Descend


def minimise(
    columns: Columns,
    label: np.ndarray,
    start: np.ndarray | None = None,
    noises: Sequence[Noise] = (),
    steps: int = 1000,
    descend: Descend = _newton,
) -> Solution:
    """Minimise log loss over the first len(label) rows. Redundant directions keep their `start`.

    Only `descend` moves the weights. All else here chooses the columns and the basis that it works in.
    """
    columns = dense(columns)
    start = np.zeros(len(columns)) if start is None else np.asarray(start, dtype=float)
    noises = noises or [EXACT] * len(columns)
    if start.ndim == 2 and sum(noise.heard for noise in noises) == len(start):
        # The columns of one message are no parents that converge. Far rows can make them nearly equal.
        noises = [noise._replace(relayed=False) if noise.relayed else noise for noise in noises]
    if low_rank(noises, len(label)):
        return _minimise_carefully(_Problem(columns, label, noises, descend), start, steps)
    run = descend(columns, label, start, len(columns), steps)
    if hears_noise(run.root, noises):
        return _minimise_carefully(_Problem(columns, label, noises, descend), start, steps)
    if run.outcome != kernels.CONVERGED:
        return _minimise_carefully(_Problem(columns, label, noises, descend), run.weights, steps - run.steps)
    identified = run.sizes > 0
    rank, root = int(np.count_nonzero(identified)), run.root / len(label) ** 0.5
    return Solution(run.weights, run.loss, rank, root, identified, run.sizes, True, direct=True)


def hears_noise(root: np.ndarray, noises: Sequence[Noise]) -> bool:
    """Whether some direction may be no larger than its noise, although the Hessian is well-conditioned."""
    if not any(noise.shared for noise in noises):
        return False
    lengths = np.hypot.reduce(root, axis=1).reshape(-1, len(noises))
    return bool((lengths @ [noise.total for noise in noises]).max() > 0.1)


def _minimise_carefully(problem: _Problem, start: np.ndarray, steps: int) -> Solution:
    """Fit in a basis, and go on with far rows drawn in for as long as that lowers the loss."""
    columns, label = problem.columns, problem.label
    best, far = _minimise_in_basis(problem, start, steps, watch=True)
    allowed = _NO_GAIN  # That fit stopped early, so the first trial need only match it.
    while far is not None:
        trial = _minimise_drawn_in(problem, best.weights, steps, far)
        logit = combine(columns, trial.weights, len(label))
        loss = loss_and_residual(logit, label)[0]
        if not loss < best.loss + max(allowed, _NO_GAIN if trial.rank > best.rank else -_NO_GAIN):
            break
        best, units, allowed = trial._replace(loss=loss, proved_finite=False), far.units, -np.inf
        far = far_rows(columns, logit, label)
        if far is not None and np.all(far.units * _REACHES[0] > units):  # No nearer rows have turned out far.
            break
    return best


def _minimise_in_basis(
    problem: _Problem, weights: np.ndarray, steps: int, watch: bool
) -> tuple[Solution, "_FarRows | None"]:
    """Fit corrections to `weights` in an orthonormal basis of the real directions.

    Rows with large logits fade from the basis, so it is made again while they move. With `watch`, it stops
    early where far rows are settled, and gives them.
    """
    columns, label, noises, descend = problem
    rows, before, proved_rank, converged_rank = len(label), np.inf, -1, -1
    classes = weights.shape[:-1]
    width = int(np.prod(classes))
    logit = combine(columns, weights, rows)
    peak = certainty(logit).max()
    far = far_rows(columns, logit, label) if watch and peak > SETTLED else None
    while True:
        basis = real_basis(columns, noises, np.ones(rows) if peak < _FADING else fading(logit))
        rank = basis.to_columns.shape[1]
        inputs = [*combine(columns, basis.to_columns.T, rows), *logit.reshape(width, rows)]
        through = np.eye(width, rank + width, rank).reshape(*classes, -1)
        # With far rows at the start, a step would be spoilt by their rounding: only the Hessian is wanted.
        run = descend(inputs, label, through, rank, steps if far is None else 1)
        if far is None:
            weights = weights + np.matvec(basis.to_columns, run.weights[..., :rank])
        logit = combine(columns, weights, rows)
        loss = loss_and_residual(logit, label)[0]
        converged = run.outcome == kernels.CONVERGED
        whole = converged and peak < _MODERATE
        peak = certainty(logit).max()
        # The rounding in a small direction can break ties, and so stop separated rows at a large logit.
        if whole and (peak < _MODERATE or np.abs(basis.to_columns.T * basis.sizes).max() < 1e4):
            proved_rank = rank
        if far is None and run.outcome == kernels.UNFINISHED:
            raise Unconverged("the fit did not converge")
        if watch and far is None and peak > SETTLED:
            far = far_rows(columns, logit, label)
        done = (whole and peak < _MODERATE) or (converged and rank <= converged_rank)
        if done or far is not None or not loss < before - _NO_GAIN:
            root = basis.to_columns @ run.root.reshape(width, rank, run.root.shape[1]) / np.sqrt(rows)
            root = np.concatenate(root)
            solution = Solution(weights, loss, rank, root, basis.identified, basis.sizes, rank <= proved_rank)
            return solution, far
        before, steps, converged_rank = loss, steps - run.steps - 1, rank if converged else -1


def largest_size(logit: np.ndarray) -> float:
    return float(max(logit.max(), -logit.min()))


def fading(logit: np.ndarray) -> np.ndarray:
    """Row weights that are 1 for ordinary logits, and beyond them fall as the root of the curvature does."""
    return np.exp(np.minimum(0.0, _FADING - certainty(logit)) / 2)


class _FarRows(NamedTuple):
    units: np.ndarray
    """About each column's largest value on the rows that are not settled."""
    sizes: np.ndarray
    """Each row's largest value in those units."""


def far_rows(columns: Arrays, logit: np.ndarray, label: np.ndarray) -> _FarRows | None:
    """None unless some settled row is far."""
    unsettled = margins(logit, label) < SETTLED
    units, sizes = np.empty(len(columns)), np.ones(len(label))
    for index, column in enumerate(columns):
        values = np.abs(column[: len(label)])
        peak = values.max(where=unsettled, initial=0.0) or values.max()
        units[index] = np.ldexp(1.0, np.frexp(peak)[1])  # Dividing by it is exact.
        np.maximum(sizes, values / units[index], out=sizes)
    return _FarRows(units, sizes) if sizes.max() > _REACHES[0] else None


def _minimise_drawn_in(problem: _Problem, start: np.ndarray, steps: int, far: _FarRows) -> Solution:
    """Shrink the far rows, whose curvature would hide the others, and let them out again in stages.

    Such a row only demands that its logit keep its sign, which it does at any scale.
    """
    columns, label, noises, descend = problem
    noises = [noise.over(unit) for noise, unit in zip(noises, far.units.tolist(), strict=True)]
    weights = start * far.units
    for reach in _REACHES:
        shrink = np.minimum(1.0, reach / far.sizes)
        nearer = [
            column[: len(label)] / unit * shrink for column, unit in zip(columns, far.units, strict=True)
        ]
        solution, _ = _minimise_in_basis(
            _Problem(nearer, label, noises, descend), weights, steps, watch=False
        )
        weights = solution.weights
        if far.sizes.max() <= reach:
            break
    root = np.asarray(solution.root) / np.resize(far.units, (weights.size, 1))
    return solution._replace(weights=weights / far.units, root=root, sizes=solution.sizes * far.units)


def loss_and_residual(logit: np.ndarray, label: np.ndarray) -> tuple[float, np.ndarray]:
    """Mean log loss and p - y, over the first len(label) rows."""
    if logit.ndim == 2:
        loss, _, _, residual = probabilities(logit, label)
        return loss, residual
    residual = np.empty(len(label))
    return kernels.residuals(*kernels.addresses([logit, label], len(label)), residual), residual
