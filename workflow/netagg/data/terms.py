"""How a user's columns relate to the columns that are fitted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from netagg.errors import InputError
from netagg.words import suggestion

INTERCEPT = "intercept"
WITHHELD = "(withheld)"
MIN_ROWS = 10
"""Nothing that is shared tells of fewer training rows than this. See docs/sharing.md."""


@dataclass(frozen=True)
class Term:
    """One fitted column: (value in the user's units - center) / scale."""

    name: str
    feature: str
    """The user's column that it comes from. An agent that sees a feature sees all its terms."""
    center: float = 0.0
    scale: float = 1.0
    rounding: float = 0.0
    """A bound on the fitted column's error, if the user's values came with fewer digits than it shows."""
    coded: bool = False
    """Whether the column holds a text's levels as whole numbers, for a model that can split on them."""


@dataclass(frozen=True)
class Curve:
    """A feature's terms in an additive model, at the knots between which they are straight."""

    knots: list[float]
    """In the user's units, or for a date in days since 1970."""
    heights: list[list[float]]
    """A row for each of the feature's first terms. Only the indicator of a missing value comes later."""
    date: bool = False


def level_names(feature: str, levels: Sequence[str | None], pooled: int) -> list[str]:
    """The names of a text's indicators. None is the missing level, and the `pooled` ones share the last."""
    names = [f"{feature} (missing)" if level is None else f"{feature}={level}" for level in levels]
    return [*names, f"{feature} (other)"] if pooled else names


def resolve_feature(
    name: str, features: Collection[str], parties: Mapping[str, Sequence[str]], key: str
) -> str:
    """The feature that a name in the settings means. A bare name stands for `party.name` where unique."""
    if name in features:
        return name
    matches = [f"{party}.{name}" for party, held in parties.items() if f"{party}.{name}" in held]
    if len(matches) > 1:
        raise InputError(f"several parties have a column {name!r}. Write one of: {', '.join(matches)}.", key)
    if not matches:
        raise InputError(f"unknown column {name!r}. {suggestion(name, features)}", key)
    return matches[0]
