"""A message as one file: JSON, or Parquet with that JSON in its footer. A checksum covers every byte."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from netagg.models.losses import columns_of
from netagg.models.message_file import packed, unpacked

_KEY = "netagg"
_BLANK = "0" * 64
"""What stands in the checksum's place while that is worked out."""


class Content(NamedTuple):
    body: Mapping[str, Any]
    table: pa.Table | None = None
    options: Mapping[str, object] = {"compression": "zstd"}
    """For Parquet."""

    @classmethod
    def of_scores(cls, body: Mapping[str, Any], values: np.ndarray, step: float | None = None) -> "Content":
        held, options = packed(values, step)
        name, columns = "steps" if held.dtype == np.int64 else "score", columns_of(held)
        names = [f"{name}{place + 1}" for place in range(len(columns))] if held.ndim == 2 else [name]
        return cls(body, pa.table(columns, names), options)

    @property
    def suffix(self) -> str:
        return ".json" if self.table is None else ".parquet"

    def sealed(self, header: Mapping[str, Any]) -> bytes:
        text = json.dumps({**header, "body": self.body, "checksum": _BLANK}, indent=1)
        if self.table is None:
            blank = f"{text}\n".encode()
        else:
            sink, plain = pa.BufferOutputStream(), {"write_statistics": False, "store_schema": False}
            with pq.ParquetWriter(sink, self.table.schema, **plain, **self.options) as writer:
                writer.write_table(self.table)
                writer.add_key_value_metadata({_KEY: text})
            blank = sink.getvalue().to_pybytes()
        return _replacing_last(blank, _BLANK, hashlib.sha256(blank).hexdigest())


@dataclass(frozen=True)
class Letter:
    header: dict[str, Any]
    raw: bytes = field(repr=False)

    @classmethod
    def of(cls, raw: bytes) -> "Letter | None":
        """None unless it is whole."""
        header = header_of(raw)
        checksum = str(header.get("checksum"))
        whole = hashlib.sha256(_replacing_last(raw, checksum, _BLANK)).hexdigest() == checksum
        return cls(header, raw) if whole else None

    @property
    def body(self) -> dict[str, Any]:
        return dict(self.header["body"])

    @property
    def rows(self) -> int | None:
        """Of its table, if it has one."""
        return pq.read_metadata(pa.BufferReader(self.raw)).num_rows if self.raw.startswith(b"PAR1") else None

    @cached_property
    def table(self) -> pa.Table:
        return pq.ParquetFile(pa.BufferReader(self.raw)).read(use_threads=False)

    def scores(self, shape: tuple[int, ...], step: float | None = None) -> np.ndarray:
        """`shape` is that of one row's."""
        held = np.array([column.to_numpy() for column in self.table.columns])
        return unpacked(held, step).reshape(*shape, len(self.table))


def header_of(source: Path | bytes) -> dict[str, Any]:
    """Unchecked, and without reading a table. It is empty where none can be read."""
    try:
        with pa.BufferReader(source) if isinstance(source, bytes) else pa.OSFile(str(source)) as file:
            start = file.read(4)
            text = pq.read_metadata(file).metadata[_KEY.encode()] if start == b"PAR1" else start + file.read()
        return dict(json.loads(text))
    except (OSError, ValueError, TypeError, KeyError, RecursionError, pa.ArrowException):
        return {}


def _replacing_last(raw: bytes, old: str, new: str) -> bytes:
    before, _, after = raw.rpartition(old.encode(errors="replace"))
    return b"".join([before, new.encode(), after])
