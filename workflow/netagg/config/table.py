"""Settings for data that comes as a table: users' files, or a data set that statsmodels ships."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from netagg.config.base import InputTable, Names, Settings
from netagg.config.fit import Target
from netagg.errors import InputError

MAX_PARTIES = 1_000
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _header(value: Any) -> Any:
    if value is not None and value is not False and not (isinstance(value, int) and value >= 1):
        raise ValueError("should be true, false, or the number of the row that holds the column names")
    return value


def _delimiter(value: str) -> str:
    value = _DELIMITER_NAMES.get(value, value)
    if len(value) != 1 or not value.isascii() or value in '"\r\n\0':
        raise ValueError("should be one character such as ',' or ';', or one of: tab, space")
    return value


def _encoding(value: str) -> str:
    try:
        "".encode(value)
    except LookupError:
        raise ValueError(f"unknown encoding {value!r}. Common ones: utf-8, cp1252, utf-16") from None
    return value


def _spelled(value: Any) -> Any:
    """YAML reads `true` as a truth value, but here it stands for a cell's text."""
    if isinstance(value, list):
        return [_spelled(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else value


class Threshold(Settings):
    """The positive class of a numeric label."""

    at_least: float


PositiveClass = str | list[str] | Threshold | None


def _positive(value: Any, _: Any) -> PositiveClass:
    if value is None or isinstance(value, Threshold):
        return value
    if isinstance(value, dict):
        return Threshold.model_validate(value)
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(item, str | int | float) for item in values):
        raise ValueError("should be a value of the label, a list of values, or {at_least: NUMBER}")
    return [str(item) for item in _spelled(value)] if isinstance(value, list) else str(_spelled(value))


class LabelOptions(Settings):
    """What the label means."""

    target: Target = "binary"
    positive: Annotated[PositiveClass, WrapValidator(_positive)] = None

    @model_validator(mode="after")
    def _positive_needs_two_classes(self) -> Self:
        if self.target != "binary" and self.positive is not None:
            raise InputError(f"is for `target: binary`, and not for `{self.target}`.", "positive")
        return self


class ColumnOptions(Settings):
    """What the columns of a table mean."""

    id: str | None = None
    drop: Names = []
    categorical: Names = []
    numeric: Names = []
    match_case: Names = []
    ignore_case: Names = []
    missing: Annotated[Names, BeforeValidator(_spelled)] = []


class FileOptions(ColumnOptions):
    """How a file is read. An option left out is worked out from the file, where the file settles it."""

    header: Annotated[Any, PlainValidator(_header)] = None
    """True, false, or the 1-based number of the row with the column names."""
    sheet: str | None = None
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None


class PartyFile(FileOptions):
    """One party's file. Its options replace those beside `path`, and its lists add to them."""

    path: InputTable

    @model_validator(mode="wrap")
    @classmethod
    def _bare_path(cls, block: Any, validate: Any) -> Any:
        return validate(block if isinstance(block, dict | PartyFile) else {"path": block})


def _files(value: Any, _: Any, info: ValidationInfo) -> Path | dict[str, PartyFile]:
    if isinstance(value, str | Path):
        return TypeAdapter(InputTable).validate_python(value, context=info.context)
    if not isinstance(value, dict) or not value:
        raise ValueError("should be a file, or each party's file, as in {bank: a.csv, insurer: b.csv}")
    if len(value) > MAX_PARTIES:
        raise ValueError(f"{len(value):,} parties are more than the limit of {MAX_PARTIES:,}")
    for party in map(str, value):
        if not re.fullmatch(r"[^.\s]([^.\n]*[^.\s])?", party):
            raise ValueError(f"{party!r} cannot name a party: it needs no dot and no space at either end")
    files = {str(party): file for party, file in value.items()}
    return TypeAdapter(dict[str, PartyFile]).validate_python(files, context=info.context)


class TableData(FileOptions, LabelOptions):
    """A user's file, or one file per party joined on `id`."""

    kind: Literal["table"]
    path: Annotated[Path | dict[str, PartyFile], WrapValidator(_files)]
    label: str
    id_match: Literal["exact", "loose"] | None = None
    """Whether ids that differ only in leading zeros or letter case are the same id."""
    join: Literal["inner", "left"] = "inner"
    """Whether a labelled row that some party lacks is dropped, or kept with that party's columns missing."""

    def party_names(self) -> list[str]:
        """The files' parties as written; none for a single file."""
        return list(self.path) if isinstance(self.path, dict) else []

    @model_validator(mode="after")
    def _can_be_joined(self) -> Self:
        if isinstance(self.path, dict) and len(self.path) > 1 and self.id is None:
            lacking = [party for party, file in self.path.items() if file.id is None]
            if lacking:
                raise InputError(
                    f"several files are joined on an id column, and none is named for {', '.join(lacking)}. "
                    "Add `id: COLUMN`.",
                    "id",
                )
        return self


class StatsmodelsData(ColumnOptions, LabelOptions):
    """A data set that statsmodels ships."""

    kind: Literal["statsmodels"]
    name: str
    label: str

    def party_names(self) -> list[str]:
        """No parties: the data set is a single table."""
        return []


def table_settings(block: Mapping[str, Any]) -> TableData | StatsmodelsData:
    """The settings that a job's specification or a manifest holds as plain data."""
    if block["kind"] == "custom":  # It was read from no file, so no file's column is taken for its label.
        block = {"kind": "table", "path": "", "label": "", "target": block["target"]}
    return (TableData if block["kind"] == "table" else StatsmodelsData).model_validate(block)
