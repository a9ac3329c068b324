"""The specifications of a social study's steps."""

from dataclasses import dataclass

from netagg.config.fit import Fit
from netagg.config.social import SocialStudy


@dataclass(frozen=True)
class PartiesSpec:
    """A table study's run, by its places in its batch."""

    run: int
    dataset: int
    fit: Fit


@dataclass(frozen=True)
class SocialSpec:
    seed: int
    cases: list[SocialStudy]
    replicates: list[int]
    """Of each entry in `cases`."""
    parties: PartiesSpec | None = None
