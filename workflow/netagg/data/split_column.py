"""The column that rows are split on: each row's group or time, from whichever file has it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from netagg.config.split import Split
from netagg.errors import InputError
from netagg.files.cells import matches
from netagg.files.columns import read_column
from netagg.files.distinct import Distinct, stored
from netagg.files.missing import present
from netagg.files.notation import Notation
from netagg.files.sheet import Sheet
from netagg.words import counted, quoted, some

_YEAR = r"(19|20)\d\d"


class SplitColumn(NamedTuple):
    codes: np.ndarray | None
    """For each row that is `kept`, its group or the rank of its time, from 0."""
    kept: np.ndarray
    notes: list[str]


def read_groups(sheet: Sheet, name: str, asked: Notation) -> pd.Series:
    """Spellings that may mean one group are one, since joining two groups cannot leak and parting one can."""
    found = present(stored(sheet, name), asked.missing)
    text = pc.replace_substring_regex(pc.utf8_lower(found.text), r'^="(.*)"$', r"\1")
    text = pc.utf8_ltrim(pc.replace_substring_regex(text, r"[.,]00?$", ""), "0")
    return pd.Series(text.to_pandas().array.take(found.codes, allow_fill=True))


def read_times(sheet: Sheet, name: str, asked: Notation) -> pd.Series:
    """Dates, numbers, or numbered periods."""
    found = present(stored(sheet, name), asked.missing)
    if len(found.text) and matches(found.text, rf"(0[1-9]|1[0-2])\.{_YEAR}").all():  # Months, not fractions.
        return _periods(sheet, name, found)
    values = read_column(sheet, name, asked._replace(kind=None, match_case=False)).values
    return _periods(sheet, name, found) if isinstance(values, pd.Categorical) else pd.Series(values)


def _periods(sheet: Sheet, name: str, found: Distinct) -> pd.Series:
    """Text such as `wave 3`, `2024-W05` or `Q1 2024`: the same words around a number, and maybe a year."""
    cells = found.text.to_pylist()
    numbers = [re.findall(r"[0-9]+", cell) for cell in cells]
    if len({re.sub(r"[0-9]+", "0", cell.lower()) for cell in cells}) == 1:
        columns = [np.array(column, float) for column in zip(*numbers, strict=True)]
        is_year = [bool(((column >= 1900) & (column < 2100)).all()) for column in columns]
        if len(columns) == 1:
            return pd.Series(found.spread(columns[0]))
        if len(columns) == 2 and any(is_year):
            year, within = columns if is_year[0] else columns[::-1]
            return pd.Series(found.spread(year * 1e9 + within))
    raise InputError(
        f"the column {quoted(name)} in {sheet.source.name} holds text with no clear order in time, such as "
        f"{some(cells[:3])}. Give dates, numbers, or periods such as 2024-Q1.",
        "split.column",
    )


def settle(
    split: Split, files: Sequence[Mapping[str, pd.Series]], places: Sequence[np.ndarray], labelled: np.ndarray
) -> SplitColumn:
    """From the files that have the column, which fill each other's gaps. `places` are those of the join."""
    if not split.column:
        return SplitColumn(None, labelled, [])
    columns = {
        name: column.reindex(place).reset_index(drop=True)
        for file, place in zip(files, places, strict=True)
        for name, column in file.items()
    }
    values = _agreed(list(columns.values()), list(columns))
    lacking, name = values.isna().to_numpy() & labelled, quoted(split.column)
    if lacking.sum() == labelled.sum():
        raise InputError(f"the column {name} is empty in every labelled row.", "split.column")
    kept = labelled & ~lacking if split.by == "time" else labelled
    codes = pd.factorize(values[kept], sort=True)[0]
    codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
    fate = "Left out" if split.by == "time" else "Each a group of its own"
    note = f"{fate} for having no {split.column}: {counted(int(lacking.sum()), 'row')}."
    return SplitColumn(codes, kept, [note] if lacking.any() else [])


def _agreed(columns: Sequence[pd.Series], names: Sequence[str]) -> pd.Series:
    values = columns[0]
    for other in columns[1:]:
        if differ := int((values.notna() & other.notna() & (values != other)).sum()):
            raise InputError(
                f"several files have this column, and they differ in {counted(differ, 'row')}. "
                f"Name one of {some(names)}.",
                "split.column",
            )
        values = other if values.isna().all() else values.fillna(other)
    return values
