"""How a column of numbers or dates is centred, scaled and imputed, for each kind of model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import frexp, hypot, isnan, sqrt
from typing import Self

import numpy as np

from netagg.data.splines import bend_names, interpolated, line_limits, place_knots, shape_bends
from netagg.data.terms import Curve, Term
from netagg.files.columns import kind_of
from netagg.files.notation import Kind
from netagg.models.spread import Typical, typical

_ROUNDING = 4 * np.finfo(float).eps
_FAR_MEAN = 10
"""A mean this many typical distances from the median belongs to the tail, and the median takes its place."""
_LARGEST = 1e100
"""In typical distances. Sums of squares stay finite."""


@dataclass(frozen=True)
class Numeric:
    """A number or a date: one scaled column, and an indicator if a training row lacks the value."""

    feature: str
    kind: Kind
    names: list[str]
    mean: float
    """What a missing value becomes."""
    center: float
    scale: float
    constant: bool
    prior_unit: float = 1.0
    """On the column as fitted, as is `rounding`."""
    rounding: float = 0.0
    origin: int = 0
    """The day from which a date's `mean` and `center` count. Days since 1970 would lose the microseconds."""

    @classmethod
    def learn(cls, feature: str, column: np.ndarray, center: bool) -> Self:
        kind = kind_of(column)
        origin = _middle_day(column) if center and column.dtype.kind == "M" else 0
        values = _numbers(column, origin)
        low, high = (values.min(), values.max()) if len(values) else (np.nan, np.nan)
        present = values
        if isnan(low):
            present = values[~np.isnan(values)]
            low, high = (present.min(), present.max()) if len(present) else (0.0, 0.0)
        size = float(max(-low, high))
        names = [feature, f"{feature} (missing)"] if 0 < len(present) < len(values) else [feature]
        if float(high) - float(low) <= _ROUNDING * size:
            value = float(low)
            scale = 1.0 if center else size or 1.0
            return cls(feature, kind, names, value, value * center, scale, True, origin=origin)
        mean, deviation = _moments(present, size, len(values))
        scale = deviation if center else hypot(deviation, mean)
        usual = typical(present)
        if abs(mean - usual.median) > _FAR_MEAN * usual.distance:
            mean = usual.median
        # Twice the median distance is the interquartile range of a symmetric column.
        unit = usual.distance if usual.tied else min(deviation, 2 * usual.distance)
        rounding = _rounding(usual, mean, min(deviation, 30 * usual.distance))
        return cls(
            feature, kind, names, mean, mean * center, scale, False, unit / scale, rounding / scale, origin
        )

    def terms(self) -> list[Term]:
        value = Term(self.names[0], self.feature, self.origin + self.center, self.scale, self.rounding)
        return [value, *(Term(name, self.feature) for name in self.names[1:])]

    def prior_values(self) -> list[float]:
        """For each term, the unit of the prior's rows on the column as fitted."""
        return [self.prior_unit, 1.0][: len(self.names)]

    def pared(self) -> Self:
        return replace(self, prior_unit=1.0, rounding=0.0)

    def columns(self, column: np.ndarray) -> Iterator[np.ndarray]:
        values = _numbers(column, self.origin)
        missing = np.isnan(values)
        scaled = values - self.center
        scaled[slice(None) if self.constant else missing] = self.mean - self.center
        scaled /= self.scale
        yield scaled
        if len(self.names) > 1:
            yield missing.astype(float)


@dataclass(frozen=True)
class Ordered(Numeric):
    """For trees, which need only the order. Centring, or a far code's scale, could round that away."""

    @classmethod
    def learn(cls, feature: str, column: np.ndarray, center: bool) -> Self:
        plain = super().learn(feature, column, center)
        if plain.constant:
            return plain
        usual = typical(_ordered(column, plain.origin))
        scale = 2.0 ** (frexp(usual.distance)[1] - 1)
        return replace(plain, mean=usual.median, center=0.0, scale=scale, rounding=0.0)

    def columns(self, column: np.ndarray) -> Iterator[np.ndarray]:
        with np.errstate(over="ignore"):
            scaled, *missing = super().columns(column)
        return iter([np.clip(scaled, -_LARGEST, _LARGEST), *missing])


@dataclass(frozen=True, kw_only=True)
class Curved(Numeric):
    """For an additive model: the scaled column within limits, its bends, and any indicator."""

    limits: list[float]
    knots: list[float]
    bends: list[list[float]]

    @classmethod
    def learn(cls, feature: str, column: np.ndarray, center: bool) -> Self:
        values = _numbers(column, 0)
        ordered = np.clip(_ordered(column, 0), -1e300, 1e300)  # So that no difference overflows.
        limits = line_limits(ordered) if len(ordered) else [0.0, 0.0]
        line = Numeric.learn(feature, np.sort(np.clip(values, limits[0], limits[1])), center)
        knots = [] if line.constant else place_knots(ordered)
        bends = shape_bends(ordered, knots, limits)
        names = [feature, *bend_names(feature, bends), *line.names[1:]]
        fields = vars(replace(line, kind=kind_of(column), names=names))
        return cls(**fields, limits=limits, knots=knots, bends=bends)

    def prior_values(self) -> list[float]:
        return [self.prior_unit, *[1.0] * (len(self.names) - 1)]

    def columns(self, column: np.ndarray) -> Iterator[np.ndarray]:
        values = _numbers(column, 0)
        yield next(super().columns(np.clip(values, self.limits[0], self.limits[1])))
        yield from interpolated(values, self.knots, self.bends)
        if len(self.names) > 1 + len(self.bends):
            yield np.isnan(values).astype(float)

    def curve(self) -> Curve:
        line = next(self.columns(np.array(self.knots, dtype=float)))
        return Curve(self.knots, [line.tolist(), *self.bends], self.kind == "date")


def _ordered(column: np.ndarray, origin: int) -> np.ndarray:
    values = _numbers(column, origin)
    return np.sort(values[~np.isnan(values)])


def _moments(present: np.ndarray, size: float, rows: int) -> tuple[float, float]:
    """The mean, and the standard deviation once the mean fills the rest of the `rows`."""
    unit = 2.0 ** (frexp(size)[1] - 1)  # Dividing by it is exact, and keeps the squares in range.
    scaled = present / unit
    mean = scaled.sum() / len(scaled)
    scaled -= mean
    return float(mean * unit), sqrt(np.square(scaled, out=scaled).sum() / rows) * unit


def _rounding(usual: Typical, middle: float, spread: float) -> float:
    """A bound on the error that the values came with, where it exceeds that of arithmetic on their spread.

    Centring hides how large the values were, and a float64 hides that it once was a float32.
    """
    values = usual.values
    bits = int(np.bitwise_or.reduce(values.view(np.int64)))
    if (
        values[0].is_integer()
        and max(-values[0], values[-1]) <= 2.0**53
        and (values == np.rint(values)).all()
    ):
        return 0.0
    if bits & (2**30 - 1) == 2**29:  # A float32's last bit, and the 29 that it lacks.
        error = 2e-7 * hypot(middle, spread)
    else:  # Spreadsheets and R write 15 digits.
        error = 1e-14 * abs(middle) if abs(middle) > 10 * spread else 0.0
    return min(error, 1e-3 * spread)


def _middle_day(column: np.ndarray) -> int:
    dates = column[~np.isnat(column)]
    return int(typical(dates.astype("datetime64[D]").astype(float)).median) if len(dates) else 0


def _numbers(column: np.ndarray, origin: int) -> np.ndarray:
    if column.dtype.kind == "M":
        return np.asarray((column - np.datetime64(origin, "D")) / np.timedelta64(1, "D"))
    return np.asarray(column, float)
