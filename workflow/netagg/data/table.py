"""From a study's `data` block, or a DataFrame, to typed features and a 0/1 label."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.table import StatsmodelsData, TableData
from netagg.data.ids import join
from netagg.data.label import Label, check_two_classes, copies_of_label, read_label
from netagg.data.parties import parties_of
from netagg.data.parts import Part, check_names, read_part
from netagg.data.screen import NotAFeatureError, read_feature
from netagg.errors import InputError
from netagg.files.cells import spell, yaml_list
from netagg.files.columns import Column, count_missing
from netagg.files.levels import places_among
from netagg.files.limits import MAX_COLUMNS
from netagg.files.notation import Notation
from netagg.files.typed import frame_sheet
from netagg.words import counted, quoted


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
    notes: dict[str, Any]
    """Facts for `describe_notes`. They hold no paths and no row's values."""
    notations: dict[str, Notation]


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
    notes = summarise(features, notations, classes, label_name, label.positive)
    notes["unlabelled"] = int((~labelled).sum()) + sum(part.counts.pop("unlabelled") for part in parts)
    notes["files"] = [part.counts | {"matched": len(rows)} for part in parts]
    frame = pd.DataFrame(features, copy=False)
    return Table(frame, classes.astype(np.int8), rows[labelled], held, label_name, notes, notations)


def table_from_frame(features: pd.DataFrame, label: Any) -> Table:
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
    read = read_label(frame_sheet(pd.DataFrame({name: label}), "the label"), name, Notation(), None)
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
    notes = summarise(typed, notations, classes, name, read.positive) | {
        "unlabelled": int((~labelled).sum()),
        "files": [],
    }
    frame = pd.DataFrame(typed, index=pd.RangeIndex(len(classes)), copy=False)
    return Table(frame, classes.astype(np.int8), sheet.rows, {}, name, notes, notations)


def _in_own_order(values: pd.Categorical, categories: pd.Index, notation: Notation) -> pd.Categorical:
    """The order of a caller's categories decides the reference level."""
    ranks = places_among(values.categories, [*map(spell, categories.array)], bool(notation.match_case))
    return values.reorder_categories(values.categories[np.argsort(ranks, kind="stable")])


def summarise(
    features: dict[str, Column],
    notations: dict[str, Notation],
    classes: np.ndarray,
    label: str,
    positive: str,
) -> dict[str, Any]:
    """The notes that any table has."""
    return {
        "label": label,
        "positive": positive,
        "rows": len(classes),
        "positives": int(classes.sum()),
        "features": len(features),
        "text": [name for name, each in notations.items() if each.kind == "text"],
        "dates": [name for name, each in notations.items() if each.kind == "date"],
        "case_matched": [name for name, each in notations.items() if each.match_case],
        "case_ignored": [name for name, each in notations.items() if each.match_case is False],
        "missing": count_missing(features),
    }


def _agreed_label(parts: list[Part], places: list[np.ndarray], rows: np.ndarray) -> Label:
    """The label of the joined rows, from whichever files have it."""
    holders = [
        (part.file, part.label, place) for part, place in zip(parts, places, strict=True) if part.label
    ]
    classes, original = np.full(len(rows), np.nan), np.full(len(rows), np.nan)
    giver = np.zeros(len(rows), int)
    for number, (file, label, place) in enumerate(holders):
        own = label.classes[place]
        if (clash := own == 1 - classes).any():
            first = int(clash.argmax())
            cause = (
                f"{holders[giver[first]][0]} and {file} disagree on the label for "
                f"{counted(int(clash.sum()), 'id')}, "
                f"such as {quoted(rows[first])}. Correct them, or drop the column from the wrong file."
            )
            raise InputError(cause, "data.label")
        new = np.isnan(classes)
        classes[new], original[new], giver[new] = own[new], label.original[place][new], number
    return Label(classes, original, next((label.positive for _, label, _ in holders if label.positive), ""))


_COPY = "it is the label, or a recoded copy of it"


def _listing(suspects: dict[str, str]) -> str:
    lines = [f"  {quoted(name)}: {reason}" for name, reason in suspects.items()]
    return "\n".join(["these columns should not be features:", *lines])


def _check_features(parts: list[Part], copies: list[str], dropped: list[str]) -> None:
    """Name every column that cannot be used in one message, so that one edit of the config is enough."""
    suspects = {name: reason for part in parts for name, reason in part.suspects.items()}
    errors = [error for part in parts for error in part.errors]
    others = [str(error) for error in errors[:10]] + [f"... and {len(errors) - 10:,} more columns."] * (
        len(errors) > 10
    )
    if suspects or copies:
        listed = suspects | dict.fromkeys(copies, _COPY)
        lines = [
            _listing(listed),
            "To leave them out, put this line under `data`:",
            f"  drop: {yaml_list([*dropped, *listed])}",
        ]
        if suspects:
            lines.append(
                "Name an id with `id`. To keep a real feature, list it under `numeric` or `categorical`."
            )
        raise SuspectColumnsError("\n".join(lines + others), list(listed))
    if errors:
        raise InputError("\n".join([errors[0].cause, *others[1:]]), errors[0].key)
