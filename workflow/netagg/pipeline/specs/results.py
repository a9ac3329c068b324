"""The specifications of the steps around the results. They hold plain data, so their jobs start quickly."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class DiskNeed:
    """Columns that a job will store for one run of a partition."""

    study: str
    partition: str
    run: int
    columns: float | None = None
    """Those of a data set. None for the logits of the agents from `start` to `stop`."""
    start: int = 0
    stop: int | None = None
    most: int | None = None
    """The most logit columns that are kept, unless all are."""


@dataclass(frozen=True)
class SummarySpec:
    name: str
    cases: list[dict[str, Any]]
    """Each one's `swept` values and `settings`, as the manifest has them."""
    figures: dict[str, float]
    runs: list[list[dict[str, int]]]
    """For each parent, the `case` and any `replicate` of its runs."""


@dataclass(frozen=True)
class ReportSpec:
    version: str


@dataclass(frozen=True)
class PublishSpec:
    manifest: dict[str, Any]
    folder: str
    """The config's."""
