"""A file's cells under their column names, before anything is typed."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from netagg.config.table import FileOptions
from netagg.errors import InputError
from netagg.files.cells import fold, is_text, untyped
from netagg.files.limits import MAX_COLUMNS
from netagg.files.notation import Notation
from netagg.files.numbers import decimal_marks
from netagg.words import quoted


class FileOptionError(InputError):
    """A file cannot be read as it is, and one of its options decides the matter."""


class NoRowsError(InputError):
    """A file has a header and nothing else."""

    def __init__(self, source: "Source") -> None:
        error = source.error(" has no rows of data.")
        super().__init__(error.cause, error.key)


@dataclass(frozen=True)
class Source:
    """Where cells come from, for messages: a file's name and the config block that holds its options."""

    name: str
    options: FileOptions
    key: str = "data"

    def error(self, cause: str, option: str = "path") -> InputError:
        """A failure that names the file and the setting that decides it."""
        kind = InputError if option in ("path", "id", "drop") else FileOptionError
        return kind(f"{self.name}{cause}", f"{self.key}.{option}" if self.key else "")


@dataclass(frozen=True)
class Sheet:
    """The table in a file."""

    source: Source
    columns: dict[str, pa.ChunkedArray]
    rows: np.ndarray
    """Each row's number, as an editor or a spreadsheet shows it."""
    unnamed: frozenset[str] = frozenset()
    """Columns with values under an empty header cell. They are named by position."""
    faults: dict[str, str] = field(default_factory=dict)
    """For each column that can be dropped but not read, the cause."""
    index: str | None = None
    """A nameless first column that only numbers or names the rows, as pandas and R save it."""
    delimiter: str = ""
    skipped: dict[str, int] = field(default_factory=dict)
    """Counts of rows that are no part of the table: `title`, `totals` and `notes`."""

    def find(self, name: str) -> str | None:
        """The column that a setting names: as written, or else in another letter case."""
        if name in self.columns:
            return name
        key = fold(name)
        found = [column for column in self.columns if fold(column) == key]
        return found[0] if len(found) == 1 else None

    def notation(self) -> Notation:
        """What the options and the file as a whole say of how its columns are written."""
        options = self.source.options
        text = filter(is_text, map(untyped, self.columns.values()))
        marks = options.decimal or decimal_marks(text, self.delimiter)
        return Notation(missing=options.missing, decimal=options.decimal, marks=marks, dates=options.dates)

    def where(self, keep: np.ndarray, names: Collection[str] = ()) -> Self:
        """Only some of the rows, of the named columns or of all."""
        if keep.all():
            return self
        columns = {name: self.columns[name].filter(keep) for name in names or self.columns}
        return replace(self, columns=columns, rows=self.rows[keep])

    def error(self, column: str, index: int, cause: str, option: str) -> InputError:
        """A failure at one cell."""
        return self.source.error(f", column {quoted(column)}, row {self.rows[index]}: {cause}", option)


def check_width(width: int, source: Source) -> None:
    """Refuse a file with too many columns, before its rows are read."""
    if width > MAX_COLUMNS:
        raise source.error(f" has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
