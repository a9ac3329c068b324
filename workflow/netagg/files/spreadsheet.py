"""CSV that a spreadsheet opens without taking a user's text for a formula."""

import codecs

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

MAX_ROWS = 1_048_575
"""What a sheet holds below its header."""


def _as_text(column: pa.Array) -> pa.Array:
    """An apostrophe before what would start a formula. A signed number is harmless, and stays."""
    risky = pc.match_substring_regex(column, r"^(\s*[=+\-@]|[\t\r])")
    if not pc.any(risky).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, r"^[+-]\d+(\.\d+)?$"))
    return pc.if_else(risky, pc.replace_substring_regex(column, "^", "'", max_replacements=1), column)


def csv_bytes(table: pa.Table) -> bytes:
    """Lists are joined with `; `. Text beyond ASCII brings the byte-order mark that Excel needs."""
    columns = []
    for column in table.columns:
        if pa.types.is_dictionary(column.type):
            column = column.cast(pa.string())
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), "; ")
        columns.append(_as_text(column) if column.type in (pa.string(), pa.large_string()) else column)
    names = _as_text(pa.array(table.column_names, pa.string())).to_pylist()
    buffer = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns, names=names), buffer)
    content: bytes = buffer.getvalue().to_pybytes()
    return content if content.isascii() else codecs.BOM_UTF8 + content
