"""The compiled passes over the bytes of a large text file. They hold no rule of how a table is read.

Each takes only what can be read in one way, and leaves the rest to Arrow. They look at many bytes at once,
since a loop over single bytes is slower than pandas. Indices are unsigned, to spare numba's test of the sign.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

SLACK = 64
"""The bytes that an array of text must have to spare at its end."""

_QUOTE, _CR, _LF, _MINUS = b'"\r\n-'
_ONE, _EIGHT, _STEP = np.uint64(1), np.uint64(8), np.uint64(16)
_EACH_BYTE = 0x0101010101010101
_ZEROS, _PAST_NINE, _TOP_BITS = (np.uint64(byte * _EACH_BYTE) for byte in (ord("0"), 0x80 - 10, 0x80))
_ROWS = 256
_TENS = np.array([float(10**power) for power in range(23)])  # All that a float holds exactly.
_compiled = njit(cache=True, nogil=True, error_model="numpy")


def _pointer(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    """To a `kind` at an index in an array of bytes, which are an intrinsic's first two arguments."""
    start = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(start, [values[1]]), kind.as_pointer())


@intrinsic
def _word(_: Any, text: Any, at: Any) -> Any:
    """The eight bytes from `at`, with the first lowest."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values, ir.IntType(64)), align=1)

    return types.uint64(text, types.uint64), build


@intrinsic
def _copy(_: Any, text: Any, at: Any, out: Any, to: Any) -> Any:
    """Copy _STEP bytes, which hold most cells whatever their length."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.IntType(8), int(_STEP))
        cell = builder.load(_pointer(context, builder, signature, values, vector), align=1)
        builder.store(cell, _pointer(context, builder, signature, values[2:], vector), align=1)

    return types.void(text, types.uint64, text, types.uint64), build


@intrinsic
def _equal(_: Any, text: Any, at: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from `at`, set where it is `byte`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, first = ir.VectorType(ir.IntType(8), 64), ir.VectorType(ir.IntType(32), 64)(None)
        seen = builder.load(_pointer(context, builder, signature, values, vector), align=1)
        wanted = builder.insert_element(vector(None), values[2], ir.IntType(32)(0))
        same = builder.icmp_unsigned("==", seen, builder.shuffle_vector(wanted, wanted, first))
        return builder.bitcast(same, ir.IntType(64))

    return types.uint64(text, types.uint64, types.uint8), build


@intrinsic
def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return types.float64(a, b, c), lambda context, builder, signature, values: builder.fma(*values)


@_compiled
def find_cells(text: np.ndarray, size: int, delimiter: int, starts: np.ndarray) -> int:
    """Note where each cell `starts`, and count those that end. Quotes are taken to come in pairs."""
    count, quoted, starts[0] = uint64(0), uint64(0), 0
    for at in range(0, size, 64):
        quoted = _equal(text, at, _QUOTE) ^ (quoted >> uint64(63))
        for shift in (1, 2, 4, 8, 16, 32):  # Each bit becomes the parity of the quotes up to it.
            quoted ^= quoted << uint64(shift)
        ends = (_equal(text, at, delimiter) | _equal(text, at, _CR) | _equal(text, at, _LF)) & ~quoted
        ends &= ~uint64(0) >> uint64(max(at + 64 - size, 0))
        while ends:
            count += _ONE
            starts[count] = at + 1 + np.int64(trailing_zeros(ends))
            ends &= ends - _ONE
    return np.int64(count)  # type: ignore[return-value]


@_compiled
def find_rows(
    text: np.ndarray, starts: np.ndarray, delimiter: int, firsts: np.ndarray, widths: np.ndarray
) -> tuple[int, int]:
    """Note each row's first cell and its width, 0 for an empty line. Count the rows and their bytes."""
    rows, first = 0, 0
    for cell in range(1, len(starts)):
        end = uint64(starts[uint64(cell)] - 1)
        if text[end] != delimiter:
            empty = starts[first] == end
            if not (empty and text[end] == _LF and end > 0 and text[end - _ONE] == _CR):
                firsts[rows], widths[rows] = first, 0 if empty else cell - first
                rows += 1
            first = cell
    return rows, starts[first]


@_compiled
def copy_columns(
    text: np.ndarray, starts: np.ndarray, firsts: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> int:
    """Put each column's cells together in `out`, at its row of `offsets`. Count the quotes that are in order.

    A row whose first cell is -1 is empty.
    """
    width, quotes = len(offsets), 0
    room = np.empty(width, np.int32)
    for column in range(width):
        room[column] = SLACK * column
    for first in firsts:  # Each column gets room for its cells after that of the columns before it.
        for column in range(uint64(width if first >= 0 else 0)):
            room[column] += starts[uint64(first) + column] - starts[uint64(first)]
    for column in range(width):
        offsets[column, 0] = room[column]
    for top in range(0, len(firsts), _ROWS):  # These rows stay in the processor's cache.
        for column in range(width):
            size = uint64(offsets[column, top])
            for row in range(uint64(top), uint64(min(top + _ROWS, len(firsts)))):
                if firsts[row] >= 0:
                    cell = uint64(firsts[row] + column)
                    at, end = uint64(starts[cell]), uint64(starts[cell + _ONE] - 1)
                    if text[at] != _QUOTE:
                        _copy(text, at, out, size)
                        while end - at > _STEP:
                            at, size = at + _STEP, size + _STEP
                            _copy(text, at, out, size)
                        size += end - at
                    elif text[end - _ONE] == _QUOTE:
                        at, quotes = at + _ONE, quotes + 2
                        while at < end - _ONE:
                            if text[at] == text[at + _ONE] == _QUOTE and at + _ONE < end - _ONE:
                                at, quotes = at + _ONE, quotes + 2
                            out[size] = text[at]
                            at, size = at + _ONE, size + _ONE
                offsets[uint64(column), row + _ONE] = size
    return quotes


@_compiled
def read_decimals(text: np.ndarray, offsets: np.ndarray, mark: int, values: np.ndarray, scratch: Any) -> None:
    """The nearest float to each cell of digits with at most a minus and one `mark`, and NaN for any other.

    The text starts after SLACK bytes. Each loop does one small step, for several cells at once.
    """
    lengths, signs, words, wholes, marks, faults, places = scratch
    for first in range(0, len(values), len(words)):
        own, bounds = values[first : first + len(words)], offsets[first:]
        count, longest = uint64(len(own)), 0
        for at in range(count):
            minus = text[uint64(bounds[at] + SLACK)] == _MINUS
            lengths[at], signs[at] = bounds[at + _ONE] - bounds[at] - minus, 1 - 2 * minus
            longest = max(longest, lengths[at])
            wholes[at] = marks[at] = faults[at] = places[at] = 0
        for back in range((min(longest, len(_TENS)) + 7) // 8 * 8, 0, -8):
            for at in range(count):
                words[at] = _word(text, bounds[at + _ONE] + SLACK - back)
            for at in range(count):
                digits, after, fault = _digits(uint64(words[at]), lengths[at] - back + 8, mark)
                faults[at] |= fault | (wholes[at] >= 10**10)
                wholes[at] = wholes[at] * (10**7 if after >= 0 else 10**8) + digits
                marks[at] += after >= 0
                places[at] = back - 8 + after if after >= 0 else places[at]
        for at in range(count):
            plain = not faults[at] and marks[at] <= 1 and marks[at] < lengths[at] <= len(_TENS)
            scale = _TENS[uint64(places[at])] * signs[at] if plain else np.nan
            # Up to 15 digits are exact in a float, so that a division rounds once.
            own[at] = (
                wholes[at] / scale if longest <= 15 else np.copysign(_quotient(wholes[at], scale), scale)
            )


@_compiled
def _digits(word: Any, count: int, mark: int) -> tuple[Any, Any, Any]:
    """The number in a word's last `count` bytes, the digits after its mark or -1, and any other bytes."""
    half = uint64(32 - 4 * min(max(count, 0), 8))
    word = (word ^ _ZEROS) & (~uint64(0) << half << half)
    others = ((word + _PAST_NINE) | word) & _TOP_BITS
    other = (others & (uint64(0) - others)) >> uint64(7)  # The lowest bit of the first byte that is no digit.
    byte = other * uint64(0xFF)
    fault = (others & (others - _ONE)) | ((word ^ _ZEROS ^ uint64(mark * _EACH_BYTE)) & byte)
    before = other - _ONE if other else other
    word = ((word & before) << _EIGHT) | (word & ~(before | byte))
    after = np.int64((other * uint64(0x0807060504030201)) >> uint64(56)) - 1
    # Neighbours merge into numbers of two digits, then four, then eight.
    word = (word * uint64(10) + (word >> uint64(8))) & uint64(0x00FF00FF00FF00FF)
    word = (word * uint64(100) + (word >> uint64(16))) & uint64(0x0000FFFF0000FFFF)
    word = (word * uint64(10_000) + (word >> uint64(32))) & uint64(0xFFFFFFFF)
    return np.int64(word), after, np.int64(fault)


@_compiled
def _quotient(whole: Any, scale: float) -> float:
    """The nearest float to whole / scale, or NaN where two are almost equally near."""
    rounded = float(whole)
    value = rounded / scale
    rest = (_fma(-value, scale, rounded) + (whole - np.int64(rounded))) / scale
    nearest = value + rest * (1 + 1e-9)
    return nearest if nearest == value + rest * (1 - 1e-9) else np.nan
