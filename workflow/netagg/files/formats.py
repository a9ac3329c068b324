"""Open a user's file, whatever its format. Its bytes decide the format, as they alone enter an id."""

import bz2
import gzip
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError

from netagg.files.delimited import Opener, read_delimited
from netagg.files.sheet import Sheet, Source
from netagg.files.typed import read_feather, read_parquet, read_stata
from netagg.files.workbook import read_workbook
from netagg.words import some

_ZIP, _OLD_EXCEL = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_TYPED = {
    b"PAR1.*\0": read_parquet,
    b"ARROW1\0": read_feather,
    b"<stata_dta>|[f-s][\1\2]\1": read_stata,
}
_COMPRESSED: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh[1-9]1AY": bz2.open,
    b"[(]\xb5/\xfd": partial(pa.input_stream, compression="zstd"),
}
_UNREAD = {
    rb"\$FL[23]|.{0,200}SPSS PORT FILE": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS file",
    rb"(?i)(\s|%[^\n]*\n)*+@relation\s": "an ARFF file",
    rb"RD[XA][23]\n|X\n\0\0\0[\2\3]": "an R data file",
    rb'\s*(\[\s*)?\{\s*"': "a JSON file",
    rb"(?i)\s*<(\?xml|!doctype|html|table)\b": "an HTML or XML file",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x89HDF": "an HDF5 file",
    rb"\x80[\2-\5]": "a pickle",
    rb"\x93NUMPY": "a NumPy file",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\0-\x08\x11]|ORC\n.\n": "an ORC file",
    rb"FEA1\0|\xff{4}": "an Arrow stream or a Feather file of version 1",
    rb"%PDF-": "a PDF file",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar": "a 7z, RAR or tar archive",
    b"|".join([_ZIP, _OLD_EXCEL, *_TYPED]): "a packed workbook, Parquet, Feather or Stata file",
}
_DAMAGED = (
    OSError,
    EOFError,
    ParseError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    CalamineError,
    pa.ArrowException,
)


def read_sheet(path: Path, source: Source, expected: Collection[str] = ()) -> Sheet:
    """The cells of a file. `expected` names columns that help to find the table in it."""
    try:
        if path.is_dir():
            return read_parquet(path, source)
        with path.open("rb") as stream:
            magic = stream.read(1024)
        for start, read in _TYPED.items():
            if re.match(start, magic, re.DOTALL):
                return read(path, source)
        if magic.startswith(_OLD_EXCEL) or (magic.startswith(_ZIP) and _is_workbook(path)):
            return read_workbook(path, source, expected)
        opener = _opener(path, magic, source)
        _check_is_text(opener, source)
        return read_delimited(opener, source, expected)
    except _DAMAGED as error:
        raise source.error(f" cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _check_is_text(opener: Opener, source: Source) -> None:
    with opener() as stream:
        head = stream.read(1 << 16).removeprefix(b"\xef\xbb\xbf")
    for start, what in _UNREAD.items():
        if re.match(start, head, re.DOTALL):
            raise source.error(f" is {what}, which netagg does not read. Save its table as CSV or Parquet.")


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))


def _opener(path: Path, magic: bytes, source: Source) -> Opener:
    if magic.startswith(_ZIP):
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
