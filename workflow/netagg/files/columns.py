"""Type one column of a sheet as numbers, dates or text, or say which cell prevents it."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from netagg.files import cells
from netagg.files.cells import MISSING, NONE, is_one_of
from netagg.files.dates import DATE, are_compact_dates, looks_like_date, read_dates
from netagg.files.distinct import Distinct, stored
from netagg.files.levels import as_levels, case_has_meaning, case_twins
from netagg.files.misfits import DoubtfulColumnError, check_all_fit, refuse_any
from netagg.files.missing import missing_dates, missing_numbers, present
from netagg.files.notation import Kind, Notation
from netagg.files.numbers import Numbers, read_numbers, read_plain
from netagg.files.sheet import Sheet
from netagg.words import some

Column: TypeAlias = np.ndarray | pd.Categorical


class Read(NamedTuple):
    values: Column
    notation: Notation
    """The one that was asked for, with all that the cells have settled."""


class TooManyLevelsError(Exception):
    """Text has so many different cells that comparing their spellings is not worth the seconds."""

    def __init__(self, levels: int, cells: int) -> None:
        self.levels, self.cells = levels, cells


def kind_of(values: Column) -> Kind:
    """The kind of a typed column."""
    return "number" if values.dtype.kind in "fiub" else "date" if values.dtype.kind == "M" else "text"


def at_rows(values: Column, places: np.ndarray) -> Column:
    """A typed column in some of its rows. A place of -1 gives a missing value."""
    if values.dtype != np.float64 or not len(values):
        return pd.api.extensions.take(values, places, allow_fill=True)
    # In Arrow's memory, so that it takes the place of columns that are used up.
    taken = values.take(places, out=np.frombuffer(pa.allocate_buffer(8 * len(places))), mode="wrap")
    taken[places < 0] = np.nan
    return taken


def count_missing(features: Mapping[str, Column]) -> dict[str, int]:
    """The missing values in each typed column that has any."""
    counts = {name: int(np.count_nonzero(pd.isna(values))) for name, values in features.items()}
    return {name: count for name, count in counts.items() if count}


def read_column(sheet: Sheet, name: str, asked: Notation, most: float = np.inf) -> Read:
    """A column in the notation that is `asked` for, as far as that goes, and otherwise as its cells show."""
    kind = asked.kind
    if kind == "text" or (not kind and pa.types.is_dictionary(sheet.columns[name].type)):
        return read_levels(sheet, name, asked, most, declared=True)
    values = stored(sheet, name)
    if pa.types.is_timestamp(values.type) and kind != "number":
        return _dates(*_typed_dates(values), asked)
    found = None
    if not (read := _read_plain(sheet, name, values, asked)):
        found = present(values, asked.missing) if cells.is_text(values) else None
        read = _read_text(sheet, name, values, asked, found)
    if read and not kind and read.notation.kind == "number" and are_compact_dates(read.values):
        read = _read_text(sheet, name, values, asked._replace(kind="date"))
    return read or read_levels(sheet, name, asked, most, False, found)


def read_levels(
    sheet: Sheet, name: str, asked: Notation, most: float, declared: bool, found: Distinct | None = None
) -> Read:
    """A column as categories. Where they are `declared`, codes that differ in letter case stay apart."""
    typed = asked.levels is None and pa.types.is_dictionary(sheet.columns[name].type)
    if not found or typed or asked.levels is not None:
        found = present(
            stored(sheet, name, coded=True), asked.missing, MISSING - {""} if typed else asked.levels
        )
    if len(found.text) > most:
        raise TooManyLevelsError(len(found.text), int(found.counts.sum()))
    match_case = asked.match_case
    if match_case is None and (twins := case_twins(found.text.to_pylist())):
        match_case = case_has_meaning(twins)
        if match_case is None and not declared:
            row = found.first_row(cells.flags(pc.starts_with(found.text, twins[0][-1])))
            advice = "List the column under `ignore_case` if they mean the same, or else under `match_case`."
            if not sheet.source.key:
                advice = 'Use `.str.lower()` if they mean the same, or else `.astype("category")`.'
            cause = f"{some(twins[0])} differ only in letter case. {advice}"
            raise DoubtfulColumnError(sheet.error(name, row, cause, "match_case"), len(found.text))
        match_case = match_case is not False
    kept = found.text.filter(is_one_of(found.text, MISSING)).to_pylist()
    notation = Notation("text", asked.missing, match_case=match_case, levels=sorted(set(kept)))
    return Read(as_levels(found, match_case), notation)


def _read_plain(sheet: Sheet, name: str, values: pa.ChunkedArray, asked: Notation) -> Read | None:
    """A column of typed numbers, or of nothing but plainly written ones."""
    if asked.kind == "date" or pa.types.is_timestamp(values.type):
        return None
    if cells.is_text(values):
        plain = read_plain(values, asked)
        return plain and _numbers(sheet, name, plain.values, plain.notation)
    if cells.is_mixed(values):
        if _kind_typed(values) == "date" or cells.untyped(values).null_count < len(values):
            return None
        values = pc.struct_field(values, "typed")
    if pa.types.is_boolean(values.type) and asked.missing:
        return None
    notation = asked._replace(unit=asked.unit or "")
    return _numbers(sheet, name, _typed_numbers(values), notation, single=values.type == pa.float32())


def _kind_typed(values: pa.ChunkedArray) -> Kind | None:
    """The kind of the typed cells in a mixed column."""
    if not cells.is_mixed(values):
        return None
    return "date" if pa.types.is_timestamp(values.type.field("typed").type) else "number"


def _typed_numbers(values: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_decimal(values.type):  # Arrow's direct cast can miss the nearest float.
        values = values.cast(pa.string())
    if values.type != pa.float64():
        values = values.cast(pa.float64(), safe=False)
    return np.asarray(values.to_numpy())


def _typed_dates(values: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """In UTC, and in the column's own zone."""
    both = (values, pc.local_timestamp(values))
    utc, local = (np.asarray(each.cast(pa.timestamp("us"), safe=False).to_numpy()) for each in both)
    return utc, local


def _numbers(sheet: Sheet, name: str, values: np.ndarray, notation: Notation, single: bool = False) -> Read:
    """Numbers without those that stand for a missing value, such as -999."""
    if notation.missing:
        values = np.where(missing_numbers(values, notation, single), np.nan, values)
    if np.count_nonzero(infinite := np.isinf(values)):
        cause = "the number is infinite. To treat such cells as missing, set `missing: [inf, -inf]`."
        raise sheet.error(name, int(infinite.argmax()), cause, "missing")
    if notation.largest:
        typed = cells.untyped(sheet.columns[name])
        typed = cells.flags(typed.is_null()) if cells.is_text(typed) else True
        if (large := typed & (np.abs(values) > notation.largest)).any():
            cause = (
                f"{values[large][0]:g} has no % sign, and is too large for a share in this column of "
                "percentages. Write 12% as that text, or as the number 0.12."
            )
            raise sheet.error(name, int(large.argmax()), cause, "missing")
    return Read(values, notation._replace(kind="number"))


def _dates(values: np.ndarray, local: np.ndarray, notation: Notation) -> Read:
    """Dates without those that stand for a missing value, such as 9999-12-31."""
    if notation.missing:
        values = np.where(missing_dates(local, notation), np.array("NaT", DATE), values)
    return Read(values, Notation("date", notation.missing, dates=notation.dates))


def _read_text(
    sheet: Sheet, name: str, values: pa.ChunkedArray, asked: Notation, found: Distinct | None = None
) -> Read | None:
    """Numbers or dates from text, beside any typed cells of the same kind. None for words."""
    kind, typed = asked.kind or _kind_typed(values), None
    if kind and kind == _kind_typed(values):
        values, typed = cells.untyped(values), pc.struct_field(values, "typed")
    found = found or present(values, asked.missing)
    found = found.without(is_one_of(found.text, [NONE]))
    if kind != "date":
        numbers = _truths(found, asked) or read_numbers(found.text, asked)
        if asked.kind or _mostly(found, typed, ~np.isnan(numbers.values)):
            return _written_numbers(sheet, name, found, typed, numbers)
    if kind != "number" and (asked.kind or _mostly(found, typed, looks_like_date(found.text))):
        return _written_dates(sheet, name, found, typed, asked)
    return None


def _truths(found: Distinct, asked: Notation) -> Numbers | None:
    if not is_one_of(found.text, ["true", "false"]).all():
        return None
    return Numbers(is_one_of(found.text, ["true"]).astype(float), asked._replace(unit=asked.unit or ""))


def _mostly(found: Distinct, typed: pa.ChunkedArray | None, fits: np.ndarray) -> bool:
    """Whether half of the rows fit, or most of the different cells. Typed cells all fit."""
    rows, different = found.counts[fits].sum(), fits.sum()
    if typed is not None:
        rows, different = rows + pc.count(typed).as_py(), different + pc.count_distinct(typed).as_py()
    return bool(rows >= found.counts[~fits].sum() or different > (~fits).sum())


def _written_numbers(
    sheet: Sheet, name: str, found: Distinct, typed: pa.ChunkedArray | None, numbers: Numbers
) -> Read:
    values, notation, undecided = numbers
    check_all_fit(sheet, name, found, ~np.isnan(values), "number", notation)
    cause = 'may have a decimal mark or a thousands mark. Set `decimal: "."` or `decimal: ","`.'
    refuse_any(sheet, name, found, undecided, cause, "decimal")
    if notation.unit == "%" and not notation.largest:
        notation = notation._replace(largest=10 ** float(np.ceil(np.log10(np.abs(values).max(initial=1)))))
    column = found.spread(values)
    if typed is not None:
        column = np.fmax(column, _typed_numbers(typed))
    return _numbers(sheet, name, column, notation)


def _written_dates(
    sheet: Sheet, name: str, found: Distinct, typed: pa.ChunkedArray | None, asked: Notation
) -> Read:
    dates = read_dates(found.text, asked.dates)
    check_all_fit(sheet, name, found, ~np.isnat(dates.values), "date", asked)
    cause = (
        "can be read as more than one date. Set `dates: day-first` or `dates: month-first`. "
        "Two-digit years are then taken to lie from 1969 to 2068."
    )
    refuse_any(sheet, name, found, dates.undecided, cause, "dates")
    utc, local = found.spread(dates.values), found.spread(dates.local)
    if typed is not None:
        utc, local = np.fmax((utc, local), _typed_dates(typed))
    return _dates(utc, local, asked._replace(dates=dates.order))
