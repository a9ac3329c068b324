"""The compiled passes over rows: the likelihoods, Newton's method, and weights into logits.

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

Arrays = Sequence[np.ndarray]

BLOCK = 512  # Also keeps a block's product of factors up to 2 from overflowing.
CONVERGED, FLAT, ILL_CONDITIONED, UNFINISHED = range(4)
_WRONGEST = 30.0

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
_TAYLOR = tuple(1 / np.cumprod([1.0, *range(1, 13)])[::-1])


def addresses(columns: Arrays, rows: int) -> np.ndarray:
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
def _identity_link(score: np.ndarray, label: np.ndarray, residual: np.ndarray) -> float:
    """One block's summed squared error, with the residuals written out."""
    for i in range(len(label)):
        residual[i] = score[i] - label[i]
    return _dot(residual, residual[: len(label)])


@_compiled
def _softmax_link(logits: np.ndarray, label: np.ndarray, shares: np.ndarray, others: np.ndarray) -> float:
    """One block's summed log loss, with each class's p and 1 - p written out, both to full precision."""
    size, loss = len(label), 0.0
    top, rest, ties = logits[0][:size].copy(), np.zeros(size), np.full(size, -1.0)
    for k in range(1, len(logits)):
        logit = logits[k]
        for i in range(size):
            top[i] = logit[i] if logit[i] > top[i] else top[i]
    for k in range(len(logits)):
        logit, share = logits[k], shares[k]
        for i in range(size):
            gap, own = top[i] - logit[i], label[i] == k
            loss += gap if own else 0.0
            # After a step that overshot, a row with a gradient must keep some curvature.
            gap = _WRONGEST if own & (gap > _WRONGEST) else gap
            share[i] = _decay(gap) if gap < 700.0 else 0.0
            rest[i] += share[i] if gap > 0.0 else 0.0
            ties[i] += 0.0 if gap > 0.0 else 1.0
    for i in range(size):
        rest[i] += ties[i]
        top[i] = 1.0 / (1.0 + rest[i])
    for k in range(len(logits)):
        share, other = shares[k], others[k]
        for i in range(size):
            other[i] = rest[i] * top[i] if share[i] == 1.0 else 1.0 - share[i] * top[i]
            share[i] *= top[i]
    for start in range(0, size, 64):
        some, product = top[start : start + 64], 1.0
        for i in range(len(some)):
            product *= some[i]
        loss -= np.log(product)
    return loss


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
def add_by_code(codes: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Add each value to the sum that its code names."""
    for i in range(len(values)):
        sums[np.uintp(codes[i])] += values[i]


@_compiled
def weighted_products(columns: np.ndarray, weights: np.ndarray, codes: np.ndarray, sums: np.ndarray) -> None:
    """Add each column's weighted products to its row of `sums`: with the columns, and then with levels.

    `codes` has a row for each text, with the address of its codes and the place of its first level.
    """
    product = np.empty(BLOCK)
    for start in range(0, len(weights), BLOCK):
        some = weights[start : start + BLOCK]
        weighted = product[: len(some)]
        for j in range(len(columns)):
            _multiply(some, _block(columns[j], start, len(some)), weighted)
            for k in range(j + 1):
                sums[j, k] += _dot(weighted, _block(columns[k], start, len(some)))
                sums[k, j] = sums[j, k]
            for address, first in codes:
                add_by_code(_block(address, start, len(some)).view(np.int64), weighted, sums[j, first:])


@_compiled
def relative_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """In each score. In a very large one, only a share counts."""
    return (after - before) / (1 + np.abs(before) / 100)


@_compiled
def bends(residual: np.ndarray, factor: float) -> np.ndarray:
    """p (1 - p) from p - y, times a factor."""
    return np.minimum(np.abs(residual), 1.0) * (1 - np.minimum(np.abs(residual), 1.0)) * factor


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
def likelihood(
    columns: np.ndarray,
    label: int,
    rows: int,
    weights: np.ndarray,
    peaks: np.ndarray,
    first: bool,
    squared: bool,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Mean log loss, gradient and Hessian in one pass. The `first` pass also finds each column's peak.

    For `squared` error, the derivatives are halved, so that the Hessian is the columns' Gram matrix.
    """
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
    if squared:
        curvature[:] = 1.0
    peak_bits = peaks.view(np.int64)  # Magnitudes order like their bits, and integer maxima vectorise.
    loss = 0.0
    for start in range(0, rows, BLOCK):
        size = min(BLOCK, rows - start)
        _combine_block(columns, weights, start, logit[:size])
        if squared:
            loss += _identity_link(logit, _block(label, start, size), residual)
        else:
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
def softmax_likelihood(
    columns: np.ndarray, label: int, rows: int, weights: np.ndarray, free: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """As `likelihood`, with a row of `weights` for each class after the first, and a Hessian in that order.

    The Hessian is symmetric both in classes and in columns, so only a quarter of it is summed.
    """
    width, pairs = len(weights), free * (free + 1) // 2
    padded = -(-(width * (width + 1) // 2) // 4) * 4
    logits, shares, others = (
        np.zeros((width + 1, BLOCK)),
        np.empty((width + 1, BLOCK)),
        np.empty((width + 1, BLOCK)),
    )
    curvatures, products, residual = np.zeros((padded, BLOCK)), np.zeros((4, BLOCK)), np.empty(BLOCK)
    tiled = np.array([_address(curvatures[pair]) for pair in range(padded)], dtype=np.intp)
    loss, gradient, sums = 0.0, np.zeros((width, free)), np.zeros((pairs + 3, padded))
    for start in range(0, rows, BLOCK):
        size = min(BLOCK, rows - start)
        classes = _block(label, start, size)
        for a in range(width):
            _combine_block(columns, weights[a], start, logits[a + 1][:size])
        loss += _softmax_link(logits, classes, shares, others)
        for a in range(width):
            share, other = shares[a + 1], others[a + 1]
            for i in range(size):
                residual[i] = -other[i] if classes[i] == a + 1 else share[i]
            for j in range(free):
                gradient[a, j] += _dot(residual, _block(columns[j], start, size)) / rows
            for b in range(a + 1):
                _multiply(share, other if a == b else shares[b + 1], curvatures[_pair(a, b)][:size])
        for j in range(free):
            for k in range(j + 1):
                pair = _pair(j, k)
                _multiply(
                    _block(columns[j], start, size),
                    _block(columns[k], start, size),
                    products[pair % 4][:size],
                )
                if pair % 4 == 3 or pair == pairs - 1:
                    for place in range(0, padded, 4):
                        _add_tile(products, tiled[place:], 0, size, sums[pair - pair % 4 :, place:])
    hessian = np.empty((width * free, width * free))
    for a in range(width):
        for j in range(free):
            for b in range(width):
                for k in range(free):
                    total = sums[_pair(j, k), _pair(a, b)] / rows
                    hessian[a * free + j, b * free + k] = total if a == b else -total
    return loss / rows, gradient, hessian


@_compiled
def _pair(one: int, other: int) -> int:
    """Their place in a lower triangle that is read row by row."""
    larger = max(one, other)
    return larger * (larger + 1) // 2 + min(one, other)


@_compiled
def _multiply(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    for i in range(len(product)):
        product[i] = left[i] * right[i]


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
def verdict(decrement: float, move: float) -> int:
    """What a Newton step shows, from its squared length under the Hessian and a bound on any logit's move.

    CONVERGED proves that the minimiser is finite. FLAT means that the loss has stopped falling while some
    logits still move. After UNFINISHED, the step is to be tried.
    """
    if decrement < 1e-11 and move < 1e-4:  # Quadratic convergence: this step needs no further pass.
        return CONVERGED
    if decrement < 1e-20:
        return FLAT
    return UNFINISHED if move < 1e17 else ILL_CONDITIONED  # A far row's rounding would outweigh the step.


@_compiled
def first_share(move: float, reach: float) -> float:
    """How much of a step to try, where no logit is larger than `reach`."""
    return min(1.0, (1e4 + reach) / move)


@_compiled
def overshot(loss: float, before: float, move: float) -> bool:
    """Whether to halve a step. One that moves no logit by more than 1 always descends."""
    return not loss <= before and move > 1.0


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

    Returns the last `verdict`, the mean loss, and the steps taken.
    """
    free, yes, no = len(root), np.bool_(True), np.bool_(False)  # Literals would each be compiled apart.
    peaks, step, whitened = np.zeros(free), np.empty(free), np.empty(free)
    loss, gradient, hessian = likelihood(columns, label, rows, weights, peaks, yes, no)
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
        outcome = verdict(decrement, move)
        if outcome == CONVERGED:
            for j in range(free):
                weights[j] += step[j]
            return CONVERGED, loss - decrement / 2, taken + 1
        if outcome != UNFINISHED:
            return outcome, loss, taken
        share, before, start = first_share(move, reach), loss, weights.copy()
        while True:
            for j in range(free):
                weights[j] = start[j] + share * step[j]
            loss, gradient, hessian = likelihood(columns, label, rows, weights, peaks, no, no)
            if not overshot(loss, before, share * move):
                break
            share /= 2
    return UNFINISHED, loss, budget


@_compiled
def project(
    columns: np.ndarray, label: int, rows: int, weights: np.ndarray, root: np.ndarray, sizes: np.ndarray
) -> float:
    """Least squares by the normal equations, as `newton` fits. Gives the loss, or NaN if ill-conditioned."""
    free = len(root)
    peaks, whitened = np.zeros(free), np.empty(free)
    for refinement in range(3):
        loss, gradient, gram = likelihood(
            columns, label, rows, weights, peaks, refinement == 0, np.bool_(True)
        )
        if free and not invert(gram, peaks, root):
            return np.nan
        condition = 0.0
        for j in range(free):
            whitened[j], sizes[j] = _dot(root[:, j], gradient), np.sqrt(gram[j, j])
            condition += gram[j, j] * _dot(root[j], root[j])
        for j in range(free):
            weights[j] -= _dot(root[j], whitened)
        gain = _dot(whitened, whitened)
        if gain * condition**2 <= 1e4 * (loss - gain):  # The step's error is below 1e-13 of the residuals.
            break
    return max(loss - gain, 0.0)


@_compiled
def probabilities(logits: np.ndarray, label: np.ndarray, shares: np.ndarray, others: np.ndarray) -> float:
    """Write each class's p and 1 - p, from the logits of those after the first. Returns the mean log loss."""
    shape, loss = (len(shares), BLOCK), 0.0
    block, share, other = np.zeros(shape), np.empty(shape), np.empty(shape)
    for start in range(0, len(label), BLOCK):
        size = min(BLOCK, len(label) - start)
        for k in range(1, len(shares)):
            for i in range(size):
                block[k, i] = logits[k - 1, start + i]
        loss += _softmax_link(block, label[start : start + size], share, other)
        for k in range(len(shares)):
            for i in range(size):
                shares[k, start + i], others[k, start + i] = share[k, i], other[k, i]
    return loss / len(label)


@_compiled
def residuals(logit: int, label: int, residual: np.ndarray) -> float:
    """Write p - y for a logit column, and return its mean log loss."""
    curvature, loss = np.empty(BLOCK), 0.0
    for start in range(0, len(residual), BLOCK):
        block = residual[start : start + BLOCK]
        loss += _link(_block(logit, start, len(block)), _block(label, start, len(block)), block, curvature)
    return loss / len(residual)
