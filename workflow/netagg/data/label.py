"""The label: from a column of two classes to 0 and 1, and features that merely repeat it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.table import PositiveClass, Threshold
from netagg.errors import InputError
from netagg.files.cells import NONE, as_number, fold, spell, yaml_list, yaml_text
from netagg.files.columns import Column, TooManyLevelsError, kind_of, read_column, read_levels
from netagg.files.notation import Notation
from netagg.files.sheet import Sheet
from netagg.words import quoted, some

_TRUTH = dict.fromkeys(["1", "true", "yes", "t", "y"], "1") | dict.fromkeys(
    ["0", "false", "no", "f", "n"], "0"
)
_SIGNS = (
    {"1": "1", "-1": "0"},
    {"+": "1", "-": "0"},
    {"pos": "1", "neg": "0"},
    {"positive": "1", "negative": "0"},
)
_PROBE = 64
_FEW_ROWS = 20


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
    """1 for the positive class and 0 for the other."""
    original: np.ndarray
    """A number for each of the column's own values, of which there may be more than two."""
    positive: str
    """The positive class in words."""


def read_label(sheet: Sheet, name: str, asked: Notation, positive: PositiveClass) -> Label:
    """The label in a column. 0/1, -1/1, true/false and yes/no need no `positive`."""
    if isinstance(positive, Threshold):
        values = read_column(sheet, name, replace(asked, kind="number")).values
        classes = np.where(np.isnan(values), np.nan, values >= positive.at_least)
        return Label(classes, values, f"at least {spell(positive.at_least)}")
    if positive is None and pa.types.is_integer(sheet.columns[name].type):  # The usual case in a DataFrame.
        values = np.asarray(sheet.columns[name], dtype=float)
        if ((values == 0) | (values == 1)).all() and not sheet.source.options.missing:
            return Label(values, values, "1")
    try:
        column, notation = read_levels(sheet, name, asked, limited=True, declared=False)
    except TooManyLevelsError as error:
        cause = f"{sheet.source.name}, column {quoted(name)} should have two classes but has {error}."
        advice = " To cut at a number, write `positive: {at_least: NUMBER}`." if sheet.source.key else ""
        raise InputError(cause + advice, _setting(sheet, "label")) from None
    assert isinstance(column, pd.Categorical)
    wanted = [positive] if isinstance(positive, str) else positive or []
    if len(column.categories) > 2 and NONE not in map(fold, wanted):
        column = column.remove_categories([level for level in column.categories if fold(level) == NONE])
    levels = list(column.categories)
    keys, wanted_keys = ([_key(text, notation.match_case) for text in texts] for texts in (levels, wanted))
    if truth := next((known for known in (_TRUTH, *_SIGNS) if set(keys) <= set(known)), None):
        keys, wanted_keys = [truth[key] for key in keys], [truth.get(key, key) for key in wanted_keys]
    if len(set(keys)) > 2 and not isinstance(positive, list):
        raise _too_many_classes(sheet, name, column, wanted)
    where = f"{sheet.source.name}, column {quoted(name)}"
    if not wanted and not truth:
        if len(levels) == 1:
            raise InputError(
                f"{where} has only the class {some(levels)}, and needs two.", _setting(sheet, "label")
            )
        cause = f"{where} has the classes {some(levels)}. Say which is positive, "
        if sheet.source.key:
            cause += f"as in `positive: {yaml_text(levels[-1])}`."
        else:
            cause += f"by passing `label == {levels[-1]!r}`."
        rarer = levels[int(2 * (column.codes == 1).sum() <= (column.codes >= 0).sum())]
        raise UnknownPositiveError(cause, _setting(sheet, "positive"), rarer)
    absent = [value for value, key in zip(wanted, wanted_keys, strict=True) if key not in keys]
    if absent and len(set(keys)) > 1:
        raise InputError(
            f"{where} never holds {some(absent)}. It holds {some(levels)}.", _setting(sheet, "positive")
        )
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
            f" To set some against all others, list them: `positive: {yaml_list(wanted or levels[-1:])}`."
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


def copies_of_label(features: dict[str, Column], *labels: np.ndarray) -> list[str]:
    """The features that are one of `labels` under other names or on another scale."""
    probe = np.linspace(0, len(labels[0]) - 1, min(_PROBE, len(labels[0]))).astype(int)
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
    if (
        len(seen) < min(len(label), _FEW_ROWS)
        or levels != len(np.unique(seen))
        or not _follows(values, label)
    ):
        return False
    # Values that hardly repeat pair off with any others, so those must also rise or fall together.
    steps = np.diff(numbers)
    in_step = kind_of(values) != "text" and bool((steps >= 0).all() or (steps <= 0).all())
    return levels == 2 or 2 * levels <= len(seen) or in_step
