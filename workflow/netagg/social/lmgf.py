"""Log moment generating functions (LMGFs) as splines, and the equations that are solved on them.

For Lambda(t) = log E exp(t x), a curve holds psi(u) = Lambda(-u) / u for u >= 0, which rises
from -E x. Its integral is the paper's phi(-u).
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

_MAX_KNOTS = 4096
_BINS = 40


class Lmgfs(NamedTuple):
    """Cubic pieces. A row of `knots` is u, psi, its slope and its integral; curve i starts at `starts[i]`."""

    knots: np.ndarray
    starts: np.ndarray


def gaussian_lmgf(mean: float, variance: float) -> np.ndarray:
    """A Gaussian's curve. Past its last knot, every curve goes on straight."""
    return np.array([[0.0, -mean, variance / 2, 0.0]])


@njit(cache=True)
def _exact(log_mass: np.ndarray, centred: np.ndarray, u: float) -> tuple[float, float, float]:
    """A knot: u, psi + E x, and its slope."""
    peak = -np.inf
    for atom in range(len(centred)):
        peak = max(peak, log_mass[atom] - u * centred[atom])
    total = moment = 0.0
    for atom in range(len(centred)):
        power = log_mass[atom] - u * centred[atom] - peak
        if power > -45:
            term = math.exp(power)
            total += term
            moment += term * centred[atom]
    value = (peak + math.log(total)) / u
    return u, value, max((-moment / total - value) / u, 0.0)


@njit(cache=True)
def tabulate_lmgf(log_mass: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Knots for the atoms of one ratio. A piece is halved until it predicts its own middle."""
    mass = np.exp(log_mass)
    mean = (mass * x).sum()
    centred = x - mean
    scale = max((mass * np.abs(centred)).sum(), 1e-3 * abs(mean))
    knots = np.zeros((_MAX_KNOTS, 4))
    knots[0, 2], count = (mass * centred**2).sum() / 2, 1
    pending = [_exact(log_mass, centred, 2.0**power / scale) for power in range(20, -4, -2) if scale > 0]
    while pending:
        right, right_value, right_slope = pending[-1]
        left, left_value, left_slope = knots[count - 1, 0], knots[count - 1, 1], knots[count - 1, 2]
        width = right - left
        middle, value, slope = _exact(log_mass, centred, left + width / 2)
        guess = (left_value + right_value) / 2 + width * (left_slope - right_slope) / 8
        # Little rests on the range where Lambda is large.
        tolerance = min(1e-6 * (1 + max(left * (left_value - mean), 0.0)) ** 2, 1e-3)
        tolerance *= min(abs(value), abs(value - mean) + 1 / middle)
        splittable = width > 1e-3 * max(left, 0.1 / scale) and count < _MAX_KNOTS - 128
        if splittable and abs(guess - value) > tolerance + 1e-14 * scale:
            pending.append((middle, value, slope))
            continue
        knots[count, 0], knots[count, 1], knots[count, 2] = middle, value, slope
        knots[count + 1, 0], knots[count + 1, 1], knots[count + 1, 2] = pending.pop()
        count += 2
    knots[:count, 1] -= mean
    for row in range(1, count):
        width = knots[row, 0] - knots[row - 1, 0]
        ends, curvature = knots[row - 1, 1] + knots[row, 1], knots[row - 1, 2] - knots[row, 2]
        knots[row, 3] = knots[row - 1, 3] + width * (ends / 2 + width * curvature / 12)
    knots[count - 1, 2] = max(knots[count - 1, 2], 1e-13 * scale**2)
    return knots[:count].copy()


@njit(cache=True, inline="always")
def _at(knots: np.ndarray, low: int, stop: int, u: float) -> tuple[float, float, float, float]:
    """psi, its first two derivatives and its integral."""
    high = low + 1 if low + 1 < stop and u < knots[low + 1, 0] else stop
    while high - low > 1:
        middle = (low + high) // 2
        if knots[middle, 0] <= u:
            low = middle
        else:
            high = middle
    step, value, slope = u - knots[low, 0], knots[low, 1], knots[low, 2]
    square = cube = 0.0
    if high < stop:
        inverse = 1 / (knots[high, 0] - knots[low, 0])
        secant = (knots[high, 1] - value) * inverse
        square = (3 * secant - 2 * slope - knots[high, 2]) * inverse
        cube = (slope + knots[high, 2] - 2 * secant) * inverse * inverse
    return (
        value + step * (slope + step * (square + step * cube)),
        max(slope + step * (2 * square + 3 * step * cube), 0.0),
        2 * square + 6 * step * cube,
        knots[low, 3] + step * (value + step * (slope / 2 + step * (square / 3 + step * cube / 4))),
    )


@njit(cache=True, error_model="numpy")
def newton_step(
    u: float, value: float, slope: float, low: float, high: float, turn: int
) -> tuple[float, float, float]:
    """The next guess at the root of a rising function, and the narrower bracket that it is kept inside."""
    low, high = (u, high) if value < 0 else (low, u)
    guess = u - value / slope
    if high == np.inf:
        guess = guess if u <= guess < 8 * u else 8 * u
    elif not (low <= guess <= high and (turn < 12 or turn % 2)):
        guess = math.sqrt(low * high) if low > 0 else high / 8
    return guess, low, high


@njit(cache=True)
def is_saddlepoint(u: float, guess: float, slope: float, curvature: float) -> bool:
    """Whether Newton's step from u to `guess` would gain next to nothing."""
    return slope * slope <= 1e-4 * curvature or abs(guess - u) <= 1e-9 * u


@njit(cache=True, error_model="numpy")
def solve_exponents(
    lmgfs: Lmgfs, index: np.ndarray, weights: np.ndarray, caps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Theorem 1 for each row of curves: the best u = -t up to its cap, the exponent, each psi and slope."""
    (knots, starts), (rows, columns) = lmgfs, index.shape
    roots, exponents = np.zeros(rows), np.zeros(rows)
    values, slopes = np.zeros((rows, columns)), np.zeros((rows, columns))
    for row in range(rows):
        u, low, high = 0.0, 0.0, np.inf
        for turn in range(200):
            total = slope = integral = 0.0
            for column in range(columns):
                curve, weight = index[row, column], weights[column]
                point = _at(knots, starts[curve], starts[curve + 1], u * weight)
                values[row, column], slopes[row, column] = point[0], point[1]
                total += weight * point[0]
                slope += weight * weight * point[1]
                integral += point[3]
            roots[row], exponents[row] = u, max(0.0 - integral, 0.0)
            guess, low, high = newton_step(u, total, slope, low, high, turn)
            guess = guess if turn else -total / max(slope, 1e-300)
            if high == 0 or low >= caps[row] or abs(guess - u) <= 1e-13 * u:
                break
            u = min(guess, caps[row])
    return roots, exponents, values, slopes


@njit(cache=True)
def _condense(first: np.ndarray, second: np.ndarray, kind: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Few terms that stand for all, as rows of kind, total weight and typical weight.

    A weight times its kind's `strength` is how hard the signal is tilted. Each narrow range of that, and
    all that is gentle, becomes the two points that keep the first four cumulants.
    """
    moments = np.zeros((len(strength), _BINS, 4))
    for block in range(first.shape[0]):
        for agent in range(first.shape[1]):
            if second[block, agent] > 0:
                one, weight = kind[agent], second[block, agent] / first[block, agent]
                tilt = 4 * weight * strength[one]
                octaves = math.log2(tilt) if tilt > 1 else -0.25
                place = int(min(1 + 4 * octaves, 16 + octaves, _BINS - 1))
                moments[one, place, 0] += first[block, agent]
                moments[one, place, 1] += second[block, agent]
                moments[one, place, 2] += second[block, agent] * weight
                moments[one, place, 3] += second[block, agent] * weight * weight
    terms, count = np.empty((2 * len(strength) * _BINS, 3)), 0
    for one in range(len(strength)):
        for place in range(_BINS):
            total = moments[one, place, 0]
            if total == 0:
                continue
            mean = moments[one, place, 1] / total
            variance = moments[one, place, 2] / total - mean * mean
            upper, lower, share = mean, mean, 1.0
            if variance > 1e-6 * mean * mean and mean > 1e-60:
                lean = (moments[one, place, 3] / total - mean * (3 * variance + mean * mean)) / (2 * variance)
                half = math.sqrt(variance + lean * lean)
                upper, lower, share = mean + lean + half, max(mean + lean - half, 0.0), (1 - lean / half) / 2
            for weight, part in ((upper, share), (lower, 1 - share)):
                terms[count, 0], terms[count, 1], terms[count, 2] = one, total * part, weight
                count += part > 0
    return terms[:count]


@njit(cache=True, error_model="numpy")
def solve_saddlepoints(
    lmgfs: Lmgfs,
    index: np.ndarray,
    kind: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    guesses: np.ndarray,
) -> np.ndarray:
    """For one agent's belief ratios: the u that minimises K(u) = log E exp(-u lambda), with K and K'' there.

    `first` and `second` are sums of weights and of their squares, by block of time and by agent.
    `index` holds a curve for each row and kind. A row whose guess is not positive is left at 0.
    """
    (knots, starts), strength = lmgfs, np.zeros(index.shape[1])
    for row, one in np.ndindex(index.shape):
        strength[one] = max(strength[one], guesses[row] * math.sqrt(2 * knots[starts[index[row, one]], 2]))
    terms = _condense(first, second, kind, strength)
    found = np.zeros((3, len(guesses)))
    for row in range(len(guesses)):
        u, low, high = guesses[row], 0.0, np.inf
        for turn in range(100 if u > 0 else 0):
            cumulant = slope = curvature = 0.0
            for term in range(len(terms)):
                curve, total, weight = index[row, int(terms[term, 0])], terms[term, 1], terms[term, 2]
                point = _at(knots, starts[curve], starts[curve + 1], u * weight)
                cumulant += total * u * point[0]
                slope += total * (point[0] + u * weight * point[1])
                curvature += total * weight * (2 * point[1] + u * weight * point[2])
            found[0, row], found[1, row], found[2, row] = u, cumulant, curvature
            guess, low, high = newton_step(u, slope, curvature, low, high, turn)
            if is_saddlepoint(u, guess, slope, curvature):
                break
            u = guess
    return found


@njit(cache=True)
def log_mgf(lmgfs: Lmgfs, curve: int, t: np.ndarray) -> np.ndarray:
    """Lambda(t) for t <= 0."""
    knots, starts = lmgfs
    return np.array([u * _at(knots, starts[curve], starts[curve + 1], u)[0] for u in -t])
