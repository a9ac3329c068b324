"""Type one column of a sheet as numbers, dates or text, or say which cell prevents it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from netagg.errors import InputError
from netagg.files import cells
from netagg.files.cells import MISSING, NONE, is_one_of, yaml_list
from netagg.files.dates import DATE, are_compact_dates, looks_like_date, read_dates
from netagg.files.distinct import Distinct, stored
from netagg.files.levels import as_levels, case_has_meaning, case_twins
from netagg.files.limits import MAX_LEVELS
from netagg.files.missing import missing_dates, missing_numbers, present
from netagg.files.notation import Kind, Notation
from netagg.files.numbers import Numbers, read_numbers, read_plain
from netagg.files.sheet import Sheet
from netagg.words import quoted, some

Column: TypeAlias = np.ndarray | pd.Categorical


class Read(NamedTuple):
    values: Column
    notation: Notation
    """The one that was asked for, with all that the cells have settled."""


class DoubtfulColumnError(InputError):
    """Some cells do not fit the rest of their column."""

    strays = 0
    """How many different cells, up to 1,000, are not numbers or dates in any notation."""


class TooManyLevelsError(Exception):
    """Text is so far past the limit on levels that comparing its spellings is not worth the seconds."""


def kind_of(values: Column | pd.Series) -> Kind:
    """The kind of a typed column."""
    return "number" if values.dtype.kind in "fiub" else "date" if values.dtype.kind == "M" else "text"


def count_missing(features: Mapping[str, Column] | pd.DataFrame) -> dict[str, int]:
    """The missing values in each typed column that has any."""
    counts = {name: int(pd.isna(values).sum()) for name, values in features.items()}
    return {name: count for name, count in counts.items() if count}


def read_column(sheet: Sheet, name: str, asked: Notation, limited: bool = False) -> Read:
    """A column in the notation that is `asked` for, as far as that goes, and otherwise as its cells show."""
    values, kind = stored(sheet, name), asked.kind
    if kind == "text" or (not kind and pa.types.is_dictionary(sheet.columns[name].type)):
        return read_levels(sheet, name, asked, limited, declared=True)
    if pa.types.is_timestamp(values.type) and kind != "number":
        return _dates(*_typed_dates(values), asked)
    read = _read_plain(sheet, name, values, asked) or _read_text(sheet, name, values, asked)
    if read and not kind and read.notation.kind == "number" and are_compact_dates(read.values):
        read = _read_text(sheet, name, values, replace(asked, kind="date"))
    return read or read_levels(sheet, name, asked, limited, declared=False)


def read_levels(sheet: Sheet, name: str, asked: Notation, limited: bool, declared: bool) -> Read:
    """A column as categories. Where they are `declared`, codes that differ in letter case stay apart."""
    typed = asked.levels is None and pa.types.is_dictionary(sheet.columns[name].type)
    found = present(stored(sheet, name), asked.missing, MISSING - {""} if typed else asked.levels)
    if limited and len(found.text) > 20 * MAX_LEVELS:
        raise TooManyLevelsError(f"{len(found.text):,} different values, and the limit is {MAX_LEVELS:,}")
    match_case = asked.match_case
    if match_case is None and (twins := case_twins(found.text.to_pylist())):
        match_case = case_has_meaning(twins)
        if match_case is None and not declared:
            row = found.first_row(cells.flags(pc.starts_with(found.text, twins[0][-1])))
            cause = f"{some(twins[0])} differ only in letter case. "
            if sheet.source.key:
                cause += (
                    "List the column under `ignore_case` if they mean the same, or else under `match_case`."
                )
            else:
                cause += 'Use `.str.lower()` if they mean the same, or else `.astype("category")`.'
            raise _doubtful(sheet.error(name, row, cause, "match_case"), len(found.text))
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
    if cells.is_mixed(values) and (
        cells.untyped(values).null_count < len(values) or _kind_typed(values) == "date"
    ):
        return None
    if pa.types.is_boolean(values.type) and asked.missing:
        return None
    numbers = _typed_numbers(pc.struct_field(values, "typed") if cells.is_mixed(values) else values)
    notation = replace(asked, unit=asked.unit or "")
    return _numbers(sheet, name, numbers, notation, single=values.type == pa.float32())


def _kind_typed(values: pa.ChunkedArray) -> Kind | None:
    """The kind of the typed cells in a mixed column."""
    if not cells.is_mixed(values):
        return None
    return "date" if pa.types.is_timestamp(values.type.field("typed").type) else "number"


def _typed_numbers(values: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_decimal(values.type):  # Arrow's direct cast can miss the nearest float.
        values = values.cast(pa.string())
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy())


def _typed_dates(values: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """In UTC, and in the column's own zone."""
    both = (values, pc.local_timestamp(values))
    utc, local = (np.asarray(each.cast(pa.timestamp("us"), safe=False).to_numpy()) for each in both)
    return utc, local


def _numbers(sheet: Sheet, name: str, values: np.ndarray, notation: Notation, single: bool = False) -> Read:
    """Numbers without those that stand for a missing value, such as -999."""
    if notation.missing:
        values = np.where(missing_numbers(values, notation, single), np.nan, values)
    if (infinite := np.isinf(values)).any():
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
    return Read(values, replace(notation, kind="number"))


def _dates(values: np.ndarray, local: np.ndarray, notation: Notation) -> Read:
    """Dates without those that stand for a missing value, such as 9999-12-31."""
    if notation.missing:
        values = np.where(missing_dates(local, notation), np.array("NaT", DATE), values)
    return Read(values, Notation("date", notation.missing, dates=notation.dates))


def _read_text(sheet: Sheet, name: str, values: pa.ChunkedArray, asked: Notation) -> Read | None:
    """Numbers or dates from text, beside any typed cells of the same kind. None for words."""
    typed = _kind_typed(values) if asked.kind in (None, _kind_typed(values)) else None
    found = present(cells.untyped(values) if typed else values, asked.missing)
    found = found.without(is_one_of(found.text, [NONE]))
    given = pc.struct_field(values, "typed") if typed else pa.chunked_array([], pa.float64())
    kind = asked.kind or typed

    def mostly(fits: np.ndarray) -> bool:
        """Whether half of the rows fit, or most of the different cells."""
        rows, different = found.counts[fits].sum() + pc.count(given).as_py(), pc.count_distinct(given).as_py()
        return bool(asked.kind or rows >= found.counts[~fits].sum() or fits.sum() + different > (~fits).sum())

    if kind != "date":
        if is_one_of(found.text, ["true", "false"]).all():
            numbers = Numbers(
                is_one_of(found.text, ["true"]).astype(float), replace(asked, unit=asked.unit or "")
            )
        else:
            numbers = read_numbers(found.text, asked)
        if mostly(fits := ~np.isnan(numbers.values)):
            _check_all_fit(sheet, name, found, fits, "number", numbers.notation)
            cause = 'may have a decimal mark or a thousands mark. Set `decimal: "."` or `decimal: ","`.'
            _check_decided(sheet, name, found, numbers.undecided, cause, "decimal")
            notation, column = numbers.notation, found.spread(numbers.values)
            if notation.unit == "%" and not notation.largest:
                notation = replace(
                    notation, largest=10 ** float(np.ceil(np.log10(np.abs(numbers.values).max(initial=1))))
                )
            return _numbers(
                sheet, name, np.fmax(column, _typed_numbers(given)) if typed else column, notation
            )
    if kind != "number" and mostly(looks_like_date(found.text)):
        dates = read_dates(found.text, asked.dates)
        _check_all_fit(sheet, name, found, ~np.isnat(dates.values), "date", asked)
        cause = (
            "can be read as more than one date. Set `dates: day-first` or `dates: month-first`. "
            "Two-digit years are then taken to lie from 1969 to 2068."
        )
        _check_decided(sheet, name, found, dates.undecided, cause, "dates")
        utc, local = found.spread(dates.values), found.spread(dates.local)
        if typed:
            utc, local = np.fmax((utc, local), _typed_dates(given))
        return _dates(utc, local, replace(asked, dates=dates.order))
    return None


def _doubtful(located: InputError, strays: int) -> DoubtfulColumnError:
    error = DoubtfulColumnError(located.cause, located.key)
    error.strays = strays
    return error


def _check_decided(
    sheet: Sheet, name: str, found: Distinct, place: int | None, cause: str, option: str
) -> None:
    if place is not None:
        row = int((found.codes == place).argmax())
        raise sheet.error(name, row, f"{quoted(found.text[place].as_py())} {cause}", option)


def _check_all_fit(
    sheet: Sheet, name: str, found: Distinct, fits: np.ndarray, noun: Kind, notation: Notation
) -> None:
    if fits.all():
        return
    strays = pc.unique(found.text.filter(~fits))[:1000]
    shown = strays.to_pylist()
    numbers, dates = (
        sum(cells.as_number(text) is not None for text in shown),
        int(looks_like_date(strays).sum()),
    )
    cause = f"{quoted(shown[0])} is not a {noun} like the others in its column."
    if len(shown) > 1:
        cause += f" Nor is {some(shown[1:], 3)}."
    if noun == "number" and (notation.unit == "%") != ("%" in shown[0]):
        cause += f" They have {'a' if notation.unit == '%' else 'no'} % sign, and 12% is read as 0.12."
    elif noun == "number" and numbers:
        cause += " A column can have only one decimal mark, which `decimal` sets."
    elif noun == "number" and notation.unit:
        cause += f" Their unit is {quoted(notation.unit)}."
    elif noun == "date" and dates:
        cause += " A column can have only one order of day and month, which `dates` sets."
    missing = yaml_list([*notation.missing, *shown[:4]])
    cause += f" Correct it, or set `missing: {missing}` if it stands for no value."
    if not notation.kind:
        cause += f" If the column holds categories, add {quoted(name)} to `categorical`."
    raise _doubtful(sheet.error(name, found.first_row(~fits), cause, "missing"), len(shown) - numbers - dates)
