"""How a column of text becomes indicators of its levels, or one column of codes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from netagg.data.terms import Term, level_names
from netagg.files.cells import spell
from netagg.files.levels import places_among
from netagg.files.limits import MAX_LEVELS
from netagg.files.notation import Kind, Notation
from netagg.models.levels.columns import FEWEST, Column, Text

_FEWEST_ROWS = 5
"""Once levels are pooled, one with fewer training rows joins the pool whatever room is left."""
_MOST_CELLS = 50_000_000
"""Training rows times indicators of a pooled column: 400 MB, where a model needs an array for each."""
_FEWEST_KEPT = 50


@dataclass(frozen=True)
class Indicators:
    """Indicators of levels. None stands for a missing value, which is a level if a training row has it."""

    feature: str
    kind: Kind
    names: list[str]
    levels: list[str | None]
    shares: list[float]
    """Each level's share of the training rows. A row of no known level gets these: the average effect."""
    first: int
    """The first level that has an indicator."""
    pooled: int = 0
    """How many training levels share one last place, with any text that training did not see."""

    @classmethod
    def learn(cls, feature: str, column: pd.Categorical, reference: bool) -> Self:
        """With a `reference`, the first level has no indicator."""
        codes, levels = _levels(column)
        counts = np.bincount(codes, minlength=len(levels))
        rare = _rarest(levels, counts, cls._room(len(codes)))
        kept = np.flatnonzero((counts > 0) & ~rare)
        seen, sizes = [levels[place] for place in kept], counts[kept]
        if rare.any():
            sizes = np.append(sizes, counts[rare].sum())
        shares = (sizes / len(codes)).tolist()
        names = level_names(feature, seen, rare.sum())[reference:] or [feature]
        return cls(feature, "text", names, seen, shares, int(reference), int(rare.sum()))

    @staticmethod
    def _room(rows: int) -> int:
        """The most levels that stay out of the pool."""
        return min(MAX_LEVELS - 1, max(_FEWEST_KEPT, _MOST_CELLS // max(rows, 1)))

    def terms(self) -> list[Term]:
        return [Term(name, self.feature) for name in self.names]

    def prior_values(self) -> list[float]:
        return [1.0] * len(self.names)

    def pared(self) -> Self:
        return replace(self, pooled=min(self.pooled, 1))

    def places(self, column: pd.Categorical, notation: Notation) -> np.ndarray:
        """Each row's place among the training levels, or -1."""
        codes, levels = _levels(column)
        places = places_among(levels, self.levels, bool(notation.match_case))
        if self.pooled:
            places[:-1][places[:-1] < 0] = len(self.levels)
        return places[codes]

    @property
    def as_codes(self) -> bool:
        return len(self.names) >= FEWEST

    def columns(self, places: np.ndarray) -> Iterator[Column]:
        shares = np.array(self.shares[self.first :])
        if not len(shares):  # A feature keeps a term, so that an agent can be given it.
            yield np.zeros(len(places))
        codes = np.array([*[len(shares)] * self.first, *range(len(shares)), len(shares) + 1])
        levels = Text(codes.take(places), shares).levels()
        yield from levels if self.as_codes else map(np.asarray, levels)


@dataclass(frozen=True)
class Codes(Indicators):
    """One column that holds each level's place, for trees. They take the -1 of an unseen level as missing."""

    @classmethod
    def learn(cls, feature: str, column: pd.Categorical, reference: bool = False) -> Self:
        return replace(super().learn(feature, column, False), names=[feature])

    @staticmethod
    def _room(rows: int) -> int:
        return MAX_LEVELS - 1

    def terms(self) -> list[Term]:
        return [Term(self.names[0], self.feature, coded=True)]

    def pared(self) -> Self:
        return replace(super().pared(), shares=[])

    def columns(self, places: np.ndarray) -> Iterator[Column]:
        yield places.astype(float)


def _levels(column: pd.Categorical) -> tuple[np.ndarray, list[str | None]]:
    """Each row's place among the column's levels, of which the last is None for a missing value."""
    levels = [*map(spell, column.categories.tolist()), None]
    return np.arange(len(levels)).take(column.codes), levels


def _rarest(levels: list[str | None], counts: np.ndarray, room: int) -> np.ndarray:
    """Which levels are pooled, if there are too many. Names break ties, so the order of rows cannot."""
    rare, seen = np.zeros(len(levels), bool), np.flatnonzero(counts[:-1])
    if len(seen) > MAX_LEVELS:
        common = np.flatnonzero(counts[:-1] >= _FEWEST_ROWS).tolist()
        rare[seen] = True
        rare[sorted(common, key=lambda place: (-counts[place], levels[place]))[:room]] = False
    return rare
