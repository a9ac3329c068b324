"""Errors computed without simulation: exact for Gaussian ratios, and by saddlepoint for all others.

An agent's belief ratio is a weighted sum of all past x. Its weights are found by multiplying non-negative
numbers only, so an agent that is a hundred links from any evidence still gets its right error.
"""

import math
from dataclasses import dataclass
from functools import singledispatch
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from netagg.social.beliefs import belief_ratios
from netagg.social.lmgf import solve_saddlepoints
from netagg.social.orthant import log_union
from netagg.social.ratios import Agents
from netagg.social.recursions import carry_back, sparse_rows

LISTENERS = 32
"""Agents whose weights are carried together."""
_FOREVER = 2**62


@dataclass(frozen=True)
class Forecast:
    """Arrays run over truth, listening agent and, where there is a third axis, wrong hypothesis."""

    log_error: np.ndarray
    relative_se: np.ndarray
    """The relative standard error of the integral over more than two wrong hypotheses."""
    mean: np.ndarray
    variance: np.ndarray
    z: np.ndarray
    """The normal score of the error against each hypothesis."""
    tilt: np.ndarray
    """The u that minimises log E exp(-u lambda)."""
    cumulant: np.ndarray
    """That minimum."""


class WeightSums(NamedTuple):
    """Sums of the weights and of their squares, by block of time, speaking agent and listener."""

    first: np.ndarray
    second: np.ndarray


def worst_mean(log_error: np.ndarray, counts: np.ndarray | None = None) -> float:
    """What a design is judged by: the log of the mean error over agents, under the worst truth."""
    counts = np.ones(log_error.shape[1]) if counts is None else counts
    return float(logsumexp(log_error, b=counts / counts.sum(), axis=1).max())


def forecast(
    agents: Agents,
    matrix: csr_array,
    step_size: float,
    listeners: np.ndarray | None = None,
    steps: int | None = None,
    rough: bool = False,
    start: np.ndarray | None = None,
) -> Forecast:
    """The errors in steady state, or `steps` steps after the log beliefs `start`, by default equal ones."""
    listeners = np.arange(len(agents)) if listeners is None else listeners
    work = len(listeners) * agents.truths * agents.rivals**2
    precise = agents.gaussian and not rough
    points = 2 ** int(np.clip(math.log2((2e8 if precise else 4e6) / work), 7, 17 if precise else 10))
    tolerance = 1e-7 if precise else 1e-3
    lead = np.zeros((agents.truths, len(agents), agents.rivals))
    if start is not None and steps is not None:
        left = _faded(start, matrix, step_size, steps)
        lead[:] = [belief_ratios(left, truth) for truth in range(agents.truths)]
    parts = [
        _errors(
            agents, weight_sums(agents, matrix, step_size, group, steps, tolerance), lead[:, group], points
        )
        for group in in_groups(listeners)
    ]
    return Forecast(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))


def _faded(start: np.ndarray, matrix: csr_array, step_size: float, steps: int) -> np.ndarray:
    """What is left of log beliefs after so many steps: the first term of the paper's equation 19."""
    listening, doubt, done = sparse_rows(csr_array(matrix.T)), -start, 0
    while done < steps:
        length = min(done + 16, steps - done)
        before, doubt, _, _ = carry_back(listening, doubt, 1.0, length)
        done = steps if np.allclose(before, doubt, rtol=1e-14, atol=0) else done + length
    return -doubt * math.exp(steps * math.log1p(-step_size))


def in_groups(listeners: np.ndarray) -> list[np.ndarray]:
    return np.split(listeners, range(LISTENERS, len(listeners), LISTENERS))


def weight_sums(
    agents: Agents,
    matrix: csr_array,
    step_size: float,
    listeners: np.ndarray,
    steps: int | None = None,
    tolerance: float = 1e-3,
) -> WeightSums:
    """Over the last `steps` steps or all time, for one group of listeners."""
    log_keep = math.log1p(-step_size)
    variance = agents.by_pair(agents.variance)
    variance = variance[variance.any(axis=1)]
    needed = variance / (variance + agents.by_pair(agents.mean**2).max()).max(axis=1, keepdims=True)
    strength = 1.0 if agents.gaussian else agents.strength
    reach = np.zeros((len(agents), len(listeners)))
    reach[listeners, np.arange(len(listeners))] = 1
    firsts, seconds = [], []
    gathered = np.zeros((len(needed), len(listeners)))
    done, mixed = 0, False
    while done < (_FOREVER if steps is None else steps):
        decay = math.exp(done * log_keep)
        spent = decay * strength <= tolerance * math.sqrt(gathered.min(initial=1)) or decay < 1e-150
        length = max(1, min(done // 3, int((0.25 if decay * strength > 0.02 else 1) / step_size)))
        if spent or (mixed and agents.gaussian):
            length = _FOREVER
        length = length if steps is None else min(length, steps - done)
        if spent or mixed:  # What remains is a geometric series.
            first = reach * (math.expm1(length * log_keep) / math.expm1(log_keep))
            second = reach**2 * (math.expm1(2 * length * log_keep) / math.expm1(2 * log_keep))
        else:
            before, reach, first, second = carry_back(sparse_rows(matrix), reach, 1 - step_size, length)
            mixed = bool((np.abs(reach - before) <= max(tolerance * step_size / 100, 1e-14) * reach).all())
        firsts.append(step_size * decay * first)
        seconds.append((step_size * decay) ** 2 * second)
        gathered += needed @ seconds[-1]
        if agents.gaussian and len(firsts) > 1:
            firsts, seconds = [firsts[0] + firsts[1]], [seconds[0] + seconds[1]]
        done += length
    return WeightSums(np.array(firsts), np.array(seconds))


def _by_kind(agents: Agents, sums: np.ndarray) -> np.ndarray:
    totals = np.zeros((agents.kinds, sums.shape[2]))
    np.add.at(totals, agents.kind, sums.sum(axis=0))
    return totals.T


@singledispatch
def moments(agents: Agents, sums: WeightSums) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the covariance of the belief ratios, by truth and listener."""
    mean = _by_kind(agents, sums.first) @ agents.mean
    covariance = _by_kind(agents, sums.second) @ agents.covariance.reshape(agents.truths, agents.kinds, -1)
    return mean, covariance.reshape(*mean.shape, agents.rivals)


def normal_scores(mean: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many standard deviations each ratio lies above 0, and the ratios' correlations."""
    variance = np.diagonal(covariance, axis1=-2, axis2=-1)
    noisy = variance > 1e-300
    deviation = np.sqrt(np.where(noisy, variance, 1.0))
    z = np.where(noisy, mean / deviation, np.where(mean > 0, np.inf, -np.inf))
    return z, np.clip(covariance / deviation[..., None] / deviation[..., None, :], -1, 1)


def _errors(agents: Agents, sums: WeightSums, lead: np.ndarray, points: int) -> tuple[np.ndarray, ...]:
    """`lead` is what the start adds to each belief ratio. It moves the scores, and so the errors, alone."""
    mean, covariance = moments(agents, sums)
    variance = np.diagonal(covariance, axis1=2, axis2=3)
    z, correlation = normal_scores(mean, covariance)
    tilt = np.divide(mean, variance, out=np.zeros(z.shape), where=(z > 0) & (z < np.inf))
    cumulant = -tilt * mean / 2
    if not agents.gaussian:
        found, cumulant, curvature = saddlepoints(agents, sums, tilt)
        certain, tilt = (found == 0) & (tilt > 0), found
        with np.errstate(all="ignore"):  # Barndorff-Nielsen's score, which is unstable near the mean.
            root = np.sqrt(-2 * cumulant)
            widening = np.maximum(tilt * np.sqrt(np.abs(curvature)) / root, 1e-3)
            score = root + np.log(widening) / root
        # Where rare outliers rule the tilt, the saddlepoint overlooks the errors that ordinary signals cause.
        score = np.where((widening > 1.5) & (root < 1.5 * z), np.minimum(score, z), score)
        z = np.select([certain, root > 0.1], [np.inf, score], z)
    if lead.any():
        shifted = normal_scores(mean + lead, covariance)[0]
        with np.errstate(all="ignore"):  # The cumulant falls by tilt * lead, to first order in the score.
            root = np.sqrt(-2 * cumulant)
            z = np.where((root > 0.1) & np.isfinite(z), z + lead * tilt / root, shifted)
    log_error, relative_se = log_union(
        z.reshape(-1, agents.rivals), correlation.reshape(-1, agents.rivals, agents.rivals), points
    )
    return log_error.reshape(z.shape[:2]), relative_se.reshape(z.shape[:2]), mean, variance, z, tilt, cumulant


@singledispatch
def saddlepoints(agents: Agents, sums: WeightSums, guesses: np.ndarray) -> np.ndarray:
    """The u that minimises K(u) = log E exp(-u lambda), with K and K'' there.

    All are 0 where the guess is, and where no draw can mislead.
    """
    guesses = np.where(_by_kind(agents, sums.first) @ np.maximum(agents.lowest, -1e300) >= 0, 0.0, guesses)
    index = np.ascontiguousarray(agents.lmgf_index.transpose(0, 2, 1).reshape(-1, agents.kinds))
    first, second = (np.ascontiguousarray(one.transpose(2, 0, 1)) for one in sums)
    found = []
    for one in range(len(first)):
        guess = guesses[:, one].ravel()
        # Terms are condensed for the guessed tilt, so a very different one needs another turn.
        for _ in range(4):
            point = solve_saddlepoints(agents.lmgfs, index, agents.kind, first[one], second[one], guess)
            if ((point[0] <= 2 * guess) & (guess <= 2 * point[0])).all():
                break
            guess = point[0]
        found.append(point)
    return np.array(found).reshape(len(first), 3, agents.truths, agents.rivals).transpose(1, 2, 0, 3)
