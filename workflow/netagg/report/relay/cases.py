"""Each case of a logit-passing study, as the report speaks of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from netagg.report.results import StudyResults

MEASURES = {
    "train_excess": "training excess",
    "population_excess": "population excess",
    "holdout_excess": "held-out excess",
    "limit_excess": "infinite-sample excess",
}
Item = TypeVar("Item")


@dataclass(frozen=True)
class CaseView:
    index: int
    label: str
    swept: Mapping[str, Any]
    settings: Mapping[str, Any]
    agents: pd.DataFrame
    """Of all its replicates."""

    def has(self, column: str) -> bool:
        return not np.isnan(self.agents[column].to_numpy(float)).all()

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
        return next(
            (name for name in ("population_excess", "holdout_excess") if self.has(name)), self.bounded
        )

    @cached_property
    def outputs(self) -> pd.DataFrame:
        """The output agent of each replicate."""
        position = self.agents["position"].to_numpy()
        return self.agents.iloc[np.flatnonzero(position == position[-1])]

    def final(self, column: str) -> float:
        """The output agent's mean. An excess that is only rounding reads as 0."""
        value = float(self.outputs[column].to_numpy(float).mean())
        return 0.0 if abs(value) < 1e-13 else value

    def mean(self, column: str) -> np.ndarray:
        """Over replicates, for each agent in order."""
        return self.agents[column].to_numpy(float).reshape(len(self.outputs), -1).mean(axis=0)

    def first_within(self, column: str) -> int | None:
        """The index of the first agent whose mean excess is within the tolerance."""
        within = np.flatnonzero(self.mean(column) <= self.settings["tolerance"])
        return int(within[0]) if len(within) else None

    @cached_property
    def pass_ends(self) -> np.ndarray:
        """The indices of the agents that end a whole pass, on a path of several."""
        passes = self.mean("pass")
        length = int(np.count_nonzero(passes == 1))
        return np.arange(length - 1, len(passes), length) if 0 < length < len(passes) else np.array([], int)

    @property
    def ceiling(self) -> float:
        """No excess can be larger than that of a logit of 0."""
        return float(np.log(2) - self.final("pooled_loss"))


def case_views(results: StudyResults) -> list[CaseView]:
    agents = results["agents"]
    edges = np.searchsorted(agents["case"].to_numpy(), np.arange(len(results.cases) + 1))
    return [
        CaseView(
            index,
            results.labels[index],
            case["swept"],
            case["settings"],
            agents.iloc[edges[index] : edges[index + 1]],
        )
        for index, case in enumerate(results.cases)
    ]


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """All the items, or so many evenly spaced ones from the first to the last."""
    return [
        items[index]
        for index in np.unique(np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int))
    ]


def thinned(count: int, most: int = 250) -> np.ndarray:
    """Indices that are evenly spaced on a log axis, which keeps a figure light at any depth."""
    return (
        np.arange(count) if count <= most else np.unique(np.geomspace(1, count, most).round().astype(int)) - 1
    )


def sample_note(shown: int, total: int) -> str:
    return f" Shown: {shown} of {total:,} cases." if shown < total else ""
