"""What a prepared data set consists of, apart from its values."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from netagg.data.terms import Term
from netagg.store.artefact import Artefact, Draft


@dataclass(frozen=True)
class Design:
    features: list[str]
    terms: list[Term]
    intercept: bool
    train: int
    holdout: int
    prior_values: list[float]
    """For each term, a typical spread (or 1 for an indicator) on the column as fitted."""
    label: str = "y"
    parties: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Sentences on how a table was read."""
    encoding: dict[str, Any] | None = None
    """How to prepare new rows of a table."""

    @cached_property
    def terms_of(self) -> dict[str, list[Term]]:
        grouped: dict[str, list[Term]] = {feature: [] for feature in self.features}
        for term in self.terms:
            grouped[term.feature].append(term)
        return grouped

    def write(self, out: Draft, index: int) -> None:
        out.write_json(f"{index}/design.json", asdict(self))

    @classmethod
    def read(cls, dataset: Artefact, index: int) -> "Design":
        fields = dataset.read_json(f"{index}/design.json")
        return cls(**fields | {"terms": [Term(**term) for term in fields["terms"]]})
