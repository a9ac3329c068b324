"""Find and remove what no version needs."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from netagg.errors import NetaggError
from netagg.store.artefact import RECORD, STAMP, Artefact
from netagg.store.folder import Store
from netagg.store.integrity import Damaged
from netagg.store.leftovers import set_aside
from netagg.store.strays import entries, files_in, remove_files
from netagg.store.versions import version_files
from netagg.store.versions.history import current_version, manifests, protected_versions, wanted_versions

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class Garbage(NamedTuple):
    folder: Path
    files: list[str]
    """Those in it that netagg wrote, in an order that is safe to remove them in."""

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for name in self.files if (path := self.folder / name).is_file())


def parse_age(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*(s|h|d|w|min|hours?|days?|weeks?)?", text.strip().lower())
    if not match:
        raise NetaggError(f"{text!r} is not an age. Write a number and s, min, h, d or w, as in 30d.")
    return timedelta(seconds=float(match[1]) * _SECONDS[(match[2] or "d")[0]])


def find_garbage(store: Store, age: timedelta | None) -> list[Garbage]:
    """Versions come first, so that a removal that is cut short leaves no version without its artefacts."""
    dropped = [] if age is None else _older_than(store, age)
    garbage = [Garbage(store.versions / version, list(version_files.FILES)) for version in dropped]
    kept = [version for version in wanted_versions(store) if version not in dropped]
    needs = [version_files.needs(store, version) for version in kept]
    if None not in needs:
        needed = {ref for refs in needs for ref in refs or ()}
        folders = [*(store.path(ref) for ref in store.refs() if ref not in needed), *set_aside(store)]
        garbage += filter(None, map(_as_artefact, folders))
    drafts = entries(store.scratch, "[0-9a-f]{32}")
    return garbage + [Garbage(folder, files_in(folder)) for folder in drafts]


def unreadable_versions(store: Store) -> list[str]:
    """While there is one, any artefact may be needed."""
    return [version for version in wanted_versions(store) if version_files.needs(store, version) is None]


def _older_than(store: Store, age: timedelta) -> list[str]:
    recorded, protected = manifests(store), protected_versions(store)
    return [
        manifest["version"]
        for manifest in recorded[0 if current_version(store) else 1 :]
        if datetime.now(UTC) - datetime.fromisoformat(manifest["created"]) > age
        and manifest["version"] not in protected
    ]


def _as_artefact(folder: Path) -> Garbage | None:
    """A folder with files but no record is someone else's, or holds only what they left in an artefact."""
    found = files_in(folder)
    if found and not {RECORD, STAMP} & set(found):
        return None
    try:
        return Garbage(folder, [STAMP, *Artefact(folder).files, RECORD])
    except Damaged:
        return Garbage(folder, found)


def remove_garbage(store: Store, garbage: list[Garbage]) -> None:
    for folder, files in garbage:
        remove_files(folder, files)
    for folder in (store.work / "jobs", store.work / "preflight"):
        if folder.exists():
            store.discard(folder)
