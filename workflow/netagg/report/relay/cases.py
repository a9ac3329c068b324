"""Each case of a logit-passing study, as the report speaks of it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from netagg.relay.theory.targets import TOLERANCE
from netagg.report.study_results import Case, StudyResults
from netagg.report.style import number

MEASURES = {
    "train_excess": "training excess",
    "population_excess": "population excess",
    "holdout_excess": "held-out excess",
    "limit_excess": "infinite-sample excess",
}
Item = TypeVar("Item")


class CaseView(Case):
    @cached_property
    def agents(self) -> pd.DataFrame:
        """Of all its replicates, whose networks and features can differ. So no position stands for all."""
        return self["agents"]

    @cached_property
    def _floats(self) -> Callable[[str], np.ndarray]:
        """A column of `agents`. pandas is slow to give one, and a sweep has thousands of cases."""
        agents = self.agents
        return cache(lambda column: agents[column].to_numpy(float))

    def has(self, column: str) -> bool:
        return not np.isnan(self._floats(column)).all()

    @property
    def target(self) -> str:
        return self.settings["data"].get("target", "binary")  # Format 1 has no other.

    @property
    def loss_words(self) -> str:
        """What its losses are measured in."""
        return "squared error" if self.target == "number" else "nats"

    @cached_property
    def unit(self) -> float:
        """The size of a loss, to which the tolerance and all that counts as rounding are relative."""
        return (float(self["runs"]["null_loss"].mean()) or 1.0) if self.target == "number" else 1.0

    @property
    def tolerance(self) -> float:
        return float(self.settings["tolerance"]) * self.unit

    @property
    def tolerance_words(self) -> str:
        given = self.settings["tolerance"]
        if self.target != "number":
            return f"{given:g}"
        return f"{number(self.tolerance)} ({100 * given:g}% of the loss with no features)"

    @cached_property
    def departs(self) -> bool:
        """Whether its way of fitting or speaking takes it outside section 3 of the paper."""
        claims = self["claims"]
        verdicts = claims["verdict"].to_numpy()[claims["claim"].to_numpy() == "Monotonicity"]
        return bool((verdicts == "not applicable").all() and (self.agents["status"] != "silent").any())

    @property
    def is_table(self) -> bool:
        return self.settings["data"]["kind"] in ("table", "statsmodels", "custom")

    @property
    def exact(self) -> bool:
        return self.settings["data"].get("rows") == "infinite"

    @property
    def bounded(self) -> str:
        """The excess that the upper bounds speak of."""
        return "limit_excess" if self.exact else "train_excess"

    @cached_property
    def judged(self) -> str:
        """The excess that a user would get: on new rows where there are any."""
        return next(filter(self.has, ("population_excess", "holdout_excess")), self.bounded)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(self.agents["position"].to_numpy() == 1)

    @property
    def runs(self) -> int:
        return len(self._starts)

    def finals(self, column: str) -> np.ndarray:
        """Each run's output agent's value. A loss or excess that is only rounding reads as 0."""
        values = self._floats(column)[np.append(self._starts[1:], len(self.agents)) - 1]
        if not column.endswith(("_excess", "_loss")):
            return values
        return np.where((values > -TOLERANCE * self.unit) & (values < 1e-13 * self.unit), 0.0, values)

    def final(self, column: str) -> float:
        """The mean of the output agents."""
        return float(self.finals(column).mean())

    def least(self, column: str) -> np.ndarray:
        """Each run's least value."""
        return np.fmin.reduceat(self._floats(column), self._starts)

    @property
    def ends_within(self) -> int:
        """The runs whose output agent has an excess from 0 to the tolerance."""
        excess = self.finals(self.bounded)
        return int(np.sum((excess >= 0) & (excess <= self.tolerance)))

    def needed(self, cost: str, measure: str | pd.Series) -> np.ndarray:
        """Each run's least `cost` of an agent whose excess is at most the tolerance. Infinite if none is."""
        reached = (self.agents[measure] if isinstance(measure, str) else measure).to_numpy(
            float
        ) <= self.tolerance
        return np.minimum.reduceat(np.where(reached, self.agents[cost].to_numpy(float), np.inf), self._starts)

    @cached_property
    def pass_ends(self) -> pd.DataFrame:
        """The agents that end a whole pass, on a path of several."""
        passes = self.agents["pass"].to_numpy(float)
        if not (passes > 1).any():
            return self.agents.iloc[:0]
        lengths = np.add.reduceat(passes == 1, self._starts)
        position = self.agents["position"].to_numpy()
        return self.agents[position % lengths[np.cumsum(position == 1) - 1] == 0]

    @cached_property
    def ceilings(self) -> np.ndarray:
        """Each run's excess with no features, which no agent's can exceed."""
        runs = self["runs"]
        return np.maximum(runs["null_loss"] - runs["pooled_loss"], TOLERANCE * self.unit).to_numpy()


class SharedAxis:
    """One axis for the excess of several cases. Nats and squared errors share one only as ratios."""

    def __init__(self, cases: Sequence[CaseView]) -> None:
        self._mixed = len({case.loss_words for case in cases}) > 1
        self.label = "Excess / that with no features" if self._mixed else f"Excess ({cases[0].loss_words})"
        self.smallest = TOLERANCE * (1.0 if self._mixed else min(case.unit for case in cases))
        """Anything less may be rounding."""

    def divisor(self, case: CaseView) -> float:
        return float(case.ceilings.mean()) if self._mixed else 1.0


def case_views(results: StudyResults) -> list[CaseView]:
    return [CaseView(results, index) for index in range(len(results.cases))]


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """All the items, or so many evenly spaced ones from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[place] for place in places]


def thinned(count: int, most: int = 250) -> np.ndarray:
    """Indices that are evenly spaced on a log axis, which keeps a figure light at any depth."""
    if count <= most:
        return np.arange(count)
    return np.unique(np.geomspace(1, count, most).round().astype(int)) - 1


def in_words(measures: Iterable[str]) -> str:
    """The kinds of excess that some cases are measured by."""
    return " or ".join(dict.fromkeys(MEASURES[measure] for measure in measures))


def sample_note(shown: int, total: int) -> str:
    return f" Shown: {shown} of {total:,} cases." if shown < total else ""
