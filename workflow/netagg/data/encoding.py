"""From typed features to the columns that are fitted. Everything is learned from the training rows."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import pandas as pd

from netagg.config.fit import Coding
from netagg.data.categories import Codes, Indicators
from netagg.data.scaling import Curved, Numeric, Ordered
from netagg.data.terms import INTERCEPT, Curve, Term
from netagg.data.width import check_width
from netagg.files.columns import Column as Typed
from netagg.files.columns import kind_of
from netagg.files.notation import Notation
from netagg.models.levels.columns import Column

_PARENT = re.compile(r"(logit|probability|prediction)\(.*\)", re.DOTALL)

_Coder = Numeric | Indicators
_CODERS: dict[str, type[_Coder]] = {
    coder.__name__: coder for coder in (Numeric, Ordered, Curved, Indicators, Codes)
}
_OF_NUMBERS: dict[Coding, type[Numeric]] = {"linear": Numeric, "additive": Curved, "trees": Ordered}


class Encoding:
    """How each feature becomes one or more terms."""

    def __init__(self, codings: list[_Coder], notations: Mapping[str, Notation]) -> None:
        self._codings = codings
        self.terms: list[Term] = [term for coding in codings for term in coding.terms()]
        self.notations = {
            coding.feature: notations.get(coding.feature) or Notation(coding.kind) for coding in codings
        }

    @classmethod
    def learn(
        cls,
        training_features: Iterable[tuple[str, Typed]],
        center: bool,
        notations: Mapping[str, Notation] | None = None,
        coding: Coding = "linear",
        penalised: bool = False,
    ) -> Self:
        """With `center`, numbers are standardised and the first level is the reference. Without, they are
        only scaled and every level is kept, so that no intercept slips in or goes missing.

        A `penalised` fit keeps every level too, since it would pull the others towards a reference.
        """
        codings: list[_Coder] = []
        for feature, column in training_features:
            if kind_of(column) != "text":
                codings.append(_OF_NUMBERS[coding].learn(feature, column, center))
            elif coding == "trees":
                codings.append(Codes.learn(feature, column))
            else:
                codings.append(Indicators.learn(feature, column, center and not penalised))
        check_width({each.feature: len(each.names) for each in codings})
        settled = {feature: each._replace(settled=True) for feature, each in (notations or {}).items()}
        return cls(_named_apart(codings), settled)

    def prior_values(self) -> list[float]:
        """For each term, the unit of the prior's rows on the column as fitted."""
        return [value for coding in self._codings for value in coding.prior_values()]

    def only(self, features: Collection[str]) -> Self:
        """The encoding of some of the features, whose terms keep their names."""
        return type(self)([coding for coding in self._codings if coding.feature in features], self.notations)

    def pared(self) -> Self:
        """Less what only fitting and reports need."""
        return type(self)([coding.pared() for coding in self._codings], self.notations)

    def columns(self, features: Mapping[str, Typed]) -> Iterator[Column]:
        """One column for each term, made as it is asked for."""
        for coding in self._codings:
            column = features[coding.feature]
            if isinstance(coding, Indicators):
                yield from coding.columns(coding.places(column, self.notations[coding.feature]))
            else:
                yield from coding.columns(column)

    def unseen(self, features: Mapping[str, Typed]) -> dict[str, int]:
        """For each text feature that has any, the rows with a category that no training row has."""
        counts = {}
        for coding in self._codings:
            if isinstance(coding, Indicators):
                column = features[coding.feature]
                unknown = coding.places(column, self.notations[coding.feature]) < 0
                counts[coding.feature] = int((unknown & ~pd.isna(column)).sum())
        return {feature: count for feature, count in counts.items() if count}

    def pooled(self) -> dict[str, tuple[int, int]]:
        """For each text feature with too many levels, how many are pooled, and how many are kept."""
        return {
            coding.feature: (coding.pooled, sum(level is not None for level in coding.levels))
            for coding in self._codings
            if isinstance(coding, Indicators) and coding.pooled
        }

    def texts(self) -> dict[str, list[float]]:
        """As a `Design` has them."""
        texts = (each for each in self._codings if isinstance(each, Indicators) and each.as_codes)
        return {each.feature: each.shares[each.first :] for each in texts}

    def curves(self) -> dict[str, Curve]:
        """The terms of each feature that has a curve, at its knots."""
        return {each.feature: each.curve() for each in self._codings if isinstance(each, Curved)}

    def to_json(self) -> dict[str, Any]:
        """Plain values, from which `from_json` gives the same columns bit for bit."""
        return {
            "features": [vars(coding) | {"coder": type(coding).__name__} for coding in self._codings],
            "notations": {feature: notation._asdict() for feature, notation in self.notations.items()},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_json`."""
        return cls(
            [_coder(**entry) for entry in stored["features"]],
            {feature: Notation(**entry) for feature, entry in stored.get("notations", {}).items()},
        )


def _coder(coder: str | None = None, **fields: Any) -> _Coder:
    """Format 1 names no coder."""
    return _CODERS[coder or ("Indicators" if fields["kind"] == "text" else "Numeric")](**fields)


def _named_apart(codings: list[_Coder]) -> list[_Coder]:
    """Give every term a name of its own, apart from those of the constant and of parents."""
    taken = {INTERCEPT}
    features = {coding.feature for coding in codings}

    def free(name: str, feature: str) -> str:
        while name in taken or _PARENT.fullmatch(name) or (name != feature and name in features):
            name += "_"
        taken.add(name)
        return name

    named = ((coding, [free(name, coding.feature) for name in coding.names]) for coding in codings)
    return [coding if names == coding.names else replace(coding, names=names) for coding, names in named]
