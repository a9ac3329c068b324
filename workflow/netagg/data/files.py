"""Open a user's file, whatever its format. Its bytes decide the format, as they alone enter an id."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from netagg.config.table import FileOptions
from netagg.data.cells import from_cells, some
from netagg.data.delimited import Opener, read_delimited
from netagg.data.sheet import Sheet, Source, assemble, check_width
from netagg.data.workbook import read_workbook
from netagg.errors import InputError

_COMPRESSED: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh[1-9]1AY": bz2.open,
    b"[(]\xb5/\xfd": partial(pa.input_stream, compression="zstd"),
}
_DAMAGED = (
    OSError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    CalamineError,
    pa.ArrowException,
)


def read_sheet(path: Path, source: Source, expected: Collection[str] = ()) -> Sheet:
    """The cells of a CSV, TSV, Parquet or workbook file."""
    try:
        with path.open("rb") as stream:
            magic = stream.read(10)
            stream.seek(0)
            if magic.startswith(b"PAR1"):
                return _read_parquet(stream, source)
            if magic.startswith(b"\xd0\xcf\x11\xe0") or (magic.startswith(b"PK\3\4") and _is_workbook(path)):
                return read_workbook(stream, source, expected)
        return read_delimited(_opener(path, magic, source), source, expected)
    except _DAMAGED as error:
        raise source.error(f" cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def frame_sheet(frame: pd.DataFrame, name: str = "the features") -> Sheet:
    """The cells of a caller's DataFrame, which has no file options."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{name} should be a pandas DataFrame, not {type(frame).__name__}.")
    source = Source(name, FileOptions(), "")
    check_width(frame.shape[1], source)
    if repeated := [column for column, count in Counter(map(str, frame.columns)).items() if count > 1]:
        raise source.error(f" have several columns named {some(repeated)}.")
    return sheet_of_frame(frame, source)


def sheet_of_frame(frame: pd.DataFrame, source: Source) -> Sheet:
    """A DataFrame's cells, with every row kept and counted from 0."""
    columns = {str(name): pa.chunked_array(_arrow(values)) for name, values in frame.items()}
    return Sheet(source, columns, np.arange(len(frame)))


def _arrow(values: pd.Series) -> list[pa.Array]:
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # An object column may mix numbers and text.
        array = from_cells(values.astype(object).where(values.notna(), None).tolist())
    return array if isinstance(array, pa.ChunkedArray) else [array]


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))


def _opener(path: Path, magic: bytes, source: Source) -> Opener:
    if magic.startswith(b"PK\3\4"):
        return partial(_only_member, path, source)
    for start, open_compressed in _COMPRESSED.items():
        if re.match(start, magic):
            return partial(open_compressed, path)
    return lambda: path.open("rb")


def _only_member(path: Path, source: Source) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
            raise source.error(f" should hold one CSV file and no password, but holds {some(names)}.")
        return archive.open(names[0])


def _read_parquet(stream: IO[bytes], source: Source) -> Sheet:
    file = pq.ParquetFile(stream)
    check_width(len(file.schema_arrow), source)
    table = file.read(use_threads=False)
    # pandas stores a nameless index under this name. It is no column of the user's table.
    kept = [index for index, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    table = table.select(kept)
    return assemble(source, table.column_names, table.columns, np.arange(len(table)) + 1, typed=True)
