"""Parquet files: result tables, and long columns spread over files of bounded size."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from netagg.store.artefact import Artefact, Draft
from netagg.threads import Tasks, spread

ResultTable = Mapping[str, Any]
"""A table as named arrays or lists. NaN, None and masked entries become nulls."""

_FILE_BYTES, _FILE_COLUMNS = 32 << 20, 256


def to_table(columns: ResultTable | pa.Table) -> pa.Table:
    """A column of only None is text, and one of only empty lists holds lists of text."""
    if isinstance(columns, pa.Table):
        return columns
    blank = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}
    arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
    typed = {name: array.cast(blank[array.type]) for name, array in arrays.items() if array.type in blank}
    return pa.table(arrays | typed)


def write_table(draft: Draft, name: str, columns: ResultTable | pa.Table, **options: Any) -> None:
    """Write a Parquet file with the artefact's provenance in its footer."""
    table = to_table(columns).replace_schema_metadata({"netagg": json.dumps(draft.provenance)})
    pq.write_table(table, draft.path(name), **options)


def read_table(artefact: Artefact, name: str, columns: list[str] | None = None) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(artefact.read(name)))
    if columns is None:
        return file.read(use_threads=False)
    # By position, since Arrow would read a dot in a name as a step into a nested column.
    positions = list(map(file.schema_arrow.get_field_index, columns))
    return file.reader.read_all(column_indices=positions, use_threads=False)


class RunTables:
    """Gathers the tables of a job's runs, and writes each as one file with a `run` column."""

    def __init__(self) -> None:
        self._parts: dict[str, list[pa.Table]] = {}

    def add(self, run: int, tables: Mapping[str, ResultTable]) -> None:
        for name, columns in tables.items():
            table = to_table(columns)
            runs = pa.array(np.full(len(table), run))
            self._parts.setdefault(name, []).append(table.add_column(0, "run", runs))

    def write(self, draft: Draft) -> None:
        for name, parts in self._parts.items():
            write_table(draft, f"{name}.parquet", concatenate(parts))


def concatenate(parts: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(parts, promote_options="permissive").combine_chunks()


class ColumnWriter:
    """Writes float columns as `NAME-000.parquet`, ... and an index, holding few files in memory."""

    def __init__(self, draft: Draft, name: str) -> None:
        self._draft, self._name = draft, name
        self._pending: dict[str, pa.Array] = {}
        self._index: dict[str, list[str]] = {}
        self._writes: Tasks[None] = Tasks()

    def add(self, column: str, values: np.ndarray) -> None:
        self._pending[column] = pa.Array.from_buffers(pa.float64(), len(values), [None, pa.py_buffer(values)])
        if len(self._pending) * values.nbytes >= _FILE_BYTES or len(self._pending) >= _FILE_COLUMNS:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writes.finish()
        self._draft.write_json(f"{self._name}.json", self._index)

    def _flush(self) -> None:
        if self._pending:
            file = f"{self._name}-{len(self._index):03d}.parquet"
            schema = pa.schema(pa.field(column, pa.float64(), nullable=False) for column in self._pending)
            table = pa.Table.from_arrays(list(self._pending.values()), schema=schema)
            # Logits neither repeat nor compress, and trying takes five times as long.
            plain = {"use_dictionary": False, "compression": "none", "write_statistics": False}
            sizes = {"row_group_size": len(table), "write_batch_size": 1 << 16}
            self._writes.add(partial(write_table, self._draft, file, table, **sizes, **plain))
            self._index[file], self._pending = list(self._pending), {}


def stream_columns(artefact: Artefact, name: str, wanted: Iterable[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Those of the wanted columns that a `ColumnWriter` stored here, a file at a time."""
    wanted = set(wanted)
    index = artefact.read_json(f"{name}.json")
    chosen = {file: [column for column in held if column in wanted] for file, held in index.items()}
    for table in spread(lambda file: read_table(artefact, file, chosen[file]), filter(chosen.get, chosen)):
        yield from zip(table.column_names, map(floats, table.columns), strict=True)


def read_columns(artefact: Artefact, name: str, wanted: Iterable[str]) -> dict[str, np.ndarray]:
    return dict(stream_columns(artefact, name, wanted))


def floats(column: pa.ChunkedArray) -> np.ndarray:
    """A column without nulls as one array, by a route that does not load pandas."""
    return np.from_dlpack(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())
