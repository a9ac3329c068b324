"""How much of a user's columns least squares can rebuild from other columns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netagg.config.exchange import EXPOSURE_ROWS
from netagg.data.terms import level_names
from netagg.relay.sample import Sample

_ROWS_OF_A_TERM = 20
"""A draw takes so many more for each term, where its variance lies, and so misses no rare level."""
_ROUNDING = 4e-15
"""As a share of a column. A path's tenth message can give a column away by a difference of 2e-14."""
_UNSEEN = 1e8
"""A direction that is so many times longer on held-out rows is only rounding on the training rows."""


class Plain(NamedTuple):
    """A number's value, whether that is missing, or a level of a text."""

    feature: str
    term: str
    values: np.ndarray


def plain_columns(sample: Sample, features: Iterable[str], rows: slice | np.ndarray) -> Iterator[Plain]:
    """The same for every model: with no bends, and with an indicator for each level."""
    assert sample.design.encoding is not None
    codings = {entry["feature"]: entry for entry in sample.design.encoding["features"]}
    for feature in features:
        coding, terms = codings[feature], sample.design.terms_of[feature]
        fitted = [
            Plain(feature, term.name, column[rows])
            for term, column in zip(terms, sample.rows.features[feature], strict=True)
        ]
        if coding["kind"] != "text":
            yield from (fitted[0], *fitted[1 + len(coding.get("bends", ())) :])
            continue
        names = level_names(feature, coding["levels"], coding["pooled"])
        if terms[0].coded:
            yield from (Plain(feature, name, 1.0 * (fitted[0].values == at)) for at, name in enumerate(names))
            continue
        if coding["first"]:
            yield Plain(feature, names[0], np.asarray(1 - sum(each.values for each in fitted)))
        yield from fitted[: len(names) - coding["first"]]


class Measured:
    """The rows on which columns are rebuilt. The prior's are none of them.

    Least squares is fitted on the first `train`, and judged on the `scored` ones.
    """

    def __init__(self, sample: Sample, features: Sequence[str], held_out: bool) -> None:
        self._sample = sample
        parts = [self._draw(features, 0, sample.design.train)]
        if held_out:
            parts.append(self._draw(features, len(sample.label), sample.rows.count))
        self.places, self._weights = map(np.concatenate, zip(*parts, strict=True))
        self.train = len(parts[0][0])
        self.scored = np.s_[self.train * held_out :]

    def _draw(self, features: Sequence[str], start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """Places, each with the number of rows that it stands for."""
        chances = np.full(stop - start, EXPOSURE_ROWS / (stop - start))
        if stop - start > EXPOSURE_ROWS:
            for plain in plain_columns(self._sample, features, np.s_[start:stop]):
                squares = _standard(plain.values, len(chances)) ** 2
                chances += squares * (_ROWS_OF_A_TERM / (squares.sum() or 1.0))
        drawn = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
        return start + drawn, 1 / np.minimum(chances[drawn], 1)

    def message(self, values: np.ndarray) -> np.ndarray:
        """A row for each of its columns, weighted as a `Span` takes it."""
        return np.atleast_2d(values)[:, self.places] * np.sqrt(self._weights)

    def columns(self, features: Iterable[str]) -> "Columns":
        names, rows, totals, weights = [], [], [], self._weights[self.scored]
        for feature, term, values in plain_columns(self._sample, features, self.places):
            standard = _standard(values, self.train)
            scored = standard[self.scored]
            total = weights @ (scored - np.average(scored, weights=weights)) ** 2
            names.append((feature, term))
            rows.append(standard * np.sqrt(self._weights))
            totals.append(total if np.ptp(scored) and total else np.nan)
        return Columns(names, np.reshape(rows, (len(rows), len(self.places))), np.array(totals))

    def span(self) -> "Span":
        """Of the constant, which everyone knows."""
        constant = np.sqrt(self._weights / self._weights[: self.train].sum())
        return Span(constant[None], self.train)


def _standard(values: np.ndarray, train: int) -> np.ndarray:
    """Centred and scaled on the first rows, so that no square overflows."""
    low, high = values[:train].min(), values[:train].max()
    with np.errstate(over="ignore"):
        scaled = np.clip((values - low) / ((high - low) or 1.0), -1e100, 1e100)
    return np.asarray(scaled - scaled[:train].mean())


class Columns(NamedTuple):
    names: list[tuple[str, str]]
    """Each one's feature and term."""
    values: np.ndarray
    totals: np.ndarray
    """Sums of squares about the mean of the scored rows. NaN where those are all the same."""

    def take(self, places: list[int]) -> "Columns":
        return Columns([self.names[at] for at in places], self.values[places], self.totals[places])


class Span:
    """Directions that are orthonormal on the first `train` rows. The other rows follow them."""

    def __init__(self, directions: np.ndarray, train: int) -> None:
        self.directions, self._train = directions, train

    def add(self, columns: np.ndarray) -> None:
        """Append what is new in them. However alike they are, only rounding error is dropped."""
        train, known = np.s_[:, : self._train], self.directions
        sizes = np.abs(columns[train]).max(axis=1)
        new = columns[sizes > 0] / sizes[sizes > 0, None]
        new /= np.linalg.norm(new[train], axis=1, keepdims=True)
        for _ in range(2):  # The first leaves its own rounding behind.
            new -= (new[train] @ known[train].T) @ known
        _, lengths, turn = np.linalg.svd(np.linalg.qr(new[train].T, mode="r"), full_matrices=False)
        new = (turn[lengths > _ROUNDING] / lengths[lengths > _ROUNDING, None]) @ new
        new = new[np.abs(new).max(axis=1) < _UNSEEN]
        if not len(new):
            return
        # A small remainder is not yet at right angles to the rest. At full length, it can be made so.
        new -= (new[train] @ known[train].T) @ known
        if lengths[lengths > _ROUNDING].min() < 1e-3:
            squares, turn = np.linalg.eigh(new[train] @ new[train].T)
            new = (turn[:, squares > 0.25] / np.sqrt(squares[squares > 0.25])).T @ new
        self.directions = np.vstack([known, new])

    def shares(self, columns: Columns, scored: slice) -> np.ndarray:
        """Each column's R² from the first direction, the first two, and so on. Worse than its mean is 0."""
        weights = self.directions[:, : self._train] @ columns.values[:, : self._train].T
        directions, values = self.directions[:, scored], columns.values[:, scored]
        gains = weights**2
        if scored.start:
            products = directions @ directions.T
            gains = weights * (
                2 * directions @ values.T - (np.tril(products) + np.tril(products, -1)) @ weights
            )
        errors = np.einsum("ij,ij->i", values, values) - gains.cumsum(axis=0)
        return np.asarray(np.clip(1 - errors / columns.totals, 0, 1))
