"""Settings for how a table's rows are split into training and held-out ones."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from netagg.config.base import Settings
from netagg.errors import InputError


class Split(Settings):
    by: Literal["random", "group", "time"] = "random"
    column: str | None = None
    """Each row's group or time. It is no feature."""
    folds: Annotated[int, Field(ge=2)] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.by != "random" and not self.column:
            raise InputError(f"name the column that holds each row's {self.by}.", "column")
        if self.by == "random" and self.column is not None:
            raise InputError("a split on a column needs `by: group` or `by: time`.", "by")
        if self.by == "time" and self.folds:
            raise InputError("a split by time holds out only the latest rows. Remove this key.", "folds")
        return self

    def check_study(self, holdout: float, replicates: int) -> None:
        if self.folds and holdout != 1 / self.folds:
            raise InputError(f"each of {self.folds} folds is held out in turn. Remove this key.", "holdout")
        if self.by == "time" and replicates > 1:
            raise InputError(
                "a split by time holds out the same rows every time. Remove this key, or sweep `holdout` "
                "to try several cut-offs.",
                "replicates",
            )


AT_RANDOM = Split()
