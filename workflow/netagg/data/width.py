"""The limit on the columns that are fitted."""

from collections.abc import Mapping

from netagg.errors import InputError
from netagg.files.limits import MAX_COLUMNS
from netagg.words import some


def check_width(widths: Mapping[str, int], key: str = "data.drop") -> None:
    """Refuse features that make too many terms, given how many each makes."""
    if (count := sum(widths.values())) > MAX_COLUMNS:
        widest = sorted(widths, key=lambda feature: -widths[feature])[:5]
        raise InputError(
            f"with their indicators and curves the features make {count:,} columns, and the limit is "
            f"{MAX_COLUMNS:,}. The widest are {some(widest)}.",
            key,
        )
