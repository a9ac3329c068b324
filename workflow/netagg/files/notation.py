"""How a column is written. Training settles it, the model stores it, and new rows are read with it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Kind = Literal["number", "date", "text"]


class Notation(NamedTuple):
    """None leaves a matter to the cells."""

    kind: Kind | None = None
    missing: Sequence[str] = ()
    """The setting `missing`."""
    decimal: str | None = None
    marks: str = ""
    """Without `decimal`, the decimal marks that the rest of the file suggests."""
    grouped: bool = True
    """Whether the other mark, of point and comma, groups thousands."""
    unit: str | None = None
    """A sign or word beside the numbers, such as `%`, `$` or `kg`."""
    largest: float | None = None
    """For percentages, a power of ten that no share passes. It tells a typed 3.1 from 0.031."""
    dates: str | None = None
    match_case: bool | None = None
    """Whether levels that differ only in letter case are different levels."""
    levels: Sequence[str] | None = None
    """The usual spellings of a missing value that are levels here, as `-` is beside `+`."""
    settled: bool = False
    """Whether training has settled it. A model in store format 1 knows only each column's kind."""
