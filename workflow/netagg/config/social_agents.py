"""The agents of a social study: their likelihoods and the signals that they really see."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from netagg.config.base import Count, Names, Settings
from netagg.errors import InputError

CATEGORICAL = "categorical"

Parameter = float | list[float] | list[list[float]]
Parameters = dict[str, Parameter]


def _number(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_number(item, key) for item in value]
    try:
        if not isinstance(value, bool) and abs(number := float(value)) < float("inf"):
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"{value!r} is not a finite number.", key)


def _parameters(block: Any) -> Any:
    """Numbers checked by key. A categorical agent's probabilities need no key."""
    if isinstance(block, list):
        block = {"p": block}
    if not isinstance(block, dict):
        raise ValueError("should give each parameter its values, such as {loc: [0, 1], scale: 1}")
    return {"p" if key == "probabilities" else key: _number(value, str(key)) for key, value in block.items()}


CheckedParameters = Annotated[Parameters, BeforeValidator(_parameters)]


def _lists(family: str, parameters: Parameters) -> dict[str, list[Any]]:
    """The parameters that run over the hypotheses."""
    return {
        name: value
        for name, value in parameters.items()
        if isinstance(value, list) and (family != CATEGORICAL or not value or isinstance(value[0], list))
    }


def parameters_under(family: str, parameters: Parameters, hypothesis: int) -> dict[str, Any]:
    """The parameters' values under one hypothesis, counted from 0."""
    return parameters | {name: values[hypothesis] for name, values in _lists(family, parameters).items()}


class AgentGroup(Settings):
    """`count` agents with the same models and independent signals."""

    family: str
    likelihood: CheckedParameters
    signal: CheckedParameters | None = None
    signal_family: str | None = None
    """May also be written as `family` inside `signal`."""
    count: Count = 1
    name: str | None = None
    categories: Names | None = None
    """What a table of readings calls a categorical agent's values. By default they count from 0."""

    @model_validator(mode="before")
    @classmethod
    def _lift_signal_family(cls, block: Any) -> Any:
        if isinstance(block, dict) and isinstance(signal := block.get("signal"), dict) and "family" in signal:
            rest = {key: value for key, value in signal.items() if key != "family"}
            return block | {"signal": rest, "signal_family": signal["family"]}
        return block

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.signal_family and self.signal is None:
            raise InputError("give the signal's parameters in `signal`.", "signal_family")
        if self.name is not None and self.count > 1:
            raise InputError("a name belongs to one agent, so it cannot go with `count`.", "name")
        return self

    def lists(self) -> dict[str, dict[str, list[Any]]]:
        """The parameters that run over the hypotheses, by block."""
        signal = _lists(self.signal_family or self.family, self.signal or {})
        return {"likelihood": _lists(self.family, self.likelihood), "signal": signal}

    @property
    def describes_every_truth(self) -> bool:
        return self.signal is None or bool(self.lists()["signal"])


class FromStudy(Settings):
    """One agent for each party of a table study."""

    from_study: str
    case: int = Field(default=0, ge=0)
    replicate: int = Field(default=0, ge=0)


def count_hypotheses(groups: list[AgentGroup]) -> int:
    """The length that all lists share."""
    lengths = {
        f"agents.{index}.{block}.{name}": len(values)
        for index, group in enumerate(groups)
        for block, lists in group.lists().items()
        for name, values in lists.items()
    }
    first = next((key for key in lengths if ".likelihood." in key), None)
    if first is None or lengths[first] < 2:
        raise InputError(
            "a study needs at least two hypotheses. Give a likelihood one value for each, as in loc: [0, 1].",
            first or "agents",
        )
    for key, length in lengths.items():
        if length != lengths[first]:
            raise InputError(
                f"unequal numbers of hypotheses: this list has {length} and {first} has {lengths[first]}.",
                key,
            )
    return lengths[first]
