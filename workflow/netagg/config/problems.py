"""Validation errors in the user's terms: each one's dotted key and cause."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from netagg.config.base import UnknownKeyError
from netagg.errors import InputError
from netagg.words import suggestion

Block = TypeVar("Block", bound=BaseModel)

MOST_SHOWN = 30


class SettingsError(InputError):
    """Everything that is wrong with some settings, a line each. `key` is that of the first."""

    def __init__(self, problems: Iterable[InputError]) -> None:
        self.problems = list(problems)
        first, *others = self.problems[:MOST_SHOWN]
        more = ["... and more."] if len(self.problems) > MOST_SHOWN else []
        super().__init__("\n".join([first.cause, *map(str, others), *more]), first.key)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems,)


def validated(model: type[Block], block: Any, context: dict[str, Any] | None = None) -> Block:
    """The settings, or a `SettingsError`."""
    try:
        return model.model_validate(block, context=context)
    except ValidationError as failure:
        problems = [_in_words(problem, block) for problem in failure.errors()]
    raise SettingsError(sorted(problems, key=lambda problem: not isinstance(problem, UnknownKeyError)))


def _in_words(problem: Any, block: Any) -> InputError:
    keys, details = _keys(problem["loc"], block), problem.get("ctx", {})
    if isinstance(error := details.get("error"), InputError):
        keys, cause = [*keys, error.key], error.cause
    elif error is not None:
        cause = str(error)
    elif problem["type"] == "missing":
        cause = "this key is required"
    elif problem["type"] == "union_tag_not_found":
        keys, cause = [*keys, "kind"], "this key is required"
    elif problem["type"] == "union_tag_invalid":
        kinds = details["expected_tags"].replace("'", "").split(", ")
        keys, cause = [*keys, "kind"], f"unknown kind {details['tag']!r}. {suggestion(details['tag'], kinds)}"
    elif problem["type"] in ("model_type", "model_attributes_type", "dict_type"):
        cause = f"should be a block of keys and values, not {problem['input']!r:.60}"
    else:
        cause = f"{problem['msg'].removeprefix('Input ')}, not {problem['input']!r:.60}"
    if not cause.endswith((".", "?")) and "\n" not in cause:
        cause += "."
    kind = UnknownKeyError if isinstance(error, UnknownKeyError) else InputError
    return kind(cause, ".".join(filter(None, keys)))


def _keys(location: tuple[int | str, ...], block: Any) -> list[str]:
    """The location without the `kind` that pydantic adds to it for each choice among blocks."""
    keys, entered = [], False
    for part in location:
        if entered and isinstance(block, dict) and block.get("kind") == part:
            entered = False
        elif part != "[key]":
            keys.append(str(part))
            block, entered = block.get(part) if isinstance(block, dict) else None, True
    return keys
