"""Classes of agents, and the error exponents of agents alone and of the network."""

from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from netagg.social.lmgf import solve_exponents
from netagg.social.ratios import Agents

UNINFORMATIVE, INFORMATIVE, CONFLICTING = "uninformative", "informative", "conflicting"
LEARNS, WRONG, UNDECIDED = "learns", "wrong hypothesis", "undecided"
NO_RATE, NO_ERROR = "no exponential rate", "no error possible"

_ZERO_MEAN = 1e-9
"""A mean below this share of the standard deviation counts as zero."""


@dataclass(frozen=True)
class Classes:
    """Each kind of agent alone. Arrays run over truth, kind and wrong hypothesis."""

    label: np.ndarray
    critical: np.ndarray
    """The negative root of Lambda: 0 for a conflicting agent, NaN for an uninformative one."""
    exponent: np.ndarray


@dataclass(frozen=True)
class Exponents:
    """The network under one Perron vector. Arrays run over truth and wrong hypothesis."""

    exponent: np.ndarray
    drift: np.ndarray
    status: np.ndarray


def classify(agents: Agents) -> Classes:
    silent = (agents.mean == 0) & (agents.variance == 0)
    informative = agents.mean > _ZERO_MEAN * np.sqrt(agents.variance)
    caps = np.where(informative, agents.limit, 0.0).ravel()
    roots, exponents, _, _ = solve_exponents(agents.lmgfs, agents.lmgf_index.reshape(-1, 1), np.ones(1), caps)
    rootless = informative & (agents.lowest >= 0)
    return Classes(
        np.select([silent, informative], [UNINFORMATIVE, INFORMATIVE], CONFLICTING),
        np.select([silent, rootless], [np.nan, -np.inf], 0.0 - roots.reshape(silent.shape)),
        np.where(rootless, np.inf, exponents.reshape(silent.shape)),
    )


def nearest_hypotheses(agents: Agents) -> np.ndarray:
    """By truth, kind and hypothesis: whether no likelihood has a smaller KL divergence from the signal.

    The mean of x is a rival's divergence less the truth's (the paper's equation 6 defines the set).
    """
    gap, noise = (
        np.array([np.insert(rows, truth, 0.0, axis=1) for truth, rows in enumerate(values)])
        for values in (agents.mean, _ZERO_MEAN * np.sqrt(agents.variance))
    )
    return np.asarray(gap - noise <= (gap + noise).min(axis=2, keepdims=True))


@singledispatch
def bounds(agents: Agents, classes: Classes) -> tuple[np.ndarray, np.ndarray]:
    """Theorem 2, by truth and wrong hypothesis. The lower bound is NaN where an agent conflicts."""
    lower = np.where(classes.label == INFORMATIVE, classes.exponent, np.inf).min(axis=1)
    applies = ~(classes.label == CONFLICTING).any(axis=1) & (classes.label == INFORMATIVE).any(axis=1)
    return np.where(applies, lower, np.nan), classes.exponent[:, agents.kind].sum(axis=1)


@singledispatch
def network_exponents(agents: Agents, perron: np.ndarray) -> Exponents:
    """Theorem 1. The exponent is 0 where the network does not learn, or does so at no exponential rate."""
    perron = np.maximum(perron, 1e-300)
    drift = agents.by_pair(agents.mean) @ perron
    noise = _ZERO_MEAN * (np.sqrt(agents.by_pair(agents.variance)) @ perron)
    with np.errstate(over="ignore"):
        caps = np.where(drift > noise, (agents.by_pair(agents.limit) / perron).min(axis=1), 0.0)
    exponent = solve_exponents(agents.lmgfs, agents.by_pair(agents.lmgf_index), perron, caps)[1]
    certain = agents.by_pair(agents.lowest) @ perron >= 0
    status = np.select(
        [drift < -noise, drift <= noise, caps == 0, certain], [WRONG, UNDECIDED, NO_RATE, NO_ERROR], LEARNS
    )
    shape = agents.truths, agents.rivals
    exponent = np.where(status == NO_ERROR, np.inf, exponent)
    return Exponents(exponent.reshape(shape), drift.reshape(shape), status.reshape(shape))
