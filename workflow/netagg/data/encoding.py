"""From typed features to the columns that are fitted. Everything is learned from the training rows."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from netagg.data.scaling import Numeric
from netagg.data.terms import INTERCEPT, Term
from netagg.errors import InputError
from netagg.files.cells import in_order, spell
from netagg.files.columns import kind_of
from netagg.files.levels import places_among
from netagg.files.limits import MAX_COLUMNS
from netagg.files.notation import Kind, Notation
from netagg.words import some

_PARENT = re.compile(r"(logit|probability|prediction)\(.*\)", re.DOTALL)


@dataclass(frozen=True)
class _Text:
    """Indicators of levels. None stands for a missing value, which is a level if a training row has it."""

    feature: str
    kind: Kind
    names: list[str]
    levels: list[str | None]
    shares: list[float]
    """Each level's share of the training rows. A row of no known level gets these: the average effect."""
    first: int
    """The first level that has an indicator."""

    @classmethod
    def learn(cls, feature: str, column: pd.Series, center: bool) -> Self:
        codes, levels = _levels(column)
        counts = np.bincount(codes, minlength=len(levels))
        seen = [level for level, count in zip(levels, counts, strict=True) if count]
        names = [f"{feature} (missing)" if level is None else f"{feature}={level}" for level in seen[center:]]
        shares = (counts[counts > 0] / len(codes)).tolist()
        return cls(feature, "text", names or [feature], seen, shares, int(center))

    def terms(self) -> list[Term]:
        return [Term(name, self.feature) for name in self.names]

    def prior_values(self) -> list[float]:
        return [1.0] * len(self.names)

    def places(self, column: pd.Series, notation: Notation) -> np.ndarray:
        """Each row's place among the training levels, or -1."""
        codes, levels = _levels(column)
        return places_among(levels, self.levels, bool(notation.match_case))[codes]

    def columns(self, places: np.ndarray) -> Iterator[np.ndarray]:
        unknown = np.flatnonzero(places < 0)
        if len(self.levels) <= self.first:  # A feature keeps a term, so that an agent can be given it.
            yield np.zeros(len(places))
        for place in range(self.first, len(self.levels)):
            indicator = (places == place).astype(float)
            indicator[unknown] = self.shares[place]
            yield indicator


class Encoding:
    """How each feature becomes one or more terms."""

    def __init__(self, codings: list[Numeric | _Text], notations: Mapping[str, Notation]) -> None:
        self._codings = codings
        self.terms: list[Term] = [term for coding in codings for term in coding.terms()]
        self.notations = {
            coding.feature: notations.get(coding.feature) or Notation(coding.kind) for coding in codings
        }

    @classmethod
    def learn(
        cls, training_features: pd.DataFrame, center: bool, notations: Mapping[str, Notation] | None = None
    ) -> Self:
        """With `center`, numbers are standardised and the first level is the reference. Without, they are
        only scaled and every level is kept, so that no intercept slips in or goes missing."""
        codings = [
            (_Text if kind_of(column) == "text" else Numeric).learn(str(feature), column, center)
            for feature, column in training_features.items()
        ]
        if (count := sum(len(coding.names) for coding in codings)) > MAX_COLUMNS:
            widest = sorted(codings, key=lambda coding: -len(coding.names))[:5]
            raise InputError(
                f"with their indicators the features make {count:,} columns, and the limit is "
                f"{MAX_COLUMNS:,}. The widest are {some([coding.feature for coding in widest])}.",
                "data.drop",
            )
        settled = {feature: replace(each, settled=True) for feature, each in (notations or {}).items()}
        return cls(_named_apart(codings), settled)

    def prior_values(self) -> list[float]:
        """For each term, the unit of the prior's rows on the column as fitted."""
        return [value for coding in self._codings for value in coding.prior_values()]

    def only(self, features: Collection[str]) -> Self:
        """The encoding of some of the features, whose terms keep their names."""
        return type(self)([coding for coding in self._codings if coding.feature in features], self.notations)

    def columns(self, features: pd.DataFrame) -> Iterator[np.ndarray]:
        """One float64 column for each term, made as it is asked for."""
        for coding in self._codings:
            column = features[coding.feature]
            if isinstance(coding, _Text):
                yield from coding.columns(coding.places(column, self.notations[coding.feature]))
            else:
                yield from coding.columns(column)

    def unseen(self, features: pd.DataFrame) -> dict[str, int]:
        """For each text feature that has any, the rows with a category that no training row has."""
        counts = {}
        for coding in self._codings:
            if isinstance(coding, _Text):
                column = features[coding.feature]
                unknown = coding.places(column, self.notations[coding.feature]) < 0
                counts[coding.feature] = int((unknown & column.notna()).sum())
        return {feature: count for feature, count in counts.items() if count}

    def to_json(self) -> dict[str, Any]:
        """Plain values, from which `from_json` gives the same columns bit for bit."""
        return {
            "features": [vars(coding) for coding in self._codings],
            "notations": {feature: vars(notation) for feature, notation in self.notations.items()},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_json`."""
        return cls(
            [(_Text if entry["kind"] == "text" else Numeric)(**entry) for entry in stored["features"]],
            {feature: Notation(**entry) for feature, entry in stored.get("notations", {}).items()},
        )


def _levels(column: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    """Each row's place among the column's levels, of which the last is None for a missing value."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(pd.CategoricalDtype(in_order(column.dropna().unique())))
    levels = [*map(spell, column.cat.categories), None]
    return column.cat.codes.to_numpy().astype(np.intp) % len(levels), levels


def _named_apart(codings: list[Numeric | _Text]) -> list[Numeric | _Text]:
    """Give every term a name of its own, apart from those of the constant and of parents."""
    taken = {INTERCEPT}
    features = {coding.feature for coding in codings}

    def free(name: str, feature: str) -> str:
        while name in taken or _PARENT.fullmatch(name) or (name != feature and name in features):
            name += "_"
        taken.add(name)
        return name

    return [
        replace(coding, names=[free(name, coding.feature) for name in coding.names]) for coding in codings
    ]
