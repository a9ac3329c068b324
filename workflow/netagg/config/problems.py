"""A validation error in the user's terms: the dotted key and the cause."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from netagg.config.base import suggestion
from netagg.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], block: Any, context: dict[str, Any] | None = None) -> Model:
    """The settings, or an `InputError` for the first thing wrong with them."""
    try:
        return model.model_validate(block, context=context)
    except ValidationError as failure:
        problem = failure.errors()[0]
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
    raise InputError(
        cause if cause.endswith((".", "?")) or "\n" in cause else f"{cause}.", ".".join(filter(None, keys))
    )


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
