"""What all settings share: strictness, input files and suggestions for typos."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from netagg.errors import InputError
from netagg.words import suggestion


def is_safe_study_name(name: str) -> bool:
    """Whether the name can be a folder's on any system."""
    reserved = re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", name)
    return bool(re.fullmatch(r"\w([\w.-]{0,58}\w)?", name)) and not reserved


class UnknownKeyError(InputError):
    """A key that its block does not have."""


class Settings(BaseModel):
    """A block of the config. Raise `InputError` in a validator to name a key below the block."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="wrap")
    @classmethod
    def _known_keys(cls, block: Any, validate: Any) -> Any:
        """Give each unknown key a suggestion. The key that it suggests is not also reported as missing."""
        try:
            return validate(block)
        except ValidationError as failure:
            problems: list[Any] = failure.errors(include_url=False)[:1000]
        offered, keys = set(), [field.alias or name for name, field in cls.model_fields.items()]
        for problem in problems:
            if problem["type"] == "extra_forbidden":
                offered.add(offer := suggestion(problem["loc"][-1], keys))
                problem |= {"type": "value_error", "ctx": {"error": UnknownKeyError(f"unknown key. {offer}")}}
        meant = [(key,) for key in keys if suggestion(key, [key]) in offered]
        problems = [each for each in problems if each["type"] != "missing" or each["loc"] not in meant]
        raise ValidationError.from_exception_data(cls.__name__, problems)


def holds_parquet(folder: Path) -> bool:
    """Whether a path is a folder of Parquet files, as Spark and pandas write a large table."""
    return folder.is_dir() and any(map(Path.is_file, folder.rglob("[!._]*.parq*")))


def _locate(path: Path, info: ValidationInfo, folders: bool = False) -> Path:
    if not info.context or "folder" not in info.context:  # The plan has resolved a job's paths.
        return path
    located: Path = info.context["folder"] / path.expanduser()
    if not (located.is_file() or (folders and holds_parquet(located))):
        raise ValueError(f"there is no file {located}")
    return located


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a whole number, not true or false")
    return value


InputFile = Annotated[Path, AfterValidator(_locate)]
"""A file found from the config's folder. Its bytes enter an id, and its path never does."""

InputTable = Annotated[Path, AfterValidator(lambda path, info: _locate(path, info, folders=True))]
"""The same, or a folder of Parquet files."""

Names = Annotated[list[str], BeforeValidator(_listed)]
"""A list of names, where a single name needs no brackets."""

Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
