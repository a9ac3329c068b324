"""Settings for data that is drawn: from a known Gaussian population, or by the user's own function."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationInfo, WrapValidator, model_validator

from netagg.config.base import Count, Settings
from netagg.config.fit import Target
from netagg.config.use import Use
from netagg.errors import InputError

MAX_FEATURES = 2_000
MAX_ROWS = 1_000_000_000
MAX_NOISE = 1e100
_SHAPES = ("identity", "ar1", "equicorrelated")


def _rows(value: Any, _: Any) -> int | str:
    if value == "infinite":
        return "infinite"
    if not isinstance(value, int | float) or value % 1 or not 2 <= value <= MAX_ROWS:
        raise ValueError(f"should be a whole number from 2 to {MAX_ROWS:,}, or `infinite`")
    return int(value)


@cache
def _matrices() -> TypeAdapter[list[list[float]]]:
    return TypeAdapter(list[list[Annotated[float, Field(allow_inf_nan=False)]]])


def _covariance(value: Any, _: Any, info: ValidationInfo) -> str | Path | list[list[float]]:
    if isinstance(value, list):
        return _matrices().validate_python(value)
    if value in _SHAPES:
        return str(value)
    cause = f"should be a matrix, or one of: {', '.join(_SHAPES)}. It may also be a file"
    if not isinstance(value, str | Path):
        raise ValueError(cause)
    if (folder := (info.context or {}).get("folder")) is None:  # The plan has resolved a job's paths.
        return Path(value)
    file: Path = folder / Path(value).expanduser()
    if not file.is_file():
        raise ValueError(f"{cause}, but there is no file {file}")
    return file


def _target(value: Any, _: Any) -> str:
    if value not in ("binary", "number"):
        raise ValueError("should be `binary` or `number` for generated data. `classes` needs a table")
    return str(value)


class Generated(Settings):
    rows: Annotated[int | Literal["infinite"], WrapValidator(_rows)]
    target: Annotated[Literal["binary", "number"], WrapValidator(_target)] = "binary"
    noise: Annotated[float, Field(ge=0)] = 0.0
    """For a number, the standard deviation of what is added to the true logit."""

    @property
    def width(self) -> int:
        raise NotImplementedError

    def feature_names(self) -> list[str]:
        return [f"x{index + 1}" for index in range(self.width)]

    def party_names(self) -> list[str]:
        return []

    @model_validator(mode="after")
    def _noise_suits_the_target(self) -> Self:
        if self.noise and self.target != "number":
            raise InputError("is for `target: number` only. A binary label is random already.", "noise")
        if self.noise > MAX_NOISE:
            raise InputError(f"should be at most {MAX_NOISE:g}.", "noise")
        return self


class HardData(Generated):
    """The instance of section 4.1."""

    kind: Literal["hard"]
    k: Annotated[Count, Field(ge=2, le=MAX_FEATURES)]

    @property
    def width(self) -> int:
        return self.k


class GaussianData(Generated):
    """Zero-mean Gaussian features, and a label whose logit, or whose mean, is linear in them."""

    kind: Literal["gaussian"]
    coefficients: Annotated[list[float], Field(min_length=1, max_length=MAX_FEATURES)]
    covariance: Annotated[str | Path | list[list[float]], WrapValidator(_covariance)] = "identity"
    rho: Annotated[float, Field(ge=-1, le=1)] | None = None

    @property
    def width(self) -> int:
        return len(self.coefficients)

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if (self.covariance in ("ar1", "equicorrelated")) != (self.rho is not None):
            raise InputError("is needed with `ar1` and `equicorrelated`, and with nothing else.", "rho")
        matrix, width = self.covariance, self.width
        if isinstance(matrix, list) and {len(matrix), *map(len, matrix)} != {width}:
            cause = f"should be {width} by {width}, as there are that many coefficients."
            raise InputError(cause, "covariance")
        return self


GeneratedData = HardData | GaussianData


class CustomData(Use):
    """A function of a random generator and a row count. Its population is unknown, as a table's is."""

    kind: Literal["custom"]
    rows: Annotated[Count, Field(ge=2, le=MAX_ROWS)]
    target: Target = "binary"

    def party_names(self) -> list[str]:
        return []
