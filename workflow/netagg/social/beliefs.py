"""Learning from given readings, in the log domain."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_softmax


def log_beliefs(log_likelihoods: np.ndarray, matrix: csr_array, keep: float, gain: float) -> np.ndarray:
    """Normalised log beliefs from equal ones. Both arrays run over time, agent and hypothesis."""
    listening = matrix.T.toarray() if matrix.shape[0] <= 64 else csr_array(matrix.T)
    ratios = gain * (log_likelihoods - log_likelihoods[:, :, :1])
    state = np.zeros(ratios.shape[1:])
    for time in range(len(ratios)):
        ratios[time] = state = listening @ (keep * state + ratios[time])
    return log_softmax(ratios, axis=2)
