"""A file's cells under their column names, before anything is typed, and where the table starts and ends."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from netagg.config.table import FileOptions
from netagg.data.cells import (
    MISSING,
    as_number,
    flags,
    fold,
    is_one_of,
    is_text,
    quoted,
    some,
    spell,
    tidy,
    trimmed,
)
from netagg.data.limits import MAX_COLUMNS
from netagg.errors import InputError

TOP_ROWS = 100
"""How far down a header is looked for."""

_TOTALS = ("total", "totals", "total:", "grand total", "sum", "average", "mean")


@dataclass(frozen=True)
class Source:
    """Where cells come from, for messages: a file's name and the config block that holds its options."""

    name: str
    options: FileOptions
    key: str = "data"

    def error(self, cause: str, option: str = "path") -> InputError:
        """A failure that names the file and the setting that decides it."""
        return InputError(f"{self.name}{cause}", f"{self.key}.{option}" if self.key else "")


@dataclass(frozen=True)
class Sheet:
    """The table in a file."""

    source: Source
    columns: dict[str, pa.ChunkedArray]
    rows: np.ndarray
    """Each row's number, as an editor or a spreadsheet shows it."""
    unnamed: frozenset[str] = frozenset()
    """Columns with values under an empty header cell. They are named by position."""
    repeated: frozenset[str] = frozenset()
    """Names that stand above several different columns."""
    delimiter: str = ""
    skipped: dict[str, int] = field(default_factory=dict)
    """Counts of rows that are no part of the table: `title` and `totals`."""

    def find(self, name: str) -> str | None:
        """The column that a setting names: as written, or else in another letter case."""
        if name in self.columns:
            return name
        key = fold(name)
        found = [column for column in self.columns if fold(column) == key]
        return found[0] if len(found) == 1 else None

    def where(self, keep: np.ndarray, names: Collection[str] = ()) -> Self:
        """Only some of the rows, of the named columns or of all."""
        if keep.all():
            return self
        columns = {name: self.columns[name].filter(keep) for name in names or self.columns}
        return replace(self, columns=columns, rows=self.rows[keep])

    def error(self, column: str, index: int, cause: str, option: str) -> InputError:
        """A failure at one cell."""
        return self.source.error(f", column {quoted(column)}, row {self.rows[index]}: {cause}", option)


def check_width(width: int, source: Source) -> None:
    """Refuse a file with too many columns, before its rows are read."""
    if width > MAX_COLUMNS:
        raise source.error(f" has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def count_named(row: Iterable[str], expected: Collection[str]) -> int:
    """How many of the expected column names a row holds."""
    names = {fold(name) for name in expected}
    if any(as_number(name) is not None for name in names):
        return len(names & set(map(fold, row)))
    return len(names & {fold(cell) for cell in row if cell.strip("0123456789+-.,; |\t")})


def find_header(top: Sequence[Sequence[str]], expected: Collection[str], source: Source) -> int | None:
    """The index of the row with the column names, below any title. None when the file has no header."""
    header = source.options.header
    check_width(max(map(len, top), default=0), source)
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    if not any(filled):
        raise source.error(" is empty.")
    if header is False:
        return None
    if header is not None and header is not True:
        if header > len(top) or not filled[header - 1]:
            raise source.error(f" has no column names in row {header}.", "header")
        return int(header) - 1
    wide = [index for index, count in enumerate(filled) if 2 * count > max(filled)]
    named = [count_named(top[index], expected) for index in wide]
    # A name that several rows hold is a value, as `y` is in a column of y and n.
    index = wide[named.index(max(named))] if named.count(max(named)) == 1 else wide[0]
    numbers = [cell for cell in map(tidy, top[index]) if as_number(cell) is not None]
    if header is None and 2 * len(numbers) > filled[index] and not count_named(top[index], expected):
        raise source.error(
            f", row {index + 1} holds numbers ({some(numbers, 3)}) where column names should be. If the file "
            "has no header, set `header: false`; its columns are then c1, c2, ... If these are the names, "
            "set `header: true`.",
            "header",
        )
    return index


def assemble(
    source: Source,
    names: Sequence[str] | None,
    columns: Sequence[pa.ChunkedArray],
    rows: np.ndarray,
    typed: bool = False,
) -> Sheet:
    """Name the columns, and leave out empty rows, empty nameless columns and a closing row of totals.

    In a `typed` file, which nobody lays out by hand, a row of missing values is still a row.
    """
    named: dict[str, pa.ChunkedArray] = {}
    unnamed, repeated = set(), set()
    for position, values in enumerate(columns):
        name = tidy(names[position]) if names is not None and position < len(names) else ""
        if not name:
            if _blank(values).all():
                continue
            name = f"c{position + 1}"
            if names is not None:
                unnamed.add(name)
        if name in named and not named[name].equals(values):
            repeated.add(name)
        named.setdefault(name, values)
    sheet = Sheet(source, named, rows, frozenset(unnamed), frozenset(repeated))
    if not typed:
        sheet = sheet.where(~_blank_rows(sheet))
    if not len(sheet.rows):
        raise source.error(" has no rows of data.")
    if _ends_in_totals(sheet):
        body = {name: values[:-1] for name, values in sheet.columns.items()}
        sheet = replace(sheet, columns=body, rows=sheet.rows[:-1], skipped={"totals": 1})
    return sheet


def _blank(values: pa.ChunkedArray) -> np.ndarray:
    blank = flags(values.is_null())
    return blank | is_one_of(trimmed(values), [""]) if is_text(values) else blank


def _blank_rows(sheet: Sheet) -> np.ndarray:
    blank = np.ones(len(sheet.rows), bool)
    for values in sheet.columns.values():
        if not blank.any():
            break
        blank[blank] = _blank(values if blank.all() else values.filter(blank))
    return blank


def _ends_in_totals(sheet: Sheet) -> bool:
    """A word such as `average` can also be a category. Then the row's other cells must bear it out."""
    filled = [values for values in sheet.columns.values() if not _blank(values[-1:])[0]]
    if not filled or not is_text(first := filled[0]) or len(first) <= 2:
        return False
    if not is_one_of(trimmed(first[-1:]), _TOTALS)[0] or is_one_of(trimmed(first), _TOTALS).sum() > 1:
        return False
    return _numbers_above(first) is not None or all(map(_could_sum_up, filled[1:]))


def _numbers_above(values: pa.ChunkedArray) -> list[float] | None:
    """The numbers above the last cell, or None if anything else is there."""
    cells = (tidy(spell(cell)) for cell in values[:-1].to_pylist())
    numbers = []
    for cell in cells:
        if cell.lower() not in MISSING:
            if (number := as_number(cell)) is None:
                return None
            numbers.append(float(number))
    return numbers


def _could_sum_up(values: pa.ChunkedArray) -> bool:
    """False where the last cell is a word, or is neither the sum nor the mean of plain numbers above it."""
    cell = tidy(spell(values[-1].as_py()))
    if (last := as_number(cell)) is None or not (numbers := _numbers_above(values)):
        return cell.lower() in MISSING or any(map(str.isdigit, cell))
    total, rounding = math.fsum(numbers), 0.5 * 10.0 ** int(last.as_tuple().exponent)
    return any(math.isclose(float(last), value, abs_tol=rounding) for value in (total, total / len(numbers)))
