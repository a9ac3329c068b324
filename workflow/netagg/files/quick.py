"""What Arrow would make of a large file's rows and plain numbers, in much less time."""

from codecs import BOM_UTF8
from contextlib import suppress
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from netagg.files import kernels
from netagg.files.cells import pooled

BLOCK = 8_000_000
_SLACK = bytes(kernels.SLACK)


def parse(
    stream: IO[bytes], delimiter: str, width: int, encoding: str
) -> tuple[pa.Table, list[csv.InvalidRow]] | None:
    """The rows that have `width` cells, and the others. None if a quote, a row or a byte is unusual."""
    with suppress(UnicodeError):
        if encoding != "utf-8-sig":
            stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, "utf-8")
        return _parse(stream, ord(delimiter), width)
    return None


def _parse(stream: IO[bytes], delimiter: int, width: int) -> tuple[pa.Table, list[csv.InvalidRow]] | None:
    block = bytearray(BLOCK + kernels.SLACK)
    text, out = np.frombuffer(block, np.uint8), pooled(BLOCK + kernels.SLACK * width, np.uint8)
    (starts, firsts_room, widths_room), batches, odd = pooled(3 * len(text), np.int32).reshape(3, -1), [], []
    rest, count = stream.read(3).removeprefix(BOM_UTF8), 0
    while size := len(rest) + (more := stream.readinto(memoryview(block)[len(rest) : BLOCK])):  # type: ignore[attr-defined]
        block[: len(rest)] = rest
        if not more and not rest.endswith(b"\n"):
            block[size], size = ord("\n"), size + 1
        cells = kernels.find_cells(text, block.rfind(b"\n", 0, size) + 1, delimiter, starts)
        rows, end = kernels.find_rows(text, starts[: cells + 1], delimiter, firsts_room, widths_room)
        firsts, widths, rest = firsts_room[:rows], widths_room[:rows], bytes(block[end:size])
        if (
            len(rest) > (BLOCK // 2 if more else 0)
            or block.find(0, 0, end) >= 0
            or block.startswith(BOM_UTF8)
        ):
            return None
        if not block.isascii():
            block[:end].decode()  # Only to see that it is UTF-8.
        fits = (widths == width) | (widths == 0)
        for row in np.flatnonzero(~fits).tolist():
            line = block[starts[firsts[row]] : starts[firsts[row] + widths[row]] - 1].decode()
            odd.append(csv.InvalidRow(width, int(widths[row]), count + row + 1, line))
        count, firsts = count + rows, np.where(widths, firsts, -1)[fits]
        offsets = pooled(width * (len(firsts) + 1), np.int32).reshape(width, -1)
        quotes = kernels.copy_columns(text, starts, firsts, offsets, out)
        if block.find(b'"', 0, end) >= 0 and quotes != np.count_nonzero(text[:end] == ord('"')):
            return None
        batches.append(pa.record_batch([_column(own, out) for own in offsets], [*map(str, range(width))]))
    return (pa.Table.from_batches(batches), odd) if batches else None


def _column(offsets: np.ndarray, out: np.ndarray) -> pa.Array:
    """With memory of its own, so that each column can be let go once it is typed."""
    own, cells = pooled(len(offsets), np.int32), pooled(offsets[-1] - offsets[0], np.uint8)
    np.subtract(offsets, offsets[0], out=own)
    cells[:] = out[offsets[0] : offsets[-1]]
    filled = np.packbits(own[1:] > own[:-1], bitorder="little")
    return pa.Array.from_buffers(pa.string(), len(own) - 1, [*map(pa.py_buffer, (filled, own, cells))])


def decimals(text: pa.ChunkedArray, mark: str) -> np.ndarray:
    """The cells that are digits with at most a minus and one `mark`, and NaN for the others."""
    values, done = pooled(len(text), np.float64), 0
    scratch = tuple(np.empty((7, 256), np.int64))
    for chunk in filter(len, text.chunks):
        _, offsets, cells = chunk.buffers()
        offsets = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset).copy()
        cells = np.frombuffer(b"".join([_SLACK, cells or b"", _SLACK]), np.uint8)
        kernels.read_decimals(cells, offsets, ord(mark), values[done : done + len(chunk)], scratch)
        done += len(chunk)
    return values
