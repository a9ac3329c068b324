"""Settings for who sees which features."""

from math import ceil
from typing import Annotated, Literal

from pydantic import Field

from netagg.config.base import Count, Names, Settings


class CyclicFeatures(Settings):
    kind: Literal["cyclic"]
    per_agent: Count = 1
    order: Names = []
    """The features of one pass. By default all, as the data have them."""

    def agents_per_pass(self, features: int, parties: int) -> int:
        return ceil((len(self.order) or features) / self.per_agent)


class RandomFeatures(Settings):
    kind: Literal["random"]
    fraction: Annotated[float, Field(gt=0, le=1)]

    def per_agent(self, features: int) -> int:
        return max(1, int(self.fraction * features + 0.5))

    def agents_per_pass(self, features: int, parties: int) -> int:
        return ceil(features / self.per_agent(features))


class PartyFeatures(Settings):
    """Agents take the parties in turn. The parties are the files, unless `columns` names them."""

    kind: Literal["parties"]
    columns: dict[str, Names] = {}
    order: Names = []

    def agents_per_pass(self, features: int, parties: int) -> int:
        return len(self.order) or parties


class GreedyFeatures(Settings):
    """Each agent takes the feature, or the party, that lowers its loss most."""

    kind: Literal["greedy"]
    by: Literal["feature", "party"] | None = None
    """By default a party where there are parties."""
    columns: dict[str, Names] = {}

    def takes_parties(self, parties: int) -> bool:
        return self.by == "party" or (self.by is None and parties > 0)

    def agents_per_pass(self, features: int, parties: int) -> int:
        return parties if self.takes_parties(parties) else features


Features = Annotated[
    CyclicFeatures | RandomFeatures | PartyFeatures | GreedyFeatures, Field(discriminator="kind")
]
