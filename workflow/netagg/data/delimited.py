"""CSV and TSV files into a sheet of text."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from netagg.data.cells import flags, may_hold, quoted, tidy
from netagg.data.notes import counted
from netagg.data.sheet import TOP_ROWS, Sheet, Source, assemble, count_named, find_header

Opener = Callable[[], IO[bytes]]

_DELIMITERS = "\t;|,"  # The comma comes last, since it may be a decimal mark in every row.
_BATCH_CELLS = 500_000
_BLOCK_BYTES = 1 << 22


def read_delimited(opener: Opener, source: Source, expected: Collection[str]) -> Sheet:
    """The table in a text file. `expected` names columns that help to find its header."""
    try:
        delimiter = source.options.delimiter or max(
            _DELIMITERS, key=lambda delimiter: _evidence(_top(opener, source, delimiter), expected)
        )
        return _read(opener, source, expected, delimiter)
    except UnicodeError:
        raise source.error(
            f" is not {source.options.encoding or 'UTF-8'} text. Save it as UTF-8, or set `encoding`: "
            "Excel's plain CSV is often cp1252, and its Unicode text is utf-16.",
            "encoding",
        ) from None


def _read(opener: Opener, source: Source, expected: Collection[str], delimiter: str) -> Sheet:
    top = _top(opener, source, delimiter)
    header = find_header(top, expected, source)
    start = 0 if header is None else header + 1
    first = next(row for row in top[header or 0 :] if any(map(tidy, row)))
    columns = _read_regular(opener, source, delimiter, start, len(first))
    if columns is None:
        columns = _read_irregular(opener, source, delimiter, start, first)
    rows = np.arange(len(columns[0])) + start + 1
    _check_quotes(columns, rows, delimiter, source)
    sheet = assemble(source, None if header is None else first, columns, rows)
    title = sum(any(map(tidy, row)) for row in top[: header or 0])
    return replace(sheet, delimiter=delimiter, skipped=sheet.skipped | {"title": title})


@contextmanager
def _records(opener: Opener, source: Source, delimiter: str) -> Iterator[Iterator[list[str]]]:
    csv.field_size_limit(1 << 30)
    with io.TextIOWrapper(opener(), source.options.encoding or "utf-8-sig", newline="") as text:
        yield csv.reader(text, delimiter=delimiter, skipinitialspace=True)


def _top(opener: Opener, source: Source, delimiter: str) -> list[list[str]]:
    with _records(opener, source, delimiter) as records:
        return list(islice(records, TOP_ROWS + int(source.options.header or 0)))


def _evidence(top: list[list[str]], expected: Collection[str]) -> tuple[int, int]:
    """How well a delimiter splits the first rows: the names that it finds, then the rows of equal width."""
    widths = Counter(len(row) for row in top if len(row) > 1)
    return count_named({cell for row in top for cell in row}, expected), max(widths.values(), default=0)


def _read_regular(
    opener: Opener, source: Source, delimiter: str, start: int, width: int
) -> list[pa.ChunkedArray] | None:
    """Arrow's reader, which is many times faster than Python's but needs every row to be equally long."""
    names = [str(position) for position in range(width)]
    reading = arrow_csv.ReadOptions(
        column_names=names,
        skip_rows_after_names=start,
        encoding=source.options.encoding or "utf8",
        block_size=max(_BLOCK_BYTES, width << 12),
        use_threads=False,
    )
    parsing = arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False)
    converting = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    try:
        with opener() as stream:
            columns = list(arrow_csv.read_csv(stream, reading, parsing, converting).columns)
    except pa.ArrowInvalid:
        return None
    # Arrow takes a quote that follows a space for part of the cell.
    with_quotes = (values for values in columns if may_hold(values, b'"'))
    padded = any(pc.any(pc.match_substring_regex(values, '^ +"')).as_py() for values in with_quotes)
    return None if padded else columns


def _read_irregular(
    opener: Opener, source: Source, delimiter: str, start: int, first: list[str]
) -> list[pa.ChunkedArray]:
    """Python's reader, for files with lines of spaces, stray closing delimiters or padded quotes."""
    width = max(position for position, cell in enumerate(first, 1) if tidy(cell))
    if source.options.header is False:
        width = len(first)

    def fitted(number: int, row: list[str]) -> list[str]:
        if not any(map(tidy, row)):
            return [""] * width
        if len(row) < width or any(map(tidy, row[width:])):
            raise source.error(
                f", row {number} has {counted(len(row), 'cell')} where the table has {width} columns: "
                f"{quoted(delimiter.join(row))}. Mend or remove the row: a cell that holds {delimiter!r} "
                "needs double quotes. If the file is split wrongly, set `delimiter` or `header`.",
                "delimiter",
            )
        return row[:width]

    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    with _records(opener, source, delimiter) as records:
        numbered = islice(enumerate(records, 1), start, None)
        rows = (row if len(row) == width else fitted(number, row) for number, row in numbered)
        while batch := list(islice(rows, _BATCH_CELLS // width)):
            for chunk, cells in zip(chunks, zip(*batch, strict=True), strict=True):
                chunk.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks]


def _check_quotes(columns: list[pa.ChunkedArray], rows: np.ndarray, delimiter: str, source: Source) -> None:
    """A quote that is never closed takes the following rows into one cell, and no reader objects."""
    for position, values in enumerate(columns):
        if not may_hold(values, b"\r\n"):
            continue
        for index in np.flatnonzero(flags(pc.match_substring_regex(values, "[\r\n]"))):
            counts = [line.count(delimiter) for line in values[index].as_py().splitlines()]
            rest_of_row = counts[0] >= len(columns) - 1 - position
            if rest_of_row and any(counts) and len(counts) > 1 and counts[1] in (len(columns) - 1, position):
                raise source.error(
                    f", row {rows[index]}: a double quote in cell {position + 1} is not closed, so the cell "
                    "takes in the rows below it. Close or remove the quote."
                )
