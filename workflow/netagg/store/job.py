"""One job: all that it reads besides its parents."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from netagg.store.integrity import FORMAT

Spec = TypeVar("Spec")


@dataclass(frozen=True)
class Cost:
    """Estimates that size a job's requests. They never enter an id."""

    seconds: float = 0.0
    memory: float = 0.0
    """Bytes beyond the interpreter's own."""


@dataclass(frozen=True)
class Job:
    rule: str
    id: str
    study: str
    """The first study that needs it, for messages."""
    settings: Any
    """Its step's specification, as JSON data."""
    parents: dict[str, list[str]]
    """The refs of the artefacts that it reads, by their role."""
    unhashed: list[str]
    """The roles that stay out of its id, since it reads only a part of them."""
    inputs: dict[str, str]
    """The SHA-256 of each of the user's files that it reads."""
    code: str
    packages: dict[str, str]
    cost: Cost = field(default_factory=Cost)
    trusted: bool = True
    """Whether it may run the code that its settings name. A stored version's job needs the user's word."""

    @property
    def ref(self) -> str:
        return f"{self.rule}/{self.id}"

    def spec(self, kind: type[Spec]) -> Spec:
        """The settings as their type in `pipeline.specs`."""
        from pydantic import TypeAdapter

        return TypeAdapter(kind).validate_python(self.settings, context={"trust": self.trusted})

    def parent(self, role: str) -> str:
        (ref,) = self.parents[role]
        return ref

    def needs(self) -> list[str]:
        return [ref for refs in self.parents.values() for ref in refs]

    def provenance(self) -> dict[str, Any]:
        """What made the artefact, as its record and each of its Parquet footers state it."""
        return {
            "format": FORMAT,
            "artefact": self.ref,
            "parents": [
                ref for role, refs in self.parents.items() if role not in self.unhashed for ref in refs
            ],
            "inputs": sorted(set(self.inputs.values())),
            "code": self.code,
            "packages": self.packages,
        }

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"cost": vars(self.cost)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Job":
        return replace(cls(**fields), cost=Cost(**fields["cost"]))
