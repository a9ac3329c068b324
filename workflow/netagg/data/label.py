"""A table's label: what its files agree on, whether it can be learnt, and what to say of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from netagg.config.fit import Target
from netagg.data.terms import MIN_ROWS, WITHHELD
from netagg.errors import InputError
from netagg.files.cells import in_order, spell
from netagg.files.levels import value_key
from netagg.files.limits import MAX_CLASSES
from netagg.files.notation import Notation
from netagg.words import counted, first_few, quoted

_LARGEST = 1e100
"""Sums of squares, and their products, must neither overflow nor vanish."""


@dataclass(frozen=True)
class Label:
    """A label column. Both arrays hold NaN where a row has no label."""

    target: Target
    values: np.ndarray
    """1 for the positive class and 0 for the other, or a place among `classes`, or the number."""
    original: np.ndarray
    """A number for each of the column's own values, of which there may be more than `values` tells apart."""
    positive: str = ""
    """The positive class in words."""
    classes: tuple[str, ...] = ()
    unit: str = ""
    notation: Notation = field(default_factory=Notation)
    spellings: Mapping[str, int] = field(default_factory=dict)
    """For two classes, the 1 or 0 of each of the column's levels."""

    def at(self, rows: np.ndarray) -> Self:
        """In the rows of a mask, or at some places. A place of -1 has no label."""
        values, original = (
            each[rows] if rows.dtype == bool else np.append(each, np.nan)[rows]
            for each in (self.values, self.original)
        )
        return replace(self, values=values, original=original)

    def renumbered(self, places: Sequence[int] | np.ndarray, classes: Sequence[str]) -> Self:
        """With each class moved to its place among other `classes`."""
        values = np.append(places, np.nan)[np.nan_to_num(self.values, nan=-1).astype(int)]
        return replace(self, values=values, original=values, classes=tuple(classes))


def agreed_label(holders: Sequence[tuple[str, Label]], ids: np.ndarray) -> Label:
    """The label of the joined rows, from each file that has it."""
    files, labels = [file for file, _ in holders], [label for _, label in holders]
    if len(labels) == 1:
        return labels[0]
    if len(units := {label.unit: file for file, label in holders if label.unit}) > 1:
        seen = " and ".join(f"in {quoted(unit)} in {file}" for unit, file in units.items())
        raise InputError(f"the label is {seen}. Give it one unit, or drop it from one file.", "data.label")
    if labels[0].target == "classes":
        labels = on_shared_classes(labels)
    values, original = np.full((2, len(ids)), np.nan)
    for file, own in zip(files, labels, strict=True):
        # A file may hold its numbers in single precision.
        if (clash := np.abs(own.values - values) > 1e-7 * np.abs(values)).any():
            first = int(clash.argmax())
            giver = next(other for other, label in holders if not np.isnan(label.values[first]))
            cause = (
                f"{giver} and {file} disagree on the label for {counted(int(clash.sum()), 'id')}, "
                f"such as {quoted(ids[first])}. Correct them, or drop the column from the wrong file."
            )
            raise InputError(cause, "data.label")
        new = np.isnan(values)
        values[new], original[new] = own.values[new], own.original[new]
    positive = next((label.positive for label in labels if label.positive), "")
    spellings = {text: value for label in reversed(labels) for text, value in label.spellings.items()}
    agreed = replace(labels[0], values=values, original=original, spellings=spellings)
    return replace(agreed, positive=positive, unit=next(iter(units), ""))


def on_shared_classes(labels: list[Label]) -> list[Label]:
    """Files may spell a class differently, or lack some. The first spelling is kept."""
    exact = any(len(set(map(value_key, label.classes))) < len(label.classes) for label in labels)
    key = str if exact else value_key
    names = {key(name): name for label in reversed(labels) for name in label.classes}
    classes = labels[0].classes if len(names) == len(labels[0].classes) else in_order(names.values())
    return [
        label.renumbered([classes.index(names[key(name)]) for name in label.classes], classes)
        for label in labels
    ]


def settled(label: Label, name: str, key: str) -> Label:
    """The label of rows that all have one, less the classes that none has. It must vary."""
    values, rows = label.values, f"all {len(label.values):,} rows"
    if not len(values):
        raise InputError(f"no row has a value in the label {quoted(name)}.", key)
    if label.target == "classes":
        seen = np.bincount(values.astype(int), minlength=len(label.classes)) > 0
        label = label.renumbered(np.cumsum(seen) - 1, np.array(label.classes, object)[seen].tolist())
    if values.min() == values.max():
        if label.target == "number":
            cause = f"is {spell(values[0])} in {rows}, so there is nothing to predict"
        elif label.target == "classes":
            cause = f"needs two classes or more, but {rows} are {quoted(label.classes[0])}"
        else:
            side = f"positive ({label.positive})" if values[0] else "negative"
            cause = f"needs two classes, but {rows} are {side}"
    elif len(label.classes) > MAX_CLASSES:
        cause = f"has {len(label.classes):,} classes in all its files, and the limit is {MAX_CLASSES}"
    elif not 1 / _LARGEST < (largest := np.abs(values).max()) < _LARGEST:
        cause = f"reaches {largest:.3g} in size, which is past the limits of 1e-100 and 1e100. Rescale it"
    else:
        return label
    raise InputError(f"the label {quoted(name)} {cause}.", key)


def describe_label(label: Label, name: str) -> str:
    """Of a settled label. A number's own values stay out of it, since one row can show in them."""
    if label.target == "binary":
        rows = counted(int(label.values.sum()), "row")
        return f"The positive class is where {name} is {label.positive}: {rows} ({label.values.mean():.1%})."
    if label.target == "number":
        unit = ", with 12% read as 0.12" if label.unit == "%" else label.unit and f", in {label.unit}"
        return f"The label {name} is a number{unit}."
    return f"The label {name} has {len(label.classes)} classes."


def is_rare(training: np.ndarray, classes: int) -> np.ndarray:
    """For each class, whether it has too few training rows to be named in what is shared."""
    return np.bincount(training.astype(int), minlength=classes) < MIN_ROWS


def describe_classes(classes: Sequence[str], label: np.ndarray, training: np.ndarray) -> list[str]:
    """Beside a rare class, the others go uncounted, since their counts would give its own."""
    if not classes:
        return []
    rare = is_rare(training, len(classes))
    listed = [
        WITHHELD if hidden else name if rare.any() else f"{name} ({counted(count, 'row')})"
        for name, count, hidden in zip(classes, np.bincount(label.astype(int)).tolist(), rare, strict=True)
    ]
    reason = f" A class with fewer than {MIN_ROWS} training rows is not named." if rare.any() else ""
    return [f"The classes are: {first_few(listed)}. Logits are against the first.{reason}"]
