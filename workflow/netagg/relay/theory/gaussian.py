"""Exact population losses for zero-mean Gaussian features and a true score that is linear in them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# The trapezoid rule converges geometrically on smooth integrands. Nodes run over the Gaussian where it
# is the narrower factor, and over the logistic density where that is, so no spread is too large.
_STEP, _ROOT_TWO_PI = 0.5, np.sqrt(2 * np.pi)
_NORMAL_NODES = np.arange(-18, 19) * _STEP
_NORMAL_WEIGHTS = _STEP * np.exp(-(_NORMAL_NODES**2) / 2) / _ROOT_TWO_PI
_LOGISTIC_NODES = np.arange(-76, 77) * _STEP
_LOGISTIC_WEIGHTS = _STEP / (4 * np.cosh(_LOGISTIC_NODES / 2) ** 2)

# A logistic variable is a normal times twice a Kolmogorov one, so the sigmoid is a mixture of probits.
_PROBIT_SCALES = np.exp(np.arange(-6, 16) * 0.13)
_TERMS = np.arange(1, 41)[:, None]
_PROBIT_WEIGHTS = (
    -2
    * 0.13
    * ((-1.0) ** _TERMS * (_TERMS * _PROBIT_SCALES) ** 2 * np.exp(-((_TERMS * _PROBIT_SCALES) ** 2) / 2))
).sum(axis=0)

_Integrand = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _expect(
    spread: np.ndarray, shift: np.ndarray | float, narrow: _Integrand, wide: _Integrand
) -> np.ndarray:
    values, shift = np.empty(len(spread)), np.full(len(spread), shift)
    for chosen, integrand, weights in (
        ((spread <= 1).nonzero()[0], narrow, _NORMAL_WEIGHTS),
        ((spread > 1).nonzero()[0], wide, _LOGISTIC_WEIGHTS),
    ):
        for start in range(0, len(chosen), 1024):
            part = chosen[start : start + 1024]
            values[part] = (integrand(spread[part, None], shift[part, None]) * weights).sum(axis=1)
    return values


def _density(x: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (x * x)) / _ROOT_TWO_PI


def mean_slope(spread: np.ndarray) -> np.ndarray:
    """E sigmoid'(spread G) for a standard normal G."""
    return _expect(
        spread,
        0.0,
        lambda sd, _: 0.25 / np.cosh(sd * _NORMAL_NODES / 2) ** 2,
        lambda sd, _: _density(_LOGISTIC_NODES / sd) / sd,
    )


def mean_softplus(spread: np.ndarray, shift: np.ndarray | float = 0.0) -> np.ndarray:
    """E softplus(shift + spread G). Softplus(u) is E max(u - L, 0) for a logistic L."""

    def wide(sd: np.ndarray, mean: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        gap = (mean - _LOGISTIC_NODES) / sd
        return sd * (gap * ndtr(gap) + _density(gap))

    return _expect(spread, shift, lambda sd, mean: np.logaddexp(0, mean + sd * _NORMAL_NODES), wide)


def sigmoid_covariance(first: np.ndarray, second: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Of the sigmoids of two centred normals with these spreads, by the arcsine law for probits."""
    ours, theirs = (1 / np.hypot(spread[:, None], _PROBIT_SCALES) for spread in (first, second))
    theirs, total = theirs * covariance[:, None], np.zeros(len(covariance))
    for weight, own in zip(_PROBIT_WEIGHTS, ours.T, strict=True):
        total += weight * (np.arcsin(np.clip(own[:, None] * theirs, -1, 1)) @ _PROBIT_WEIGHTS)
    return total / (2 * np.pi)


@dataclass(frozen=True)
class Population(ABC):
    """Features `loadings @ Z` for independent standard normal Z, and the true score `coefficients @ x`."""

    loadings: np.ndarray
    coefficients: np.ndarray

    @cached_property
    def truth(self) -> np.ndarray:
        """The true score as a vector over Z."""
        return self.coefficients @ self.loadings

    @cached_property
    def spread(self) -> float:
        return float(np.linalg.norm(self.truth))

    @property
    @abstractmethod
    def pooled_loss(self) -> float:
        """The loss of the true score."""

    @abstractmethod
    def excess(
        self, spread: np.ndarray, covariance: np.ndarray, intercept: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Of linear scores with these standard deviations and covariances with the true one."""

    @abstractmethod
    def best_scale(self, spread: np.ndarray) -> np.ndarray:
        """The multiple with the least loss of each projection of the true score, given its spread."""

    @abstractmethod
    def slope(self, spread: np.ndarray) -> np.ndarray:
        """The mean slope of what a score with this standard deviation predicts."""

    @abstractmethod
    def squared_gap(self, spread: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """The mean, between what such scores and the true one predict."""

    @cached_property
    def null_excess(self) -> float:
        """Of a score that is always 0."""
        return max(float(self.excess(np.zeros(1), np.zeros(1))[0]), 0.0)

    def best_excess(self, variance: np.ndarray) -> np.ndarray:
        """F: the excess of the best score in a subspace that holds this much of the true one's variance."""
        distinct, position = np.unique(variance, return_inverse=True)
        spread = np.sqrt(distinct)
        scale = self.best_scale(spread)
        return np.maximum(self.excess(scale * spread, scale * distinct), 0.0)[position]


@dataclass(frozen=True)
class NumberPopulation(Population):
    """The label is the true score plus `noise` times a standard normal, under squared loss."""

    noise: float

    @property
    def pooled_loss(self) -> float:
        return self.noise**2

    def excess(
        self, spread: np.ndarray, covariance: np.ndarray, intercept: np.ndarray | float = 0.0
    ) -> np.ndarray:
        return np.maximum(spread**2 - 2 * covariance + self.spread**2, 0.0) + intercept**2

    def best_scale(self, spread: np.ndarray) -> np.ndarray:
        return np.ones(len(spread))

    slope, squared_gap = best_scale, excess


class BinaryPopulation(Population):
    """The true score is the label's logit. Stein's lemma gives the log loss of any linear logit."""

    @cached_property
    def kappa(self) -> float:
        return float(mean_slope(np.array([self.spread]))[0])

    @cached_property
    def pooled_loss(self) -> float:
        return float(mean_softplus(np.array([self.spread]))[0] - self.kappa * self.spread**2)

    def excess(
        self, spread: np.ndarray, covariance: np.ndarray, intercept: np.ndarray | float = 0.0
    ) -> np.ndarray:
        return mean_softplus(spread, intercept) - intercept / 2 - self.kappa * covariance - self.pooled_loss

    def slope(self, spread: np.ndarray) -> np.ndarray:
        return mean_slope(spread)

    def squared_gap(self, spread: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        # The variance of a sigmoid is 1/4 less its mean slope.
        between = sigmoid_covariance(spread, np.array([self.spread]), covariance)
        return 0.5 - mean_slope(spread) - self.kappa - 2 * between

    def best_scale(self, spread: np.ndarray) -> np.ndarray:
        """The c with c E sigmoid'(c spread G) = kappa."""
        # c E sigmoid'(c s G) is concave and rising in c, so secant steps from below never overshoot.
        previous, before = np.zeros(len(spread)), np.zeros(len(spread))
        scale = np.full(len(spread), 4 * self.kappa)
        active = np.arange(len(spread))
        while len(active):
            reached = scale[active] * mean_slope(scale[active] * spread[active])
            moving = (self.kappa - reached > 1e-15 * self.kappa) & (reached > before[active])
            active, reached = active[moving], reached[moving]
            step = (self.kappa - reached) * (scale[active] - previous[active]) / (reached - before[active])
            previous[active], before[active] = scale[active], reached
            scale[active] = np.minimum(scale[active] + step, 1.0)
        return scale
