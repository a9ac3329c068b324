"""Columns that tell rows apart instead of describing them, and must not become features unasked."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from netagg.data.cells import flags, is_text, quoted, trimmed
from netagg.data.columns import Column, Kind, MixedColumnError, distinct, read_column
from netagg.data.limits import MAX_LEVELS
from netagg.data.sheet import Sheet

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|uid|no|nr|number)\.?$|^id[\W_])|[a-z](Id|ID)$")
_MANY = 10
_PROBE = 2_000


class NotAFeatureError(Exception):
    """A column looks like an id or a name. The message says why."""


def read_feature(sheet: Sheet, name: str, marks: str, kind: Kind | None, counters: bool = False) -> Column:
    """A typed feature column. A declared `kind` is taken on trust, and `counters` lets row counters pass."""
    if kind is None and (name in sheet.unnamed or re.fullmatch(r"Unnamed: \d+", name)) and not counters:
        raise NotAFeatureError("it has no name, like a saved row index")
    if kind is None and is_text(sheet.columns[name]):
        _check_wordy(sheet, name)
    try:
        values = read_column(sheet, name, marks, kind)
    except MixedColumnError as error:
        if kind is None and error.strays >= _MANY:
            found = distinct(sheet, name)
            _check_levels(len(found.text), int(found.counts.sum()), declared=False)
        raise
    if isinstance(values, pd.Categorical):
        _check_levels(len(values.categories), int((values.codes >= 0).sum()), declared=kind is not None)
    elif kind is None and values.dtype.kind == "f" and not counters:
        _check_whole_numbers(sheet, name, values)
    return values


def _check_wordy(sheet: Sheet, name: str) -> None:
    """Refuse a long column of names from its first rows, since folding every one of them takes seconds."""
    head = sheet.columns[name][: 10 * _PROBE]
    if len(head) > MAX_LEVELS and flags(pc.match_substring_regex(head[:100], r"\pL.*\pL.*\pL")).any():
        words = pc.unique(pc.utf8_lower(trimmed(head)))
        if (~flags(pc.match_substring_regex(words, r"\d"))).sum() > 2 * MAX_LEVELS:
            raise NotAFeatureError(f"text with more than the limit of {MAX_LEVELS:,} different values")


def _check_levels(levels: int, rows: int, declared: bool) -> None:
    if not declared and ((levels >= _MANY and 2 * levels > rows) or levels == rows >= _MANY // 2):
        raise NotAFeatureError(f"text with {levels:,} different values in {rows:,} cells")
    if levels > MAX_LEVELS:
        raise NotAFeatureError(f"text with {levels:,} different values, and the limit is {MAX_LEVELS:,}")


def _check_whole_numbers(sheet: Sheet, name: str, values: np.ndarray) -> None:
    for part in (values[:_PROBE], values):
        if ((part < 0) | (part > np.floor(part))).any():
            return
    present = values[~np.isnan(values)]
    if len(present) >= _MANY // 2 and len(np.unique(present[:_PROBE])) > 0.9 * len(present[:_PROBE]):
        different = np.unique(present)
        span = (different[-1] - different[0]) / np.diff(different).min() + 1
        # Measurements that crowd a range repeat: n draws from `span` values give n^2 / (2 span) equal pairs.
        crowded = len(present) ** 2 / (2 * span) > 20 + 20 * (len(present) - len(different))
        if crowded or span == len(different) == len(present):
            raise NotAFeatureError(f"a counter from {different[0]:.0f} to {different[-1]:.0f}")
        if ID_NAME.search(name) and len(different) > 0.9 * len(present):
            raise NotAFeatureError(f"{len(different):,} different whole numbers in {len(present):,} cells")
    if is_text(cells := sheet.columns[name]):
        padded = flags(pc.match_substring_regex(cells, r"^\s*0\d\d+\s*$"))
        if padded.any():
            row = int(padded.argmax())
            raise NotAFeatureError(
                f"codes with leading zeros, such as {quoted(cells[row].as_py())} in row {sheet.rows[row]}"
            )
