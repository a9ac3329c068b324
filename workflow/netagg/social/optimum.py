"""The Perron vector with the best error exponent over all truths and wrong hypotheses.

Each exponent is quasi-concave in the weights and has no stationary point but its maximum, so Newton's
method on a barrier finds the global optimum of the smallest.
"""

from dataclasses import dataclass
from functools import singledispatch

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

from netagg.social.exponents import CONFLICTING, INFORMATIVE, UNINFORMATIVE, Classes
from netagg.social.lmgf import solve_exponents
from netagg.social.ratios import Agents

ALLOWED_LOSS = 9e-4
"""The share of the best exponent that is given up to keep every weight positive."""
_SMALL_WEIGHT = 1e-2
"""As a share of the uniform weight."""
_FINAL_BARRIER = 1e-10
_AS_GOOD_AS_INFINITE = 1e6


@singledispatch
def optimal_perron(agents: Agents, classes: Classes) -> np.ndarray:
    """Maximise the worst exponent and, among the optima, the next worst."""
    if (perron := _closed_form(agents, classes)) is not None:
        return perron
    involved = agents.by_pair(classes.label != UNINFORMATIVE)
    perron, supremum = _leximin(agents, involved, 0.0)
    min_weight = _SMALL_WEIGHT / len(agents)
    at_boundary = min_weight if (classes.label == CONFLICTING).any() else 1e-4 * min_weight
    if supremum == 0:
        return _leximin(agents, involved, 10 * min_weight)[0]
    while perron.min() < min(min_weight, at_boundary):
        lifted, reached = _leximin(agents, involved, min_weight)
        loss = 1 - reached / supremum
        if loss <= ALLOWED_LOSS:
            return lifted
        min_weight *= max(0.8 * ALLOWED_LOSS / loss, 0.01)
    return perron


def _closed_form(agents: Agents, classes: Classes) -> np.ndarray | None:
    """Weights in proportion to the critical values, where they reach Theorem 2's bound for every pair."""
    informative = classes.label == INFORMATIVE
    roots = np.where(informative, -classes.critical, 0.0)
    if (classes.label == CONFLICTING).any() or not np.isfinite(roots).all() or not roots[informative].all():
        return None
    weights = roots.max(axis=(0, 2))
    if not np.allclose(roots, weights[:, None] * informative, rtol=1e-5, atol=0):
        return None
    if np.allclose(weights[weights > 0], weights.max(), rtol=1e-5, atol=0):
        return np.full(len(agents), 1 / len(agents))
    weights = np.where(weights > 0, weights, weights[weights > 0].mean())[agents.kind]
    return weights / weights.sum()


def _leximin(agents: Agents, involved: np.ndarray, min_weight: float) -> tuple[np.ndarray, float]:
    """The best weights of at least `min_weight`, and their worst exponent.

    The pairs that bind at an optimum fix the ratios among the agents that they involve. Those agents
    then move as one block while the remaining pairs are improved.
    """
    perron, learns = _start(agents, min_weight)
    if not learns:
        return perron, 0.0
    index, block, pairs = agents.by_pair(agents.lmgf_index), agents.kind, np.arange(len(involved))
    while len(pairs):
        problem = _Problem(agents, index[pairs], block, perron, min_weight)
        perron, binding = problem.solve()
        if not binding.any():
            break
        links = sparse.csr_array(involved[pairs[binding]] @ problem.to_agents)
        block = connected_components(links.T @ links, directed=False)[1][block]
        pairs = np.array([pair for pair in pairs if np.ptp(block[involved[pair]]) > 0], dtype=int)
        min_weight *= 0.9
    exponents = solve_exponents(agents.lmgfs, index, perron, np.full(len(index), np.inf))[1]
    return perron, min(exponents.min(), _AS_GOOD_AS_INFINITE)


def _start(agents: Agents, min_weight: float) -> tuple[np.ndarray, bool]:
    """Weights under which every truth is learnt or, if there are none, those that come closest."""
    uniform = np.full(len(agents), 1 / len(agents))
    drifts = agents.by_pair(agents.mean)
    drifts = drifts / np.sqrt(agents.by_pair(agents.variance + agents.mean**2).max(axis=1, keepdims=True))
    if (drifts @ uniform).min() > 1e-8:
        return uniform, True
    counts = np.bincount(agents.kind)
    to_agents = sparse.csr_array((1 / counts[agents.kind], (np.arange(len(agents)), agents.kind)))
    best = optimize.linprog(
        np.append(np.zeros(agents.kinds), -1),
        A_ub=np.column_stack([-drifts @ to_agents, np.ones(len(drifts))]),
        b_ub=np.zeros(len(drifts)),
        A_eq=[np.append(np.ones(agents.kinds), 0)],
        b_eq=[1],
        bounds=[*((min_weight * count, None) for count in counts), (None, None)],
    )
    perron = np.maximum(to_agents @ best.x[:-1], min_weight)
    margin = (drifts @ perron).min()
    if margin <= 1e-8:
        return perron, False
    share = margin / 2 / (margin - min((drifts @ uniform).min(), 0))
    return (1 - share) * perron + share * uniform, True


@dataclass(frozen=True)
class _Point:
    mass: np.ndarray
    merit: float
    worst: float
    multipliers: np.ndarray
    gradients: np.ndarray
    """Of each pair's log exponent, by block."""
    curvatures: np.ndarray


class _Problem:
    """Maximise the smallest log exponent over the total weight of each block."""

    def __init__(
        self, agents: Agents, index: np.ndarray, block: np.ndarray, perron: np.ndarray, min_weight: float
    ) -> None:
        self.lmgfs, self.index = agents.lmgfs, index
        self.start, self.sizes = np.bincount(block, perron), np.bincount(block)
        share = perron / self.start[block]
        self.to_agents = sparse.csr_array((share, (np.arange(len(block)), block)))
        self.squares = self.to_agents.power(2)
        self.lowest = np.zeros(len(self.start))
        np.maximum.at(self.lowest, block, min_weight / share)

    def solve(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights, and which pairs bind there."""
        mass, first = self.start, 0.3 / (self.sizes.sum() + len(self.index))
        for barrier in np.geomspace(first, _FINAL_BARRIER, 10):
            point = self._centre(mass, barrier)
            mass = point.mass
            if point.worst > _AS_GOOD_AS_INFINITE:
                return self.to_agents @ mass, np.zeros(len(self.index), dtype=bool)
        return self.to_agents @ mass, point.multipliers >= min(1e-3, point.multipliers.max())

    def _centre(self, mass: np.ndarray, barrier: float) -> _Point:
        point = self._point(mass, barrier)
        assert point is not None
        for _ in range(60):
            room = point.mass - self.lowest
            gradient = point.multipliers @ point.gradients + barrier * self.sizes / room
            step = _newton_step(point, gradient, barrier * self.sizes / room**2, barrier)
            gain = gradient @ step
            length = min(1.0, 0.95 / max((-step / room).max(), 1e-300))
            for _ in range(30):
                trial = self._point(point.mass + length * step, barrier)
                if trial is not None and trial.merit >= point.merit + 0.01 * length * gain - 1e-14:
                    break
                length /= 2
            else:
                break
            point = trial
            if gain < 1e-3 * barrier or point.worst > _AS_GOOD_AS_INFINITE:
                break
        return point

    def _point(self, mass: np.ndarray, barrier: float) -> _Point | None:
        mass = mass / mass.sum()
        perron, caps = self.to_agents @ mass, np.full(len(self.index), np.inf)
        roots, exponents, values, slopes = solve_exponents(self.lmgfs, self.index, perron, caps)
        if not (exponents.min() > 0 and (mass > self.lowest).all()):
            return None
        gaps, slack = np.log(exponents / exponents.min()), barrier
        for _ in range(50):  # The level below the worst pair at which the multipliers sum to 1.
            multipliers = barrier / (gaps + slack)
            if (total := multipliers.sum()) < 1 + 1e-12:
                break
            slack += barrier * total * (total - 1) / (multipliers @ multipliers)
        walls = np.log(gaps + slack).sum() + self.sizes @ np.log(mass - self.lowest)
        return _Point(
            mass,
            np.log(exponents.min()) - slack + barrier * walls,
            exponents.min(),
            multipliers,
            -(roots / exponents)[:, None] * (values @ self.to_agents),
            (roots**2 / exponents)[:, None] * (slopes @ self.squares),
        )


def _newton_step(point: _Point, gradient: np.ndarray, walls: np.ndarray, barrier: float) -> np.ndarray:
    """The model's Hessian is a diagonal plus two outer products for each pair, and the step sums to 0."""
    mass, multipliers = point.mass, point.multipliers
    diagonal = (multipliers @ point.curvatures) * (1 + 1e-9) + walls
    scale = 1 / np.sqrt(diagonal)
    radial = point.curvatures * mass
    stiffness = multipliers**2 / barrier
    apart = point.gradients - stiffness @ point.gradients / stiffness.sum()
    rows = scale * np.vstack(
        [
            radial * np.sqrt(multipliers / np.maximum(radial @ mass, 1e-300))[:, None],
            apart * np.sqrt(stiffness)[:, None],
        ]
    )
    # In an orthonormal basis of these rows the system is small, however many blocks there are.
    basis = np.linalg.qr(np.vstack([rows, scale * gradient, scale]).T)[0]
    rows, normal = rows @ basis, scale @ basis / np.linalg.norm(scale)
    hessian = np.eye(len(normal)) + (rows.T * np.repeat([-1.0, 1.0], len(multipliers))) @ rows
    hessian += 1e-15 * np.abs(hessian).max() * np.eye(len(normal))
    bordered = np.block([[hessian, normal[:, None]], [normal, 0]])
    return scale * (basis @ np.linalg.solve(bordered, np.append((scale * gradient) @ basis, 0))[:-1])
