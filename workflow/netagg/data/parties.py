"""The files of a table, each with its own options, and what the names in the settings mean in each."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from netagg.config.table import FileOptions, StatsmodelsData, TableData
from netagg.files.sheet import Sheet, Source
from netagg.words import quoted, suggestion


@dataclass(frozen=True)
class Party:
    """One file of a table. A table with a single file has one party, whose name is empty."""

    name: str
    path: Path | None
    options: FileOptions
    """The party's own options over the table's."""
    own: FileOptions

    def source(self, file: str) -> Source:
        """The party's file under the name that messages give it."""
        return Source(file, self.options, f"data.path.{self.name}" if self.name else "data")

    def feature(self, column: str) -> str:
        """A column's name in the joined table."""
        return f"{self.name}.{column}" if self.name else column

    def bare(self, name: str) -> str:
        """A name from the settings without this party's prefix."""
        return name.removeprefix(f"{self.name}.") if self.name else name

    def find(self, sheet: Sheet, name: str) -> str | None:
        """The column of this party's file that `column` or `party.column` names."""
        return sheet.find(self.bare(name)) or sheet.find(name)

    def find_all(self, sheet: Sheet, names: Iterable[str]) -> set[str]:
        """The columns of this party's file among those named."""
        return {column for name in names if (column := self.find(sheet, name))}

    def require(self, sheet: Sheet, name: str, option: str) -> str:
        """As `find`, for a column that must be there."""
        if column := self.find(sheet, name):
            return column
        cause = f" has no column {quoted(self.bare(name))}. {suggestion(self.bare(name), sheet.columns)}"
        raise sheet.source.error(cause, option)


def parties_of(settings: TableData | StatsmodelsData) -> list[Party]:
    """The table's files in the order written."""
    shared = _options(settings)
    if isinstance(settings, StatsmodelsData):
        return [Party("", None, shared, FileOptions())]
    if isinstance(settings.path, Path):
        return [Party("", settings.path, shared, FileOptions())]
    parties = []
    for name, file in settings.path.items():
        own = _options(file)
        merged = {
            key: getattr(shared, key) + value if isinstance(value, list) else value
            for key, value in own
            if value is not None
        }
        parties.append(Party(name, file.path, shared.model_copy(update=merged), own))
    return parties


def _options(settings: object) -> FileOptions:
    return FileOptions(
        **{key: getattr(settings, key) for key in FileOptions.model_fields if hasattr(settings, key)}
    )
