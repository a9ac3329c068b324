"""From a study's `data` block, or a DataFrame, to typed features and a 0/1 label."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.fit import Target
from netagg.config.table import LabelOptions, StatsmodelsData, TableData
from netagg.data.ids import join
from netagg.data.label import Label, check_two_classes, read_label
from netagg.data.notes import describe_columns, describe_files, describe_missing
from netagg.data.parties import parties_of
from netagg.data.parts import Part, check_names, read_part
from netagg.data.screen import NotAFeatureError, copies_of_label, read_feature
from netagg.errors import InputError
from netagg.files.cells import spell
from netagg.files.columns import Column, count_missing
from netagg.files.levels import places_among
from netagg.files.limits import MAX_COLUMNS
from netagg.files.notation import Notation
from netagg.files.typed import frame_sheet
from netagg.words import as_yaml, counted, first_lines, quoted

_COPY = "it is the label, or a recoded copy of it"


@dataclass(frozen=True)
class Table:
    """Labelled rows, ready to be split and encoded."""

    features: pd.DataFrame
    """Columns of float64, dates or categories. Missing values are still missing."""
    label: np.ndarray
    rows: np.ndarray
    """Each row's id as text, or else its 0-based position among the data rows."""
    parties: dict[str, list[str]]
    label_name: str
    notes: list[str]
    """Sentences on how it was read. They hold no paths and no row's values."""
    notations: dict[str, Notation]
    target: Target = "binary"
    classes: tuple[str, ...] = ()


class SuspectColumnsError(InputError):
    """Columns that should not be features. `columns` lists them for `drop`."""

    def __init__(self, cause: str, columns: list[str]) -> None:
        super().__init__(cause, "data.drop")
        self.columns = columns


def load_table(settings: TableData | StatsmodelsData) -> Table:
    """Read, type and join a study's files."""
    parties = parties_of(settings)
    owner, _, bare = settings.label.partition(".")
    label_name = bare if bare and owner in settings.party_names() else settings.label
    parts: list[Part] = []
    for party in parties:
        parts.append(read_part(party, settings, label_name, alone=len(parties) == 1))
        if (count := sum(len(part.features) for part in parts)) > MAX_COLUMNS:
            raise InputError(
                f"the files have {count:,} columns or more, and the limit is {MAX_COLUMNS:,}.", "data.path"
            )
    check_names(parts, settings, label_name)

    if ids := [part.ids for part in parts if part.ids]:
        joined = join(ids, settings.id_match if isinstance(settings, TableData) else None)
        rows, places = joined.ids, joined.places
    else:
        rows, places = parts[0].positions, [np.arange(len(parts[0].positions))]
    label = _agreed_label(parts, places, rows)
    labelled = ~np.isnan(label.classes)
    classes = label.classes[labelled]
    label_name = next(part.label_name for part in parts if part.label)
    check_two_classes(classes, label_name, label.positive, "data.label")

    held = {part.party.name: list(part.features) for part in parts if part.party.name}
    features: dict[str, Column] = {}
    for part, place in zip(parts, places, strict=True):
        place = place[labelled]
        for name in list(part.features):  # One column at a time, so that no table is held twice.
            features[name] = part.features.pop(name)[place]
            pa.default_memory_pool().release_unused()  # Arrow would keep the old column's memory for itself.
    _check_features(parts, copies_of_label(features, classes, label.original[labelled]), settings.drop)
    if not features:
        raise InputError("no column is left to use as a feature.", "data.drop")

    notations = {name: notation for part in parts for name, notation in part.notations.items()}
    unlabelled = int((~labelled).sum()) + sum(part.unlabelled for part in parts)
    notes = describe_files([part.counts for part in parts], len(rows))
    notes += _describe(features, notations, classes, f"{label_name} is {label.positive}", unlabelled)
    frame = pd.DataFrame(features, copy=False)
    return Table(
        frame, classes, rows[labelled], held, label_name, notes, notations, settings.target, label.names
    )


def table_from_frame(features: pd.DataFrame, label: Any, target: Target = "binary") -> Table:
    """A table from Python objects, by the rules for files. Rows stay in order, less those without a label."""
    sheet = frame_sheet(features)
    if isinstance(label, pd.Series) and not label.index.equals(features.index):
        cause = "its index is not that of the features. Align them, as with `label.loc[features.index]`."
        raise InputError(cause, "label")
    if np.ndim(label) != 1 or len(label) != len(features):
        raise InputError(
            f"needs one value for each of {len(features):,} rows, but has shape {np.shape(label)}.", "label"
        )
    name = "label" if getattr(label, "name", None) is None else str(label.name)
    read = read_label(
        frame_sheet(pd.DataFrame({name: label}), "the label"), name, Notation(), LabelOptions(target=target)
    )
    labelled = ~np.isnan(read.classes)
    classes = read.classes[labelled]
    check_two_classes(classes, name, read.positive, "label")

    sheet = sheet.where(labelled)
    shared = sheet.notation()
    typed: dict[str, Column] = {}
    notations, suspects = {}, {}
    for column, dtype in zip(sheet.columns, features.dtypes, strict=True):
        categorical = isinstance(dtype, pd.CategoricalDtype)
        try:
            asked = replace(shared, kind="text") if categorical else shared
            typed[column], notations[column] = read_feature(sheet, column, asked, counters=True)
        except NotAFeatureError as reason:
            suspects[column] = str(reason)
        else:
            if categorical:
                typed[column] = _in_own_order(typed[column], dtype.categories, notations[column])
    suspects |= dict.fromkeys(copies_of_label(typed, classes), _COPY)
    if suspects:
        advice = f"Leave them out with `features.drop(columns={list(suspects)})`."
        raise InputError(f"{_listing(suspects)}\n{advice}", "features")
    notes = _describe(typed, notations, classes, f"{name} is {read.positive}", int((~labelled).sum()))
    frame = pd.DataFrame(typed, index=pd.RangeIndex(len(classes)), copy=False)
    return Table(frame, classes, sheet.rows, {}, name, notes, notations, target, read.names)


def _in_own_order(values: pd.Categorical, categories: pd.Index, notation: Notation) -> pd.Categorical:
    """The order of a caller's categories decides the reference level."""
    ranks = places_among(values.categories, [*map(spell, categories.array)], bool(notation.match_case))
    return values.reorder_categories(values.categories[np.argsort(ranks, kind="stable")])


def _describe(
    features: dict[str, Column], notations: dict[str, Notation], label: np.ndarray, where: str, left_out: int
) -> list[str]:
    """The notes that any table has. `where` says which rows are positive."""
    sentences = [f"Left out for having no label: {counted(left_out, 'row')}."] if left_out else []
    sentences.append(
        f"The table has {counted(len(label), 'row')} and {counted(len(features), 'feature')}. "
        f"The positive class is where {where}: {counted(int(label.sum()), 'row')} ({label.mean():.1%})."
    )
    return sentences + describe_columns(notations) + describe_missing(count_missing(features))


def _agreed_label(parts: list[Part], places: list[np.ndarray], rows: np.ndarray) -> Label:
    """The label of the joined rows, from whichever files have it."""
    holders = [
        (part.file, part.label.at(place)) for part, place in zip(parts, places, strict=True) if part.label
    ]
    classes, original = np.full(len(rows), np.nan), np.full(len(rows), np.nan)
    for file, own in holders:
        if (clash := own.classes == 1 - classes).any():
            first = int(clash.argmax())
            giver = next(other for other, label in holders if not np.isnan(label.classes[first]))
            cause = (
                f"{giver} and {file} disagree on the label for {counted(int(clash.sum()), 'id')}, "
                f"such as {quoted(rows[first])}. Correct them, or drop the column from the wrong file."
            )
            raise InputError(cause, "data.label")
        new = np.isnan(classes)
        classes[new], original[new] = own.classes[new], own.original[new]
    return Label(
        classes,
        original,
        next((label.positive for _, label in holders if label.positive), ""),
        holders[0][1].names,
    )


def _listing(suspects: dict[str, str]) -> str:
    lines = [f"  {quoted(name)}: {reason}" for name, reason in suspects.items()]
    return "\n".join(["these columns should not be features:", *lines])


def _check_features(parts: list[Part], copies: list[str], dropped: list[str]) -> None:
    """Name every column that cannot be used in one message, so that one edit of the config is enough."""
    suspects = {name: reason for part in parts for name, reason in part.suspects.items()}
    errors = [error for part in parts for error in part.errors]
    others = first_lines([str(error) for error in errors], 10, " columns.")
    if suspects or copies:
        listed = suspects | dict.fromkeys(copies, _COPY)
        lines = [
            _listing(listed),
            "To leave them out, put this line under `data`:",
            f"  drop: {as_yaml([*dropped, *listed])}",
        ]
        if suspects:
            lines.append(
                "Name an id with `id`. To keep a real feature, list it under `numeric` or `categorical`."
            )
        raise SuspectColumnsError("\n".join(lines + others), list(listed))
    if errors:
        raise InputError("\n".join([errors[0].cause, *others[1:]]), errors[0].key)
