"""Which directions among some columns are real, and which are redundancy or rounding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from netagg.models import kernels
from netagg.models.kernels import Arrays
from netagg.models.noise import Noise, shared_errors
from netagg.models.spread import typical

PARENT_TOLERANCE = 1e-7
"""Parents that differ by a smaller share of the largest singular value count as equal."""
DATA_TOLERANCE = 1e-13
"""The share of any column that may be rounding, whatever its `Noise`."""
MANY = 128
"""Up to so many columns, a square matrix of them costs little."""


class Basis(NamedTuple):
    to_columns: np.ndarray
    """Takes weights on an orthonormal basis of the real directions to weights on the columns."""
    identified: np.ndarray
    sizes: np.ndarray
    """Each column's root mean square."""


def low_rank(noises: Sequence[Noise], rows: int) -> bool:
    """Whether many columns have, or as messages are likely to have, far fewer directions than they are."""
    return len(noises) > MANY and (len(noises) > rows or sum(noise.heard for noise in noises) > 4 * MANY)


def factor(columns: Arrays, noises: Sequence[Noise], row_weights: np.ndarray) -> np.ndarray:
    """R for which R'R is the weighted rows' Gram matrix. At a `low_rank` it has about a row a direction."""
    rows = len(row_weights)
    if not low_rank(noises, rows):
        return kernels.triangle(kernels.addresses(columns, rows), row_weights)
    blocks = (
        np.array([column[:rows] for column in columns[start : start + MANY]]) * row_weights
        for start in range(0, len(columns), MANY)
    )
    if rows <= MANY:
        return np.vstack(list(blocks)).T
    span, parts = np.zeros((0, rows)), []
    for block in blocks:  # Gram-Schmidt, in which a second round takes out the rounding of the first.
        left = block * reciprocal(np.linalg.norm(block, axis=1))[:, None]
        for _ in range(2):
            left -= left @ span.T @ span
        if len(left := left[np.linalg.norm(left, axis=1) > DATA_TOLERANCE / 10]):
            more, triangle, _ = qr(left.T, mode="economic", pivoting=True)
            more = more[:, np.abs(triangle.diagonal()) > DATA_TOLERANCE / 10]
            span = np.vstack([span, np.linalg.qr(more - span.T @ (span @ more)).Q.T])
        parts.append(span @ block.T)
    return np.hstack([np.pad(part, [(0, max(len(span), 1) - len(part)), (0, 0)]) for part in parts])


def real_basis(
    columns: Arrays, noises: Sequence[Noise], row_weights: np.ndarray, sizes: np.ndarray | None = None
) -> Basis:
    """The basis is orthonormal once each row is multiplied by its weight.

    Columns that are what is left of others are judged by the `sizes` of those.
    """
    total = np.sqrt(row_weights @ row_weights) or 1.0
    triangle = factor(columns, noises, row_weights) / total
    sizes = np.hypot.reduce(triangle, axis=0, initial=0.0) if sizes is None else sizes
    scale = reciprocal(sizes)
    triangle *= scale
    _, values, vectors = np.linalg.svd(triangle, full_matrices=False)
    space = searched(vectors)
    level, unseen = noise_level(triangle, noises, scale, values[0], space), 1 - np.square(space).sum(axis=1)
    if values[-1] > np.linalg.norm(level):
        return Basis(scale[:, None] * vectors.T / values, unseen < 1e-8, sizes)
    redundant, distinct = exact_redundancy(triangle, noises, scale, values[0], space)
    dropped, kept = (distinct @ each for each in _apart(triangle @ space @ distinct, level @ distinct))
    redundant, dropped, kept = space @ redundant, space @ dropped, space @ kept
    _, values, vectors = np.linalg.svd(triangle @ kept, full_matrices=False)
    identified = unseen + np.square(np.hstack([redundant, dropped])).sum(axis=1) < 1e-8
    return Basis(scale[:, None] * (kept @ vectors.T) / values, identified, sizes)


def searched(vectors: np.ndarray) -> np.ndarray:
    """Orthonormal weights beside which all give 0: a factor's right singular `vectors`, if it is wide."""
    return vectors.T if len(vectors) < vectors.shape[1] else np.eye(len(vectors))


def exact_redundancy(
    unit: np.ndarray, noises: Sequence[Noise], scale: np.ndarray, largest: float, space: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights to drop before the parents' tolerance is applied, and the others. See `noise_level`.

    Large weights along a redundancy could carry a direction past that tolerance, and then fit rounding.
    """
    if not _converge(noises):
        return np.zeros((space.shape[1], 0)), np.eye(space.shape[1])
    direct = [each._replace(relayed=False) for each in noises]
    return _apart(unit @ space, noise_level(unit, direct, scale, largest, space))


def _converge(noises: Sequence[Noise]) -> bool:
    """Relayed logits converge on each other, until all that parts them is how their solvers ended."""
    return sum(noise.heard for noise in noises) > 1 and any(noise.relayed for noise in noises)


def _apart(unit: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal weights for the directions that are noise, and for those that are real."""
    ratios, directions = against_noise(unit, level)
    rank, count = np.count_nonzero(ratios > 1), unit.shape[1]
    if rank == count:
        return np.zeros((count, 0)), np.eye(count)
    dropped, kept = np.hsplit(np.linalg.qr(directions[:, ::-1]).Q, [count - rank])
    # At right angles to the dropped directions the weights are smallest, but small real ones are tilted.
    if np.linalg.norm(unit @ dropped) > 1e-3 * np.linalg.svdvals(unit @ kept).min(initial=1.0):
        kept = np.linalg.qr(directions[:, :rank]).Q
    return dropped, kept


def against_noise(unit: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Generalised singular values, largest first: how many times its noise each direction (a column) is."""
    whiten = np.linalg.inv(np.linalg.qr(level, mode="r"))
    _, ratios, directions = np.linalg.svd(unit @ whiten, full_matrices=False)
    return ratios, whiten @ directions.T


def reciprocal(sizes: np.ndarray) -> np.ndarray:
    """0 for a column whose squares underflow, so that its size is not known."""
    return np.asarray(np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > 1e-150))


def noise_level(
    unit: np.ndarray, noises: Sequence[Noise], scale: np.ndarray, largest: float, space: np.ndarray
) -> np.ndarray:
    """The matrix F for which weights `space` w on the `unit` columns make only noise if that is below |F w|.

    The columns were multiplied by `scale` to reach length 1, and `largest` is their largest singular value.
    """
    own = np.array([noise.own for noise in noises]) * scale
    parts = [np.hypot(own, DATA_TOLERANCE)[:, None] * space, shared_errors(noises, scale[:, None] * space)]
    if _converge(noises):
        heard = np.flatnonzero([noise.heard for noise in noises])
        relayed = np.array([noise.relayed for noise in noises])
        _, values, vectors = np.linalg.svd(unit[:, heard], full_matrices=False)
        between = np.zeros((np.count_nonzero(values < 1e-4), len(noises)))
        between[:, heard] = vectors[values < 1e-4]
        parts.append(PARENT_TOLERANCE * largest * between * relayed @ space)
    return np.vstack(parts)


class Evened(NamedTuple):
    columns: list[np.ndarray]
    noises: list[Noise]
    units: list[float]
    """What each column was divided by."""
    row_weights: np.ndarray
    """They bring each row's largest value to 1."""


def evened(columns: Arrays, noises: Sequence[Noise]) -> Evened:
    """The same span with typical values near 1, so that a far value cannot hide the other rows."""
    usuals = [typical(column) for column in columns]
    shift = any(usual.median and not usual.distance for usual in usuals)  # A constant is in the span.
    even, scaled, units, row_size = [], [], [], np.zeros(len(columns[0]))
    for column, noise, usual in zip(columns, noises, usuals, strict=True):
        middle = usual.median if shift and usual.distance else 0.0
        unit = max(usual.distance, abs(usual.median - middle), 1e-300 * np.abs(column).max()) or 1.0
        units.append(unit)
        even.append((column - middle) / unit)
        scaled.append(noise._replace(own=noise.own + DATA_TOLERANCE * abs(middle)).over(unit))
        np.maximum(row_size, np.abs(even[-1]), out=row_size)
    return Evened(even, scaled, units, 1 / np.where(row_size > 0, row_size, 1.0))
