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
    parties: PartiesSpec | None = None
