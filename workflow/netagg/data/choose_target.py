"""The `target` that a label column calls for, for `netagg init --data`."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.fit import Target
from netagg.config.table import LabelOptions
from netagg.data.read_label import ManyClassesError, UnknownPositiveError, read_label
from netagg.files.cells import matches
from netagg.files.columns import TooManyLevelsError, read_column
from netagg.files.distinct import stored
from netagg.files.limits import MAX_CLASSES
from netagg.files.missing import present
from netagg.files.notation import Notation
from netagg.files.numbers import shared_unit
from netagg.files.sheet import Sheet

_MOST_CODES = 10
"""Whole numbers that count up to so many from 0 or 1 are more often codes than amounts."""


class Choice(NamedTuple):
    target: Target
    reason: str


BINARY = Choice("binary", "The label has two classes.")
_CLASSES = Choice("classes", "The label has more than two classes.")
_NUMBER = Choice("number", "The label holds numbers.")


def choose_target(sheet: Sheet, name: str, asked: Notation) -> Choice:
    """A column that cannot be read as any is refused, as a feature would be."""
    try:
        read_label(sheet, name, asked, LabelOptions())
    except UnknownPositiveError:
        # A binary label takes `none` beside two other words for a missing value.
        words = read_label(sheet, name, asked, LabelOptions(target="classes")).classes
        return _CLASSES if len(words) > 2 else BINARY
    except ManyClassesError:
        pass
    else:
        return BINARY
    if asked.kind == "text" or pa.types.is_dictionary(sheet.columns[name].type):
        return _CLASSES
    found = present(stored(sheet, name), asked.missing)
    if asked.kind == "number" or shared_unit(found.text):
        return _NUMBER
    if len(found.text) <= MAX_CLASSES and matches(found.text, r"0\d+").any():
        return _CLASSES
    try:
        values = read_column(sheet, name, asked, most=20 * MAX_CLASSES).values
    except TooManyLevelsError:
        return _CLASSES
    if isinstance(values, pd.Categorical) or values.dtype.kind != "f":
        return _CLASSES
    return _of_numbers(values[~np.isnan(values)])


def _of_numbers(values: np.ndarray) -> Choice:
    levels = np.unique(values)
    if len(levels) > min(MAX_CLASSES, len(values) / 2) or (levels % 1).any():
        return _NUMBER
    seen = f"The label holds {len(levels)} whole numbers from {levels[0]:.0f} to {levels[-1]:.0f}."
    if levels[0] in (0, 1) and np.ptp(levels) + 1 == len(levels) <= _MOST_CODES:
        return Choice("classes", f"{seen} If they are amounts, change it to `number`.")
    return Choice("number", f"{seen} If they stand for classes, change it to `classes`.")
