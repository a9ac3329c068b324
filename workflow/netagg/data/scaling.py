"""How a column of numbers or dates is centred, scaled and imputed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from netagg.data.columns import Kind, kind_of
from netagg.data.terms import Term

_ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class Numeric:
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

    def prior_values(self) -> list[float]:
        """For each term, the unit of the prior's rows on the column as fitted."""
        return [1.0] * len(self.names)

    def columns(self, column: pd.Series) -> Iterator[np.ndarray]:
        values = _numbers(column)
        missing = np.isnan(values)
        scaled = values - self.center
        scaled[slice(None) if self.constant else missing] = self.mean - self.center
        scaled /= self.scale
        yield scaled
        if len(self.names) > 1:
            yield missing.astype(float)


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        return np.asarray((column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    return np.asarray(column, dtype=float)
