"""A prepared data set, in memory and in the store. Training rows come first."""

from collections.abc import Iterable, Sequence
from shutil import copyfile
from typing import NamedTuple

import numpy as np

from netagg.data.design import Design
from netagg.store.artefact import Draft
from netagg.store.parquet import ColumnWriter, ResultTable, write_table


class Dataset(NamedTuple):
    design: Design
    columns: Iterable[np.ndarray]
    """One for each term, to be gone through once."""
    label: np.ndarray
    identity: ResultTable | None = None
    """Each row's `row` (its id) and `position` in the user's table. Generated rows have neither."""
    groups: np.ndarray | None = None

    def write(self, out: Draft, index: int) -> None:
        self.design.write(out, index)
        terms = [term.name for term in self.design.terms]
        groups = [] if self.groups is None else [("group", self.groups.astype(float))]
        for name, columns in (
            ("terms", zip(terms, self.columns, strict=True)),
            ("label", [("label", self.label), *groups]),
        ):
            writer = ColumnWriter(out, f"{index}/{name}")
            for column, values in columns:
                writer.add(column, values)
            writer.close()
        if self.identity is not None:
            write_table(out, f"{index}/rows.parquet", self.identity)


def share_datasets(out: Draft, firsts: Sequence[int]) -> None:
    """Let each place use the columns that were written at the place in `firsts`, by a copy of their index."""
    for place, first in enumerate(firsts):
        if first != place:
            for file in sorted((out.folder / str(first)).iterdir()):
                if file.suffix == ".json" or file.name == "rows.parquet":
                    copyfile(file, out.path(f"{place}/{file.name}"))
