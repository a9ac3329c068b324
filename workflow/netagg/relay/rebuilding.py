"""How much of a user's columns least squares can rebuild from other columns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from netagg.config.exchange import EXPOSURE_ROWS
from netagg.data.terms import level_names
from netagg.models.levels.absorbing import Projection
from netagg.models.levels.columns import FEWEST, Column, Level, Text, at_rows, dense, grouped
from netagg.relay.sample import Sample

_ROWS_OF_A_TERM = 20
"""A draw takes so many more for each term, where its variance lies, and so misses no rare level."""
_ROUNDING = 4e-15
"""As a share of a column. A path's tenth message can give a column away by a difference of 2e-14."""
_AT_ONCE = 64
_UNSEEN = 1e8
"""A direction that is so many times longer on held-out rows is only rounding on the training rows."""


class Plain(NamedTuple):
    """A number's value, whether that is missing, or a level of a text."""

    feature: str
    term: str
    values: Column


def plain_columns(sample: Sample, features: Iterable[str], rows: slice | np.ndarray) -> Iterator[Plain]:
    """The same for every model: with no bends, and with an indicator for each level."""
    assert sample.design.encoding is not None
    codings = {entry["feature"]: entry for entry in sample.design.encoding["features"]}
    for feature in features:
        coding, terms = codings[feature], sample.design.terms_of[feature]
        columns = at_rows(sample.rows.features[feature], rows)
        fitted = [Plain(feature, term.name, column) for term, column in zip(terms, columns, strict=True)]
        if coding["kind"] != "text":
            yield from (fitted[0], *fitted[1 + len(coding.get("bends", ())) :])
            continue
        names = level_names(feature, coding["levels"], coding["pooled"])
        if terms[0].coded:
            codes = columns[0][:].astype(np.intp) % (len(names) + 2)  # -1 is unseen.
        elif isinstance(columns[0], Level):
            codes, count = columns[0].text.codes, len(columns)
            codes = np.array([*range(1, count + 1), 0, count + 2]).take(codes) if coding["first"] else codes
        else:
            if coding["first"]:
                yield Plain(feature, names[0], np.asarray(1 - sum(dense(columns))))
            yield from fitted[: len(names) - coding["first"]]
            continue
        names[coding["first"] :] = (
            names[coding["first"] :] if terms[0].coded else [term.name for term in terms]
        )
        levels = Text(codes, np.array(coding["shares"])).levels()
        yield from map(Plain, repeat(feature), names, levels if len(levels) >= FEWEST else dense(levels))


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
            for each in grouped(
                plain.values for plain in plain_columns(self._sample, features, np.s_[start:stop])
            ):
                if isinstance(each, Text):
                    chances += _ROWS_OF_A_TERM / np.bincount(each.codes).take(each.codes)
                else:
                    squares = _standard(each[:], len(chances)) ** 2
                    chances += squares * (_ROWS_OF_A_TERM / (squares.sum() or 1.0))
        drawn = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
        return start + drawn, 1 / np.minimum(chances[drawn], 1)

    def message(self, values: np.ndarray) -> np.ndarray:
        """A row for each of its columns, weighted as a `Span` takes it."""
        return np.atleast_2d(values)[:, self.places] * np.sqrt(self._weights)

    def columns(self, features: Iterable[str]) -> "Columns":
        plain = list(plain_columns(self._sample, features, self.places))
        values = [each if isinstance(each, Level) else _standard(each[:], self.train) for _, _, each in plain]
        return Columns([(feature, term) for feature, term, _ in plain], values)

    def span(self, known: Sequence[Column] = ()) -> "Span":
        """Of the constant, which everyone knows, and of some `known` values of `Columns`."""
        levels, roots = [each for each in known if isinstance(each, Level)], np.sqrt(self._weights)
        if levels:  # They hold the constant.
            span = Span(
                np.zeros((1, len(roots))), self.train, Projection(levels, self._weights[: self.train]), roots
            )
        else:
            span = Span(roots[None] / np.sqrt(self._weights[: self.train].sum()), self.train)
        if numbers := [each * roots for each in known if not isinstance(each, Level)]:
            span.add(np.array(numbers))
        return span

    def shares(self, span: "Span", columns: Sequence[Column]) -> np.ndarray:
        """Each column's R² from the first direction, the first two, and so on. Worse than its mean is 0.

        It is NaN where the scored rows are all the same.
        """
        parts, weights = [np.zeros((len(span.directions), 0))], self._weights[self.scored]
        for start in range(0, len(columns), _AT_ONCE):
            values = np.array(dense(columns[start : start + _AT_ONCE]))
            scored = values[:, self.scored]
            totals = np.square(scored - (scored @ weights / weights.sum())[:, None]) @ weights
            totals[(np.ptp(scored, axis=1) == 0) | (totals == 0)] = np.nan
            parts.append(1 - span.errors(values * np.sqrt(self._weights), self.scored) / totals)
        return np.hstack(parts).clip(0, 1)


def _standard(values: np.ndarray, train: int) -> np.ndarray:
    """Centred and scaled on the first rows, so that no square overflows."""
    low, high = values[:train].min(), values[:train].max()
    with np.errstate(over="ignore"):
        scaled = np.clip((values - low) / ((high - low) or 1.0), -1e100, 1e100)
    return np.asarray(scaled - scaled[:train].mean())


class Columns(NamedTuple):
    names: list[tuple[str, str]]
    """Each one's feature and term."""
    values: Sequence[Column]


class Span:
    """Directions that are orthonormal on the first `train` rows. The other rows follow them.

    It also holds any `levels`, at right angles to them. `roots` are those of the rows' weights.
    """

    def __init__(
        self,
        directions: np.ndarray,
        train: int,
        levels: Projection | None = None,
        roots: np.ndarray | None = None,
    ) -> None:
        self.directions, self._train, self._levels, self._roots = directions, train, levels, roots

    def _beyond_levels(self, columns: np.ndarray) -> np.ndarray:
        if self._levels is None:
            return columns
        return np.array([self._levels.rest(row / self._roots)[0] * self._roots for row in columns])

    def add(self, columns: np.ndarray) -> None:
        """Append what is new in them. However alike they are, only rounding error is dropped."""
        train, known = np.s_[:, : self._train], self.directions
        sizes = np.abs(columns[train]).max(axis=1)
        new = columns[sizes > 0] / sizes[sizes > 0, None]
        new /= np.linalg.norm(new[train], axis=1, keepdims=True)
        new = self._beyond_levels(new) if len(new) else new
        for _ in range(2):  # The first leaves its own rounding behind.
            new -= (new[train] @ known[train].T) @ known
        _, lengths, turn = np.linalg.svd(np.linalg.qr(new[train].T, mode="r"), full_matrices=False)
        new = (turn[lengths > _ROUNDING] / lengths[lengths > _ROUNDING, None]) @ new
        new = new[np.abs(new).max(axis=1) < _UNSEEN]
        if not len(new):
            return
        # A small remainder is not yet at right angles to the rest. At full length, it can be made so.
        new = self._beyond_levels(new)
        new -= (new[train] @ known[train].T) @ known
        if lengths[lengths > _ROUNDING].min() < 1e-3:
            squares, turn = np.linalg.eigh(new[train] @ new[train].T)
            new = (turn[:, squares > 0.25] / np.sqrt(squares[squares > 0.25])).T @ new
        self.directions = np.vstack([known, new])

    def errors(self, columns: np.ndarray, scored: slice) -> np.ndarray:
        """Each column's sum of squared errors from the first direction, the first two, and so on."""
        columns = self._beyond_levels(columns)
        weights = self.directions[:, : self._train] @ columns[:, : self._train].T
        directions, values = self.directions[:, scored], columns[:, scored]
        gains = weights**2
        if scored.start:
            products = directions @ directions.T
            gains = weights * (
                2 * directions @ values.T - (np.tril(products) + np.tril(products, -1)) @ weights
            )
        return np.asarray(np.einsum("ij,ij->i", values, values) - gains.cumsum(axis=0))
