"""Where a table starts and ends, among titles, notes and totals."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netagg.files.cells import (
    MISSING,
    PADDING,
    as_number,
    flags,
    fold,
    is_one_of,
    is_text,
    matches,
    shown,
    spell,
    tidy,
    trimmed,
)
from netagg.files.sheet import NoRowsError, Sheet, Source, check_width
from netagg.words import quoted, some

TOP_ROWS = 100
"""How far down a header is looked for."""

_MOST_NOTES = 20
_TOTALS = ("total", "totals", "total:", "grand total", "sum", "average", "mean")


@lru_cache
def _folded(*names: str) -> tuple[frozenset[str], bool]:
    """The names as they are compared, and whether any is a number."""
    return frozenset(map(fold, names)), any(as_number(fold(name)) is not None for name in names)


def count_named(row: Iterable[str], expected: Collection[str]) -> int:
    """How many of the expected column names a row holds."""
    names, numbers = _folded(*expected)
    if numbers:
        return len(names & set(map(fold, row)))
    return len(names & {fold(cell) for cell in row if cell.strip("0123456789+-.,; |\t")})


def find_header(top: Sequence[Sequence[str]], expected: Collection[str], source: Source) -> int | None:
    """The index of the row with the column names, below any title. None when the file has no header."""
    header = source.options.header
    check_width(max(map(len, top), default=0), source)
    filled = [sum(bool(cell.strip(PADDING)) for cell in row) for row in top]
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
    source: Source, names: Sequence[str] | None, columns: Sequence[pa.ChunkedArray], rows: np.ndarray
) -> Sheet:
    """Name the columns, and leave out the empty ones without a name."""
    named: dict[str, pa.ChunkedArray] = {}
    unnamed, causes = set(), {}
    for position, values in enumerate(columns):
        name = tidy(names[position]) if names is not None and position < len(names) else ""
        if not name:
            if is_blank(values).all():
                continue
            name = f"c{position + 1}"
            if names is not None:
                unnamed.add(name)
        if name in named and not named[name].equals(values):
            causes[name] = f" has several different columns named {quoted(name)}. Rename or drop them."
        named.setdefault(name, values)
    if not len(rows):
        raise NoRowsError(source)
    return Sheet(source, named, rows, frozenset(unnamed), causes)


def without_margins(sheet: Sheet, title: int, uneven: Collection[int] = ()) -> Sheet:
    """A table that people laid out, less its empty rows, the notes below it and a closing row of totals.

    `title` counts the rows above its header. `uneven` numbers the rows with too many or too few cells.
    """
    sheet = sheet.where(~_blank_rows(sheet))
    if not len(sheet.rows):
        raise NoRowsError(sheet.source)
    notes = _count_notes(sheet, uneven)
    sheet = _without_last(sheet, notes)
    totals = int(_ends_in_totals(sheet))
    sheet = _without_last(sheet, totals)
    first, values = next(iter(sheet.columns.items()))
    index = first if first in sheet.unnamed and _names_rows(shown(values)) else None
    return replace(sheet, index=index, skipped={"title": title, "totals": totals, "notes": notes})


def _without_last(sheet: Sheet, count: int) -> Sheet:
    kept = len(sheet.rows) - count
    columns = {name: values[:kept] for name, values in sheet.columns.items()}
    return replace(sheet, columns=columns, rows=sheet.rows[:kept]) if count else sheet


def _names_rows(values: pa.ChunkedArray) -> bool:
    """Whether the cells all differ, and none is a fraction."""
    text = values.cast(pa.string())
    return pc.count_distinct(text).as_py() == len(text) and not matches(text, r"-?\d*[.,]\d+").any()


def _count_notes(sheet: Sheet, uneven: Collection[int]) -> int:
    """How many last rows are notes: a line of words alone, or a few words set off by an empty row."""
    notes, rows = 0, sheet.rows
    for count in range(1, min(len(rows), _MOST_NOTES + 1)):
        cells = (tidy(spell(shown(values)[len(rows) - count].as_py())) for values in sheet.columns.values())
        filled, is_uneven = [cell for cell in cells if cell], rows[-count] in uneven
        words = bool(re.search(r"[^\W\d].*[ :]|[ :].*[^\W\d]", filled[0][:200]))
        if not (words or is_uneven) or not (is_uneven or 2 * len(filled) <= len(sheet.columns)):
            break
        set_off = rows[-count] > rows[-count - 1] + 1 and any(map(str.isalpha, filled[0]))
        if set_off or (words and is_uneven and len(filled) == 1 and notes == count - 1):
            notes = count
    return notes


def is_blank(values: pa.ChunkedArray) -> np.ndarray:
    """Which cells hold nothing but spaces."""
    values = shown(values)
    blank = flags(values.is_null())
    return blank | flags(pc.equal(pc.binary_length(trimmed(values)), 0)) if is_text(values) else blank


def _blank_rows(sheet: Sheet) -> np.ndarray:
    blank = np.ones(len(sheet.rows), bool)
    for values in sheet.columns.values():
        if not blank.any():
            break
        blank[blank] = is_blank(values if blank.all() else values.filter(blank))
    return blank


def _ends_in_totals(sheet: Sheet) -> bool:
    """A word such as `average` can also be a category. Then the row's other cells must bear it out."""
    filled = (shown(values) for values in sheet.columns.values() if not is_blank(values[-1:])[0])
    if (first := next(filled, None)) is None or not is_text(first) or len(first) <= 2:
        return False
    if not is_one_of(trimmed(first[-1:]), _TOTALS)[0] or is_one_of(trimmed(first), _TOTALS).sum() > 1:
        return False
    return _numbers_above(first) is not None or all(map(_could_sum_up, filled))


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
