"""What logits say of each row: one column for two classes, or one for each class after the first."""

import numpy as np

from netagg.models import kernels


def with_first(logits: np.ndarray) -> np.ndarray:
    """With the first class's zeros as a row of the array."""
    return np.vstack([np.zeros(logits.shape[-1]), logits])


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    """With a row of the array for every class, the first included."""
    logs = with_first(logits)
    logs -= logs.max(axis=0)
    logs -= np.log(np.exp(logs).sum(axis=0))
    return logs


def probabilities(logits: np.ndarray, label: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """On the first len(label) rows: the mean log loss, every class's p and 1 - p, and the logits' p - y."""
    if logits.shape[1] < len(label):
        raise ValueError(f"logits of {logits.shape[1]} rows for {len(label)} labels")
    shares, others = np.empty((2, len(logits) + 1, len(label)))
    logits, label = np.ascontiguousarray(logits, float), np.ascontiguousarray(label, float)
    loss = kernels.probabilities(logits, label, shares, others)
    own = label == np.arange(1, len(shares))[:, None]
    return loss, shares, others, np.where(own, -others[1:], shares[1:])


def certainty(logits: np.ndarray) -> np.ndarray:
    """How far each row's likeliest class is ahead of the next."""
    if logits.ndim == 1:
        return np.abs(logits)
    first, second = np.zeros(logits.shape[1]), np.full(logits.shape[1], -np.inf)
    for logit in logits:
        np.maximum(second, np.minimum(first, logit), out=second)
        np.maximum(first, logit, out=first)
    return first - second


def margins(logits: np.ndarray, label: np.ndarray) -> np.ndarray:
    """How far each row's own class is ahead of its best rival."""
    if logits.ndim == 1:
        return logits * (2 * label - 1)
    rivals, own = with_first(logits), (label.astype(np.intp), np.arange(len(label)))
    ahead, rivals[own] = rivals[own], -np.inf
    return ahead - rivals.max(axis=0)


def against_rest(logits: np.ndarray) -> np.ndarray:
    """Every class's log odds against all the others together."""
    logs = log_probabilities(logits)
    top = logs.argmax(axis=0), np.arange(logs.shape[1])
    rivals = logs.copy()
    rivals[top] = -np.inf
    rest = np.log1p(-np.exp(rivals))
    rest[top] = np.logaddexp.reduce(rivals, axis=0)
    return logs - rest
