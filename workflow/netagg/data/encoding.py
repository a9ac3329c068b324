"""From typed features to the columns that are fitted. Everything is learned from the training rows."""

import re
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from netagg.data.cells import fold, in_order, some, spell
from netagg.data.columns import Kind, kind_of
from netagg.data.limits import MAX_COLUMNS
from netagg.data.terms import INTERCEPT, Term
from netagg.errors import InputError

_ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class _Numeric:
    """A number or a date: one scaled column, and an indicator if a training row lacks the value."""

    feature: str
    kind: Kind
    names: list[str]
    mean: float
    center: float
    scale: float
    constant: bool

    @classmethod
    def learn(cls, feature: str, column: pd.Series, center: bool) -> Self:
        values = _numbers(column)
        low, high = (values.min(), values.max()) if len(values) else (np.nan, np.nan)
        present = values
        if np.isnan(low):
            present = values[~np.isnan(values)]
            low, high = (present.min(), present.max()) if len(present) else (0.0, 0.0)
        size = float(max(-low, high))
        names = [feature, f"{feature} (missing)"][: 1 + (0 < len(present) < len(values))]
        if high - low <= _ROUNDING * size:
            value = float(low)
            return cls(
                feature, kind_of(column), names, value, value * center, 1.0 if center else size or 1.0, True
            )
        unit = 2.0 ** (np.frexp(size)[1] - 1)  # Dividing by it is exact, and keeps the squares in range.
        scaled = present / unit
        mean = scaled.mean()
        scaled -= mean
        variance = np.square(scaled, out=scaled).sum() / len(values)
        scale = np.sqrt(variance if center else variance + mean**2)
        mean = float(mean * unit)
        return cls(feature, kind_of(column), names, mean, mean * center, float(scale * unit), False)

    def terms(self) -> list[Term]:
        flags = [Term(name, self.feature) for name in self.names[1:]]
        return [Term(self.names[0], self.feature, self.center, self.scale), *flags]

    def columns(self, column: pd.Series) -> Iterator[np.ndarray]:
        values = _numbers(column)
        missing = np.isnan(values)
        scaled = values - self.center
        scaled[slice(None) if self.constant else missing] = self.mean - self.center
        scaled /= self.scale
        yield scaled
        if len(self.names) > 1:
            yield missing.astype(float)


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
        return cls(
            feature, "text", names or [feature], seen, (counts[counts > 0] / len(codes)).tolist(), int(center)
        )

    def terms(self) -> list[Term]:
        return [Term(name, self.feature) for name in self.names]

    def places(self, column: pd.Series) -> np.ndarray:
        """Each row's place among the training levels, or -1."""
        known = {level and fold(level): place for place, level in enumerate(self.levels)}
        codes, levels = _levels(column)
        return np.array([known.get(level and fold(level), -1) for level in levels])[codes]

    def columns(self, column: pd.Series) -> Iterator[np.ndarray]:
        places = self.places(column)
        unknown = np.flatnonzero(places < 0)
        if len(self.levels) <= self.first:  # A feature keeps a term, so that an agent can be given it.
            yield np.zeros(len(places))
        for place in range(self.first, len(self.levels)):
            indicator = (places == place).astype(float)
            indicator[unknown] = self.shares[place]
            yield indicator


class Encoding:
    """How each feature becomes one or more terms."""

    def __init__(self, codings: list[_Numeric | _Text]) -> None:
        self._codings = codings
        self.terms: list[Term] = [term for coding in codings for term in coding.terms()]
        self.kinds: dict[str, Kind] = {coding.feature: coding.kind for coding in codings}

    @classmethod
    def learn(cls, training_features: pd.DataFrame, center: bool) -> Self:
        """With `center`, numbers are standardised and the first level is the reference. Without, they are
        only scaled and every level is kept, so that no intercept slips in or goes missing."""
        codings = [
            (_Text if kind_of(column) == "text" else _Numeric).learn(str(feature), column, center)
            for feature, column in training_features.items()
        ]
        if (count := sum(len(coding.names) for coding in codings)) > MAX_COLUMNS:
            widest = sorted(codings, key=lambda coding: -len(coding.names))[:5]
            raise InputError(
                f"with their indicators the features make {count:,} columns, and the limit is "
                f"{MAX_COLUMNS:,}. The widest are {some([coding.feature for coding in widest])}.",
                "data.drop",
            )
        return cls(_named_apart(codings))

    def only(self, features: Collection[str]) -> Self:
        """The encoding of some of the features, whose terms keep their names."""
        return type(self)([coding for coding in self._codings if coding.feature in features])

    def columns(self, features: pd.DataFrame) -> Iterator[np.ndarray]:
        """One float64 column for each term, made as it is asked for."""
        for coding in self._codings:
            yield from coding.columns(features[coding.feature])

    def unseen(self, features: pd.DataFrame) -> dict[str, int]:
        """For each text feature that has any, the rows with a category that no training row has."""
        counts = {
            coding.feature: int(
                ((coding.places(column := features[coding.feature]) < 0) & column.notna()).sum()
            )
            for coding in self._codings
            if isinstance(coding, _Text)
        }
        return {feature: count for feature, count in counts.items() if count}

    def to_json(self) -> dict[str, Any]:
        """Plain values, from which `from_json` gives the same columns bit for bit."""
        return {"features": [asdict(coding) for coding in self._codings]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_json`."""
        return cls(
            [(_Text if entry["kind"] == "text" else _Numeric)(**entry) for entry in stored["features"]]
        )


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        return np.asarray((column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    return np.asarray(column, dtype=float)


def _levels(column: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    """Each row's place among the column's levels, of which the last is None for a missing value."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(pd.CategoricalDtype(in_order(column.dropna().unique())))
    levels = [*map(spell, column.cat.categories), None]
    return column.cat.codes.to_numpy().astype(np.intp) % len(levels), levels


def _named_apart(codings: list[_Numeric | _Text]) -> list[_Numeric | _Text]:
    """Give every term a name of its own, apart from those of the constant and of parents."""
    taken = {INTERCEPT}
    features = {coding.feature for coding in codings}

    def free(name: str, feature: str) -> str:
        while (
            name in taken
            or re.fullmatch(r"(logit|probability)\(.*\)", name, re.DOTALL)
            or (name != feature and name in features)
        ):
            name += "_"
        taken.add(name)
        return name

    return [
        replace(coding, names=[free(name, coding.feature) for name in coding.names]) for coding in codings
    ]
