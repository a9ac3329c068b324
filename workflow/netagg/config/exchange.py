"""Settings for what travels between agents, and for when they stop."""

from collections.abc import Mapping
from math import exp
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, WrapValidator

from netagg.config.base import Settings
from netagg.config.fit import Target
from netagg.config.use import Use
from netagg.errors import InputError

Positive = Annotated[float, Field(gt=0)]

EXPOSURE_ROUNDS = 128
EXPOSURE_MESSAGES = 2_000
"""The most rounds, and the most columns of messages, over which exposure is followed."""
EXPOSURE_ROWS = 30_000
"""Of more training rows, or more held-out ones, about so many are drawn to measure it on."""
_MOST_REMEMBERED = 100


def most_remembered(width: int) -> int:
    """The messages of so many columns that a party's memory holds."""
    return max(2, _MOST_REMEMBERED // width)


class ChannelSettings(Settings):
    step: Positive | None = None
    noise: Annotated[float, Field(gt=0, le=1e100)] | None = None
    max_exposure: Annotated[float, Field(gt=0, le=1)] | None = None
    label_epsilon: Positive | None = None

    @property
    def flip_share(self) -> float:
        """The chance that a training label is flipped."""
        return 0.0 if self.label_epsilon is None else 1 - 1 / (1 + exp(-self.label_epsilon))

    def check_flips(self, target: Target, exact: bool = False) -> None:
        key = "channel.label_epsilon"
        if self.label_epsilon and target != "binary":
            raise InputError(f"flips a label of two classes, and the target is `{target}`.", key)
        if self.label_epsilon and exact:
            raise InputError("an exact study has no labels to flip. Give `data.rows` a count.", key)


class OwnChannel(ChannelSettings, Use):
    """The user's code makes each message, before any noise and rounding."""

    sources: dict[str, str] | None = None
    """Once it is stored, the texts of the user's modules as they ran."""
    pickle: str = ""
    """In a saved model, its arguments and any object that was given in place of a name."""


def _channel(value: Any, _: Any, info: ValidationInfo) -> ChannelSettings:
    if isinstance(value, ChannelSettings):
        return value
    block = {"use": value} if callable(value) else value
    is_own = isinstance(block, Mapping) and ("use" in block or "with" in block)
    return (OwnChannel if is_own else ChannelSettings).model_validate(block, context=info.context)


AnyChannel = Annotated[OwnChannel | ChannelSettings, WrapValidator(_channel)]


class Exchange(Settings):
    """All that a run's turns need to know besides its `Fit`. By default it is the paper's protocol."""

    channel: AnyChannel = ChannelSettings()
    memory: bool = False
    until: Positive | None = None
    stream: tuple[int, int] = (0, 0)
    """The seed and the replicate, for a channel that draws."""

    @classmethod
    def of(cls, study: Mapping[str, Any], seed: int, replicate: int, trust: bool = False) -> Self:
        """From a study's `network` and `channel` as plain data."""
        path = {key: value for key, value in study["network"].items() if key in ("memory", "until")}
        block = {"channel": study.get("channel", {}), "stream": (seed, replicate), **path}
        return cls.model_validate(block, context={"trust": trust})
