"""Columns that must not become features unasked: those that tell rows apart, and codes."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from netagg.files.cells import flags, is_text, matches
from netagg.files.columns import Read, TooManyLevelsError, read_column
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


class NotAFeatureError(Exception):
    """A column looks like an id or a name. The message says why."""


class CodesError(NotAFeatureError):
    """A column of numbers is written as codes are, and they repeat as categories do."""


def read_feature(sheet: Sheet, name: str, asked: Notation, pools: bool, counters: bool = False) -> Read:
    """A typed feature column. A declared kind is taken on trust, and `counters` lets row counters pass.

    Text may have any number of levels if the model `pools` the rarest.
    """
    kind = asked.kind
    if kind is None and (name in sheet.unnamed or re.fullmatch(r"Unnamed: \d+", name)) and not counters:
        raise NotAFeatureError("it has no name, like a saved row index")

    def check_levels(levels: int, cells: int) -> None:
        if kind is None and ((levels >= _MANY and 2 * levels > cells) or levels == cells >= _MANY // 2):
            raise NotAFeatureError(f"text with {levels:,} different values in {cells:,} cells")
        if levels > MAX_LEVELS and not pools:
            remedy = "set `fit: {penalty: auto}`" if sheet.source.key else 'pass `penalty="auto"`'
            raise NotAFeatureError(
                f"text with {levels:,} different values, and the limit is {MAX_LEVELS:,} without a penalty "
                f"or trees. To keep it with its rarest levels pooled, {remedy}"
            )

    try:
        values, notation = read_column(sheet, name, asked, most=20 * MAX_LEVELS)
    except TooManyLevelsError as error:
        check_levels(error.levels, error.cells)
        values, notation = read_column(sheet, name, asked)
    except DoubtfulColumnError as error:
        if kind is None and error.strays >= _MANY:
            found = present(stored(sheet, name), asked.missing)
            check_levels(len(found.text), int(found.counts.sum()))
        raise
    if isinstance(values, pd.Categorical):
        levels = values.categories
        if kind is None and len(levels) >= _MANY and (unit := shared_unit(pa.array(levels))):
            cause = f"its cells end in {quoted(unit)}. List it under `numeric` or `categorical`."
            raise sheet.error(name, int((values.codes >= 0).argmax()), cause, "numeric")
        check_levels(len(levels), int((values.codes >= 0).sum()))
    elif kind is None and values.dtype.kind == "f" and not counters:
        _check_whole_numbers(sheet, name, values)
    return Read(values, notation)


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
        padded = flags(pc.less(cells, "1")).copy()  # Only these start with a space or a zero.
        padded[padded] = matches(cells.filter(padded), r"\s*0\d\d+\s*")
        if padded.any():
            row = int(padded.argmax())
            raise (CodesError if 2 * len(np.unique(given)) <= len(given) else NotAFeatureError)(
                f"codes with leading zeros, such as {quoted(cells[row].as_py())} in row {sheet.rows[row]}"
            )
