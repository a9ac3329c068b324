"""The label: from a column of two classes to 0 and 1."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.table import LabelOptions, PositiveClass, Threshold
from netagg.errors import InputError
from netagg.files.cells import NONE, as_number, fold, spell
from netagg.files.columns import TooManyLevelsError, read_column, read_levels
from netagg.files.notation import Notation
from netagg.files.sheet import Sheet
from netagg.words import as_yaml, quoted, some

_TRUTHS = (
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


@dataclass(frozen=True)
class Label:
    """A label column. Both arrays hold NaN where a row has no label."""

    classes: np.ndarray
    """1 for the positive class and 0 for the other, or a place among `names`, or the number."""
    original: np.ndarray
    """A number for each of the column's own values, of which there may be more than two."""
    positive: str
    """The positive class in words."""
    names: tuple[str, ...] = ()
    """For `target: classes`."""

    def at(self, rows: np.ndarray) -> "Label":
        return replace(self, classes=self.classes[rows], original=self.original[rows])


def read_label(sheet: Sheet, name: str, asked: Notation, options: LabelOptions) -> Label:
    """The label in a column."""
    if options.target == "number":
        values = read_column(sheet, name, replace(asked, kind="number")).values
        return Label(values, values, "")
    if options.target == "classes":
        column = read_levels(sheet, name, asked, limited=True, declared=False).values
        assert isinstance(column, pd.Categorical)
        codes = np.where(column.codes < 0, np.nan, column.codes)
        return Label(codes, codes, "", tuple(column.categories))
    return _read_two_classes(sheet, name, asked, options.positive)


def _read_two_classes(sheet: Sheet, name: str, asked: Notation, positive: PositiveClass) -> Label:
    """0/1, -1/1, true/false and yes/no need no `positive`."""
    if isinstance(positive, Threshold):
        values = read_column(sheet, name, replace(asked, kind="number")).values
        classes = np.where(np.isnan(values), np.nan, values >= positive.at_least)
        return Label(classes, values, f"at least {spell(positive.at_least)}")
    if positive is None and pa.types.is_integer(sheet.columns[name].type):  # The usual case in a DataFrame.
        values = np.asarray(sheet.columns[name], dtype=float)
        if ((values == 0) | (values == 1)).all() and not sheet.source.options.missing:
            return Label(values, values, "1")
    where = f"{sheet.source.name}, column {quoted(name)}"
    try:
        column, notation = read_levels(sheet, name, asked, limited=True, declared=False)
    except TooManyLevelsError as error:
        cause = f"{where} should have two classes but has {error}."
        advice = " To cut at a number, write `positive: {at_least: NUMBER}`." if sheet.source.key else ""
        raise InputError(cause + advice, _setting(sheet, "label")) from None
    assert isinstance(column, pd.Categorical)
    wanted = [positive] if isinstance(positive, str) else positive or []
    if len(column.categories) > 2 and NONE not in map(fold, wanted):
        column = column.remove_categories([level for level in column.categories if fold(level) == NONE])
    levels = list(column.categories)
    keys, wanted_keys = ([_key(text, notation.match_case) for text in texts] for texts in (levels, wanted))
    if truth := next((known for known in _TRUTHS if set(keys) <= set(known)), None):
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
    return Label(np.append(chosen, np.nan)[column.codes], original, words)


def _key(text: str, match_case: bool | None) -> str:
    number = as_number(text)
    return fold(text, match_case) if number is None else f"{number.normalize():f}"


def _setting(sheet: Sheet, option: str) -> str:
    return f"data.{option}" if sheet.source.key else "label"


def _too_many_classes(sheet: Sheet, name: str, column: pd.Categorical, wanted: list[str]) -> InputError:
    levels = list(column.categories)
    rarest = int(np.bincount(column.codes[column.codes >= 0]).argmin())
    row = sheet.rows[(column.codes == rarest).argmax()]
    cause = (
        f"{sheet.source.name}, column {quoted(name)} has {len(levels):,} classes, and a label needs two: "
        f"{some(levels)}. The rarest is {quoted(levels[rarest])}, first in row {row}."
    )
    if sheet.source.key:
        cause += (
            f" To set some against all others, list them: `positive: {as_yaml(wanted or levels[-1:])}`."
            " To leave out rows with a value, add it to `missing`."
        )
        if all(as_number(level) is not None for level in levels):
            cause += f" To cut at a number, write `positive: {{at_least: {levels[len(levels) // 2]}}}`."
    return ManyClassesError(cause, _setting(sheet, "label"))


def check_two_classes(classes: np.ndarray, name: str, positive: str, key: str) -> None:
    """Refuse labelled rows that are all of one class."""
    if not len(classes):
        raise InputError(f"no row has a value in the label {quoted(name)}.", key)
    if classes.min() == classes.max():
        side = f"positive ({positive})" if classes[0] else "negative"
        cause = f"the label {quoted(name)} needs two classes, but all {len(classes):,} rows are {side}."
        raise InputError(cause, key)
