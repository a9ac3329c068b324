"""The three kinds of learning, and the beliefs that they reach on given readings."""

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import log_softmax

LEARNING = ("adaptive", "non-adaptive", "non-cooperative")


def learning_rule(matrix: csr_array, step_size: float, learning: str) -> tuple[csr_array, float, float]:
    """A, keep and gain in lambda = A^T (keep lambda + gain x)."""
    if learning == "non-adaptive":
        return matrix, 1.0, 1.0
    if learning == "non-cooperative":
        matrix = eye_array(matrix.shape[0], format="csr")
    return matrix, 1 - step_size, step_size


def belief_ratios(logs: np.ndarray, truth: int) -> np.ndarray:
    """By agent and wrong hypothesis, from log beliefs by agent and hypothesis."""
    return np.ascontiguousarray(np.delete(logs[:, [truth]] - logs, truth, axis=1))


def log_beliefs(
    log_likelihoods: np.ndarray, matrix: csr_array, keep: float, gain: float, start: np.ndarray | None = None
) -> np.ndarray:
    """Normalised log beliefs by time, agent and hypothesis, from those at the `start` or from equal ones."""
    listening = matrix.T.toarray() if matrix.shape[0] <= 64 else csr_array(matrix.T)
    ratios = gain * (log_likelihoods - log_likelihoods[:, :, :1])
    state = np.zeros(ratios.shape[1:]) if start is None else start - start[:, :1]
    for time in range(len(ratios)):
        ratios[time] = state = listening @ (keep * state + ratios[time])
    return log_softmax(ratios, axis=2)
