"""A version's two records. Each has a spare, since no run can make that of an old version again."""

import json
from pathlib import Path
from typing import Any

from netagg.store.folder import Store
from netagg.store.integrity import sound_part, write_atomically

MANIFEST, JOBS = "manifest.json", "jobs.json"
SPARES = {MANIFEST: "manifest.spare", JOBS: "jobs.spare"}
LOST_JOBS = "jobs.lost"
"""Stands in for a `jobs.json` that no copy could restore. Only `verify --recompute` misses it."""

FILES = (LOST_JOBS, SPARES[JOBS], JOBS, SPARES[MANIFEST], MANIFEST)


def save(folder: Path, name: str, content: bytes) -> list[Path]:
    """Write a record and its spare, and list those that were not right already."""
    paths = [folder / name, folder / SPARES[name]]
    wrong = [path for path in paths if not path.is_file() or path.read_bytes() != content]
    for path in wrong:
        write_atomically(path, content, durable=True)
    return wrong


def _sound_copy(store: Store, version: str, name: str) -> bytes | None:
    folder = store.versions / version
    if content := sound_part(folder / name) or sound_part(folder / SPARES[name]):
        return content
    published = sound_part(store.manifest) if name == MANIFEST else None
    return published if published and json.loads(published)["version"] == version else None


def recover(store: Store, version: str, name: str) -> dict[str, Any] | None:
    """The record, from whichever copy is sound."""
    if content := _sound_copy(store, version, name):
        return {key: value for key, value in json.loads(content).items() if key != "checksum"}
    return None


def mend(store: Store, version: str) -> list[Path]:
    """Write each record and spare that is missing or damaged from a sound copy, and list them."""
    return [
        path
        for name in SPARES
        if (content := _sound_copy(store, version, name))
        for path in save(store.versions / version, name, content)
    ]


def needs(store: Store, version: str) -> list[str] | None:
    """The refs of the version's artefacts, or None if no record can tell."""
    if manifest := recover(store, version, MANIFEST):
        return list(manifest["artefacts"])
    if jobs := recover(store, version, JOBS):
        return [f"{job['rule']}/{job['id']}" for job in jobs["jobs"]]
    return None
