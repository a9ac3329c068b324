"""Work out a `data` block that reads some files, for `netagg init --data`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netagg.config.problems import validated
from netagg.config.split import AT_RANDOM, Split
from netagg.config.table import FileOptions, TableData
from netagg.data.choose_groups import Candidate, repeated_ids
from netagg.data.choose_target import BINARY, Choice, choose_target
from netagg.data.parties import Party
from netagg.data.parts import notations_asked
from netagg.data.read_label import ManyClassesError, UnknownPositiveError
from netagg.data.screen import ID_NAME
from netagg.data.table import SuspectColumnsError, Table, load_table
from netagg.errors import InputError
from netagg.files.cells import fold, matches
from netagg.files.distinct import stored
from netagg.files.formats import read_sheet
from netagg.files.missing import present
from netagg.files.sheet import Sheet, Source
from netagg.words import quoted, some

_BY_POSITION = re.compile(r"c\d+")
_MOST_LOST = 0.05
"""The share of the labelled rows that an inner join may lose."""
_REASONS = {
    "drop": "These look like ids, names or copies of the label.",
    "categorical": "Numbers with leading zeros are codes.",
}


class Starter(NamedTuple):
    data: dict[str, Any]
    choices: dict[str, str]
    """For each key that was chosen for the user, the reason."""
    table: Table


def work_out(files: Mapping[str, Path], given: Mapping[str, Any]) -> Starter:
    """Add to the `given` keys what the files need. The party "" stands for a single file.

    The block is for a study with a penalty, where text may have any number of levels.
    """
    data: dict[str, Any] = {"kind": "table", "path": files.get("") or dict(files), **given}
    choices = {}
    try:
        keys, target, repeated = _look_at(files, data)
    except InputError as error:
        if error.key != "data.header" or "header" in data or not _BY_POSITION.fullmatch(data["label"]):
            raise
        data["header"], choices["header"] = False, "No row names the label, so columns go by their position."
        keys, target, repeated = _look_at(files, data)
    if "target" not in data:
        data["target"] = target.target
        if "positive" not in data:
            choices["target"] = target.reason
    split = AT_RANDOM
    if repeated:
        best = min(repeated, key=repeated.__getitem__)
        split = Split(by="group", column=best)
        if copies := [
            name for name, each in repeated.items() if name != best and each.column == repeated[best].column
        ]:
            data["drop"], choices["drop"] = [*data.get("drop", []), *copies], _REASONS["drop"]
    if "id" not in data and (ids := _choose_ids(keys)):
        if len({fold(name) for name in ids.values()}) == 1:
            data["id"] = next(iter(ids.values()))
            choices["id"] = "This column has a different value in every row."
        else:
            data["path"] = {party: {"path": path, "id": ids[party]} for party, path in files.items()}
    if len(files) > 1:  # Tried first, since the rows that all files share may be too few to read.
        data["join"] = "left"
    while True:
        try:
            table = load_table(validated(TableData, data), True, split)
            lost = int(np.any(list(table.absent.values()), axis=0).sum())
            if lost > _MOST_LOST * len(table.label):
                choices["join"] = (
                    f"An inner join would lose {lost:,} of the {len(table.label):,} labelled rows "
                    f"({lost / len(table.label):.1%})."
                )
            elif data.pop("join", None) and lost:
                continue
            return Starter(data, choices, table)
        except UnknownPositiveError as error:
            data["positive"] = error.rarer
            choices["positive"] = "The rarer class. Change it if you mean the other."
        except ManyClassesError:
            if not isinstance(data.get("positive"), str):
                raise
            data["positive"], choices["positive"] = [data["positive"]], "This class against all the others."
        except SuspectColumnsError as error:
            others = [name for name in error.columns if name not in error.codes]
            for key, names in (("drop", others), ("categorical", error.codes)):
                if names:
                    data[key], choices[key] = [*data.get(key, []), *names], _REASONS[key]


def _look_at(
    files: Mapping[str, Path], data: Mapping[str, Any]
) -> tuple[dict[str, list[str]], Choice, dict[str, Candidate]]:
    """Each file's possible ids, the target unless the user has settled it, and any repeated ids."""
    options = FileOptions(**{key: value for key, value in data.items() if key in FileOptions.model_fields})
    keys, named, target, repeated = {}, False, BINARY, {}
    for name, path in files.items():
        party = Party(name, path, options, FileOptions())
        sheet = read_sheet(path, Source(path.name, options), [party.bare(data["label"])])
        label = party.find(sheet, data["label"])
        named |= label is not None
        skipped = {label, *sheet.unnamed, *sheet.faults}
        keys[name] = [each for each in sheet.columns if each not in skipped and _could_be_id(sheet, each)]
        # The user's word stands, and a join needs ids that do not repeat.
        skipped |= party.find_all(sheet, [*options.categorical, *options.numeric, options.id or ""])
        skipped |= set(keys[name] if len(files) > 1 else ())
        for found in repeated_ids(sheet, [each for each in sheet.columns if each not in skipped]):
            repeated[party.feature(found.column)] = found
            keys[name] = [each for each in keys[name] if each != found.column]
        settled = "target" in data or "positive" in data or target != BINARY
        if label and not settled and label not in party.find_all(sheet, options.drop):
            target = choose_target(sheet, label, notations_asked(party, sheet)(label))
    if not named and options.header is None and _BY_POSITION.fullmatch(data["label"]):
        raise InputError("no row names the label.", "data.header")
    return keys, target, repeated


def _could_be_id(sheet: Sheet, name: str) -> bool:
    """A column named like an id counts even with repeats, so that reading it reports them."""
    for part in (sheet.where(np.arange(len(sheet.rows)) < 200, [name]), sheet):
        try:
            found = present(stored(part, name), part.source.options.missing)
        except InputError:
            return False
        if matches(found.text, r"[+-]?\d*[.,]\d*[1-9]\d*(?:[eE].*)?").any():
            return False
        if fold(name) != "id" and not len(found.text) == (found.codes >= 0).sum() > 0.9 * len(part.rows):
            return False
    return True


def _choose_ids(keys: Mapping[str, list[str]]) -> dict[str, str]:
    """The one possible id that all files share, or else the one in each file that is named like an id."""
    if len(keys) > 1:
        shared = set.intersection(*({fold(name) for name in names} for names in keys.values()))
        keys = {
            party: [name for name in names if fold(name) in shared] or names for party, names in keys.items()
        }
        if len(shared) == 1:
            return {party: names[0] for party, names in keys.items()}
    named = {party: [name for name in names if ID_NAME.search(name)] for party, names in keys.items()}
    if all(len(names) == 1 for names in named.values()):
        return {party: names[0] for party, names in named.items()}
    if len(keys) == 1:
        return {}
    seen = "; ".join(f"{quoted(party)} has {some(names) or 'none'}" for party, names in keys.items())
    raise InputError(f"name the column that joins the files. Of columns without repeats, {seen}.", "--id")
