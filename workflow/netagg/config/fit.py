"""Settings for how every agent of a study is fitted."""

from typing import Annotated, Literal, Self

from pydantic import Field

from netagg.config.base import Settings

Quantity = Literal["logit", "probability"]
"""What a message can hold, whatever its channel."""


class Fit(Settings):
    intercept: bool = True
    prior: Literal["auto", "always"] = "auto"
    silence: Annotated[float, Field(gt=0, lt=1)] | None = None
    message: Literal["logit", "probability"] = "logit"
    solver: Literal["compiled", "statsmodels"] = "compiled"

    def for_pooled(self) -> Self:
        """Without what only agents do, so that cases which differ in that share one pooled model."""
        return self.model_copy(update={"silence": None, "message": "logit"})
