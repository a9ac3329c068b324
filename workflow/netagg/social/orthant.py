"""The probability that any of several jointly Gaussian belief ratios is at most 0, in the log domain."""

import math
from functools import cache

import numpy as np
from numba import njit
from scipy import special
from scipy.stats import qmc

_SHIFTS = 8


def log_union(z: np.ndarray, correlation: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """log P(some G_h >= z_h) for each row of z, and the relative standard error of its integration.

    One or two hypotheses have a closed form. More take `points` quasi-random points, a power of two.
    """
    order = np.argsort(z, axis=1, kind="stable")
    rows = np.arange(len(z))[:, None]
    z, correlation = z[rows, order], correlation[rows[:, None], order[:, :, None], order[:, None, :]]
    log_error, relative_se = special.log_ndtr(-z[:, 0]), np.zeros(len(z))
    if z.shape[1] == 1:
        return log_error, relative_se
    several = np.isfinite(z[:, :2]).all(axis=1)
    if z.shape[1] == 2:
        closed = several & (z[:, 0] < 30)
        log_error[closed] = np.log(_pair(z[closed, 0], z[closed, 1], correlation[closed, 0, 1]))
        several &= ~closed
    if several.any():
        values, vectors = np.linalg.eigh(correlation[several])
        factors = np.ascontiguousarray((vectors * np.sqrt(np.maximum(values, 0))[:, None, :])[:, :, ::-1])
        ratios = _integrate(z[several], correlation[several], factors, _normal_points(z.shape[1], points))
        log_error[several] += np.log(ratios.mean(axis=1))
        relative_se[several] = ratios.std(axis=1, ddof=1) / ratios.mean(axis=1) / math.sqrt(_SHIFTS)
    return np.minimum(log_error, 0.0), relative_se


def _pair(first: np.ndarray, second: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """Owen's formula, arranged so that only tails are added."""
    first, second = (np.where(np.abs(z) < 1e-100, 1e-100, z) for z in (first, second))
    root = np.sqrt(np.maximum(1 - correlation**2, 1e-24))
    total = 0.5 * (first * second < 0)
    for own, other in ((first, second), (second, first)):
        total += special.ndtr(-own) / 2 + special.owens_t(own, (other - correlation * own) / (own * root))
    return total


@cache
def _normal_points(dimensions: int, points: int) -> np.ndarray:
    """Independently scrambled Sobol sets. Their seeds are fixed: this is a rule of integration."""
    sets = [qmc.Sobol(dimensions, rng=shift).random(points // _SHIFTS) for shift in range(_SHIFTS)]
    return special.ndtri(np.array(sets) + 2.0**-31)


@njit(cache=True)
def _tail_ratio(z: float, first: float, first_tail: float) -> float:
    """P(G >= z) / P(G >= first), for z >= first."""
    if first < 30:
        return math.erfc(z * math.sqrt(0.5)) / first_tail
    return math.exp((first * first - z * z) / 2) * (first + 1 / first) / (z + 1 / z)


@njit(cache=True, error_model="numpy")
def _integrate(z: np.ndarray, correlation: np.ndarray, factors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The union over the likeliest single event, by set of points.

    Term h is the chance that h errs and no likelier one does. Given what is independent of G_h, that is an
    interval of G_h, which is integrated exactly.
    """
    ratios = np.ones((len(z), len(points)))
    draw = np.empty(z.shape[1])
    for row in range(len(z)):
        first, count = z[row, 0], 1
        first_tail = math.erfc(first * math.sqrt(0.5))
        while count < z.shape[1] and _tail_ratio(z[row, count], first, first_tail) > 1e-9:
            count += 1
        for shift in range(len(points)):
            total = 0.0
            for point in range(points.shape[1]):
                for event in range(count):
                    value = 0.0
                    for axis in range(z.shape[1]):
                        value += factors[row, event, axis] * points[shift, point, axis]
                    draw[event] = value
                for event in range(1, count):
                    low, high = z[row, event], np.inf
                    for other in range(event):
                        slope = correlation[row, event, other]
                        room = z[row, other] - draw[other] + slope * draw[event]
                        if slope >= 0:
                            high = min(high, room / abs(slope))
                        else:
                            low = max(low, room / slope)
                    if low < high:
                        total += _tail_ratio(low, first, first_tail)
                        if high < np.inf:
                            total -= _tail_ratio(high, first, first_tail)
            ratios[row, shift] += total / points.shape[1]
    return ratios
