"""Gradient descent on every weight of a small network, against its error at one step size."""

import math

import numpy as np
from scipy import optimize, special
from scipy.sparse import csr_array

from netagg.social.matrices import normalised
from netagg.social.ratios import Agents

_MAX_WORK = 2e6
_SHARPNESS = 40.0
"""How closely a smooth maximum follows the worst truth."""
_LOG_RANGE = 10.0
"""No weight falls below exp(-_LOG_RANGE) of another that the same agent gives."""


def tunable(agents: Agents) -> bool:
    return len(agents) > 1 and agents.truths * agents.rivals * len(agents) ** 3 <= _MAX_WORK


def tune(
    agents: Agents, variance: np.ndarray, adjacency: csr_array, start: csr_array, step_size: float
) -> csr_array:
    """A local minimum of the union bound on the error, were the ratios Gaussian with these variances."""
    source, target = adjacency.nonzero()
    means, deviations = agents.by_pair(agents.mean), np.sqrt(agents.by_pair(variance))
    covariances = deviations[:, :, None] * agents.correlation() * deviations[:, None, :]

    def listening(logits: np.ndarray) -> np.ndarray:
        weights = np.zeros(adjacency.shape)
        weights[target, source] = np.exp(logits)
        return weights / weights.sum(axis=1, keepdims=True)

    def objective(logits: np.ndarray) -> tuple[float, np.ndarray]:
        weights = listening(logits)
        value, gradient = log_error_bound(weights, means, covariances, agents.truths, step_size)
        gradient = weights * (gradient - (weights * gradient).sum(axis=1, keepdims=True))
        return value, gradient[target, source]

    given = start.toarray()
    logits = np.log(np.maximum(given / given.max(axis=0), math.exp(-_LOG_RANGE)))[source, target]
    logits -= logits.min() / 2
    limit = _LOG_RANGE / 2
    best = optimize.minimize(
        objective,
        logits,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(-limit, limit),
        options={"maxiter": 80, "maxfun": 120, "ftol": 1e-6, "gtol": 1e-7},
    )
    return normalised(csr_array(listening(best.x).T))


def log_error_bound(
    weights: np.ndarray, means: np.ndarray, covariances: np.ndarray, truths: int, step_size: float
) -> tuple[float, np.ndarray]:
    """The objective for `weights` = A^T, and its gradient by the adjoint equations."""
    keep, identity = 1 - step_size, np.eye(len(weights))
    settle = np.linalg.inv(identity - keep * weights)
    own_mean = step_size * means @ settle.T
    own_covariance = _lyapunov(keep * weights, step_size**2 * covariances, keep)
    mixed = weights @ own_covariance
    mean, variance = own_mean @ weights.T, np.maximum((mixed * weights).sum(axis=2), 1e-200)
    z = mean / np.sqrt(variance)
    log_tail = special.log_ndtr(-z).reshape(truths, -1)
    by_truth = np.logaddexp.reduce(log_tail, axis=1)
    value = np.logaddexp.reduce(_SHARPNESS * by_truth) / _SHARPNESS
    share = np.exp((_SHARPNESS * (by_truth - value) - by_truth)[:, None] + log_tail).reshape(z.shape)
    by_z = -share * math.sqrt(2 / math.pi) / special.erfcx(np.clip(z, -30, None) / math.sqrt(2))
    by_mean = by_z / np.sqrt(variance) @ settle
    by_covariance = _lyapunov(keep * weights.T, (-by_z * z / (2 * variance))[:, :, None] * identity, keep)
    return float(value), by_mean.T @ own_mean + 2 * (by_covariance @ mixed).sum(axis=0)


def _lyapunov(step: np.ndarray, sources: np.ndarray, keep: float) -> np.ndarray:
    """X = step X step^T + source, for a stack of sources, by doubling."""
    while keep > 1e-5:
        sources = sources + step @ sources @ step.T
        step, keep = step @ step, keep * keep
    return sources
