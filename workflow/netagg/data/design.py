"""What a prepared data set consists of, apart from its values."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from netagg.config.fit import Target
from netagg.data.terms import Curve, Term
from netagg.store.artefact import Artefact, Draft


@dataclass(frozen=True)
class Labelling:
    """What it takes to measure predictions against the label of new rows. Store format 1 has none of it."""

    notations: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each party whose file has the label, how it is written there."""
    spellings: dict[str, int] = field(default_factory=dict)
    """For a label that is read as text, the value of each level."""
    means: list[float] = field(default_factory=list)
    """In the training rows, each class's share, or the number's mean."""
    group: str | None = None
    """The column of a split by group."""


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
    texts: dict[str, list[float]] = field(default_factory=dict)
    """For each text whose indicators are held as codes, their shares of the training rows."""
    grouped: bool = False
    """Whether rows are split by group. Each row's group is then stored beside its label."""
    absent: dict[str, int] = field(default_factory=dict)
    """For `join: left`, how many training rows each party lacks."""
    selection: str = ""
    """For `join: inner`, a sentence if the dropped rows differ from the others in their label."""
    labelling: Labelling = field(default_factory=Labelling)
    blind: bool = False
    """Whether the split, the folds and the prior ignore the label, which some parties must not learn."""

    @property
    def label_parties(self) -> list[str]:
        """Those whose files have the label."""
        return [party for party in self.labelling.notations if party]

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
        return cls.of(dataset.read_json(f"{index}/design.json"))

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Design":
        fields = dict(stored)
        curves = {feature: Curve(**curve) for feature, curve in fields.get("curves", {}).items()}
        fields["labelling"] = Labelling(**fields.get("labelling", {}))
        fields |= {"terms": [Term(**term) for term in fields["terms"]], "curves": curves}
        return cls(**fields)
