"""CSV and TSV files into a sheet of text. Arrow's parser splits every row."""

import io
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from netagg.files.cells import flags, may_hold, tidy
from netagg.files.extent import TOP_ROWS, assemble, count_named, find_header, is_blank, without_margins
from netagg.files.limits import MAX_ROW_BYTES
from netagg.files.sheet import Sheet, Source, check_width
from netagg.words import counted, quoted

Opener = Callable[[], IO[bytes]]

_DELIMITERS = "\t;|,"  # The comma comes last, since it may be a decimal mark in every row.
_TOO_LONG = (
    f" has a row longer than the limit of {MAX_ROW_BYTES // 10**6} MB, or a double quote that is not closed."
)


class _Rows(NamedTuple):
    table: pa.Table
    counts: np.ndarray
    """The cells that each row has in the file, less empty ones past the table's last column."""
    padded_quote: bool
    """Whether a quote follows a space, which Arrow takes for part of the cell."""


def read_delimited(opener: Opener, source: Source, expected: Collection[str]) -> Sheet:
    """The table in a text file. `expected` names columns that help to find its header."""
    try:
        return _read(opener, source, expected)
    except UnicodeError:
        raise source.error(
            f" is not {source.options.encoding or 'UTF-8'} text. Save it as UTF-8, or set `encoding`: "
            "Excel's plain CSV is often cp1252, and its Unicode text is utf-16.",
            "encoding",
        ) from None


def _read(opener: Opener, source: Source, expected: Collection[str]) -> Sheet:
    encoding = source.options.encoding or "utf-8-sig"
    with io.TextIOWrapper(opener(), encoding, newline="") as text:
        head = _first_lines(text, source)
    if re.match(r"\0?([^\0]\0){4}", head):  # This is valid UTF-8 too, but its numbers would be words.
        cause = " looks like UTF-16 text. Save it as UTF-8, or set `encoding` to utf-16-le or utf-16-be."
        raise source.error(cause, "encoding")
    delimiter, top = _choose_delimiter(head, source, expected)
    header = find_header(top, expected, source)
    start = 0 if header is None else header + 1
    names = next(row for row in top[header or 0 :] if any(map(tidy, row)))
    body = [row for row in top[start:] if any(map(tidy, row))]
    width = len(names)
    if header is not None and body and 2 * sum(len(row) == width + 1 for row in body) > len(body):
        width += 1
        # R gives its row names no header cell. With commas, the extra cell could be the decimals of a number.
        if any(tidy(row[-1]) for row in body if len(row) == width) and (
            delimiter != "," or len(re.findall('(?m)^"', head)) > len(body)
        ):
            names = ["", *names]
    with opener() as stream:
        rows = _split(stream, delimiter, width, source, encoding)
    if rows.padded_quote or delimiter == " ":
        with opener() as stream:
            rows = _split(_unpadded(stream.read().decode(encoding), delimiter), delimiter, width, source)
    columns, counts = rows.table[start:].columns, rows.counts[start:]
    numbers = np.arange(len(counts)) + start + 1
    _check_quotes(columns, numbers, delimiter, source)

    named = max(place for place, name in enumerate(names, 1) if tidy(name) or header is None)
    uneven = (counts < named) | (counts > width) | (width > len(names) and ~is_blank(columns[-1]))
    sheet = assemble(source, None if header is None else names, columns, numbers)
    title = sum(any(map(tidy, row)) for row in top[: header or 0])
    sheet = without_margins(sheet, title, set(numbers[uneven].tolist()))
    if len(odd := sheet.rows[uneven[sheet.rows - start - 1]]):
        place = odd[0] - start - 1
        cells = delimiter.join(values[place].as_py() or "" for values in columns[: counts[place]])
        raise source.error(
            f", row {numbers[place]} has {counted(counts[place], 'cell')} where the table has {named} "
            f"columns: {quoted(cells)}. Mend or remove the row: a cell that holds {delimiter!r} needs double "
            "quotes. If the file is split wrongly, set `delimiter` or `header`.",
            "delimiter",
        )
    return replace(sheet, delimiter=delimiter)


def _first_lines(text: IO[str], source: Source) -> str:
    lines: list[str] = []
    size, most = 0, TOP_ROWS + int(source.options.header or 0)
    while len(lines) < most and size < MAX_ROW_BYTES // 8 and (line := text.readline(MAX_ROW_BYTES + 1)):
        if len(line) > MAX_ROW_BYTES:
            raise source.error(_TOO_LONG)
        lines.append(line)
        size += len(line)
    return "".join(lines)


def _unpadded(text: str, delimiter: str) -> IO[bytes]:
    """The text without the spaces that start a cell."""
    cell_start = rf'(?m)(^|\r|{re.escape(delimiter)}) *("[^"]*(?:""[^"]*)*")?'
    return io.BytesIO(re.sub(cell_start, r"\1\2", text).encode())


def _choose_delimiter(head: str, source: Source, expected: Collection[str]) -> tuple[str, list[list[str]]]:
    """The delimiter that finds the most names and then the most rows of equal width, and the first rows."""
    tops: dict[str, list[list[str]]] = {}

    def evidence(delimiter: str) -> tuple[int, int]:
        top = tops[delimiter] = _top(head, delimiter, source)
        widths = Counter(map(len, top))
        named, width = max(((count_named(row, expected), len(row)) for row in top), default=(0, 0))
        return named, widths[width] if named else max((widths[n] for n in widths if n > 1), default=0)

    scores = {delimiter: evidence(delimiter) for delimiter in source.options.delimiter or _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    if not scores[best][0] and not source.options.delimiter:  # As R writes by default.
        named, _ = evidence(" ")
        widths = {len(row) for row in tops[" "][1:-1] if any(row)}
        best = " " if named and len(widths) <= 1 < len(tops[" "][-1]) else best
    return best, tops[best]


def _top(head: str, delimiter: str, source: Source) -> list[list[str]]:
    if not head.strip():
        return []
    text = _unpadded(head, delimiter) if ' "' in head or delimiter == " " else io.BytesIO(head.encode())
    table, counts, _ = _split(text, delimiter, None, source)
    rows = zip(*(values.fill_null("").to_pylist() for values in table.columns), strict=True)
    return [list(row[:count]) for row, count in zip(rows, counts, strict=True)]


def _split(
    stream: IO[bytes], delimiter: str, width: int | None, source: Source, encoding: str = "utf8"
) -> _Rows:
    """Every row, padded or cut to `width` cells. Without one, the widest row sets it."""
    table, odd = _parse(stream, delimiter, width or 1, source, encoding)
    counts = np.full(len(table), width or 1)
    padded = any(re.search(f'(^|{re.escape(delimiter)}) +"', row.text) for row in odd) or any(
        pc.any(pc.match_substring_regex(values, '^ +"')).as_py()
        for values in table.columns
        if may_hold(values, b'"')
    )
    if not odd:
        return _Rows(table, counts, padded)
    # Arrow hands back the rows of any other length, and takes them once they are equally long.
    widest = max(width or 1, *(row.actual_columns for row in odd))
    check_width(widest, source)
    lines = [row.text + delimiter * (widest - row.actual_columns) for row in odd]
    others, unclosed = _parse(io.BytesIO("\n".join(lines).encode()), delimiter, widest, source)
    if unclosed:
        if width:
            raise source.error(_not_closed(odd[-1].number, odd[-1].actual_columns))
        odd.pop()  # The first lines can end inside a cell.
    own = np.array([row.actual_columns for row in odd], int)
    if width:
        fits = np.all([is_blank(values) for values in others.columns[width:]], axis=0)
        others, own = others.select(range(width)), np.where(fits, np.minimum(own, width), own)
    places = np.array([row.number - 1 for row in odd], int)
    order = np.insert(np.arange(len(table)), places - np.arange(len(odd)), len(table) + np.arange(len(odd)))
    joined = pa.concat_tables([table, others], promote_options="default")
    runs = np.split(order, np.flatnonzero(np.diff(order) != 1) + 1)
    if len(order) > 0 and len(runs) < 100:  # A title or a note should not cost a copy of the table.
        joined = pa.concat_tables(joined.slice(run[0], len(run)) for run in runs)
    else:
        joined = joined.take(order)
    return _Rows(joined, np.append(counts, own)[order], padded)


def _parse(
    stream: IO[bytes], delimiter: str, width: int, source: Source, encoding: str = "utf8"
) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The rows that have `width` cells, and the others."""
    odd: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    names = [str(position) for position in range(width)]
    reading = csv.ReadOptions(
        column_names=names, encoding=encoding, block_size=max(MAX_ROW_BYTES, width << 12), use_threads=False
    )
    parsing = csv.ParseOptions(
        delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
    )
    converting = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    try:
        return csv.read_csv(stream, reading, parsing, converting), odd
    except pa.ArrowInvalid as error:
        if "straddling" not in str(error):
            raise
        raise source.error(_TOO_LONG) from None


def _not_closed(row: int, cell: int) -> str:
    return (
        f", row {row}: a double quote in cell {cell} is not closed, so the cell takes in the rows below it. "
        "Close or remove the quote."
    )


def _check_quotes(columns: list[pa.ChunkedArray], rows: np.ndarray, delimiter: str, source: Source) -> None:
    """A quote that is never closed takes the following rows into one cell, and no reader objects."""
    for position, values in enumerate(columns):
        if not may_hold(values, b"\r\n"):
            continue
        for index in np.flatnonzero(flags(pc.match_substring_regex(values, "[\r\n]"))):
            counts = [line.count(delimiter) for line in values[index].as_py().splitlines()]
            rest_of_row = counts[0] >= len(columns) - 1 - position
            if rest_of_row and any(counts) and len(counts) > 1 and counts[1] in (len(columns) - 1, position):
                raise source.error(_not_closed(rows[index], position + 1))
