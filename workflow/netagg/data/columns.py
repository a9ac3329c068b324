"""Type one column of a sheet as numbers, dates or text, or say which cell prevents it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from netagg.data import cells
from netagg.data.cells import MISSING, NONE, fold, in_order, is_one_of, quoted, some, tidy, yaml_list
from netagg.data.dates import DATE, are_compact_dates, looks_like_date, read_dates
from netagg.data.limits import MAX_LEVELS
from netagg.data.numbers import read_numbers, read_plain, shared_unit
from netagg.data.sheet import Sheet
from netagg.errors import InputError

Kind = Literal["number", "date", "text"]
Column: TypeAlias = np.ndarray | pd.Categorical


class MixedColumnError(InputError):
    """A column of numbers or dates holds something else too."""

    strays = 0
    """How many different cells, up to 1,000, are not numbers or dates in any notation."""


class TooManyLevelsError(Exception):
    """Text is so far past the limit on levels that comparing its spellings is not worth the seconds."""


@dataclass(frozen=True)
class Distinct:
    """A column as its different trimmed cells, which are fewer to look at than its rows."""

    text: pa.Array
    codes: np.ndarray
    """For each row its place in `text`, or -1 where it is missing."""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.text) + 1)[1:]

    def first_row(self, chosen: np.ndarray) -> int:
        """The first row whose cell is one of the chosen."""
        return int(np.append(chosen, False)[self.codes].argmax())

    def without(self, gone: np.ndarray) -> "Distinct":
        """With some cells taken as missing."""
        if not gone.any():
            return self
        places = np.append(np.where(gone, -1, np.cumsum(~gone) - 1), -1)
        return Distinct(self.text.filter(~gone), places[self.codes])


def kind_of(values: Column | pd.Series) -> Kind:
    """The kind of a typed column."""
    return "number" if values.dtype.kind in "fiub" else "date" if values.dtype.kind == "M" else "text"


def count_missing(features: Mapping[str, Column] | pd.DataFrame) -> dict[str, int]:
    """The missing values in each typed column that has any."""
    counts = {name: int(pd.isna(values).sum()) for name, values in features.items()}
    return {name: count for name, count in counts.items() if count}


def distinct(sheet: Sheet, name: str, declared: bool = True) -> Distinct:
    """A column's cells as text, less the usual spellings of a missing value and any `declared` ones."""
    values = _stored(sheet, name)
    encoded = values.cast(pa.large_string()) if cells.is_text(values) else values
    encoded = encoded.combine_chunks().dictionary_encode()
    text = encoded.dictionary
    if not (cells.is_text(text) or pa.types.is_integer(text.type)):
        text = pa.array([cells.spell(cell) for cell in text.to_pylist()], pa.string())
    found = Distinct(cells.trimmed(text.cast(pa.string())), np.asarray(encoded.indices.fill_null(-1)))
    usual = MISSING - {"-"} if pc.any(pc.equal(found.text, "+")).as_py() else MISSING
    return found.without(is_one_of(found.text, [*usual, *(sheet.source.options.missing if declared else [])]))


def read_column(
    sheet: Sheet, name: str, marks: str, kind: Kind | None = None, limited: bool = False
) -> Column:
    """A column as the given kind, or as the kind that its cells show. `marks` is from `decimal_marks`."""
    values = _stored(sheet, name)
    if kind == "text":
        return as_levels(distinct(sheet, name), limited)
    if pa.types.is_timestamp(values.type) and kind != "number":
        return np.asarray(values.cast(pa.timestamp("us"), safe=False).to_numpy())
    if kind != "date":
        if cells.is_text(values):
            plain = read_plain(values, marks)
        else:
            numeric = not pa.types.is_timestamp(values.type)
            plain = values.cast(pa.float64(), safe=False).to_numpy() if numeric else None
        if plain is not None:
            numbers = _finite(sheet, name, plain)
            if kind or not are_compact_dates(numbers):
                return numbers
            kind = "date"
    return _read_text(sheet, name, marks, kind, limited)


def as_levels(found: Distinct, limited: bool) -> pd.Categorical:
    """Text as levels. Spellings of one level are shown as the commonest of them."""
    if limited and len(found.text) > 20 * MAX_LEVELS:
        raise TooManyLevelsError(f"{len(found.text):,} different values, and the limit is {MAX_LEVELS:,}")
    texts = found.text.to_pylist()
    keys = [fold(text) for text in texts]
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, text, count in zip(keys, texts, found.counts.tolist(), strict=True):
        spellings[key][key if cells.as_number(key) is not None else tidy(text)] += count
    shown = {key: min(seen, key=lambda text: (-seen[text], text)) for key, seen in spellings.items()}
    levels = pd.Index(in_order(shown.values()), dtype="str")
    places = np.append(levels.get_indexer([shown[key] for key in keys]), -1)
    return pd.Categorical.from_codes(places[found.codes], levels)


def _stored(sheet: Sheet, name: str) -> pa.ChunkedArray:
    """A column as text, numbers or timestamps, which is all that the other types come to."""
    if name in sheet.repeated:
        raise sheet.source.error(
            f" has several different columns named {quoted(name)}. Rename or drop them.", "drop"
        )
    values = sheet.columns[name]
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    stored = values.type
    if pa.types.is_date(stored):
        return values.cast(pa.timestamp("us"))
    if pa.types.is_duration(stored):
        return pa.chunked_array([values.to_numpy() / np.timedelta64(1, "D")])
    if pa.types.is_floating(stored) or pa.types.is_null(stored):
        return values.cast(pa.float64())
    if pa.types.is_integer(stored) or pa.types.is_boolean(stored) or pa.types.is_timestamp(stored):
        return values
    try:
        return values if cells.is_text(values) else values.cast(pa.string())
    except pa.ArrowException:
        cause = f", column {quoted(name)} holds {stored}, not numbers, dates or text. Drop it."
        raise sheet.source.error(cause, "drop") from None


def _finite(sheet: Sheet, name: str, values: np.ndarray) -> np.ndarray:
    """Numbers without those that stand for a missing value, such as -999."""
    for spelling in sheet.source.options.missing:
        if cells.as_number(spelling) is not None or fold(spelling).lstrip("+-") in ("inf", "infinity"):
            values = np.where(values == float(spelling.replace(",", ".")), np.nan, values)
    if (infinite := np.isinf(values)).any():
        cause = "the number is infinite. To treat such cells as missing, set `missing: [inf, -inf]`."
        raise sheet.error(name, int(infinite.argmax()), cause, "missing")
    return values


def _read_text(sheet: Sheet, name: str, marks: str, kind: Kind | None, limited: bool) -> Column:
    options = sheet.source.options
    everything = distinct(sheet, name)
    found = everything.without(is_one_of(everything.text, [NONE]))
    if kind != "date":
        if is_one_of(found.text, ["true", "false"]).all():
            return np.append(is_one_of(found.text, ["true"]), np.nan)[found.codes]
        unit = shared_unit(found.text) if kind == "number" else ""
        text = cells.trimmed(pc.utf8_slice_codeunits(found.text, 0, -len(unit))) if unit else found.text
        numbers = read_numbers(text, marks, fixed=options.decimal is not None)
        fits = ~np.isnan(numbers.values)
        if kind == "number" or _mostly(found, fits):
            _check_all_fit(sheet, name, found, fits, "number", kind)
            if numbers.undecided is not None:
                cause = 'may have a decimal mark or a thousands mark. Set `decimal: "."` or `decimal: ","`.'
                raise _undecided(sheet, name, found, numbers.undecided, cause, "decimal")
            return _finite(sheet, name, np.append(numbers.values, np.nan)[found.codes])
    if kind == "date" or _mostly(found, looks_like_date(found.text)):
        dates = read_dates(found.text, options.dates)
        _check_all_fit(sheet, name, found, ~np.isnat(dates.values), "date", kind)
        if dates.undecided is not None:
            cause = (
                "can be read as more than one date. Set `dates: day-first` or `dates: month-first`. "
                "Two-digit years are then taken to lie from 1969 to 2068."
            )
            raise _undecided(sheet, name, found, dates.undecided, cause, "dates")
        return np.append(dates.values, np.array("NaT", DATE))[found.codes]
    return as_levels(everything, limited)


def _mostly(found: Distinct, fits: np.ndarray) -> bool:
    """Whether half of the rows fit, or most of the different cells."""
    counts = found.counts
    return bool(2 * counts[fits].sum() >= counts.sum() or 2 * fits.sum() > len(fits))


def _undecided(sheet: Sheet, name: str, found: Distinct, place: int, cause: str, option: str) -> InputError:
    row = int((found.codes == place).argmax())
    return sheet.error(name, row, f"{quoted(found.text[place].as_py())} {cause}", option)


def _check_all_fit(
    sheet: Sheet, name: str, found: Distinct, fits: np.ndarray, noun: Kind, kind: Kind | None
) -> None:
    if fits.all():
        return
    strays = pc.unique(found.text.filter(~fits))
    shown = strays[:1000].to_pylist()
    cause = f"{quoted(shown[0])} is not a {noun}"
    cause += "." if kind else f" like the {found.counts[fits].sum():,} others in the column."
    if len(shown) > 1:
        cause += f" Nor is {some(shown[1:], 3)}."
    missing = yaml_list([*sheet.source.options.missing, *shown[:4]])
    cause += f" Correct it, or set `missing: {missing}` if it stands for no value."
    if noun == "number" and any(cells.as_number(text) is not None for text in shown):
        cause += " A column can have only one decimal mark, which `decimal` sets."
    if noun == "date" and looks_like_date(strays).any():
        cause += " A column can have only one order of day and month, which `dates` sets."
    if not kind:
        cause += f" If the column holds categories, add {quoted(name)} to `categorical`."
    located = sheet.error(name, found.first_row(~fits), cause, "missing")
    error = MixedColumnError(located.cause, located.key)
    error.strays = sum(cells.as_number(text) is None for text in shown) - int(
        looks_like_date(strays[:1000]).sum()
    )
    raise error
