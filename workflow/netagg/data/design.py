"""What a prepared data set consists of, apart from its values."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from netagg.config.fit import Target
from netagg.data.terms import Curve, Term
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
    target: Target = "binary"
    classes: list[str] = field(default_factory=list)
    """For `target: classes`, the names of those that the label numbers from 0."""
    curves: dict[str, Curve] = field(default_factory=dict)
    """For `model: additive`, by feature."""
    grouped: bool = False
    """Whether rows are split by group. Each row's group is then stored beside its label."""

    def score_columns(self, agent: str) -> list[str]:
        """The names of the columns of an agent's scores."""
        return [f"{agent}[{name}]" for name in self.classes[1:]] or [agent]

    @property
    def prior_rows(self) -> int:
        """Where there is a prior, it has a row for each term and class."""
        return len(self.terms) * (len(self.classes) or 2)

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
        curves = {feature: Curve(**curve) for feature, curve in fields.get("curves", {}).items()}
        return cls(**fields | {"terms": [Term(**term) for term in fields["terms"]], "curves": curves})
