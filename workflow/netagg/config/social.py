"""Settings of a study with `protocol: social`."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    field_validator,
    model_validator,
)

from netagg.config.base import Count, InputFile, Names, Settings
from netagg.config.social_agents import AgentGroup, FromStudy, count_hypotheses
from netagg.config.study import Study
from netagg.errors import InputError
from netagg.words import suggestion

POLICIES = ("recommended", "optimal", "uniform", "averaging")
MAX_AGENTS = 5000
MAX_TABLE_HYPOTHESES = 12
MIN_STEP_SIZE = 1e-6
COLUMN_SUM_TOLERANCE = 1e-6
LEAST_SAY = 1e-12


def _square(rows: list[list[float]]) -> list[list[float]]:
    for number, row in enumerate(rows, start=1):
        if len(row) != len(rows):
            raise ValueError(
                f"should be square, but has {len(rows)} rows and row {number} has {len(row)} entries"
            )
        if min(row) < 0:
            raise ValueError(f"row {number} has a negative entry, {min(row):g}")
    return rows


SquareRows = Annotated[list[list[float]], Field(min_length=1), AfterValidator(_square)]

_GRAPH_KEYS = {
    "ring": {"directed"},
    "complete": set(),
    "star": {"hub"},
    "random": {"edge_probability", "directed"},
    "file": {"path", "directed"},
    "adjacency": {"matrix"},
}


class Graph(Settings):
    """Who hears whom. Every agent also hears itself."""

    kind: Literal["ring", "complete", "star", "random", "file", "adjacency"]
    directed: bool | None = None
    hub: Count | None = None
    edge_probability: float | None = Field(default=None, gt=0, le=1)
    path: InputFile | None = None
    matrix: SquareRows | None = None

    @model_validator(mode="after")
    def _keys_of_kind(self) -> Self:
        for key in set().union(*_GRAPH_KEYS.values()) - _GRAPH_KEYS[self.kind]:
            if getattr(self, key) is not None:
                raise InputError(f"does not apply to a graph of kind {self.kind}.", key)
        for key in _GRAPH_KEYS[self.kind] & {"path", "matrix"}:
            if getattr(self, key) is None:
                raise InputError(f"is needed for a graph of kind {self.kind}.", key)
        return self


def _check_shares(values: list[float], least: float, why: str, key: str) -> None:
    for number, value in enumerate(values, start=1):
        if value <= 0:
            raise InputError(f"entry {number} is {value:g}, but each must be positive: {why}.", key)
    if values and min(values) / max(values) < least:
        raise InputError(f"{min(values):g} is too small: the limit is {least:g} of the largest entry.", key)


class OwnPolicy(Settings):
    """A user's combination matrix, or the Perron vector to build one for."""

    name: str = Field(min_length=1)
    matrix: SquareRows | None = None
    """Row l, column k is the weight that agent k gives agent l."""
    perron: list[float] | None = None
    """Each agent's say, which is scaled to sum to 1."""

    @model_validator(mode="after")
    def _stochastic(self) -> Self:
        if self.name in POLICIES:
            raise InputError(f"{self.name!r} is a built-in policy. Choose another name.", "name")
        if (self.matrix is None) == (self.perron is None):
            raise InputError("give either `matrix` or `perron`.")
        if self.matrix is None:
            why = "on a strongly connected graph every agent has some say"
            _check_shares(self.perron or [], LEAST_SAY, why, "perron")
            return self
        for number, column in enumerate(zip(*self.matrix, strict=True), start=1):
            if abs(sum(column) - 1) > COLUMN_SUM_TOLERANCE:
                by_row = all(abs(sum(row) - 1) <= COLUMN_SUM_TOLERANCE for row in self.matrix)
                raise InputError(
                    f"columns must sum to 1, but column {number} sums to {sum(column):.8g}. "
                    + ("The rows do, so transpose it: column" if by_row else "Column")
                    + " k holds the weights that agent k gives.",
                    "matrix",
                )
        return self


class Simulation(Settings):
    """How errors are estimated where no exact value exists."""

    precision: float = Field(default=0.02, ge=0.001, le=0.5)
    """The standard error to aim for, as a share of each agent's error."""
    effort: float = Field(default=1, ge=0.01, le=10_000)
    """Scales the most work that one estimate may take."""
    method: Literal["auto", "plain", "importance"] = "auto"


class Transient(Settings):
    """Error against time, while the truth takes each value of `truths` for `steps` steps."""

    truths: Annotated[list[Count], Field(min_length=1)] | None = None
    steps: Annotated[Count, Field(le=1_000_000)] | None = None
    runs: Count | None = None
    shortfall: float = Field(default=0.5, ge=0.01, le=0.99)
    """Adaptation ends when the error is at most steady^(1 - shortfall)."""


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _check_step_size(value: float, key: str) -> None:
    if not 0 < value < 1:
        raise InputError(f"a step size must lie strictly between 0 and 1, and {value:g} does not.", key)
    if value < MIN_STEP_SIZE:
        raise InputError(f"{value:g} is below the smallest step size, {MIN_STEP_SIZE:g}.", key)


def _policy(value: Any) -> str | OwnPolicy:
    if not isinstance(value, str):
        return OwnPolicy.model_validate(value)
    if value not in POLICIES:
        raise ValueError(f"unknown policy {value!r}. {suggestion(value, POLICIES)}")
    return value


_Policy = Annotated[str | OwnPolicy, BeforeValidator(_policy)]


class SocialStudy(Study):
    """Agents on a graph that learn which of several hypotheses is true."""

    protocol: Literal["social"]
    agents: list[AgentGroup] | FromStudy
    graph: Graph
    step_sizes: Annotated[list[float], BeforeValidator(_as_list), Field(min_length=1)] = [0.1, 0.01]
    policies: Annotated[list[_Policy], BeforeValidator(_as_list)] = list(POLICIES)
    hypotheses: Names | None = None
    replicates: Count = 1
    """Each draws its own random graph."""
    initial_beliefs: list[float] | list[list[float]] | None = None
    """A belief in each hypothesis, or such a list for each agent. By default all are equal."""
    simulation: Simulation = Simulation()
    transient: Transient = Transient()

    # Each side of a union is validated alone, so that an error speaks only of the side that was meant.
    @field_validator("agents", mode="before")
    @classmethod
    def _agents(cls, value: Any) -> Any:
        if isinstance(value, FromStudy) or (isinstance(value, dict) and "family" not in value):
            return FromStudy.model_validate(value)
        return TypeAdapter(Annotated[list[AgentGroup], Field(min_length=1)]).validate_python(_as_list(value))

    @field_validator("initial_beliefs", mode="before")
    @classmethod
    def _beliefs(cls, value: Any) -> Any:
        if value is None:
            return None
        rows = isinstance(value, list | tuple) and any(isinstance(row, list | tuple) for row in value)
        return TypeAdapter(list[list[FiniteFloat]] if rows else list[FiniteFloat]).validate_python(value)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.replicates > 1 and self.graph.kind != "random":
            raise InputError(
                f"each replicate draws its own graph, and a graph of kind {self.graph.kind} is not random. "
                "Use `graph: {kind: random}`, or leave this out.",
                "replicates",
            )
        for key, row in self._belief_rows().items():
            _check_shares(row, 0, "a belief of 0 would rule a hypothesis out for ever", key)
        for step_size in self.step_sizes:
            _check_step_size(step_size, "step_sizes")
        if not self.policies:
            raise InputError("name at least one policy.", "policies")
        groups = [] if isinstance(self.agents, FromStudy) else self.agents
        _check_unique(self.step_sizes, "step_sizes")
        _check_unique(self.policy_names, "policies")
        _check_unique(self.hypotheses or [], "hypotheses")
        _check_unique([group.name for group in groups if group.name is not None], "agents")
        if groups:
            self.check_hypotheses(self.hypothesis_count, self.truth_count)
        if (self.agent_count or 0) > MAX_AGENTS:
            raise InputError(
                f"{self.agent_count:,} agents are more than the limit of {MAX_AGENTS:,}.", "agents"
            )
        return self

    def check_hypotheses(self, count: int, truths: int) -> None:
        """Against the agents' hypotheses, of which the first `truths` can be true."""
        if self.hypotheses is not None and len(self.hypotheses) != count:
            raise InputError(
                f"unequal numbers of hypotheses: {len(self.hypotheses)} names, but the agents have {count}.",
                "hypotheses",
            )
        for key, row in self._belief_rows().items():
            if len(row) != count:
                raise InputError(f"it has {len(row)} beliefs, but there are {count} hypotheses.", key)
        if max(self.transient.truths or [1]) > truths:
            raise InputError(
                f"the agents' signals describe only the first {truths} of the {count} hypotheses."
                if truths < count
                else f"there are only {count} hypotheses.",
                "transient.truths",
            )

    def _belief_rows(self) -> dict[str, Any]:
        """By key."""
        beliefs = self.initial_beliefs
        if beliefs and isinstance(beliefs[0], list):
            return {f"initial_beliefs.{index}": row for index, row in enumerate(beliefs)}
        return {} if beliefs is None else {"initial_beliefs": beliefs}

    @property
    def runs(self) -> int:
        return self.replicates

    @property
    def policy_names(self) -> list[str]:
        return [policy if isinstance(policy, str) else policy.name for policy in self.policies]

    @property
    def agent_count(self) -> int | None:
        """None where the agents come from a table study."""
        return None if isinstance(self.agents, FromStudy) else sum(group.count for group in self.agents)

    @property
    def hypothesis_count(self) -> int:
        """Of agents that the settings describe. A table study's are the classes of its label."""
        assert isinstance(self.agents, list)
        return count_hypotheses(self.agents)

    @property
    def truth_count(self) -> int:
        """How many hypotheses, from the first, the study can take as the truth."""
        assert isinstance(self.agents, list)
        return self.hypothesis_count if all(group.describes_every_truth for group in self.agents) else 1


def _check_unique(values: list[Any], key: str) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise InputError(f"{value!r} appears twice.", key)
        seen.add(value)
