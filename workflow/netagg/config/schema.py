"""What the settings' annotations say about a place in a config."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel


@dataclass(frozen=True)
class Sweep:
    """Marks a block whose keys are dotted paths from its parent, each with a list of values."""


@dataclass(frozen=True)
class Place:
    """The types that a value may have, over every `kind` of block. A list counts as its items."""

    types: frozenset[Any]

    @cached_property
    def is_text(self) -> bool:
        return bool(self.types & {str, Path}) and not self.types & {int, float, bool}

    @cached_property
    def is_optional(self) -> bool:
        return NoneType in self.types

    @cached_property
    def is_sweep(self) -> bool:
        return Sweep() in self.types

    def under(self, key: str) -> "Place":
        return _under(self, key)

    def along(self, dotted: str) -> "Place":
        """Where a swept key leads. A number picks an item of a list, unless it is a name."""
        place = self
        for key in dotted.split("."):
            place = place if key.isdecimal() and not place.under(key).types else place.under(key)
        return place


def place_of(*annotations: Any) -> Place:
    return Place(frozenset(option for annotation in annotations for option in _options(annotation)))


def _options(annotation: Any) -> list[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, list):
        return _options(arguments[0])
    if origin in (Union, UnionType):
        return [option for argument in arguments for option in _options(argument)]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        required = [field.annotation for field in annotation.model_fields.values() if field.is_required()]
        if required == [Path]:  # A file's block can be its bare path.
            return [annotation, Path]
    return [annotation]


@cache
def _under(place: Place, key: str) -> Place:
    found = []
    for option in place.types:
        if get_origin(option) is dict:
            found.append(get_args(option)[1])
        elif field := getattr(option, "model_fields", {}).get(key):
            found.append(Sweep() if Sweep() in field.metadata else field.annotation)
    return place_of(*found)
