"""What the studies of both protocols share."""

from typing import Any

from pydantic import Field

from netagg.config.base import Settings


class Study(Settings):
    """One case of a study. The loader expands `sweep`, so a validated case has none."""

    sweep: dict[str, list[Any]] = Field(default={}, exclude=True)
