"""A prepared data set, in memory and in the store. Training rows come first."""

from collections.abc import Iterable, Sequence
from itertools import chain
from shutil import copyfile
from typing import NamedTuple

import numpy as np

from netagg.data.design import Design
from netagg.models.levels.columns import Column, Level, Text
from netagg.store.artefact import Artefact, Draft
from netagg.store.parquet import ColumnWriter, ResultTable, read_columns, write_table


class Dataset(NamedTuple):
    design: Design
    columns: Iterable[Column]
    """One for each term, to be gone through once."""
    label: np.ndarray
    identity: ResultTable | None = None
    """Each row's `row` (its id) and `position` in the user's table. Generated rows have neither."""
    groups: np.ndarray | None = None

    def write(self, out: Draft, index: int) -> None:
        self.design.write(out, index)
        terms = (
            (term.name, column.text.codes.astype(float) if isinstance(column, Level) else column[:])
            for term, column in zip(self.design.terms, self.columns, strict=True)
            if not (isinstance(column, Level) and column.place)
        )
        groups = [] if self.groups is None else [("group", self.groups.astype(float))]
        for name, columns in (
            ("terms", terms),
            ("label", [("label", self.label), *groups]),
        ):
            writer = ColumnWriter(out, f"{index}/{name}")
            for column, values in columns:
                writer.add(column, values)
            writer.close()
        if self.identity is not None:
            write_table(out, f"{index}/rows.parquet", self.identity)


def read_terms(dataset: Artefact, index: int, design: Design, features: Iterable[str]) -> dict[str, Column]:
    """The features' columns, by term. A text's codes are stored under the name of its first."""
    names = {feature: [term.name for term in design.terms_of[feature]] for feature in features}
    stored = read_columns(dataset, f"{index}/terms", chain.from_iterable(names.values()))
    columns = dict[str, Column](stored)
    for feature in design.texts.keys() & names.keys():
        text = Text(stored[names[feature][0]].astype(np.intp), np.array(design.texts[feature]))
        columns |= zip(names[feature], text.levels(), strict=True)
    return columns


def share_datasets(out: Draft, firsts: Sequence[int]) -> None:
    """Let each place use the columns that were written at the place in `firsts`, by a copy of their index."""
    for place, first in enumerate(firsts):
        if first != place:
            for file in sorted((out.folder / str(first)).iterdir()):
                if file.suffix == ".json" or file.name == "rows.parquet":
                    copyfile(file, out.path(f"{place}/{file.name}"))
