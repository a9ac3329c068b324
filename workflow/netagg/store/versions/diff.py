"""What changed between two versions."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from netagg.store.versions.history import Manifest

_ORDERED = ("data.path", "network.agents", "features.columns")
"""Blocks in which the order of the keys is itself a setting."""


def differences(old: Manifest, new: Manifest) -> dict[str, list[str]]:
    """Lines under each heading that has any."""
    both = sorted(old["studies"].keys() & new["studies"].keys())
    added = [f"study {name} added" for name in new["studies"] if name not in both]
    removed = [f"study {name} removed" for name in old["studies"] if name not in both]
    sections = {
        "Settings": [*added, *removed, *_changes(_settings(old, both), _settings(new, both))],
        "Inputs": _changes(
            *({path: sha256[:12] for path, sha256 in side["inputs"].items()} for side in (old, new))
        ),
        "Code": [
            f"{file} changed"
            for file, sha256 in old["code"].items()
            if new["code"].get(file, sha256) != sha256
        ],
        "Packages": [
            f"{name}: {was} -> {new['packages'][name]}"
            for name, was in old["packages"].items()
            if new["packages"].get(name, was) != was
        ],
        "Headline figures": _changes(_headlines(old, both), _headlines(new, both)),
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [
        f"{key}: {old.get(key, '(none)')} -> {new.get(key, '(none)')}"
        for key in {**old, **new}
        if old.get(key) != new.get(key)
    ]


def _settings(manifest: Manifest, studies: list[str]) -> dict[str, str]:
    """Each dotted key's value, or the values that it takes over a study's cases."""
    config = manifest["config"]
    flat = dict(_flatten({"seed": config["seed"], "figures": config["figures"]}, ""))
    for name in studies:
        values: dict[str, dict[str, None]] = {}
        for case in config["studies"][name]:
            for key, value in _flatten(case["settings"], f"{name}."):
                values.setdefault(key, {})[value] = None
        flat |= {key: " | ".join(distinct) for key, distinct in values.items()}
        flat[f"{name} cases"] = str(len(config["studies"][name]))
    return flat


def _flatten(block: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in block.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, dict):
            if value and f"{prefix}{key}".endswith(_ORDERED):
                yield f"{prefix}{key} (order)", ", ".join(value)
            yield from _flatten(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _headlines(manifest: Manifest, studies: list[str]) -> dict[str, str]:
    return {
        f"{name}, {label}": f"{value:.9g}"
        for name in studies
        for label, value in manifest["studies"][name]["headlines"].items()
    }
