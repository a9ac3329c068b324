"""The specifications of the steps that fit, for one run of a batch. `dataset` is its data set's place."""

from dataclasses import dataclass

from netagg.config.exchange import Exchange
from netagg.config.fit import Fit


@dataclass(frozen=True)
class StageRun:
    dataset: int
    fit: Fit
    exchange: Exchange
    start: int
    stop: int | None
    """None for all the remaining agents."""
    keep_all: bool
    """Whether to store every logit column, or only those that later agents hear."""
    reach: int | None
    """Without `keep_all`, how far back later agents can hear, where the kind of network settles that."""
    final: bool = False
    """Whether it takes only the last turn of the label's party, if labels are flipped."""


@dataclass(frozen=True)
class CompareRun:
    run: int
    dataset: int
    fit: Fit
    exchange: Exchange
    drawn: bool
    """Whether the agents' features are drawn at random, and so make no parties."""
    exposure: bool
    """Whether to measure what the messages give away."""
