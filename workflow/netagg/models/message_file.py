"""A message as the Parquet file that would travel, and the size of that file."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from netagg.models.losses import columns_of

MOST_STEPS = 2.0**50
"""Past so many steps from 0, a number is too coarse to be rounded to a multiple and counted again."""

_PLAIN = {"use_dictionary": False, "compression": "none"}
_COMPRESSED = {"compression": "zstd", "compression_level": 3}
_REPEATING = {"use_dictionary": True, **_COMPRESSED}
_COUNTS = {"use_dictionary": False, "column_encoding": "BYTE_STREAM_SPLIT", **_COMPRESSED}


def encode(values: np.ndarray, step: float | None = None) -> pa.Buffer:
    """With a column for each of the message's."""
    return _file(*packed(values, step))


def packed(values: np.ndarray, step: float | None) -> tuple[np.ndarray, Mapping[str, object]]:
    """What the file holds, and Parquet's options. Multiples of a `step` go as compressed counts of it."""
    if step and np.abs(values).max(initial=0.0) < MOST_STEPS * step:
        return np.rint(values / step).astype(np.int64), _COUNTS
    return values, _PLAIN


def unpacked(held: np.ndarray, step: float | None) -> np.ndarray:
    return held * step if step and held.dtype == np.int64 else held


@cache
def plain_size(shape: tuple[int, ...]) -> int:
    """Of any unrounded message of this shape. Scores seldom repeat, so they are not compressed."""
    return len(encode(np.zeros(shape)))


def column_size(values: np.ndarray) -> int:
    """Of a column of data, which is compressed without loss where that helps."""
    return min(plain_size(values.shape), len(_file(values, _REPEATING)))


def _file(values: np.ndarray, options: Mapping[str, object]) -> pa.Buffer:
    kind, sink = pa.from_numpy_dtype(values.dtype), pa.BufferOutputStream()
    # From buffers, since `pa.array` would load pandas.
    buffers = map(pa.py_buffer, columns_of(np.ascontiguousarray(values)))
    arrays = [pa.Array.from_buffers(kind, values.shape[-1], [None, buffer]) for buffer in buffers]
    schema = pa.schema(pa.field(str(place), kind, nullable=False) for place in range(len(arrays)))
    table = pa.Table.from_arrays(arrays, schema=schema)
    pq.write_table(table, sink, write_statistics=False, store_schema=False, **options)
    return sink.getvalue()
