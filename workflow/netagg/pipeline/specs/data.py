"""The specifications of the steps that start from a study's data."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from netagg.config.exchange import Exchange
from netagg.config.features import Features
from netagg.config.fit import Coding, Fit
from netagg.config.generated import GeneratedData
from netagg.config.network import Network
from netagg.config.split import Split

Data = TypeVar("Data")


@dataclass(frozen=True)
class DataRun(Generic[Data]):
    data: Data
    holdout: float
    split: Split
    intercept: bool
    replicate: int
    coding: Coding
    penalised: bool
    pools_levels: bool
    blind: bool


@dataclass(frozen=True)
class DataSpec(Generic[Data]):
    seed: int
    datasets: list[DataRun[Data]]
    """One for each pooled model. Those of cases that differ only in how they fit are equal."""

    def firsts(self) -> list[int]:
        """For each data set, the place of the first that is equal to it."""
        places: dict[str, int] = {}
        return [places.setdefault(repr(run), place) for place, run in enumerate(self.datasets)]


@dataclass(frozen=True)
class PartitionRun:
    network: Network
    features: Features | None
    stream: list[int]
    """The seed and the replicate."""
    data: GeneratedData | None = None
    """Generated features have known names, so their partition waits for no data set."""
    dataset: int = 0
    """For a table, its place among the batch's data sets."""
    flips: bool = False


@dataclass(frozen=True)
class ExactRun:
    data: GeneratedData
    exchange: Exchange


@dataclass(frozen=True)
class EvaluateRun:
    dataset: int
    fit: Fit
    exchange: Exchange
    data: GeneratedData | None
    """None for a table, whose population is unknown."""
