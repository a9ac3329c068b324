"""From a study's `data` block, or a DataFrame, to typed features and a label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.fit import Target
from netagg.config.split import AT_RANDOM, Split
from netagg.config.table import FileOptions, LabelOptions, PositiveClass, StatsmodelsData, TableData
from netagg.data.copies import copies_of_label
from netagg.data.design import Labelling
from netagg.data.ids import join
from netagg.data.label import Label, agreed_label, describe_label, settled
from netagg.data.notes import describe_columns, describe_files, describe_missing, own_missing
from netagg.data.overlap import absent_rows, copies_where_present, describe_selection
from netagg.data.parties import Party, parties_of
from netagg.data.parts import LISTS, Part, bare_name, check_names, notations_asked, read_part
from netagg.data.read_label import read_label
from netagg.data.screen import NotAFeatureError, read_feature
from netagg.data.split_column import read_groups, read_times, settle
from netagg.errors import InputError
from netagg.files.columns import Column, at_rows, count_missing
from netagg.files.levels import in_own_order
from netagg.files.limits import MAX_COLUMNS
from netagg.files.notation import Notation
from netagg.files.typed import frame_sheet
from netagg.threads import spread
from netagg.words import as_yaml, counted, first_lines, quoted, suggestion

_COPY = "it is the label, or a recoded copy of it"


@dataclass(frozen=True)
class Table:
    """Labelled rows, ready to be split and encoded."""

    features: dict[str, Column]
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
    split: Split = AT_RANDOM
    split_codes: np.ndarray | None = None
    """Each row's group, or the rank of its time."""
    absent: dict[str, np.ndarray] = field(default_factory=dict)
    """For each party that lacks some of the rows, which they are."""
    selection: str = ""
    """As in `Design`, and so is `labelling`, which still lacks its means."""
    labelling: Labelling = field(default_factory=Labelling)


class SuspectColumnsError(InputError):
    """Columns that should not be features. `columns` lists them for `drop`, and `codes` those of them that
    could be `categorical` instead."""

    def __init__(self, cause: str, columns: list[str], codes: list[str]) -> None:
        super().__init__(cause, "data.drop")
        self.columns, self.codes = columns, codes


def load_table(settings: TableData | StatsmodelsData, pools: bool = False, split: Split = AT_RANDOM) -> Table:
    """Read, type and join a study's files. `pools` is `Fit.pools_levels`."""
    parties = parties_of(settings)
    label_name = bare_name(settings.label, settings)
    parts: list[Part] = []
    alone = len(parties) == 1
    for read in spread(lambda party: read_part(party, settings, label_name, alone, pools, split), parties):
        parts.append(read)
        if (count := sum(len(part.features) for part in parts)) > MAX_COLUMNS:
            raise InputError(
                f"the files have {count:,} columns or more, and the limit is {MAX_COLUMNS:,}.", "data.path"
            )
    check_names(parts, settings, label_name, split)

    if ids := [part.ids for part in parts if part.ids]:
        joined = join(ids, settings, [index for index, part in enumerate(parts) if part.label])
        rows, places = joined.ids, joined.places
    else:
        rows, places = parts[0].positions, [np.arange(len(parts[0].positions))]
    table = joined_table(parts, rows, places, settings.drop, split)
    if not table.features:
        raise InputError("no column is left to use as a feature.", "data.drop")
    return table


def joined_table(
    parts: list[Part], rows: np.ndarray, places: list[np.ndarray], dropped: list[str], split: Split
) -> Table:
    """The labelled ones among the `rows`, which are at `places` in the parts. It uses their features up."""
    holders = [
        (part.file, part.label.at(place)) for part, place in zip(parts, places, strict=True) if part.label
    ]
    read, label_name = agreed_label(holders, rows), next(part.label_name for part in parts if part.label)
    labelled = ~np.isnan(read.values)
    codes, kept, lacking = settle(split, [part.split_on for part in parts], places, labelled)
    label = settled(read.at(kept), label_name, "data.label")

    for part, place in zip(parts, places, strict=True):
        part.counts.absent = int((place < 0).sum())
    absent = absent_rows(parts, [place[kept] for place in places], label)
    held = {part.party.name: list(part.features) for part in parts if part.party.name}
    features: dict[str, Column] = {}
    for part, place in zip(parts, places, strict=True):
        place = place[kept]
        for name in list(part.features):  # One column at a time, so that no table is held twice.
            features[name] = at_rows(part.features.pop(name), place)
    pa.default_memory_pool().release_unused()  # Arrow would keep the old columns' memory for itself.
    check_features(parts, copies_where_present(features, label, held, absent), dropped)

    notations = {name: notation for part in parts for name, notation in part.notations.items()}
    unlabelled = int((~labelled).sum()) + sum(part.unlabelled for part in parts)
    notes = describe_files([part.counts for part in parts], len(rows))
    notes += lacking
    if lost := len(read.classes) - len(label.classes):
        notes.append(f"No joined row has {lost} of the label's {len(read.classes)} classes.")
    notes += _describe(features, notations, label, label_name, unlabelled, absent)
    return Table(
        features,
        label.values,
        rows[kept],
        held,
        label_name,
        notes,
        notations,
        label.target,
        label.classes,
        split,
        codes,
        absent=absent,
        selection=describe_selection(parts, places, label),
        labelling=_labelling(label, {part.party.name: part.label for part in parts if part.label}, split),
    )


def _labelling(label: Label, holders: Mapping[str, Label], split: Split) -> Labelling:
    spellings = {name: place for place, name in enumerate(label.classes)} or dict(label.spellings)
    notations = {party: own.notation._asdict() for party, own in holders.items()}
    return Labelling(notations, spellings, group=split.column if split.by == "group" else None)


def table_from_frame(
    features: pd.DataFrame,
    label: Any,
    target: Target = "binary",
    pools: bool = False,
    plain: bool = False,
    positive: PositiveClass = None,
    split: Split = AT_RANDOM,
    options: FileOptions | None = None,
) -> Table:
    """A table from Python objects, by the rules for files. Rows stay in order, less those without a label.

    In a `plain` one, as from an array, numbers are never dates, ids or copies of the label.
    """
    party = Party("", None, options := options or FileOptions(), options)
    sheet = frame_sheet(features, options=options)
    if isinstance(label, pd.Series) and not label.index.equals(features.index):
        cause = "its index is not that of the features. Align them, as with `label.loc[features.index]`."
        raise InputError(cause, "label")
    if np.ndim(label) != 1 or len(label) != len(features):
        raise InputError(
            f"needs one value for each of {len(features):,} rows, but has shape {np.shape(label)}.", "label"
        )
    name = "label" if getattr(label, "name", None) is None else str(label.name)
    cells = frame_sheet(pd.DataFrame({name: label}), "the label")
    read = read_label(
        cells, name, Notation(missing=options.missing), LabelOptions(target=target, positive=positive)
    )
    labelled = ~np.isnan(read.values)
    kinds = dict(zip(sheet.columns, features.dtypes, strict=True))
    lists = {f"columns.{key}": getattr(options, key) for key in LISTS}
    for key, listed in (lists | {"split.column": [split.column] if split.column else []}).items():
        if unknown := [column for column in listed if not sheet.find(column)]:
            raise InputError(f"there is no column {quoted(unknown[0])}. {suggestion(unknown[0], kinds)}", key)
    split_on = {}
    if split.column and (column := sheet.find(split.column)):
        reader = read_times if split.by == "time" else read_groups
        split_on[column] = reader(sheet, column, sheet.notation())
        del kinds[column]
    codes, kept, lacking = settle(split, [split_on], [np.arange(len(labelled))], labelled)
    read = settled(read.at(kept), name, "label")

    sheet = sheet.where(kept)
    asked_of = notations_asked(party, sheet)
    typed: dict[str, Column] = {}
    notations, suspects = {}, {}
    for column, dtype in kinds.items():
        asked = asked_of(column)
        categorical = isinstance(dtype, pd.CategoricalDtype) and asked.kind != "number"
        try:
            asked = asked._replace(kind="text") if categorical else asked
            asked = asked._replace(kind="number") if plain and dtype.kind in "fiub" else asked
            typed[column], notations[column] = read_feature(sheet, column, asked, pools, counters=True)
        except NotAFeatureError as reason:
            suspects[column] = str(reason)
        else:
            if categorical:
                typed[column] = in_own_order(typed[column], sheet.columns[column], notations[column])
    suspects |= {} if plain else dict.fromkeys(copies_of_label(typed, read), _COPY)
    if suspects:
        advice = f"Leave them out with `features.drop(columns={list(suspects)})`."
        raise InputError(f"{_listing(suspects)}\n{advice}", "features")
    notes = lacking + _describe(typed, notations, read, name, int((~labelled).sum()), {})
    table = Table(typed, read.values, sheet.rows, {}, name, notes, notations, target, read.classes)
    return replace(table, split=split, split_codes=codes, labelling=_labelling(read, {"": read}, split))


def _describe(
    features: dict[str, Column],
    notations: dict[str, Notation],
    label: Label,
    name: str,
    left_out: int,
    absent: Mapping[str, np.ndarray],
) -> list[str]:
    """The notes that any table has."""
    sentences = [f"Left out for having no label: {counted(left_out, 'row')}."] if left_out else []
    size = f"The table has {counted(len(label.values), 'row')} and {counted(len(features), 'feature')}."
    sentences.append(f"{size} {describe_label(label, name)}")
    missing = own_missing(count_missing(features), {party: int(rows.sum()) for party, rows in absent.items()})
    return sentences + describe_columns(notations) + describe_missing(missing)


def _listing(suspects: dict[str, str]) -> str:
    lines = [f"  {quoted(name)}: {reason}" for name, reason in suspects.items()]
    return "\n".join(["these columns should not be features:", *lines])


def check_features(parts: list[Part], copies: list[str], dropped: list[str]) -> None:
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
        raise SuspectColumnsError(
            "\n".join(lines + others), list(listed), [name for part in parts for name in part.codes]
        )
    if errors:
        raise InputError("\n".join([errors[0].cause, *others[1:]]), errors[0].key)
