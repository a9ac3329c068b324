"""Settings for how every agent of a study is fitted."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, WrapValidator, model_validator

from netagg.config.base import Settings
from netagg.config.use import Use
from netagg.errors import InputError
from netagg.words import suggestion

Target = Literal["binary", "classes", "number"]
"""What the label is, which settles the loss."""
Quantity = Literal["logit", "probability", "prediction"]
"""What a message can hold, whatever its channel."""
Coding = Literal["linear", "additive", "trees"]
"""How features become columns: a built-in model's name."""

_MODELS = ("linear", "additive", "trees")


def _model(value: Any, _: Any, info: ValidationInfo) -> str | Use:
    if callable(value) or hasattr(value, "fit"):  # In Python, an estimator or what makes one.
        value = {"use": value}
    if isinstance(value, dict | Use):
        return value if isinstance(value, Use) else Use.model_validate(value, context=info.context)
    if value not in _MODELS:
        raise ValueError(f"should be a model's name, or {{use: ...}}. {suggestion(str(value), _MODELS)}")
    return str(value)


def _penalty(value: Any, validate: Any) -> str | float:
    try:
        return validate(value)
    except ValueError:
        raise ValueError("should be `none`, `auto`, or a strength above 0") from None


class Fit(Settings):
    intercept: bool = True
    prior: Literal["auto", "always"] = "auto"
    silence: Annotated[float, Field(gt=0, lt=1)] | None = None
    message: Literal["logit", "probability"] = "logit"
    solver: Literal["compiled", "statsmodels"] = "compiled"
    model: Annotated[Coding | Use, WrapValidator(_model)] = "linear"
    penalty: Annotated[Literal["none", "auto"] | Annotated[float, Field(gt=0)], WrapValidator(_penalty)] = (
        "none"
    )

    @property
    def learner(self) -> str:
        """The module in `models/learners` that fits the agents."""
        if isinstance(self.model, Use):
            return "estimator"
        return "trees" if self.model == "trees" else self.solver if self.penalty == "none" else "ridge"

    @property
    def coding(self) -> Coding:
        return "linear" if isinstance(self.model, Use) else self.model

    @property
    def penalised(self) -> bool:
        return self.penalty != "none"

    @property
    def pools_levels(self) -> bool:
        """Whether text may pass the limit on levels, with its rarest pooled."""
        return self.penalised or self.model == "trees"

    def for_pooled(self) -> Self:
        """Without what only agents do, so that cases which differ in that share one pooled model."""
        return self.model_copy(update={"silence": None, "message": "logit"})

    def check_target(self, target: Target) -> None:
        if target == "number" and self.message == "probability":
            raise InputError("a number has no probabilities to pass.", "fit.message")
        if target == "number" and self.prior == "always":
            raise InputError("a number needs no prior. To shrink its fit, use `penalty`.", "fit.prior")

    @model_validator(mode="before")
    @classmethod
    def _default_penalty(cls, block: Any) -> Any:
        if isinstance(block, dict) and block.get("penalty") is None:
            return block | {"penalty": "auto" if block.get("model") == "additive" else "none"}
        return block

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.learner in ("trees", "estimator") and self.penalty != "none":
            raise InputError("is for `linear` and `additive` models only.", "penalty")
        if self.learner == self.solver:
            return self
        for key, usual in (("solver", "compiled"), ("prior", "auto"), ("silence", None)):
            if getattr(self, key) != usual:
                raise InputError("is for `linear` and `additive` models with `penalty: none` only.", key)
        if self.learner == "ridge" and self.message == "probability":
            raise InputError("a penalty needs messages that are linear in the features.", "message")
        return self
