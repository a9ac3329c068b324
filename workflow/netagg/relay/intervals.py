"""95% intervals for the draw of held-out rows. The rows of a group, such as a customer, come together."""

from functools import cached_property
from statistics import NormalDist

import numpy as np

Scores = dict[str, float]

Z = NormalDist().inv_cdf(0.975)


class Intervals:
    def __init__(self, rows: int, groups: np.ndarray | None = None) -> None:
        self.groups = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.count = int(self.groups.max()) + 1
        self.grouped = self.count < rows

    def mean(self, name: str, values: np.ndarray, least: float = -np.inf, most: float = np.inf) -> Scores:
        """A mean over rows. Pass differences between two models to get their paired interval."""
        mean = values.mean()
        return self.around(name, mean, (values - mean) / len(values), least, most)

    def around(
        self, name: str, value: float, pulls: np.ndarray, least: float = -np.inf, most: float = np.inf
    ) -> Scores:
        """From how far each row pulls the value, to first order."""
        sums = np.bincount(self.groups, pulls) if self.grouped else pulls
        variance = sums @ sums * self.count / (self.count - 1) if self.count > 1 else np.nan
        return interval(name, value, self._reach * float(variance) ** 0.5, least, most)

    @cached_property
    def _reach(self) -> float:
        """In standard errors. Student's t allows for an error that few groups estimate."""
        if not self.grouped:
            return Z
        from scipy.special import stdtrit

        return float(stdtrit(self.count - 1, 0.975))


def interval(name: str, value: float, half: float, least: float = -np.inf, most: float = np.inf) -> Scores:
    low, high = np.clip([value - half, value + half], least, most)
    return {name: float(value), f"{name}_low": float(low), f"{name}_high": float(high)}
