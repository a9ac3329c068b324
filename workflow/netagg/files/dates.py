"""Dates as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from netagg.files.cells import matches

DATE = np.dtype("datetime64[us]")

_STEM = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_NAME = f"(?i:{_STEM}[a-z]*)"
_EXACT = f"(?i:{_STEM}(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?)"
"""Without a day, only a month's own name makes a date: `Marketing 2024` is none."""
_YEAR, _MONTH, _DAY = r"(?:(?:19|20)\d\d|9999)", "(?:0?[1-9]|1[0-2])", r"\d\d?(?:st|nd|rd|th)?"
_SHAPES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}",
    rf"{_YEAR}\d{{4}}(?:\.0)?",
    rf"(?:{_DAY}\.?[- /]?{_NAME}[.,]?[- /]?|{_NAME}\.?[- ]{_DAY},?[- ])(?:\d\d){{1,2}}",
    rf"{_YEAR}[-/]{_MONTH}|{_MONTH}[-/]{_YEAR}|{_EXACT}[.,]?[- /]?{_YEAR}|{_YEAR}[- /]{_EXACT}",
)
_PARTS = (
    r"^(?P<day>.*?)(?:(?:T|,? +)(?P<clock>\d\d?:[\d:.]+(?: ?(?i:am|pm))?)"
    r" ?(?:Z|UTC|GMT|(?P<zone>[+-]\d\d:?(?:\d\d)?))?)?$"
)
# These formats describe a day once every gap in it is a hyphen.
_PLAIN = ("%Y-%m-%d", "%Y%m%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%m", "%m-%Y", "%b-%Y", "%Y-%b")
_FIELDS = {"Y": r"\d{4}", "b": "[A-Za-z]+"} | dict.fromkeys("ymd", r"\d\d?")
_ORDERS = {"day-first": "%d-%m", "month-first": "%m-%d"}
_CLOCKS = [
    f"{hour}:%M{rest}{half}" for hour, half in (("%H", ""), ("%I", "%p")) for rest in (":%S", "", ":%S.%f")
]


class Dates(NamedTuple):
    values: np.ndarray
    """In UTC, and NaT where a cell is no date."""
    local: np.ndarray
    """As written, whatever the zone."""
    order: str | None
    undecided: np.ndarray
    """Which cells, such as 01/02/2024 or 1-Feb-24, nothing shows how to read."""


def looks_like_date(text: pa.Array) -> np.ndarray:
    """Which trimmed cells have the shape of a date."""
    return matches(text, rf"(?:{'|'.join(_SHAPES)})(?:(?:T|,? +)\d\d?:\d\d.*)?")


def are_compact_dates(numbers: np.ndarray) -> bool:
    """Whether numbers are all dates such as 20240131, and enough of them to rule out chance."""
    if len(numbers) and numbers[0] < 19_000_101:
        return False
    for part in (numbers[:100], numbers):
        if ((part < 19_000_101) | (part > 99_991_231) | (part > np.floor(part))).any():
            return False
    different = pa.array(np.unique(numbers[~np.isnan(numbers)]).astype(int)).cast(pa.string())
    return len(different) > 2 and not np.isnat(read_dates(different, None).values).any()


def read_dates(text: pa.Array, order: str | None) -> Dates:
    """Trimmed cells as dates. Without `order`, the cells must show whether day or month is first."""
    with suppress(pa.ArrowInvalid):  # Many times faster, where all are in ISO 8601 without a zone.
        text[:100].cast(pa.timestamp("us"))  # A cast that fails is slow, so try the first cells first.
        values = text.cast(pa.timestamp("us")).to_numpy()
        return Dates(values, values, order, np.zeros(len(text), bool))
    parts = pc.extract_regex(pc.if_else(looks_like_date(text), text, ""), _PARTS)
    day, clock, zone = (parts.field(name).dictionary_encode() for name in ("day", "clock", "zone"))
    days, order, doubtful = _days(day.dictionary, order)
    local = days[day.indices] + _time_of_day(clock, _CLOCKS)
    return Dates(local + _time_of_day(zone, ["%z"]), local, order, doubtful[day.indices])


def _days(text: pa.Array, order: str | None) -> tuple[np.ndarray, str | None, np.ndarray]:
    """The days, the order that was given or that they show, and which of them need one."""
    for pattern, plain in ((_NAME, r"-\1-"), (r"(?:st|nd|rd|th|\.0$|\W)+", "-"), ("^-|-$", "")):
        text = pc.replace_substring_regex(text, pattern, plain)
    clear = _parse(text, _PLAIN)
    readings = {
        name: _parse(text, [f"{start}-%Y", f"{start}-%y", "%d-%b-%y", "%b-%d-%y"], clear)
        for name, start in _ORDERS.items()
    }
    if order:
        return readings[order], order, np.zeros(len(text), bool)
    best, other = sorted(readings, key=lambda name: np.isnat(readings[name]).sum())
    days = readings[best]
    short_year = ~np.isnat(days) & ~matches(text, r".*\d{4}.*")
    if np.isnat(days).sum() < np.isnat(readings[other]).sum():
        return days, best, short_year
    return days, None, short_year | (~np.isnat(days) & (days != readings[other]))


def _parse(text: pa.Array, formats: Sequence[str], known: np.ndarray | None = None) -> np.ndarray:
    """Each cell that is not `known` in the first of the formats that fits it."""
    cells = text.to_numpy(zero_copy_only=False)
    values = np.full(len(cells), "NaT", DATE) if known is None else known.copy()
    for layout in formats:
        left = np.isnat(values) & (cells != "")
        if left.any() and re.fullmatch("(%[Yymdb]-?)+", layout):  # pandas is slow to reject a cell.
            left &= matches(text, re.sub("%(.)", lambda field: _FIELDS[field[1]], layout))
        if left.any():
            parsed = pd.to_datetime(cells[left], format=layout, errors="coerce", utc=True)
            values[left] = parsed.tz_convert(None).to_numpy()
    return values


def _time_of_day(cells: pa.DictionaryArray, formats: Sequence[str]) -> np.ndarray:
    """How far in UTC a clock time or a zone's midnight is from midnight, and 0 where there is none."""
    text = pc.replace_substring(cells.dictionary, " ", "")
    text = pc.replace_substring_regex(text, r"^[+-]\d\d$", r"\0:00")
    midnight = np.datetime64("1900-01-01", "us")  # The day that a format without one takes.
    known = np.where(matches(text, ""), midnight, np.datetime64("NaT", "us"))
    known[matches(text, "24:00(?::00)?")] = midnight + np.timedelta64(1, "D")
    return np.asarray((_parse(text, formats, known) - midnight)[cells.indices])
