"""The outcome of partitioning: every agent with its features and parents."""

from dataclasses import dataclass

from netagg.relay.agents import Agent
from netagg.store.artefact import Artefact, Draft


@dataclass(frozen=True)
class Layout:
    agents: list[Agent]
    """In topological order. Greedy agents have no features yet."""
    candidates: tuple[tuple[str, ...], ...]
    per_pass: int | None
    """On a path, the agents that make up one pass."""
    parties: dict[str, list[str]]

    def write(self, out: Draft, index: int) -> None:
        out.write_json(f"{index}/layout.json", vars(self))

    @classmethod
    def read(cls, partition: Artefact, index: int) -> "Layout":
        fields = partition.read_json(f"{index}/layout.json")
        agents = [
            Agent(name, tuple(features), tuple(parents)) for name, features, parents in fields["agents"]
        ]
        return cls(agents, tuple(map(tuple, fields["candidates"])), fields["per_pass"], fields["parties"])
