"""Columns that must not become features unasked: those that tell rows apart, and copies of the label."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from netagg.files.cells import flags, is_text
from netagg.files.columns import Column, Read, TooManyLevelsError, kind_of, read_column
from netagg.files.distinct import stored
from netagg.files.limits import MAX_LEVELS
from netagg.files.misfits import DoubtfulColumnError
from netagg.files.missing import present
from netagg.files.notation import Notation
from netagg.files.numbers import shared_unit
from netagg.files.sheet import Sheet
from netagg.words import quoted

ID_NAME = re.compile(
    r"(?i:(^|[\W_]|user|customer|client|patient|account|row)(id|key|index|uid|no|nr|number)\.?$|^id[\W_])"
    r"|[a-z](Id|ID)$"
)
_MEASURE_NAME = re.compile(
    r"(?i)price|amount|cost|income|salary|wage|value|balance|revenue|sales|total|size|time|date"
)
_MANY = 10
_PROBE = 2_000
_LABEL_PROBE = 64
_FEW_ROWS = 20


class NotAFeatureError(Exception):
    """A column looks like an id or a name. The message says why."""


def read_feature(sheet: Sheet, name: str, asked: Notation, counters: bool = False) -> Read:
    """A typed feature column. A declared kind is taken on trust, and `counters` lets row counters pass."""
    kind = asked.kind
    if kind is None and (name in sheet.unnamed or re.fullmatch(r"Unnamed: \d+", name)) and not counters:
        raise NotAFeatureError("it has no name, like a saved row index")
    try:
        values, notation = read_column(sheet, name, asked, limited=True)
    except TooManyLevelsError as error:
        raise NotAFeatureError(f"text with {error}") from None
    except DoubtfulColumnError as error:
        if kind is None and error.strays >= _MANY:
            found = present(stored(sheet, name), asked.missing)
            _check_levels(len(found.text), int(found.counts.sum()), declared=False)
        raise
    if isinstance(values, pd.Categorical):
        levels = values.categories
        if kind is None and len(levels) >= _MANY and (unit := shared_unit(pa.array(levels))):
            cause = f"its cells end in {quoted(unit)}. List it under `numeric` or `categorical`."
            raise sheet.error(name, int((values.codes >= 0).argmax()), cause, "numeric")
        _check_levels(len(levels), int((values.codes >= 0).sum()), declared=kind is not None)
    elif kind is None and values.dtype.kind == "f" and not counters:
        _check_whole_numbers(sheet, name, values)
    return Read(values, notation)


def _check_levels(levels: int, rows: int, declared: bool) -> None:
    if not declared and ((levels >= _MANY and 2 * levels > rows) or levels == rows >= _MANY // 2):
        raise NotAFeatureError(f"text with {levels:,} different values in {rows:,} cells")
    if levels > MAX_LEVELS:
        raise NotAFeatureError(f"text with {levels:,} different values, and the limit is {MAX_LEVELS:,}")


def _check_whole_numbers(sheet: Sheet, name: str, values: np.ndarray) -> None:
    for part in (values[:_PROBE], values):
        if ((part < 0) | (part > np.floor(part))).any():
            return
    given = values[~np.isnan(values)]
    if len(given) >= _MANY // 2 and len(np.unique(given[:_PROBE])) > 0.9 * len(given[:_PROBE]):
        different, measure = np.unique(given), _MEASURE_NAME.search(name) and not ID_NAME.search(name)
        span = (different[-1] - different[0]) / np.diff(different).min() + 1
        # Measurements that crowd a range repeat: n draws from `span` values give n^2 / (2 span) equal pairs.
        crowded = len(given) ** 2 / (2 * span) > 20 + 20 * (len(given) - len(different))
        if (crowded or span == len(different) == len(given)) and not measure:
            raise NotAFeatureError(f"a counter from {different[0]:.0f} to {different[-1]:.0f}")
        # Keeping an id costs a fit little, and dropping a price costs it much. So seven digits are no sign.
        rising = bool((np.diff(given) > 0).all())
        fixed_width = different[0] >= 1e9 and len(f"{different[0]:.0f}") == len(f"{different[-1]:.0f}")
        shaped = len(given) == len(different) >= 3 * _MANY and (rising or fixed_width) and not measure
        if shaped or ((ID_NAME.search(name) or different[-1] > 2**53) and len(different) > 0.9 * len(given)):
            raise NotAFeatureError(f"{len(different):,} different whole numbers in {len(given):,} cells")
    if is_text(cells := sheet.columns[name]):
        padded = flags(pc.match_substring_regex(cells, r"^\s*0\d\d+\s*$"))
        if padded.any():
            row = int(padded.argmax())
            raise NotAFeatureError(
                f"codes with leading zeros, such as {quoted(cells[row].as_py())} in row {sheet.rows[row]}"
            )


def copies_of_label(features: dict[str, Column], *labels: np.ndarray) -> list[str]:
    """The features that are one of `labels` under other names or on another scale."""
    probe = np.linspace(0, len(labels[0]) - 1, min(_LABEL_PROBE, len(labels[0]))).astype(int)
    return [
        name
        for name, values in features.items()
        if any(_follows(values[probe], label[probe]) and _recodes(values, label) for label in labels)
    ]


def _by_label(values: Column, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A feature's values where it has any, as numbers, and the label, both in the label's order."""
    present = np.flatnonzero(~pd.isna(values))
    order = present[np.argsort(label[present], kind="stable")]
    numbers = values.codes if isinstance(values, pd.Categorical) else values
    return numbers[order].astype(float), label[order]


def _follows(values: Column, label: np.ndarray) -> bool:
    """Whether the feature changes exactly where the label does."""
    numbers, label = _by_label(values, label)
    return bool(np.array_equal(numbers[1:] != numbers[:-1], label[1:] != label[:-1]))


def _recodes(values: Column, label: np.ndarray) -> bool:
    numbers, seen = _by_label(values, label)
    levels = len(np.unique(numbers))
    if levels == 1:  # A mark in the rows of one class, and blanks in the others.
        return len(np.unique(label)) == 2 and _follows(np.asarray(pd.isna(values)), label)
    too_few = len(seen) < min(len(label), _FEW_ROWS)
    if too_few or levels != len(np.unique(seen)) or not _follows(values, label):
        return False
    # Values that hardly repeat pair off with any others, so those must also rise or fall together.
    steps = np.diff(numbers)
    in_step = kind_of(values) != "text" and bool((steps >= 0).all() or (steps <= 0).all())
    return levels == 2 or 2 * levels <= len(seen) or in_step
