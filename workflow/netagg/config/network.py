"""Settings for who hears whom."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from netagg.config.base import Count, InputFile, Names, Settings
from netagg.config.wiring import in_order
from netagg.errors import InputError

MAX_AGENTS = 1_000_000
MAX_EDGES = 5_000_000
MAX_PARENTS = 5_000


def check_size(agents: float, most_parents: float, edges: float) -> None:
    for count, limit, what in (
        (agents, MAX_AGENTS, "agents"),
        (most_parents, MAX_PARENTS, "parents for one agent"),
        (edges, MAX_EDGES, "edges"),
    ):
        if count > limit:
            raise InputError(f"the network is past the limit of {limit:,} {what}.", "network")


class PathNetwork(Settings):
    kind: Literal["path"]
    depth: Count | None = None
    passes: Count | None = None
    parents: Count = 1
    memory: bool = False
    until: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.depth is None) == (self.passes is None):
            raise ValueError("a path needs either `depth` or `passes`, and not both")
        return self

    def size(self, depth: int) -> tuple[int, int, int]:
        """Agents, the most parents of any, and edges."""
        most = min(self.parents, depth - 1)
        return depth, most, most * depth - most * (most + 1) // 2


class StarNetwork(Settings):
    """Spokes that hear nobody, and then a hub that hears them all."""

    kind: Literal["star"]
    spokes: Count

    def size(self) -> tuple[int, int, int]:
        return self.spokes + 1, self.spokes, self.spokes


class TreeNetwork(Settings):
    """`depth` levels. Logits flow `in` from the leaves to the root, or `out` from the root."""

    kind: Literal["tree"]
    depth: Annotated[Count, Field(le=MAX_AGENTS)]
    branching: Count = 2
    direction: Annotated[
        Literal["in", "out"], BeforeValidator(lambda word: {"up": "in", "down": "out"}.get(str(word), word))
    ] = "in"

    def size(self) -> tuple[int, int, int]:
        # Forty levels are past the limit at any branching, and keep the power small.
        wide = self.branching > 1
        agents = (self.branching ** min(self.depth, 40) - 1) // (self.branching - 1) if wide else self.depth
        return agents, self.branching if self.direction == "in" else 1, agents - 1


class LayeredNetwork(Settings):
    """`depth` layers of `width` agents, each of which hears the whole layer before."""

    kind: Literal["layered"]
    depth: Count
    width: Count

    def size(self) -> tuple[int, int, int]:
        return self.depth * self.width, self.width, (self.depth - 1) * self.width**2


class RandomNetwork(Settings):
    """Each agent hears each earlier one with a fixed probability."""

    kind: Literal["random"]
    agents: Annotated[Count, Field(le=MAX_AGENTS)]
    edge_probability: Annotated[float, Field(ge=0, le=1)]

    def size(self) -> tuple[int, int, int]:
        most = round((self.agents - 1) * self.edge_probability)
        return self.agents, most, most * self.agents // 2


class FileNetwork(Settings):
    kind: Literal["file"]
    path: InputFile


class AgentSettings(Settings):
    features: Names = []
    parents: Names = []


class ExplicitNetwork(Settings):
    kind: Literal["explicit"]
    agents: dict[str, AgentSettings]

    @field_validator("agents", mode="before")
    @classmethod
    def _bare_names(cls, agents: Any) -> Any:
        return {name: block or {} for name, block in agents.items()} if isinstance(agents, dict) else agents

    @field_validator("agents")
    @classmethod
    def _topological(cls, agents: dict[str, AgentSettings]) -> dict[str, AgentSettings]:
        try:
            order = in_order({name: agent.parents for name, agent in agents.items()}, "")
        except InputError as error:
            raise InputError(error.cause, error.key.removeprefix(".")) from None
        return {name: agents[name] for name in order}


Network = Annotated[
    PathNetwork | StarNetwork | TreeNetwork | LayeredNetwork | RandomNetwork | FileNetwork | ExplicitNetwork,
    Field(discriminator="kind"),
]
