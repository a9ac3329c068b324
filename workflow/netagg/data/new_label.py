"""The label and the groups of new rows, read as training read them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from netagg.config.split import Split
from netagg.config.table import StatsmodelsData, TableData, Threshold
from netagg.data.design import Design
from netagg.data.label import Label, agreed_label
from netagg.data.new_rows import NewFile, NewRows
from netagg.data.parts import notations_asked
from netagg.data.read_label import TRUTHS, read_label
from netagg.data.split_column import read_groups, settle
from netagg.files.cells import NONE, fold
from netagg.files.levels import places_among, value_key
from netagg.files.notation import Notation

UNSEEN = -1.0


class NewLabel(NamedTuple):
    values: np.ndarray
    """As in `Label.values`, with NaN also for a class that training did not see."""
    unseen: list[str]
    unseen_rows: int


def read_new_label(new: NewRows, settings: TableData | StatsmodelsData, design: Design) -> NewLabel | None:
    """None if no file has the label's column."""
    holders, unseen = [], dict[str, None]()
    for file in new.files:
        if column := file.label:
            values, strange = _read(file, column, settings, design)
            holders.append((file.sheet.source.name, Label("number", values, values)))
            unseen |= dict.fromkeys(strange)
    if not holders:
        return None
    values = agreed_label(holders, new.rows).values
    unknown = (values == UNSEEN) & bool(unseen)
    return NewLabel(np.where(unknown, np.nan, values), list(unseen), int(unknown.sum()))


def read_new_groups(new: NewRows, column: str, counted: np.ndarray) -> np.ndarray | None:
    """The group of each row that is `counted`. None if no file has the column."""
    found = [(file, file.group) for file in new.files if file.group]
    if not found:
        return None
    columns = [
        {file.party.feature(name): read_groups(file.sheet, name, file.sheet.notation())}
        for file, name in found
    ]
    return settle(
        Split(by="group", column=column), columns, [file.places for file, _ in found], counted
    ).codes


def _read(
    file: NewFile, column: str, settings: TableData | StatsmodelsData, design: Design
) -> tuple[np.ndarray, list[str]]:
    """One file's label for the joined rows, and its classes that training did not see."""
    if not (notations := design.labelling.notations):  # Store format 1 has the settings alone.
        label = read_label(file.sheet, column, notations_asked(file.party, file.sheet)(column), settings)
        return label.at(file.places).values, []
    notation = Notation(**notations.get(file.party.name) or next(iter(notations.values())))
    cells = file.read(column, notation._replace(settled=True))
    if isinstance(settings.positive, Threshold):
        return np.where(np.isnan(cells), np.nan, cells >= settings.positive.at_least), []
    if not isinstance(cells, pd.Categorical):
        return cells, []
    cells = cells.remove_unused_categories()
    levels = list(cells.categories)
    values = _meanings(levels, design.labelling.spellings, bool(notation.match_case))
    if isinstance(settings.positive, list):  # These are set against all others.
        values[values == UNSEEN] = 0.0
    strange = [level for level, value in zip(levels, values, strict=True) if value == UNSEEN]
    return np.append(values, np.nan)[cells.codes], strange


def _meanings(levels: list[str], spellings: Mapping[str, int], match_case: bool) -> np.ndarray:
    """What each level meant in training, where `1.0` may have been `1`, and that `yes`."""
    known = {value_key(text, match_case): value for text, value in spellings.items()}
    for truth in TRUTHS:
        if set(known) <= set(truth):
            sides = {truth[key]: value for key, value in known.items()}
            known = {key: sides[side] for key, side in truth.items() if side in sides} | known
            break
    values, places = list(spellings.values()), places_among(levels, list(spellings), match_case)
    return np.array(
        [
            values[place]
            if place >= 0
            else known.get(value_key(level, match_case), np.nan if fold(level) == NONE else UNSEEN)
            for level, place in zip(levels, places, strict=True)
        ],
        float,
    )
