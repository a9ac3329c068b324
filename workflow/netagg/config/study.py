"""What the studies of both protocols share."""

from typing import Annotated, Any

from pydantic import Field

from netagg.config.base import Settings
from netagg.config.schema import Sweep


class Study(Settings):
    """One case of a study. The loader expands `sweep`, so a validated case has none."""

    sweep: Annotated[dict[str, list[Any]], Sweep()] = Field(default={}, exclude=True)
