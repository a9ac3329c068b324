"""The compiled passes over rows: the likelihoods, Newton's method, and weights into logits.

Columns arrive as addresses, so that an agent's inputs are never copied into one matrix, which would add
5 to 20% to a fit. A typed list of arrays would add 30 microseconds, and half a second to each job. Rows are
taken in blocks that stay in the processor's cache. All of it is in one file because numba's cache does not
notice an edit to a function that is called from another file.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import carray, njit, types
from numba.extending import intrinsic, overload

from netagg.threads import spread

Arrays = Sequence[np.ndarray]

BLOCK = 512  # Also keeps a block's product of factors down to 1/2 in range.
PART = 256 * BLOCK
"""The rows that one thread takes. Parts are summed apart and added in order, on any number of threads."""
CONVERGED, FLAT, ILL_CONDITIONED, UNFINISHED = range(4)
_WRONGEST = 30.0

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
_in_order = njit(cache=True, nogil=True, fastmath={"contract", "nsz"})
_FLOAT = np.dtype(np.float64)

Sums = tuple[float, np.ndarray, np.ndarray]
"""A mean loss, with its gradient and Hessian."""


def addresses(columns: Arrays, rows: int) -> np.ndarray:
    """Where the columns lie in memory. The caller keeps them alive while a kernel runs."""
    for column in columns:
        if column.dtype != _FLOAT or not column.flags.c_contiguous or len(column) < rows:
            raise TypeError(f"a column must be contiguous float64 with at least {rows} rows")
    return np.fromiter(map(_address, columns), np.intp, len(columns))


def _in_parts(
    kernel: Callable[[np.ndarray, int, int, int], Sums], columns: np.ndarray, label: int, rows: int
) -> Sums:
    """The `kernel` takes a part's columns, label, rows and number."""
    if rows <= PART:
        return kernel(columns, label, rows, 0)

    def share(start: int) -> list[Any]:
        size = min(PART, rows - start)
        return [
            each * (size / rows)
            for each in kernel(columns + 8 * start, label + 8 * start, size, start // PART)
        ]

    loss = gradient = hessian = np.zeros(())
    for part in spread(share, range(0, rows, PART)):
        loss, gradient, hessian = loss + part[0], gradient + part[1], hessian + part[2]
    return float(loss), gradient, hessian


def for_rows(solver: Any, rows: int) -> Any:
    """`newton` or `project`. Python itself runs it on many rows, so that `likelihood` can use threads."""
    return solver if rows <= PART else solver.py_func


@njit(cache=True)
def _address(column: np.ndarray) -> Any:
    """Several times faster than the same expression in Python."""
    return np.intp(column.ctypes.data)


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
def _decay(x: float) -> tuple[float, float]:
    """exp(-|x|) as Pade's fraction, since the compiler cannot vectorise a call to the C library's."""
    x = abs(x)
    near = x if x < 700.0 else 700.0
    halvings = np.int32(near * 1.4426950408889634 + 0.5)
    rest = halvings * 0.6931471805599453 - near
    square = rest * rest
    even = 1.0 + square * (5 / 44 + square * (1 / 792 + square * (1 / 665280)))
    odd = rest * (1 / 2 + square * (1 / 66 + square * (1 / 15840)))
    power = np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)
    return ((even + odd) * power if x < 700.0 else 0.0), even - odd


@_compiled
def _link(logit: np.ndarray, label: np.ndarray, residual: np.ndarray, curvature: np.ndarray) -> float:
    """One block's summed log loss, with p - y and p (1 - p) written out. It takes a single logarithm."""
    for i in range(len(label)):  # Two short loops keep the processor busier than one.
        above, below = _decay(logit[i])
        curvature[i] = above / (above + below)
    linear, product = 0.0, 1.0
    for i in range(len(label)):
        sign, smaller = 1.0 - 2.0 * label[i], curvature[i]
        wrongness, larger = sign * logit[i], 1.0 - smaller
        residual[i] = sign * (larger if wrongness > 0.0 else smaller)
        curvature[i] = smaller * larger
        linear += wrongness if wrongness > 0.0 else 0.0
        product *= larger
    return linear - np.log(product)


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
            above, below = _decay(gap)
            share[i] = above / below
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


@_in_order
def _combine_block(columns: np.ndarray, weights: np.ndarray, start: int, logit: np.ndarray) -> None:
    """Terms are added one by one. Logits that a store did not keep are rebuilt so, to the same bits."""
    size, fours = len(logit), len(columns) // 4 * 4
    for i in range(size):
        logit[i] = 0.0
    for j in range(0, fours, 4):
        a, b = _block(columns[j], start, size), _block(columns[j + 1], start, size)
        c, d = _block(columns[j + 2], start, size), _block(columns[j + 3], start, size)
        p, q, r, s = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for i in range(size):
            logit[i] = logit[i] + p * a[i] + q * b[i] + r * c[i] + s * d[i]
    for j in range(fours, len(columns)):
        column, weight = _block(columns[j], start, size), weights[j]
        for i in range(size):
            logit[i] += weight * column[i]


@_compiled
def _combine(columns: np.ndarray, weights: np.ndarray, sums: np.ndarray, first: int) -> None:
    for start in range(first, min(first + PART, sums.shape[1]), BLOCK):
        for j in range(len(weights)):
            _combine_block(columns, weights[j], start, sums[j][start : start + BLOCK])


def combine(columns: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """For each row of `weights`, write that weighted sum of the columns into a row of `sums`."""
    if sums.shape[1] <= PART:
        _combine(columns, weights, sums, 0)
    else:
        list(spread(lambda first: _combine(columns, weights, sums, first), range(0, sums.shape[1], PART)))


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
def _add_tiles(
    one: int, other: int, columns: np.ndarray, start: int, size: int, sums: np.ndarray, row: int
) -> None:
    """Add the products of two blocks with the columns to two rows of `sums`. Eight sums share six loads."""
    p, q = _block(one, 0, size), _block(other, 0, size)
    for k in range(0, len(columns), 4):
        a, b = _block(columns[k], start, size), _block(columns[k + 1], start, size)
        c, d = _block(columns[k + 2], start, size), _block(columns[k + 3], start, size)
        pa = pb = pc = pd = qa = qb = qc = qd = 0.0
        for i in range(size):
            pa, pb, pc, pd = pa + p[i] * a[i], pb + p[i] * b[i], pc + p[i] * c[i], pd + p[i] * d[i]
            qa, qb, qc, qd = qa + q[i] * a[i], qb + q[i] * b[i], qc + q[i] * c[i], qd + q[i] * d[i]
        for place, total in enumerate((pa, pb, pc, pd, qa, qb, qc, qd)):
            sums[row + place // 4, k + place % 4] += total


def likelihood(
    columns: np.ndarray,
    label: int,
    rows: int,
    weights: np.ndarray,
    peaks: np.ndarray,
    first: bool | np.bool_,
    squared: bool | np.bool_,
) -> Sums:
    """Mean log loss, gradient and Hessian in one pass. The `first` pass also finds each column's peak.

    For `squared` error, the derivatives are halved, so that the Hessian is the columns' Gram matrix.
    """
    own = np.zeros((rows // PART + 1, len(peaks)))

    def kernel(columns: np.ndarray, label: int, rows: int, part: int) -> Sums:
        return _likelihood(columns, label, rows, weights, own[part], first, squared)

    sums = _in_parts(kernel, columns, label, rows)
    np.maximum(peaks, own.max(axis=0), out=peaks)
    return sums


@overload(likelihood, strict=False)
def _in_compiled_code(*_: Any) -> Any:
    return lambda *arguments: _likelihood(*arguments)


@_compiled
def _likelihood(
    columns: np.ndarray,
    label: int,
    rows: int,
    weights: np.ndarray,
    peaks: np.ndarray,
    first: bool | np.bool_,
    squared: bool | np.bool_,
) -> Sums:
    free = len(peaks)
    padded = -(-free // 4) * 4  # Whole tiles: the last column stands in for the missing ones.
    tiled = np.array([columns[min(j, free - 1)] for j in range(padded)], dtype=np.intp)
    sums, scratch = np.zeros((free + 2, padded)), np.empty((5, BLOCK))
    logit, residual, curvature = scratch[0], scratch[1], scratch[2]
    weighted = _address(scratch[3])
    peak_bits = peaks.view(np.int64)  # Magnitudes order like their bits, and integer maxima vectorise.
    loss = 0.0
    for start in range(0, rows, BLOCK):
        size = min(BLOCK, rows - start)
        _combine_block(columns, weights, start, logit[:size])
        if squared:
            loss += _identity_link(logit, _block(label, start, size), residual)
        else:
            loss += _link(logit, _block(label, start, size), residual, curvature)
        previous = 0
        for j in range(free + 1):  # The residuals follow the columns, so the last sums are the gradient.
            left = _address(residual) if j == free else columns[j] + 8 * start
            if first and j < free:
                column, peak = _block(left, 0, size), peak_bits[j]
                for i in range(size):
                    peak = max(peak, np.float64(abs(column[i])).view(np.int64))
                peak_bits[j] = peak
            if not squared and j < free:
                column, left = _block(left, 0, size), weighted + 8 * BLOCK * (j % 2)
                _multiply(curvature, column, _block(left, 0, size))
            if j % 2 or j == free:
                some = tiled[: j // 4 * 4 + 4]
                _add_tiles(previous if j % 2 else left, left, some, start, size, sums, j - j % 2)
            previous = left
    gradient, hessian = np.empty(free), np.empty((free, free))
    for j in range(free):
        gradient[j] = sums[free, j] / rows
        for k in range(j + 1):
            hessian[j, k] = hessian[k, j] = sums[j, k] / rows
    return loss / rows, gradient, hessian


def softmax_likelihood(columns: np.ndarray, label: int, rows: int, weights: np.ndarray, free: int) -> Sums:
    """As `likelihood`, with a row of `weights` for each class but the first, and a Hessian in that order."""
    return _in_parts(lambda *part: _softmax_likelihood(*part[:3], weights, free), columns, label, rows)


@_compiled
def _softmax_likelihood(columns: np.ndarray, label: int, rows: int, weights: np.ndarray, free: int) -> Sums:
    """The Hessian is symmetric both in classes and in columns, so only a quarter of it is summed."""
    width, pairs = len(weights), free * (free + 1) // 2
    padded = -(-(width * (width + 1) // 2) // 2) * 2
    logits, shares, others = (
        np.zeros((width + 1, BLOCK)),
        np.empty((width + 1, BLOCK)),
        np.empty((width + 1, BLOCK)),
    )
    curvatures, products, residual = np.zeros((padded, BLOCK)), np.zeros((4, BLOCK)), np.empty(BLOCK)
    tiled = np.array([_address(products[place]) for place in range(4)], dtype=np.intp)
    loss, gradient, sums = 0.0, np.zeros((width, free)), np.zeros(((pairs + 3) // 4, padded, 4))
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
                    tile, first = sums[pair // 4], _address(curvatures[0])
                    for place in range(0, padded, 2):
                        one = first + 8 * BLOCK * place
                        _add_tiles(one, one + 8 * BLOCK, tiled, 0, size, tile, place)
    hessian = np.empty((width * free, width * free))
    for a in range(width):
        for j in range(free):
            for b in range(width):
                for k in range(free):
                    total = sums[_pair(j, k) // 4, _pair(a, b), _pair(j, k) % 4] / rows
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
def inverse_root(hessian: np.ndarray) -> tuple[np.ndarray, float]:
    """By Cholesky's method, a square root of the inverse on the columns that have any curvature.

    With it comes the inverse's trace at a unit diagonal. That is infinite where the method breaks down.
    """
    free, trace = len(hessian), 0.0
    lower, root = np.zeros((free, free)), np.zeros((free, free))
    for j in range(free):
        if not hessian[j, j] > 1e-300:
            continue
        left = hessian[j, j]
        for k in range(j):
            total = hessian[j, k]
            for i in range(k):
                total -= lower[j, i] * lower[k, i]
            lower[j, k] = total * root[k, k]
            left -= lower[j, k] ** 2
        if not left > 0.0:
            return root, np.inf
        root[j, j] = 1.0 / np.sqrt(left)
        for k in range(j):
            total = 0.0
            for i in range(np.uintp(k), np.uintp(j)):
                total -= lower[j, i] * root[k, i]
            root[k, j] = total * root[j, j]
    for j in range(free):
        trace += hessian[j, j] * _dot(root[j], root[j])
    return root, trace


@_compiled
def invert(hessian: np.ndarray, peaks: np.ndarray, root: np.ndarray) -> bool:
    """A square root of the inverse Hessian on the nonzero columns, unless it is ill-conditioned there."""
    free = len(peaks)
    for j in range(free):
        if peaks[j] > 0.0 and not 1e-300 < hessian[j, j] < 1e300:
            return False
    found, trace = inverse_root(hessian)
    if not trace < 1e8 * free:
        return False
    if trace * free > 1e8:  # Its bounds on the condition number leave that open.
        scaled = np.eye(free)
        for j in range(free):
            for k in range(j):
                if peaks[j] > 0.0 and peaks[k] > 0.0:
                    scaled[j, k] = scaled[k, j] = (
                        hessian[j, k] / np.sqrt(hessian[j, j]) / np.sqrt(hessian[k, k])
                    )
        values = np.linalg.eigvalsh(scaled)
        if values[0] < 1e-8 * values[-1]:
            return False
    for j in range(free):
        for k in range(free):
            root[j, k] = found[j, k]
    return True


@_compiled
def newton_step(root: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, float]:
    """With its squared length under the Hessian."""
    whitened, step = np.zeros(len(root)), np.empty(len(root))
    for j in range(len(root)):
        for k in range(len(root)):
            whitened[k] += root[j, k] * gradient[j]
    for j in range(len(root)):
        step[j] = -_dot(root[j], whitened)
    return step, _dot(whitened, whitened)


@_compiled
def span(weights: np.ndarray, peaks: np.ndarray) -> float:
    """A bound on the difference between any two logits of a row, from the columns that have `peaks`."""
    total = 0.0
    for j in range(len(peaks)):
        low = high = 0.0
        for a in range(len(weights)):
            low, high = np.minimum(low, weights[a, j]), np.maximum(high, weights[a, j])
        total += (high - low) * peaks[j]
    return total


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
    peaks = np.zeros(free)
    loss, gradient, hessian = likelihood(columns, label, rows, weights, peaks, yes, no)
    if free == 0:
        return CONVERGED, loss, 0
    for taken in range(budget):
        if not invert(hessian, peaks, root):
            return ILL_CONDITIONED, loss, taken
        step, decrement = newton_step(root, gradient)
        move = reach = 0.0  # Bounds on the change in any logit, and on the logit itself.
        for j in range(free):
            sizes[j] = np.sqrt(3 * hessian[j, j] / loss)  # The mean curvature is about a third of the loss.
            move += abs(step[j]) * peaks[j]
            reach += abs(weights[j]) * peaks[j]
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
    peaks = np.zeros(free)
    for refinement in range(3):
        loss, gradient, gram = likelihood(
            columns, label, rows, weights, peaks, refinement == 0, np.bool_(True)
        )
        if free and not invert(gram, peaks, root):
            return np.nan
        (step, gain), condition = newton_step(root, gradient), 0.0
        for j in range(free):
            sizes[j] = np.sqrt(gram[j, j])
            condition += gram[j, j] * _dot(root[j], root[j])
            weights[j] += step[j]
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
