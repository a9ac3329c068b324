"""Features that are the label under other names or on another scale."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from netagg.data.label import Label
from netagg.files.columns import Column, kind_of

_PROBE = 64
FEW_ROWS = 20
_FEW_VALUES = 10


def copies_of_label(features: dict[str, Column], label: Label) -> list[str]:
    forms = [label.values] if np.array_equal(label.values, label.original) else [label.values, label.original]
    copies = {name for form in forms for name in _copies(features, form)}
    return [name for name in features if name in copies]


def _copies(features: dict[str, Column], label: np.ndarray) -> Iterator[str]:
    """A few rows, in the label's order, clear most features. Only the others are sorted whole."""
    probe = np.linspace(0, len(label) - 1, min(_PROBE, len(label))).astype(int)
    probe, levels = probe[np.argsort(label[probe], kind="stable")], len(np.unique(label))
    some = np.reshape([_as_numbers(values[probe]) for values in features.values()], (-1, len(probe)))
    rises, falls, steps = some[:, 1:] > some[:, :-1], some[:, 1:] < some[:, :-1], np.diff(label[probe]) > 0
    follows = np.count_nonzero(np.where(steps, some[:, 1:] == some[:, :-1], rises | falls), axis=1) == 0
    in_step = np.minimum(rises[:, steps].sum(axis=1), falls[:, steps].sum(axis=1)) == 0
    follows &= levels < len(label) or levels == 2
    in_step &= levels >= _FEW_VALUES
    for (name, values), recoded, rescaled in zip(features.items(), follows, in_step, strict=True):
        if (recoded and _recodes(values, label)) or (
            rescaled and kind_of(values) == "number" and _rescales(values, label)
        ):
            yield name


def _as_numbers(values: Column) -> np.ndarray:
    if isinstance(values, np.ndarray) and values.dtype == float:
        return values
    numbers = values.codes if isinstance(values, pd.Categorical) else values
    return np.where(pd.isna(values), np.nan, numbers.astype(float))


def _by_label(values: Column, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A feature's values where it has any, as numbers, and the label, both in the label's order."""
    present = np.flatnonzero(~pd.isna(values))
    order = present[np.argsort(label[present], kind="stable")]
    return _as_numbers(values)[order], label[order]


def _follows(values: Column, label: np.ndarray) -> bool:
    """Whether the feature changes exactly where the label does."""
    numbers, label = _by_label(values, label)
    return bool(np.array_equal(numbers[1:] != numbers[:-1], label[1:] != label[:-1]))


def _recodes(values: Column, label: np.ndarray) -> bool:
    """Whether the two pair off one to one. Values that hardly repeat do so with any others."""
    numbers = _as_numbers(values)[~pd.isna(values)]
    levels = len(np.unique(numbers))
    if levels == 1:  # A mark in the rows of one class, and blanks in the others.
        return len(np.unique(label)) == 2 and _follows(np.asarray(pd.isna(values)), label)
    if len(numbers) < min(len(label), FEW_ROWS) or (levels != 2 and 2 * levels > len(numbers)):
        return False
    return levels == len(np.unique(label[~pd.isna(values)])) and _follows(values, label)


def _in_step(values: Column, label: np.ndarray) -> bool:
    """Whether the two always rise, or always fall, together. Either may have ties from rounding."""
    numbers, label = _by_label(values, label)
    return any((np.diff(each[np.lexsort((each, label))]) >= 0).all() for each in (numbers, -numbers))


def _rescales(values: Column, label: np.ndarray) -> bool:
    """Whether the feature is the label in other units, its logarithm, or the like."""
    numbers, seen = _by_label(values, label)
    levels, own_levels = len(np.unique(numbers)), len(np.unique(seen))
    if len(seen) < FEW_ROWS or min(levels, own_levels) < _FEW_VALUES or not _in_step(values, label):
        return False
    # In rows that are in the label's order, anything that grows with time is in step with it.
    if 0.9 < levels / own_levels < 1 / 0.9 and not _in_step(np.arange(len(label)), label):
        return True
    forms = [seen, *(np.log(seen + shift) for shift in (0, 1) if seen[0] + shift > 0)]
    with np.errstate(all="ignore"):
        return any(np.corrcoef(numbers, form)[0, 1] ** 2 > 0.9999 for form in forms)
