"""The terms of an additive model's curve: a straight line, and ever finer bends between quantile knots."""

from collections.abc import Iterator, Sequence

import numpy as np

from netagg.data.terms import MIN_ROWS
from netagg.models.spread import typical

MOST_KNOTS = 12
_ROWS_PER_KNOT = 25
_GAP = 5
"""A value is far if it is this many times further from the median than the next one in."""
_MARGIN = 0.5
"""How far the line goes on past the training values, as a share of their range."""
_DECAY = 1.5
"""The k-th wave is k to this power times smaller than the first, which is about as large as the line."""


def line_limits(ordered: np.ndarray) -> list[float]:
    """Where the line levels off. `ordered` holds the training values, sorted."""
    usual = typical(ordered)
    away = np.abs(ordered - usual.median)
    distances = np.unique(np.maximum(np.append(away, 0.0), usual.distance))
    gaps = np.flatnonzero(distances[1:] > _GAP * distances[:-1])
    near = ordered[away <= distances[gaps[0] if len(gaps) else -1]]
    margin = _MARGIN * (near[-1] - near[0])
    return [float(near[0] - margin), float(near[-1] + margin)]


def place_knots(ordered: np.ndarray) -> list[float]:
    """Each value that fills a knot's share of the rows, and round numbers at quantiles of the other rows."""
    values, counts = np.unique(ordered, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:MOST_KNOTS]
    left = len(ordered) - np.cumsum(counts[top]) + counts[top]
    fills = counts[top] >= np.maximum(MIN_ROWS, left / (MOST_KNOTS - np.arange(len(top))))
    common = values[top[np.logical_and.accumulate(fills)]]
    rest, knots = ordered[~np.isin(ordered, common)], common.tolist()
    if len(rest) >= 3 * MIN_ROWS:
        count = min(MOST_KNOTS - len(common), max(2, len(rest) // _ROWS_PER_KNOT))
        width = max(MIN_ROWS, len(rest) // (16 * MOST_KNOTS))
        # Closer quantiles towards the ends, where the values thin out.
        shares = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
        starts = MIN_ROWS - 1 + np.rint(shares * (len(rest) - 2 * (MIN_ROWS - 1) - width)).astype(int)
        knots += [_roundest(float(rest[start]), float(rest[start + width - 1])) for start in starts]
    knots = sorted(set(knots))
    while len(knots) > 2 and (rows := _rows_at(ordered, knots)).min() < MIN_ROWS:
        del knots[rows.argmin()]
    return knots


def _rows_at(values: np.ndarray, knots: Sequence[float]) -> np.ndarray:
    """How many rows each knot's height rests on, if each row is shared between the two knots beside it."""
    below, share = _between(values, knots)
    return np.bincount(below, 1 - share, len(knots)) + np.bincount(below + 1, share, len(knots))


def _between(values: np.ndarray, knots: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """For each value, the knot before it and the share of the way to the next."""
    inside = np.clip(values, knots[0], knots[-1])
    below = np.searchsorted(knots[1:-1], inside, side="right")
    return below, (inside - np.take(knots, below)) / np.diff(knots)[below]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`."""
    rounded = (float(f"{(low + high) / 2:.{digits}e}") for digits in range(17))
    return next((each for each in (0.0, *rounded) if low <= each <= high), low)


def shape_bends(ordered: np.ndarray, knots: Sequence[float], limits: Sequence[float]) -> list[list[float]]:
    """Each bend's height at each knot. With the line and a constant, they give any heights.

    They are cosine waves along the knots, each smaller than the last, so a ridge penalty on their weights
    is one on roughness. What the constant and the line give is taken out, and the rest is made orthogonal.
    """
    if len(knots) < 3:
        return []
    root = np.sqrt(_rows_at(ordered, knots) / len(ordered))
    orders = np.arange(1, len(knots))
    waves = np.cos(np.outer(np.linspace(0, np.pi, len(knots)), orders)) / orders**_DECAY
    line = np.clip(knots, limits[0], limits[1])
    straight = np.linalg.qr(root[:, None] * np.c_[np.ones(len(knots)), (line - line[0]) / np.ptp(line)]).Q
    weighted = root[:, None] * waves
    directions, sizes, _ = np.linalg.svd(weighted - straight @ (straight.T @ weighted), full_matrices=False)
    bends = (directions * sizes / root[:, None]).T[:-1]
    return (bends * np.where(bends[:, -1:] < 0, -1, 1)).tolist()


def bend_names(feature: str, bends: Sequence[Sequence[float]]) -> list[str]:
    return [f"{feature} (bend {number + 1})" for number in range(len(bends))]


def interpolated(
    values: np.ndarray, knots: Sequence[float], heights: Sequence[Sequence[float]]
) -> Iterator[np.ndarray]:
    """For each row of `heights`, a column: straight between knots, flat past them, and 0 for a NaN."""
    if not len(heights):
        return
    missing, (below, share) = np.isnan(values), _between(values, knots)
    for row in np.array(heights):
        yield np.where(missing, 0.0, row[below] + share * np.diff(row)[below])
