"""Find and remove what no version needs."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from netagg.errors import NetaggError
from netagg.store.folder import Store
from netagg.versions.history import current_version, manifests, names

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class Garbage(NamedTuple):
    folder: Path
    size: int


def parse_age(text: str) -> timedelta:
    if not (
        match := re.fullmatch(
            r"(\d{1,6}(?:\.\d+)?)\s*(s|h|d|w|min|hours?|days?|weeks?)?", text.strip().lower()
        )
    ):
        raise NetaggError(f"{text!r} is not an age. Write a number and s, min, h, d or w, as in 30d.")
    return timedelta(seconds=float(match[1]) * _SECONDS[(match[2] or "d")[0]])


def find_garbage(store: Store, age: timedelta | None) -> list[Garbage]:
    """Versions come first, so that a removal that is cut short leaves no version without its artefacts."""
    recorded = manifests(store)
    protected = {
        *names(store).values(),
        current_version(store) or (recorded and recorded[0]["version"]) or None,
    }
    folders, needed = [], set()
    for manifest in recorded:
        old = age is not None and datetime.now(UTC) - datetime.fromisoformat(manifest["created"]) > age
        if old and manifest["version"] not in protected:
            folders.append(store.versions / manifest["version"])
        else:
            needed.update(manifest["artefacts"])
    folders += [store.path(ref) for ref in store.refs() if ref not in needed]
    folders += [*store.damaged.glob("*"), *store.scratch.glob("*")]
    return [
        Garbage(folder, sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()))
        for folder in folders
    ]


def remove_garbage(store: Store, garbage: list[Garbage]) -> None:
    for folder in (*(item.folder for item in garbage), store.work / "jobs", store.work / "preflight"):
        if folder.exists():
            store.discard(folder)
