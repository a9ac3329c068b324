"""Dates as people write them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from netagg.data.cells import matches

_TIME = r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d.*))?"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?i:{'|'.join(_MONTHS)})[a-zA-Z]*"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLEAR = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_TIME}",
    rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?{_TIME}",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>{_NAME})[.,]?[- /]?{_YEAR}{_TIME}",
    rf"(?P<month>{_NAME})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ]{_YEAR}{_TIME}",
)
_ORDERS = {
    "day-first": rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}{_TIME}",
    "month-first": rf"(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.]{_YEAR}{_TIME}",
}
_CLOCK = (
    r"^(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>(?i:am|pm))?"
    r" ?(?:Z|UTC|GMT|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)
DATE = np.dtype("datetime64[us]")


@dataclass(frozen=True)
class Dates:
    """A reading of cells as dates."""

    values: np.ndarray
    """NaT where a cell is no date."""
    undecided: int | None = None
    """A cell such as 01/02/2024 or 1-Feb-24, if nothing shows how to read it."""


def looks_like_date(text: pa.Array) -> np.ndarray:
    """Which trimmed cells have the shape of a date."""
    return np.any([matches(text, pattern) for pattern in (*_CLEAR, _ORDERS["day-first"])], axis=0)


def are_compact_dates(numbers: np.ndarray) -> bool:
    """Whether numbers are all dates such as 20240131, and enough of them to rule out chance."""
    for part in (numbers[:100], numbers):
        if ((part < 19_000_101) | (part > 20_991_231) | (part > np.floor(part))).any():
            return False
    different = np.unique(numbers[~np.isnan(numbers)]).astype(int).astype(str)
    return len(different) > 2 and not pd.to_datetime(different, format="%Y%m%d", errors="coerce").hasnans


def read_dates(text: pa.Array, order: str | None) -> Dates:
    """Trimmed cells as dates in UTC. Without `order`, the cells must show if day or month is first."""
    values = np.full(len(text), np.datetime64("NaT"), DATE)
    short = np.zeros(len(text), bool)
    for pattern in _CLEAR:
        values = np.fmax(values, _parse(text, pattern, short))
    readings = [_parse(text, _ORDERS[name], short) for name in ([order] if order else _ORDERS)]
    readings.sort(key=lambda reading: np.isnat(reading).sum())
    best, other = readings[0], readings[-1]
    doubtful = short
    if np.isnat(best).sum() == np.isnat(other).sum():
        doubtful = short | (~np.isnat(best) & (best != other))
    return Dates(np.fmax(values, best), int(doubtful.argmax()) if doubtful.any() and not order else None)


def _parse(text: pa.Array, pattern: str, short: np.ndarray) -> np.ndarray:
    """Dates in one layout. Cells with a two-digit year are marked in `short`."""
    values = np.full(len(text), np.datetime64("NaT"), DATE)
    found = matches(text, pattern)
    if not found.any():
        return values
    parts = pc.extract_regex(text.filter(found), f"^{pattern}$")
    month = parts.field("month")
    if _NAME in pattern:
        month = pc.add(pc.index_in(pc.utf8_lower(pc.utf8_slice_codeunits(month, 0, 3)), pa.array(_MONTHS)), 1)
    year = _number(parts.field("year"))
    two_digits = np.asarray(pc.utf8_length(parts.field("year"))) == 2
    short[found] |= two_digits
    year = np.where(two_digits, year + np.where(year < 69, 2000, 1900), year)
    fields = {"year": year, "month": _number(month), "day": _number(parts.field("day"))}
    days = pd.to_datetime(pd.DataFrame(fields), errors="coerce").to_numpy().astype(DATE)
    values[found] = days + _since_midnight(parts.field("time"))
    return values


def _since_midnight(times: pa.Array) -> np.ndarray:
    clock = pc.extract_regex(pc.if_else(pc.equal(times, ""), "0:00", times), _CLOCK)
    hour, minute, second, hours, minutes = (
        _number(clock.field(name)) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    hour = np.where(matches(clock.field("half"), ".+"), hour % 12, hour)
    hour = hour + 12 * matches(clock.field("half"), "(?i)pm")
    zone = np.where(matches(clock.field("sign"), "-"), -1, 1) * (60 * hours + minutes)
    span = np.round(1e6 * (60 * (60 * hour + minute - zone) + second)).astype("timedelta64[us]")
    valid = np.asarray(clock.is_valid()) & (hour <= 24) & (minute < 60) & (second < 61)
    return np.where(valid, span, np.timedelta64("NaT"))


def _number(digits: pa.Array) -> np.ndarray:
    """A group of a match as a number, and 0 where it is absent."""
    padded = pc.utf8_lpad(digits.cast(pa.string()).fill_null(""), 1, "0")
    return np.asarray(padded.cast(pa.float64()))
