"""One file of a table, sorted into its ids, its label and its features."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.split import Split
from netagg.config.table import StatsmodelsData, TableData
from netagg.data.ids import Ids, read_ids
from netagg.data.label import Label
from netagg.data.notes import FileCounts
from netagg.data.parties import Party
from netagg.data.read_label import read_label
from netagg.data.screen import CodesError, NotAFeatureError, read_feature
from netagg.data.shipped import load_shipped
from netagg.data.split_column import read_groups, read_times
from netagg.errors import InputError
from netagg.files.cells import fold
from netagg.files.columns import Column
from netagg.files.formats import read_sheet
from netagg.files.notation import Kind, Notation
from netagg.files.sheet import Sheet
from netagg.files.typed import sheet_of_frame
from netagg.words import quoted, some, suggestion

LISTS = ("drop", "categorical", "numeric", "match_case", "ignore_case")
"""The options that list columns."""
_LONG = 200_000
"""Past so many rows, a column's memory is worth the time to hand it back."""


@dataclass
class Part:
    """What is kept of one file."""

    party: Party
    file: str
    names: list[str]
    counts: FileCounts
    positions: np.ndarray
    unlabelled: int = 0
    """Rows that are already left out for having no label."""
    ids: Ids | None = None
    label: Label | None = None
    label_name: str = ""
    split_on: dict[str, pd.Series] = field(default_factory=dict)
    """The column that rows are split on, if this file has it."""
    features: dict[str, Column] = field(default_factory=dict)
    notations: dict[str, Notation] = field(default_factory=dict)
    found: set[str] = field(default_factory=set)
    """The names in the settings' lists that mean a column of this file."""
    suspects: dict[str, str] = field(default_factory=dict)
    codes: list[str] = field(default_factory=list)
    """The suspects that would serve as categories."""
    errors: list[InputError] = field(default_factory=list)


def read_part(
    party: Party,
    settings: TableData | StatsmodelsData,
    label_name: str,
    alone: bool,
    pools: bool,
    split: Split,
) -> Part:
    """Read and type a file. Faults in its features are collected, to be reported with the other files'."""
    options = party.options
    if isinstance(settings, StatsmodelsData):
        sheet = sheet_of_frame(load_shipped(settings.name), party.source(f"data set {settings.name}"))
    else:
        assert party.path is not None
        expected = [label_name, *([party.bare(options.id)] if options.id else [])]
        sheet = read_sheet(party.path, party.source(party.path.name), expected)
    counts = FileCounts(party.name, len(sheet.rows), sheet.skipped)
    part = Part(party, sheet.source.name, list(sheet.columns), counts, np.arange(len(sheet.rows)))
    listed: dict[str, set[str]] = {}
    for option in LISTS:
        for name in getattr(party.own, option):
            party.require(sheet, name, option)
        part.found |= {name for name in getattr(settings, option) if party.find(sheet, name)}
        listed[option] = party.find_all(sheet, getattr(options, option))
    for first, second in (("categorical", "numeric"), ("match_case", "ignore_case")):
        if both := listed[first] & listed[second]:
            cause = f": {some(sorted(both))} cannot be both `{first}` and `{second}`."
            raise sheet.source.error(cause, second)
    dropped, asked = listed["drop"], notations_asked(party, sheet)
    id_column = party.require(sheet, options.id, "id") if options.id else None
    label_column = find_label(party, sheet, settings)
    if id_column and id_column == label_column:
        raise InputError(f"the column {quoted(id_column)} cannot be both the id and the label.", "data.id")
    if id_column:
        part.ids, present = read_ids(sheet, id_column)
        counts.without_id = int((~present).sum())
        sheet = sheet.where(present)
    if label_column and label_column not in dropped:
        part.label = read_label(sheet, label_column, asked(label_column), settings)
        part.label_name = label_column
        if alone and not id_column:  # Notes below a table have no label, and must not affect a column's kind.
            present = ~np.isnan(part.label.values)
            part.unlabelled = int((~present).sum())
            sheet = sheet.where(present)
            part.positions, part.label = part.positions[present], part.label.at(present)
    if split.column and (split_column := party.find(sheet, split.column)):
        if split_column == label_column:
            raise InputError(f"rows cannot be split on the label, {quoted(label_column)}.", "split.column")
        read = read_times if split.by == "time" else read_groups
        part.split_on[party.feature(split_column)] = read(sheet, split_column, asked(split_column))
        dropped.add(split_column)

    for column in part.names:
        if column not in dropped and column not in (id_column, label_column):
            if column == sheet.index and not asked(column).kind:
                counts.has_row_names = True
            else:
                _add_feature(part, sheet, column, asked(column), pools)
        del sheet.columns[column]
        if counts.read > _LONG:
            pa.default_memory_pool().release_unused()
    return part


def bare_name(name: str, settings: TableData | StatsmodelsData) -> str:
    """A column's name in the settings, without any party's prefix."""
    owner, _, bare = name.partition(".")
    return bare if bare and owner in settings.party_names() else name


def find_label(party: Party, sheet: Sheet, settings: TableData | StatsmodelsData) -> str | None:
    """The file's column with the label's name."""
    name = bare_name(settings.label, settings)
    # Files without a header all have a c2, so there `guest.c2` means that party's column alone.
    elsewhere = party.options.header is False and party.bare(settings.label) != name
    return None if elsewhere else sheet.find(name)


def notations_asked(party: Party, sheet: Sheet) -> Callable[[str], Notation]:
    """What the options, and the file as a whole, say of how each column is written."""
    options, shared = party.options, sheet.notation()
    kinds: dict[str, Kind] = dict.fromkeys(party.find_all(sheet, options.categorical), "text")
    kinds |= dict.fromkeys(party.find_all(sheet, options.numeric), "number")
    cases = dict.fromkeys(party.find_all(sheet, options.match_case), True)
    cases |= dict.fromkeys(party.find_all(sheet, options.ignore_case), False)
    return lambda column: shared._replace(kind=kinds.get(column), match_case=cases.get(column))


def _add_feature(part: Part, sheet: Sheet, column: str, asked: Notation, pools: bool) -> None:
    name = part.party.feature(column)
    try:
        part.features[name], part.notations[name] = read_feature(sheet, column, asked, pools)
    except NotAFeatureError as reason:
        part.suspects[name] = f"in {part.file}, {reason}"
        if isinstance(reason, CodesError):
            part.codes.append(name)
    except InputError as error:
        part.errors.append(error)


def check_names(
    parts: list[Part], settings: TableData | StatsmodelsData, label_name: str, split: Split
) -> None:
    """Refuse a label or a listed column that no file has."""
    columns = [name for part in parts for name in part.names]
    files = " or ".join(part.file for part in parts)
    if not any(part.label for part in parts):
        hint = suggestion(label_name, columns)
        if len(columns) == len(parts):
            hint += " If that is a whole row, set `delimiter`."
        if re.fullmatch(r"c\d+", label_name):
            hint += " If the file has no header, set `header: false`."
        if fold(label_name) in map(fold, columns):
            raise InputError(f"the label {quoted(label_name)} cannot be dropped.", "data.drop")
        raise InputError(f"there is no column {quoted(label_name)} in {files}. {hint}", "data.label")
    qualified = [part.party.feature(name) for part in parts for name in part.names]
    if split.column and not any(part.split_on for part in parts):
        hint = suggestion(split.column, columns + qualified)
        raise InputError(f"there is no column {quoted(split.column)} in {files}. {hint}", "split.column")
    for option in LISTS:
        for name in getattr(settings, option):
            if not any(name in part.found for part in parts):
                hint = suggestion(name, columns + qualified)
                raise InputError(f"there is no column {quoted(name)} in {files}. {hint}", f"data.{option}")
