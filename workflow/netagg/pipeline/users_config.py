"""The config that a user's Snakefile hands to netagg's rules.

Snakemake has read it under other rules than netagg's, by which the column `007` is 7 and `no` is false,
and has forgotten which file said what. So each value is looked up again in the files that it has read.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from netagg.config.document import read_yaml
from netagg.config.load import Config, parse_config
from netagg.config.relay import RelayStudy
from netagg.config.schema import Place, place_of
from netagg.config.social import SocialStudy
from netagg.pipeline.internals import as_snakemake_reads

_STUDIES = dict[str, RelayStudy | SocialStudy]
_DEEPEST = 4
"""How far down in a file the studies are looked for."""


class _Source(NamedTuple):
    """One place in a file, as Snakemake reads it and as netagg does."""

    loose: Any
    typed: Any
    folder: Path

    def spelling(self, key: Any) -> str | None:
        """How the file writes a key of this block, if it has that key."""
        if not (isinstance(self.loose, dict) and isinstance(self.typed, dict) and key in self.loose):
            return None
        if str(key) in self.typed:
            return str(key)
        if len(self.loose) != len(self.typed):
            return None
        return dict(zip(self.loose, self.typed, strict=True))[key]  # Both keep the file's order.

    def under(self, key: Any) -> "_Source":
        return _Source(self.loose[key], self.typed[self.spelling(key)], self.folder)


def users_config(given: Mapping[str, Any], files: Sequence[Path]) -> Config:
    """A relative path starts at the file that states it, and otherwise at the working folder."""
    document, folder = dict(given), Path.cwd()
    if isinstance(studies := document.get("studies"), Mapping):
        sources = [source for file in files for source in _blocks_of_studies(file, studies)]
        folder = sources[-1].folder if sources else folder
        document["studies"] = _as_typed(studies, place_of(_STUDIES), sources, Path.cwd(), folder)
    return parse_config(json.loads(json.dumps(document, default=_plain)), folder)


def _blocks_of_studies(file: Path, studies: Mapping[Any, Any]) -> Iterator[_Source]:
    """Each block of the file that has one of these studies, under whichever key."""
    loose = as_snakemake_reads(file)
    blocks: list[tuple[list[Any], Any]] = [([], loose)]
    annotation: Any = _STUDIES
    for _ in range(_DEEPEST):
        for keys, block in blocks:
            if any(isinstance(block.get(name), dict) for name in studies):
                typed = read_yaml(file.read_bytes(), str(file), annotation)
                is_template = "__use_yte__" in typed  # Then only Snakemake knows the values.
                source = _Source(loose, loose if is_template else typed, file.resolve().parent)
                for key in keys:
                    source = source.under(key) if source.spelling(key) else _Source({}, {}, source.folder)
                yield source
        blocks = [
            ([*keys, key], value)
            for keys, block in blocks
            for key, value in block.items()
            if isinstance(value, dict)
        ]
        annotation = dict[str, annotation]


def _as_typed(value: Any, place: Place, sources: list[_Source], start: Path, folder: Path) -> Any:
    """The value as typed in the last file that has it. Paths from `start` become paths from `folder`."""
    # A block is taken whole only from the last file, since a later one can respell a value in it.
    candidates = sources[-1:] if isinstance(value, Mapping) else sources
    if stated := [source for source in candidates if source.loose == value]:
        value, sources, start = stated[-1].typed, [], stated[-1].folder
    if isinstance(value, Mapping):
        block = {}
        for key, item in value.items():
            knowing = [source for source in sources if source.spelling(key)]
            name = str(knowing[-1].spelling(key) if knowing else key)
            below = [source.under(key) for source in knowing]
            block[name] = _as_typed(item, _place_under(place, name), below, start, folder)
        return block
    if isinstance(value, list | tuple):
        return [_as_typed(item, place, [], start, folder) for item in value]
    if start != folder and Path in place.types and isinstance(value, str | Path) and (start / value).exists():
        return os.path.relpath(start / value, folder)
    return value


def _place_under(place: Place, key: str) -> Place:
    """A sweep's keys are dotted paths from its study."""
    below = place.under(key)
    return place if below.is_sweep else below if below.types else place.along(key)


def _plain(value: Any) -> Any:
    """What a Snakefile may build in place of a list, a number or text: a range, numpy's values, a path."""
    if isinstance(value, range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
