"""One file's label column, as 0 and 1, as classes or as a number."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.fit import Target
from netagg.config.table import LabelOptions, PositiveClass, Threshold
from netagg.data.label import Label
from netagg.errors import InputError
from netagg.files.cells import NONE, as_number, fold, spell
from netagg.files.columns import TooManyLevelsError, read_column, read_levels
from netagg.files.levels import in_own_order, value_key
from netagg.files.limits import MAX_CLASSES
from netagg.files.misfits import DoubtfulColumnError
from netagg.files.notation import Notation
from netagg.files.sheet import Sheet
from netagg.words import as_yaml, quoted, some

_SPELLINGS = 20 * MAX_CLASSES
"""Past so many different cells, comparing their spellings is not worth the seconds."""
_MEANINGFUL_ZEROS = re.compile(r"^0\d|[.,](000|\d*[1-9]0+)$")
"""As in the codes 01 and 1.10, and in 1,000."""
TRUTHS = (
    dict.fromkeys(["1", "true", "yes", "t", "y"], "1") | dict.fromkeys(["0", "false", "no", "f", "n"], "0"),
    {"1": "1", "-1": "0"},
    {"+": "1", "-": "0"},
    {"pos": "1", "neg": "0"},
    {"positive": "1", "negative": "0"},
)
"""The spellings that need no `positive`."""


class UnknownPositiveError(InputError):
    """A label has two classes, and nothing says which is positive."""

    def __init__(self, cause: str, key: str, rarer: str) -> None:
        super().__init__(cause, key)
        self.rarer = rarer


class ManyClassesError(InputError):
    """A label has more than two classes, and `positive` is no list."""


def read_label(sheet: Sheet, name: str, asked: Notation, options: LabelOptions) -> Label:
    """The label in a column."""
    if options.target == "number":
        return _read_number(sheet, name, asked)
    if options.target == "classes":
        return _read_classes(sheet, name, asked)
    return _read_two_classes(sheet, name, asked, options.positive)


def _read_number(sheet: Sheet, name: str, asked: Notation) -> Label:
    try:
        values, notation = read_column(sheet, name, asked._replace(kind="number"))
    except DoubtfulColumnError as error:
        if error.strays < 2:
            raise
        advice = f"If the label holds classes, {_ask_for(sheet, 'classes')}."
        raise InputError(f"{error.cause} {advice}", error.key) from None
    return Label("number", values, values, unit=notation.unit or "", notation=notation)


def _read_classes(sheet: Sheet, name: str, asked: Notation) -> Label:
    """Numbers by value and then words from A to Z, unless the column's type has an order of its own."""
    declared = asked.kind == "text" or pa.types.is_dictionary(sheet.columns[name].type)
    try:
        column, notation = read_levels(sheet, name, asked, _SPELLINGS, declared)
    except TooManyLevelsError as error:
        raise _past_the_limit(sheet, name, error.levels) from None
    assert isinstance(column, pd.Categorical)
    words = [level for level in column.categories if as_number(level) is None]
    if not declared and list(map(fold, words)) == [NONE]:
        column = column.set_categories(column.categories.drop(words))
    column = in_own_order(column, sheet.columns[name], notation)
    spellings = defaultdict(list)
    for level in column.categories:
        spellings[level if declared else value_key(level, notation.match_case)].append(level)
    if len(spellings) > MAX_CLASSES:
        raise _past_the_limit(sheet, name, len(spellings))
    for twins in spellings.values():
        if len(twins) > 1 and asked.kind != "number" and any(map(_MEANINGFUL_ZEROS.search, twins)):
            advice = "List the column under `numeric` if they are one class, or else under `categorical`."
            if not sheet.source.key:
                advice = 'Use `pd.to_numeric` if they are one class, or else `.astype("category")`.'
            row = int(column.isin(twins[-1:]).argmax())
            raise sheet.error(name, row, f"{some(twins)} differ only in zeros. {advice}", "categorical")
    places = {level: place for place, twins in enumerate(spellings.values()) for level in twins}
    values = np.array([*(places[level] for level in column.categories), np.nan])[column.codes]
    classes = tuple(min(twins, key=len) for twins in spellings.values())
    return Label("classes", values, values, classes=classes, notation=notation)


def _read_two_classes(sheet: Sheet, name: str, asked: Notation, positive: PositiveClass) -> Label:
    """0/1, -1/1, true/false and yes/no need no `positive`."""
    if isinstance(positive, Threshold):
        values, notation = read_column(sheet, name, asked._replace(kind="number"))
        classes = np.where(np.isnan(values), np.nan, values >= positive.at_least)
        return Label("binary", classes, values, f"at least {spell(positive.at_least)}", notation=notation)
    stored = sheet.columns[name].type
    if positive is None and (
        pa.types.is_integer(stored) or pa.types.is_floating(stored)
    ):  # As in a DataFrame.
        values = np.asarray(sheet.columns[name], dtype=float)
        if ((values == 0) | (values == 1)).all() and not sheet.source.options.missing:
            return Label("binary", values, values, "1", notation=Notation("text"), spellings={"0": 0, "1": 1})
    where = f"{sheet.source.name}, column {quoted(name)}"
    try:
        column, notation = read_levels(sheet, name, asked, 10 * _SPELLINGS, declared=False)
    except TooManyLevelsError as error:
        cause = f"{where} should have two classes but has {error.levels:,} different values."
        cause += f" To predict a number, {_ask_for(sheet, 'number')}."
        advice = " To cut at a number, write `positive: {at_least: NUMBER}`." if sheet.source.key else ""
        raise ManyClassesError(cause + advice, _setting(sheet, "label")) from None
    assert isinstance(column, pd.Categorical)
    wanted = [positive] if isinstance(positive, str) else positive or []
    if len(column.categories) > 2 and NONE not in map(fold, wanted):
        column = column.remove_categories([level for level in column.categories if fold(level) == NONE])
    levels = list(column.categories)
    keys, wanted_keys = (
        [value_key(text, notation.match_case) for text in texts] for texts in (levels, wanted)
    )
    if truth := next((known for known in TRUTHS if set(keys) <= set(known)), None):
        keys, wanted_keys = [truth[key] for key in keys], [truth.get(key, key) for key in wanted_keys]
    if len(set(keys)) > 2 and not isinstance(positive, list):
        raise _too_many_classes(sheet, name, column, wanted)
    if not wanted and not truth:
        if len(levels) == 1:
            cause = f"{where} has only the class {some(levels)}, and needs two."
            raise InputError(cause, _setting(sheet, "label"))
        cause = f"{where} has the classes {some(levels)}. Say which is positive, "
        if sheet.source.key:
            cause += f"as in `positive: {as_yaml(levels[-1])}`."
        else:
            cause += f"by passing `label == {levels[-1]!r}`."
        rarer = levels[int(2 * (column.codes == 1).sum() <= (column.codes >= 0).sum())]
        raise UnknownPositiveError(cause, _setting(sheet, "positive"), rarer)
    absent = [value for value, key in zip(wanted, wanted_keys, strict=True) if key not in keys]
    if absent and len(set(keys)) > 1:
        cause = f"{where} never holds {some(absent)}. It holds {some(levels)}."
        raise InputError(cause, _setting(sheet, "positive"))
    chosen = np.isin(keys, wanted_keys or ["1"])
    words = " or ".join(level for level, is_positive in zip(levels, chosen, strict=True) if is_positive)
    original = np.where(column.codes < 0, np.nan, column.codes)
    spellings = dict(zip(levels, map(int, chosen), strict=True))
    if isinstance(positive, list) and len(levels) > 2:  # All others are negative, and need no naming.
        spellings = {level: 1 for level in levels if spellings[level]}
    values = np.append(chosen, np.nan)[column.codes]
    return Label("binary", values, original, words, notation=notation, spellings=spellings)


def _ask_for(sheet: Sheet, target: Target) -> str:
    return f"set `target: {target}`" if sheet.source.key else f'pass `target="{target}"`'


def _setting(sheet: Sheet, option: str) -> str:
    return f"data.{option}" if sheet.source.key else "label"


def _too_many_classes(sheet: Sheet, name: str, column: pd.Categorical, wanted: list[str]) -> InputError:
    levels = list(column.categories)
    rarest = int(np.bincount(column.codes[column.codes >= 0]).argmin())
    row = sheet.rows[(column.codes == rarest).argmax()]
    cause = (
        f"{sheet.source.name}, column {quoted(name)} has {len(levels):,} classes, and a binary label "
        f"needs two: {some(levels)}. The rarest is {quoted(levels[rarest])}, first in row {row}."
    )
    if len(levels) <= MAX_CLASSES:
        cause += f" To predict them all, {_ask_for(sheet, 'classes')}."
    if len(levels) > MAX_CLASSES or any(re.search(r"\d", level) for level in levels):
        cause += f" To predict a number, {_ask_for(sheet, 'number')}."
    if sheet.source.key:
        cause += (
            f" To set some against all others, list them: `positive: {as_yaml(wanted or levels[-1:])}`."
            " To leave out rows with a value, add it to `missing`."
        )
        if all(as_number(level) is not None for level in levels):
            cause += f" To cut at a number, write `positive: {{at_least: {levels[len(levels) // 2]}}}`."
    return ManyClassesError(cause, _setting(sheet, "label"))


def _past_the_limit(sheet: Sheet, name: str, count: int) -> InputError:
    cause = (
        f"{sheet.source.name}, column {quoted(name)} has {count:,} classes, and the limit is {MAX_CLASSES}. "
        f"If it holds amounts, {_ask_for(sheet, 'number')}. Otherwise merge its rarer classes."
    )
    return InputError(cause, _setting(sheet, "target"))
