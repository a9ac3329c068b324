"""A signal's distribution as a few hundred weighted points, which reach far into both tails."""

from dataclasses import dataclass

import numpy as np

from netagg.errors import InputError
from netagg.social.families import Family

DEPTH = 700.0
"""Points reach to where a density is exp(-DEPTH) of its peak."""
_LARGEST_LOG = 1e12
"""Past this size, a difference of two log-likelihoods is mostly rounding."""
_MAX_ENUMERATED = 4096
_PILOT = 0.5 * np.sinh(np.linspace(-7.1, 7.1, 801))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_LAST_TERMS = np.polynomial.legendre.legvander(_NODES, 7)[:, -2:]


@dataclass(frozen=True, eq=False)
class Atoms:
    """A discrete distribution of the log-likelihood ratios x, with one row for each wrong hypothesis."""

    log_mass: np.ndarray
    x: np.ndarray


class _Axis:
    """A map from the real line onto a support, centred on the signal."""

    def __init__(self, signal: Family) -> None:
        pad = 0.5 if signal.discrete else 0.0
        self.low, self.high = signal.support()[0] + [-pad, pad]
        first, self.median, third = signal.quartiles()[0]
        self.spread = max(third - first, 2 * pad)
        # A finite end that lies far from the mass needs no points of its own.
        self.open_low = self.median - self.low > 1e3 * self.spread
        self.open_high = self.high - self.median > 1e3 * self.spread

    def values(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The signal's values, and the logarithm of the map's derivative."""
        below, above = self.median - self.low, self.high - self.median
        if self.open_low and self.open_high:
            return self.median + self.spread * np.sinh(u), np.log(self.spread * np.cosh(u))
        if self.open_high:
            return self.low + below * np.exp(u), np.log(below) + u
        if self.open_low:
            return self.high - above * np.exp(-u), np.log(above) - u
        odds, width = u + np.log(below / above), self.high - self.low
        log_slope = np.log(width) - np.logaddexp(0, odds) - np.logaddexp(0, -odds)
        return self.low + width / (1 + np.exp(-odds)), log_slope

    def positions(self, values: np.ndarray) -> np.ndarray:
        below, above = self.median - self.low, self.high - self.median
        if self.open_low and self.open_high:
            return np.arcsinh((values - self.median) / self.spread)
        rise = np.zeros(len(values)) if self.open_low else np.log((values - self.low) / below)
        return rise - (0 if self.open_high else np.log((self.high - values) / above))


def discretise(likelihood: Family, signal: Family, truth: int, key: str) -> tuple[Atoms, np.ndarray]:
    """The atoms of x, and by hypothesis the u beyond which E exp(-u x) is infinite."""
    wrong = np.delete(np.arange(len(likelihood)), truth)
    axis = _Axis(signal)
    with np.errstate(all="ignore"):
        if signal.discrete and axis.high - axis.low <= _MAX_ENUMERATED:
            values, log_width = np.arange(axis.low + 0.5, axis.high), np.zeros(1)
            limits = np.full(len(wrong), np.inf)
        else:
            u, logs, x = _pilot(axis, likelihood, signal, truth, wrong, key)
            limits = np.array([_limit(logs[0], row, key) for row in x])
            edges = _edges(u, logs, x, axis.positions(np.append(likelihood.quartiles()[:, 1], axis.median)))
            if signal.discrete:
                values, log_width = _whole_numbers(axis, edges)
            else:
                values, log_width = _panels(axis, _refined(axis, edges, likelihood, signal))
        log_mass = signal.log_density(values)[0] + log_width
        logs = likelihood.log_density(values)
    usable = np.isfinite(log_mass) & np.isfinite(logs).all(axis=0)
    log_mass, logs = log_mass[usable], logs[:, usable]
    total = np.exp(log_mass).sum()
    if not abs(total - 1) < 1e-3:
        raise InputError(
            f"these densities cannot be integrated: {total:.4g} of the signal's probability "
            "was found. A likelihood underflows, or a density is too concentrated at one value.",
            key,
        )
    rounding = 1e-15 * np.abs(logs).max(axis=0) + 1e-14
    return _merged(log_mass - np.log(total), logs[truth] - logs[wrong], rounding), limits


def _pilot(
    axis: _Axis, likelihood: Family, signal: Family, truth: int, wrong: np.ndarray, key: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions where all is finite, the log densities along the axis (the signal's first), and x."""
    values, log_slope = axis.values(_PILOT)
    if signal.discrete:
        values = np.round(np.clip(values, -1e15, 1e15))
    logs = np.vstack([signal.log_density(values), likelihood.log_density(values)])
    usable = (np.abs(logs) < _LARGEST_LOG).all(axis=0) & (axis.low < values) & (values < axis.high)
    if signal.discrete:
        usable &= np.abs(values) < 1e15
    if usable.sum() < 3:
        raise InputError("the likelihoods underflow wherever the signal falls.", key)
    logs = logs[:, usable]
    return _PILOT[usable], logs + log_slope[usable], logs[1 + truth] - logs[1 + wrong]


def _limit(log_mass: np.ndarray, x: np.ndarray, key: str) -> float:
    """Compare how fast mass and x fall, far out in each tail and a quarter as deep."""
    limit, peak = np.inf, int(log_mass.argmax())
    for side in (slice(peak, None), slice(peak, None, -1)):
        depth, fall = log_mass[peak] - log_mass[side], -x[side]
        if len(depth) < 8 or depth[-1] < 8:
            continue
        quarter, half = (int(np.argmax(depth >= share * depth[-1])) for share in (0.25, 0.5))
        if not 0 < quarter < half < len(depth) - 1:
            continue
        if abs(fall[-1]) > 1e3 and np.log(abs(fall[-1] / fall[half])) > 0.98 * (depth[-1] - depth[half]):
            raise InputError(
                "the signal's tails are so heavy that the log-likelihood ratio has no mean. "
                "Use likelihoods with heavier tails.",
                key,
            )
        inner, outer = fall[half] - fall[quarter], fall[-1] - fall[half]
        if outer > 0.05 and inner > 0:
            before, after = (depth[half] - depth[quarter]) / inner, (depth[-1] - depth[half]) / outer
            trend, steady = after / before - 1, max(0.005, min(30 / depth[-1], 0.07))
            limit = min(limit, 0.0 if trend < -steady else after if trend < steady else np.inf)
    return limit


def _edges(u: np.ndarray, logs: np.ndarray, x: np.ndarray, kinks: np.ndarray) -> np.ndarray:
    """Panels that are narrow where any density changes, and that break at medians and where x is 0."""
    depth = np.minimum(logs.max(axis=1, keepdims=True) - logs, DEPTH)
    change = np.abs(np.diff(np.arcsinh(np.sqrt(depth / 2)))).max(axis=0)
    moving = np.flatnonzero(change)
    span = slice(moving[0], moving[-1] + 2)
    u, x = u[span], x[:, span]
    length = np.append(0, np.cumsum(change[moving[0] : moving[-1] + 1] + 0.1 * np.diff(np.arcsinh(u))))
    edges = np.interp(np.linspace(0, length[-1], int(np.clip(length[-1] / 0.1, 48, 160))), length, u)
    row, left = np.nonzero((x[:, :-1] * x[:, 1:] < 0) & (np.abs(np.diff(x)) > 1e-9))
    crossings = u[left] + np.diff(u)[left] * x[row, left] / (x[row, left] - x[row, left + 1])
    breaks = np.append(kinks, crossings[np.argsort(np.abs(crossings))[:32]])
    return np.unique(np.append(edges, breaks[(u[0] < breaks) & (breaks < u[-1])]))


def _refined(axis: _Axis, edges: np.ndarray, likelihood: Family, signal: Family) -> np.ndarray:
    """Split the panels on which a density is far from a polynomial, as at a kink."""
    for _ in range(4):
        values, log_width = _panels(axis, edges)
        masses = np.exp(np.vstack([signal.log_density(values), likelihood.log_density(values)]) + log_width)
        masses = np.nan_to_num(masses, posinf=0).reshape(len(masses), -1, len(_NODES))
        roughness = np.abs(masses @ _LAST_TERMS).max(axis=(0, 2))
        if not len(rough := np.argsort(-roughness, kind="stable")[: min((roughness > 1e-7).sum(), 8)]):
            break
        edges = np.union1d(edges, np.linspace(edges[rough], edges[rough + 1], 5)[1:-1])
    return edges


def _whole_numbers(axis: _Axis, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every value in range or, of too many, some that each stand for a stretch, with its log width."""
    fine = np.interp(np.linspace(0, len(edges) - 1, _MAX_ENUMERATED), np.arange(len(edges)), edges)
    values = np.unique(np.round(axis.values(fine)[0]))
    if values[-1] - values[0] < _MAX_ENUMERATED:
        values = np.arange(values[0], values[-1] + 1)
    return values, np.log(np.gradient(np.concatenate([[values[0] - 1], values, [values[-1] + 1]]))[1:-1])


def _panels(axis: _Axis, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre points, and the logarithm of the width that each stands for."""
    half = np.diff(edges)[:, None] / 2
    values, log_slope = axis.values((edges[:-1, None] + half * (1 + _NODES)).ravel())
    return values, log_slope + np.log(half * _WEIGHTS).ravel()


def _merged(log_mass: np.ndarray, x: np.ndarray, rounding: np.ndarray) -> Atoms:
    """Join neighbours with equal x, as on the flanks of Laplace likelihoods. The heaviest gives the value."""
    x = np.where(np.abs(x) <= rounding, 0.0, x)
    fresh = np.append(True, (np.abs(np.diff(x)) > np.minimum(2 * rounding[1:], 1e-10)).any(axis=0))
    starts = np.flatnonzero(fresh)
    heaviest = np.lexsort((-log_mass, np.cumsum(fresh)))[starts]
    return Atoms(np.logaddexp.reduceat(log_mass, starts), np.ascontiguousarray(x[:, heaviest]))
