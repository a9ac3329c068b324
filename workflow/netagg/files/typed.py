"""Tables whose columns have types already: Parquet, Feather, Stata and DataFrames."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from netagg.config.table import FileOptions
from netagg.errors import InputError
from netagg.files.cells import from_cells, spell
from netagg.files.extent import assemble
from netagg.files.sheet import Sheet, Source, check_width
from netagg.words import some

_SPARK_TIMES = {"coerce_int96_timestamp_unit": "us"}  # In nanoseconds, the year 9999 overflows.
_SHORT = 10_000
"""Up to so many rows, copying a column is quicker than making a Series of it."""


def read_parquet(path: Path, source: Source) -> Sheet:
    """One file, or a folder of them whose subfolders' names, such as `town=York`, hold further columns."""
    if path.is_dir():
        from pyarrow.dataset import partitioning

        parts = pq.ParquetDataset(path, partitioning=partitioning(flavor="hive"), **_SPARK_TIMES)
        check_width(len(parts.schema), source)
        for part in parts.fragments:  # Arrow would drop or blank the columns in which they differ.
            if set(part.physical_schema.names) != set(parts.fragments[0].physical_schema.names):
                raise source.error(f" holds files with different columns, such as {Path(part.path).name}.")
        return _sheet_of_table(parts.read(use_threads=False), source)
    with pq.ParquetFile(path, **_SPARK_TIMES) as file:
        check_width(len(file.schema_arrow), source)
        return _sheet_of_table(file.read(use_threads=False), source)


def read_feather(path: Path, source: Source) -> Sheet:
    with pa.OSFile(str(path)) as stream:
        file = pa.ipc.open_file(stream)
        check_width(len(file.schema), source)
        return _sheet_of_table(file.read_all(), source)


def read_stata(path: Path, source: Source) -> Sheet:
    try:
        with path.open("rb") as stream:
            frame = pd.read_stata(stream)
    except ValueError as error:
        raise source.error(f" cannot be read as a Stata file: {error}") from None
    check_width(frame.shape[1], source)
    for name in frame.select_dtypes("category"):
        if frame[name].cat.categories.dtype == object:  # Numbers of which a few have labels, as `refused`.
            frame[name] = frame[name].astype(object)
    columns = [_arrow(values) for _, values in frame.items()]
    return assemble(source, list(frame), columns, np.arange(len(frame)) + 1)


def _sheet_of_table(table: pa.Table, source: Source) -> Sheet:
    """With what pandas notes beside the columns: its categories, and an index of evenly spaced numbers."""
    noted = table.schema.pandas_metadata or {}
    categories = {c["field_name"] for c in noted.get("columns", []) if c["pandas_type"] == "categorical"}
    names, columns = [], []
    for index in noted.get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            steps = np.arange(index["start"], index["stop"], index["step"])
            if len(steps) == len(table):  # Otherwise it is the index of one of several files.
                names, columns = [str(index["name"])], [pa.chunked_array([steps])]
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):  # A nameless index is no column of the user's table.
            continue
        if isinstance(values.type, pa.BaseExtensionType):
            values = _arrow(values.to_pandas())
        names.append(name)
        columns.append(values.dictionary_encode() if name in categories else values)
    return assemble(source, names, columns, np.arange(len(table)) + 1)


def frame_sheet(frame: pd.DataFrame, name: str = "the features", options: FileOptions | None = None) -> Sheet:
    """The cells of a caller's DataFrame."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{name} should be a pandas DataFrame, not {type(frame).__name__}.")
    source = Source(name, options or FileOptions(), "")
    check_width(frame.shape[1], source)
    if repeated := [
        column for column, count in Counter(map(str, frame.columns.tolist())).items() if count > 1
    ]:
        raise source.error(f" have several columns named {some(repeated)}.")
    return sheet_of_frame(frame, source)


def sheet_of_frame(frame: pd.DataFrame, source: Source) -> Sheet:
    """A DataFrame's cells, with every row kept and counted from 0."""
    places = np.flatnonzero((frame.dtypes == np.float64) & (len(frame) <= _SHORT))
    floats = dict(zip(places.tolist(), frame.take(places, axis=1).to_numpy().T, strict=True))
    columns = [_arrow(floats[at] if at in floats else frame.iloc[:, at]) for at in range(frame.shape[1])]
    return Sheet(
        source, dict(zip(map(str, frame.columns.tolist()), columns, strict=True)), np.arange(len(frame))
    )


def _arrow(values: pd.Series) -> pa.ChunkedArray:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        own = dtype.categories.tolist() if dtype.categories.dtype == "str" else dtype.categories.array
        levels = pa.array(list(map(spell, own)), pa.string())
        codes = values.cat.codes.to_numpy()
        array = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels, ordered=True)
    elif isinstance(dtype, np.dtype) and dtype.kind in "fiub":  # Arrow is slow to look into a Series.
        array = pa.array(np.asarray(values), from_pandas=True)
    elif isinstance(dtype, pd.PeriodDtype):
        array = pa.array(values.dt.to_timestamp())
    elif dtype.kind in "Oc" and pd.api.types.infer_dtype(values) != "string":
        # Arrow would take the type from the first cells, and turn a later number into a date.
        array = from_cells(values.astype(object).where(values.notna(), None).tolist())
    else:
        dense = values.sparse.to_dense() if isinstance(dtype, pd.SparseDtype) else values
        array = pa.array(dense, from_pandas=True)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
