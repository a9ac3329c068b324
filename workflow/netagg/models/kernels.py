"""The compiled passes over rows: the logistic likelihood, Newton's method, and weights into logits.

Columns arrive as addresses, so that an agent's inputs are never copied into one matrix, which would add
5 to 20% to a fit. A typed list of arrays would add 30 microseconds, and half a second to each job. Rows are
taken in blocks that stay in the processor's cache. All of it is in one file because numba's cache does not
notice an edit to a function that is called from another file.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import carray, njit, types
from numba.extending import intrinsic

Columns = Sequence[np.ndarray]

BLOCK = 512  # Also keeps a block's product of factors up to 2 from overflowing.
CONVERGED, FLAT, ILL_CONDITIONED, UNFINISHED = range(4)

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
_TAYLOR = tuple(1 / np.cumprod([1.0, *range(1, 13)])[::-1])


def addresses(columns: Columns, rows: int) -> np.ndarray:
    """Where the columns lie in memory. The caller keeps them alive while a kernel runs."""
    for column in columns:
        if column.dtype != np.float64 or not column.flags.c_contiguous or len(column) < rows:
            raise TypeError(f"a column must be contiguous float64 with at least {rows} rows")
    return np.array([_address(column) for column in columns], dtype=np.intp)


@_compiled
def _address(column: np.ndarray) -> int:
    """Several times faster than the same expression in Python."""
    return column.ctypes.data


@intrinsic
def _pointer(_context: Any, address: Any) -> Any:
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(address), generate


@_compiled
def _block(address: int, start: int, size: int) -> np.ndarray:
    block: np.ndarray = carray(_pointer(address + 8 * start), size)
    return block


@njit(inline="always")
def _decay(x: float) -> float:
    """exp(-|x|) as a polynomial, since the compiler cannot vectorise a call to the C library's."""
    x = abs(x)
    x = x if x < 700.0 else 700.0
    halvings = np.int32(x * 1.4426950408889634 + 0.5)
    rest = halvings * 0.6931471805599453 - x
    value = 0.0
    for coefficient in _TAYLOR:
        value = value * rest + coefficient
    return value * np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)


@_compiled
def _link(logit: np.ndarray, label: np.ndarray, residual: np.ndarray, curvature: np.ndarray) -> float:
    """One block's summed log loss, with p - y and p (1 - p) written out. It takes a single logarithm."""
    linear, product = 0.0, 1.0
    for i in range(len(label)):
        sign = 1.0 - 2.0 * label[i]
        wrongness = sign * logit[i]
        decay = _decay(wrongness) if abs(wrongness) < 700.0 else 0.0
        larger = 1.0 / (1.0 + decay)
        smaller = decay * larger
        residual[i] = sign * (larger if wrongness > 0.0 else smaller)
        curvature[i] = smaller * larger
        linear += wrongness if wrongness > 0.0 else 0.0
        product *= 1.0 + decay
    return linear + np.log(product)


@_compiled
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(right)):
        total += left[i] * right[i]
    return total


@_compiled
def _combine_block(columns: np.ndarray, weights: np.ndarray, start: int, logit: np.ndarray) -> None:
    for i in range(len(logit)):
        logit[i] = 0.0
    for j in range(len(columns)):
        column, weight = _block(columns[j], start, len(logit)), weights[j]
        for i in range(len(logit)):
            logit[i] += weight * column[i]


@_compiled
def combine(columns: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """For each row of `weights`, write that weighted sum of the columns into a row of `sums`."""
    for start in range(0, sums.shape[1], BLOCK):
        for j in range(len(weights)):
            _combine_block(columns, weights[j], start, sums[j][start : start + BLOCK])


@_compiled
def triangle(columns: np.ndarray, row_scale: np.ndarray) -> np.ndarray:
    """R in the QR factorisation of the scaled rows. Each block is reflected into the R so far."""
    count = len(columns)
    factor, block = np.zeros((count, count)), np.empty((count, BLOCK))
    for start in range(0, len(row_scale), BLOCK):
        scale = row_scale[start : start + BLOCK]
        size = len(scale)
        for j in range(count):
            column, scaled = _block(columns[j], start, size), block[j]
            for i in range(size):
                scaled[i] = scale[i] * column[i]
        for j in range(count):
            mirror, corner = block[j][:size], factor[j, j]
            length = np.sqrt(corner**2 + _dot(mirror, mirror))
            if length > 0.0:
                head = corner + np.copysign(length, corner)
                factor[j, j] = -np.copysign(length, corner)
                for k in range(j + 1, count):
                    other = block[k]
                    share = (head * factor[j, k] + _dot(other, mirror)) / abs(head) / length
                    factor[j, k] -= share * head
                    for i in range(size):
                        other[i] -= share * mirror[i]
    return factor


@_compiled
def _add_tile(weighted: np.ndarray, columns: np.ndarray, start: int, size: int, tile: np.ndarray) -> None:
    """Add the products of four weighted rows with four columns. Sixteen sums share eight loads."""
    p, q, r, s = weighted[0], weighted[1], weighted[2], weighted[3]
    a, b = _block(columns[0], start, size), _block(columns[1], start, size)
    c, d = _block(columns[2], start, size), _block(columns[3], start, size)
    pa = pb = pc = pd = qa = qb = qc = qd = ra = rb = rc = rd = sa = sb = sc = sd = 0.0
    for i in range(size):
        pa, pb, pc, pd = pa + p[i] * a[i], pb + p[i] * b[i], pc + p[i] * c[i], pd + p[i] * d[i]
        qa, qb, qc, qd = qa + q[i] * a[i], qb + q[i] * b[i], qc + q[i] * c[i], qd + q[i] * d[i]
        ra, rb, rc, rd = ra + r[i] * a[i], rb + r[i] * b[i], rc + r[i] * c[i], rd + r[i] * d[i]
        sa, sb, sc, sd = sa + s[i] * a[i], sb + s[i] * b[i], sc + s[i] * c[i], sd + s[i] * d[i]
    for place, total in enumerate((pa, pb, pc, pd, qa, qb, qc, qd, ra, rb, rc, rd, sa, sb, sc, sd)):
        tile[place // 4, place % 4] += total


@_compiled
def _likelihood(
    columns: np.ndarray, label: int, rows: int, weights: np.ndarray, peaks: np.ndarray, first: bool
) -> tuple[float, np.ndarray, np.ndarray]:
    """Mean loss, gradient and Hessian in one pass. The `first` pass also finds each column's peak."""
    free = len(peaks)
    padded = -(-free // 4) * 4  # Whole tiles: the last column stands in for the missing ones.
    tiled = np.array([columns[min(j, free - 1)] for j in range(padded)], dtype=np.intp)
    gradient, sums, hessian = np.zeros(free), np.zeros((padded, padded)), np.empty((free, free))
    logit, residual, curvature, weighted = (
        np.empty(BLOCK),
        np.empty(BLOCK),
        np.empty(BLOCK),
        np.zeros((4, BLOCK)),
    )
    peak_bits = peaks.view(np.int64)  # Magnitudes order like their bits, and integer maxima vectorise.
    loss = 0.0
    for start in range(0, rows, BLOCK):
        size = min(BLOCK, rows - start)
        _combine_block(columns, weights, start, logit[:size])
        loss += _link(logit, _block(label, start, size), residual, curvature)
        for j in range(free):
            column, product = _block(columns[j], start, size), weighted[j % 4]
            slope = 0.0
            for i in range(size):
                product[i] = curvature[i] * column[i]
                slope += residual[i] * column[i]
            gradient[j] += slope
            if first:
                peak = peak_bits[j]
                for i in range(size):
                    peak = max(peak, np.float64(abs(column[i])).view(np.int64))
                peak_bits[j] = peak
            if free < 4:
                for k in range(j + 1):
                    sums[j, k] += _dot(product, _block(columns[k], start, size))
            elif j % 4 == 3 or j == free - 1:
                for k in range(0, j + 1, 4):
                    _add_tile(weighted, tiled[k:], start, size, sums[j - j % 4 :, k:])
    for j in range(free):
        gradient[j] /= rows
        for k in range(j + 1):
            hessian[j, k] = hessian[k, j] = sums[j, k] / rows
    return loss / rows, gradient, hessian


@_compiled
def invert(hessian: np.ndarray, peaks: np.ndarray, root: np.ndarray) -> bool:
    """A square root of the inverse Hessian on the nonzero columns, unless it is ill-conditioned there."""
    free = len(peaks)
    scale, scaled = np.zeros(free), np.empty((free, free))
    for j in range(free):
        if peaks[j] > 0.0:
            if not 1e-300 < hessian[j, j] < 1e300:
                return False
            scale[j] = 1.0 / np.sqrt(hessian[j, j])
        for k in range(j):
            scaled[j, k] = scaled[k, j] = hessian[j, k] * scale[j] * scale[k]
        scaled[j, j] = 1.0
    values, vectors = np.linalg.eigh(scaled)
    if values[0] < 1e-8 * values[-1]:
        return False
    for j in range(free):
        for k in range(free):
            root[j, k] = vectors[j, k] * scale[j] / np.sqrt(values[k])
    return True


@_compiled
def newton(
    columns: np.ndarray,
    label: int,
    rows: int,
    weights: np.ndarray,
    root: np.ndarray,
    sizes: np.ndarray,
    budget: int,
) -> tuple[int, float, int]:
    """Improve `weights` in place, and fill a `Solution`'s `root` and `sizes`. Further columns are offsets.

    Returns how it ended, the mean loss, and the steps taken. CONVERGED proves that the minimiser is
    finite. FLAT means that the loss has stopped falling while some logits still move.
    """
    free = len(root)
    peaks, step, whitened = np.zeros(free), np.empty(free), np.empty(free)
    loss, gradient, hessian = _likelihood(columns, label, rows, weights, peaks, np.bool_(True))
    if free == 0:
        return CONVERGED, loss, 0
    for taken in range(budget):
        if not invert(hessian, peaks, root):
            return ILL_CONDITIONED, loss, taken
        for j in range(free):
            whitened[j] = _dot(root[:, j], gradient)
            sizes[j] = np.sqrt(3 * hessian[j, j] / loss)  # The mean curvature is about a third of the loss.
        move = reach = 0.0  # Bounds on the change in any logit, and on the logit itself.
        for j in range(free):
            step[j] = -_dot(root[j], whitened)
            move += abs(step[j]) * peaks[j]
            reach += abs(weights[j]) * peaks[j]
        decrement = _dot(whitened, whitened)
        if decrement < 1e-11 and move < 1e-4:  # Quadratic convergence: this step needs no further pass.
            for j in range(free):
                weights[j] += step[j]
            return CONVERGED, loss - decrement / 2, taken + 1
        if decrement < 1e-20:
            return FLAT, loss, taken
        if not move < 1e17:  # A far row, whose rounding alone would outweigh the step.
            return ILL_CONDITIONED, loss, taken
        share, before, start = min(1.0, (1e4 + reach) / move), loss, weights.copy()
        while True:
            for j in range(free):
                weights[j] = start[j] + share * step[j]
            loss, gradient, hessian = _likelihood(columns, label, rows, weights, peaks, np.bool_(False))
            if loss <= before or not share * move > 1.0:  # A step this short always descends.
                break
            share /= 2
    return UNFINISHED, loss, budget


@_compiled
def residuals(logit: int, label: int, residual: np.ndarray) -> float:
    """Write p - y for a logit column, and return its mean log loss."""
    curvature, loss = np.empty(BLOCK), 0.0
    for start in range(0, len(residual), BLOCK):
        block = residual[start : start + BLOCK]
        loss += _link(_block(logit, start, len(block)), _block(label, start, len(block)), block, curvature)
    return loss / len(residual)
