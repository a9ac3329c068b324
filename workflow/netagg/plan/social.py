"""The jobs of a social-learning study."""

from collections.abc import Mapping

from netagg.config.load import Config
from netagg.errors import InputError
from netagg.plan.jobs import Batch, Planner


def plan_social(
    planner: Planner, name: str, config: Config, planned: Mapping[str, list[Batch]]
) -> list[Batch]:
    raise InputError("social studies do not run in the workflow yet.", "protocol")
