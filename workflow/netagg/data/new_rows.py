"""Rows to score: only the columns that the model uses, in the notation of training."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.table import StatsmodelsData, TableData
from netagg.data.design import Labelling
from netagg.data.ids import Ids, examples, join, keeps_whole, read_ids
from netagg.data.notes import FileCounts, describe_files
from netagg.data.parties import Party, parties_of
from netagg.data.parts import bare_name, find_label
from netagg.errors import InputError
from netagg.files.cells import is_text, untyped
from netagg.files.columns import Column, at_rows, read_column
from netagg.files.dates import DATE
from netagg.files.formats import read_sheet
from netagg.files.misfits import DoubtfulColumnError, refuse_any
from netagg.files.missing import present
from netagg.files.notation import Notation
from netagg.files.numbers import reads_both_ways
from netagg.files.sheet import NoRowsError, Sheet, Source
from netagg.files.typed import frame_sheet
from netagg.words import some

_NO_ROWS: dict[str | None, Column] = {
    "number": np.zeros(0),
    "date": np.zeros(0, DATE),
    "text": pd.Categorical([], pd.Index([], dtype="str")),
}


@dataclass(frozen=True)
class NewFile:
    """A file that has the label or the groups, which are read once the rows are scored."""

    party: Party
    sheet: Sheet
    label: str | None
    group: str | None
    overrides: Mapping[str, Any]
    places: np.ndarray
    """As in `Join`."""

    def read(self, column: str, trained: Notation) -> Column:
        """A column in the joined rows."""
        typed = _typed(self.sheet, {column: column}, {column: trained}, self.overrides)
        return at_rows(typed[column], self.places)


@dataclass(frozen=True)
class NewRows:
    """Rows in the order of the first file, or with `join: left` in that of the label's party."""

    features: dict[str, Column]
    rows: np.ndarray
    """Each row's id as text, or else its 0-based position among the data rows."""
    notes: list[str]
    """Sentences on what became of each file's rows."""
    absent: dict[str, int]
    """How many of the rows each party lacks."""
    files: list[NewFile]
    ids: list[Ids]
    """Of each file, if they have any."""


def rows_from_frame(frame: pd.DataFrame, notations: Mapping[str, Notation]) -> dict[str, Column]:
    """The features that `notations` names, with every row kept in order."""
    return _typed(frame_sheet(frame, "the new rows"), {name: name for name in notations}, notations, {})


def read_new_rows(
    settings: TableData | StatsmodelsData,
    files: Mapping[str, Path],
    notations: Mapping[str, Notation],
    overrides: Mapping[str, Any] | None = None,
    trained_on: Collection[str] = (),
    labelling: Labelling | None = None,
) -> NewRows:
    """Read each party's file with the options of training, less any `overrides`.

    The party "" is a file that holds every column, as `party.column` or under a bare name that is unique.
    `trained_on` names all the features of training, which the model may not all use.
    """
    parties = {party.name: party for party in parties_of(settings)}
    wanted = _wanted(parties, files, notations, trained_on)
    labelling, overrides = labelling or Labelling(), overrides or {}
    # Without the file of the label's party, no file's rows matter more than another's.
    whole = [name for name in files if name in labelling.notations] or list(files)
    typed: list[dict[str, Column]] = []
    ids: list[Ids] = []
    counts: list[FileCounts] = []
    labelled: dict[int, NewFile] = {}
    for index, (name, path) in enumerate(files.items()):
        party = parties.get(name) or next(iter(parties.values()))
        options = party.options.model_copy(update=overrides)
        id_name = party.bare(options.id) if options.id else None
        expected = [*wanted[name], *wanted[name].values(), *([id_name] if id_name else [])]
        try:
            sheet = read_sheet(path, Source(path.name, options, ""), expected)
        except NoRowsError:
            if name in whole or not keeps_whole(settings):
                raise
            counts.append(FileCounts(name, 0, {}))
            ids.append(Ids(path.name, pa.array([], pa.string()), False))
            typed.append({feature: _NO_ROWS[notations[feature].kind] for feature in wanted[name]})
            continue
        if options.header is False:
            _check_positions(sheet, party, [*trained_on, *options.drop, settings.label])
        counts.append(FileCounts(name, len(sheet.rows), sheet.skipped))
        if id_name and (len(files) > 1 or sheet.find(id_name)):
            found, given = read_ids(sheet, party.require(sheet, id_name, "id"))
            ids.append(found)
            counts[-1].without_id = int((~given).sum())
            sheet = sheet.where(given)
        typed.append(_typed(sheet, wanted[name], notations, overrides))
        label, group = _label_and_group(parties.get(name), sheet, settings, labelling.group)
        if label or group:
            labelled[index] = NewFile(party, sheet, label, group, overrides, np.arange(len(sheet.rows)))
    if ids:
        leading = [list(files).index(name) for name in whole] if keeps_whole(settings) else [0]
        joined = join(ids, settings, leading)
        # Unsigned, the -1 of an id that a file lacks comes after all its rows.
        order = np.lexsort([joined.places[index].astype(np.uint64) for index in reversed(leading)])
        rows, places = joined.ids[order], [place[order] for place in joined.places]
    else:
        places = [rows := np.arange(len(sheet.rows))]
    features: dict[str, Column] = {}
    for part, place, count in zip(typed, places, counts, strict=True):
        features |= {name: at_rows(part.pop(name), place) for name in list(part)}
        count.absent = int((place < 0).sum())
    notes = describe_files(counts, len(rows))
    if any(count.read and count.absent == len(rows) for count in counts):
        notes.append(f"Check that the ids are written alike, since a file matches none: {examples(ids)}.")
    return NewRows(
        features,
        rows,
        notes,
        {count.party: count.absent for count in counts},
        [replace(file, places=places[index]) for index, file in labelled.items()],
        ids,
    )


def _label_and_group(
    party: Party | None, sheet: Sheet, settings: TableData | StatsmodelsData, group: str | None
) -> tuple[str | None, str | None]:
    """Those columns in a party's file, or in one file of all parties, which may prefix them."""
    if party:
        label = find_label(party, sheet, settings)
        dropped = label in party.find_all(sheet, party.options.drop)
        return None if dropped else label, group and party.find(sheet, group)

    def find(name: str) -> str | None:
        bare = bare_name(name, settings)
        spellings = [name, bare, *(f"{owner}.{name}" for owner in settings.party_names())]
        return next(filter(None, map(sheet.find, spellings)), None)

    return find(settings.label), group and find(group)


def _wanted(
    parties: Mapping[str, Party],
    files: Mapping[str, Path],
    notations: Mapping[str, Notation],
    trained_on: Collection[str],
) -> dict[str, dict[str, str]]:
    """For each file, the features to take from it and the bare name that each may go by."""
    if "" in parties:
        if list(files) != [""]:
            raise InputError("the study was trained on one table, so give one file: --data FILE.")
        return {"": {feature: feature for feature in notations}}
    columns = {feature: feature.partition(".")[2] for feature in (*notations, *trained_on)}
    if list(files) == [""]:
        times = Counter(columns.values())
        return {"": {name: columns[name] if times[columns[name]] == 1 else name for name in notations}}
    if unknown := [name for name in files if name not in parties]:
        raise InputError(f"the study has no party {some(unknown)}. Its parties are {some(parties, 20)}.")
    wanted: dict[str, dict[str, str]] = {name: {} for name in parties}
    for feature in notations:
        wanted[feature.partition(".")[0]][feature] = columns[feature]
    if lacking := [name for name in parties if wanted[name] and name not in files]:
        raise InputError(f"the model needs more files: {' '.join(f'--data {name}=FILE' for name in lacking)}")
    return wanted


def _check_positions(sheet: Sheet, party: Party, names: list[str]) -> None:
    """Without a header, a file that leaves out the label's column has all later ones under wrong names."""

    def position(name: str) -> int:
        found = re.fullmatch(r"c(\d+)", party.bare(name))
        return int(found[1]) if found else 0

    width, trained = max(map(position, sheet.columns)), max(map(position, names))
    if width < trained and 0 < position(names[-1]) < trained:
        raise sheet.source.error(
            f" has no header and {width} columns, where the training file had {trained}. Keep every column "
            "in its place. The label's may be empty."
        )


def _typed(
    sheet: Sheet, wanted: Mapping[str, str], trained: Mapping[str, Notation], overrides: Mapping[str, Any]
) -> dict[str, Column]:
    columns = {feature: sheet.find(bare) or sheet.find(feature) or "" for feature, bare in wanted.items()}
    if absent := [wanted[feature] for feature, column in columns.items() if not column]:
        raise sheet.source.error(f": the model needs columns that are not there: {some(absent, 20)}.")
    own = sheet.notation()
    asked = {feature: _asked(trained[feature], own, overrides, sheet.delimiter) for feature in columns}
    try:
        return {name: read_column(sheet, columns[name], each).values for name, each in asked.items()}
    except DoubtfulColumnError as error:
        misfit = error
    # The file may have been saved with the other decimal mark. It can then be read as a new table is.
    decimal = overrides.get("decimal")
    afresh = {name: each._replace(decimal=decimal, grouped=True) for name, each in asked.items()}
    try:
        again = {name: read_column(sheet, columns[name], each) for name, each in afresh.items()}
    except InputError:
        raise misfit from None
    for feature, (_, notation) in again.items():
        if notation.decimal not in (None, asked[feature].decimal):
            _check_one_reading(sheet, columns[feature], trained[feature])
    return {feature: values for feature, (values, _) in again.items()}


def _asked(trained: Notation, own: Notation, overrides: Mapping[str, Any], delimiter: str) -> Notation:
    """The notation of training, less what the user overrides. The file fills in what training left open."""
    if not trained.settled:  # The study's options stand in.
        return own._replace(kind=trained.kind)
    return trained._replace(
        missing=[*trained.missing, *overrides.get("missing", [])],
        decimal=overrides.get("decimal") or trained.decimal,
        marks=own.marks,
        # Between semicolons a comma is seldom for thousands, unless training has shown so.
        grouped=trained.grouped or "decimal" in overrides or (delimiter, trained.decimal) != (";", "."),
        dates=overrides.get("dates") or trained.dates,
    )


def _check_one_reading(sheet: Sheet, column: str, trained: Notation) -> None:
    """No cell may get another value than it would have had in training."""
    if trained.decimal and is_text(text := untyped(sheet.columns[column])):
        found = present(text, trained.missing)
        both = reads_both_ways(found.text, ".," if trained.grouped else trained.decimal)
        cause = (
            f"is one number with training's decimal mark, {trained.decimal!r}, and another with the mark of "
            "this file's other cells. Set `decimal`."
        )
        refuse_any(sheet, column, found, both, cause, "decimal")
