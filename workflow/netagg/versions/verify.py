"""Check every stored byte, and clear away what is damaged."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from netagg.store.files import Damaged, file_hash, read_record, write_atomically, write_record
from netagg.store.folder import Store, move
from netagg.versions.history import current_version, read_manifest, version_ids
from netagg.versions.publish import clear_marker, make_current, published_files


class Problem(NamedTuple):
    path: Path
    what: str
    folder: Path | None = None
    """The artefact or version that it spoils."""
    sha256: str | None = None
    """Of the bytes that belong there."""


def find_problems(store: Store) -> list[Problem]:
    problems = []
    needed: dict[str, str] = {}
    for version in version_ids(store):
        for name in ("jobs.json", "manifest.json"):
            try:
                needed |= dict.fromkeys(
                    read_record(store.versions / version / name).get("artefacts", []), version
                )
            except Damaged as error:
                problems.append(Problem(error.path, error.problem, store.versions / version))
    for ref in sorted({*store.refs(), *needed}):
        artefact = store.open(ref)
        if not artefact.folder.exists():
            problems.append(Problem(artefact.folder, f"is missing, and version {needed[ref]} needs it"))
            continue
        try:
            for name, file in artefact.files.items():
                problems += _check(artefact.folder / name, file["sha256"], artefact.folder)
        except Damaged as error:
            problems.append(Problem(error.path, error.problem, artefact.folder))
    for record in (store.format, store.manifest) if needed else ():
        try:
            read_record(record)
        except Damaged as error:
            problems.append(Problem(error.path, error.problem))
    for path, sha256 in _copies(store, current_version(store)).items():
        problems += _check(path, sha256, None)
    return problems


def _check(path: Path, sha256: str, folder: Path | None) -> Iterator[Problem]:
    if not path.is_file():
        yield Problem(path, "is missing", folder, sha256)
    elif file_hash(path) != sha256:
        yield Problem(path, "is damaged" if folder else "differs from the stored file", folder, sha256)


def _copies(store: Store, version: str | None) -> dict[Path, str]:
    """The hash that each published file should have, as far as the records can tell."""
    with suppress(Damaged):
        if version:
            files = published_files(store, read_manifest(store, version))
            return {
                store.root / path: store.open(ref).files[name]["sha256"]
                for path, (ref, name) in files.items()
            }
    return {}


def repair(store: Store) -> list[str]:
    """Restore each file that has a sound copy, and set aside the rest for the next run to rebuild."""
    version = current_version(store)
    clear_marker(store)
    write_record(store.format, {})
    done = _restore_manifest(store)
    sound = {
        sha256: path
        for path, sha256 in _copies(store, version).items()
        if not any(_check(path, sha256, None))
    }
    for problem in find_problems(store):
        if problem.folder and problem.folder.exists() and problem.sha256 in sound:
            write_atomically(problem.path, sound[problem.sha256].read_bytes())
            done.append(f"restored {problem.path} from {sound[problem.sha256]}")
        elif problem.folder and problem.folder.exists():
            aside = store.damaged / f"{problem.folder.name}-{uuid.uuid4().hex[:6]}"
            move(problem.folder, aside)
            done.append(f"moved {problem.folder} to {aside}")
    if version:
        with suppress(Damaged):
            manifest = read_manifest(store, version)
            make_current(store, manifest)
            done.append(f"published version {version} again")
            if not all(store.path(ref).exists() for ref in manifest["artefacts"]):
                clear_marker(store)
    return done


def _restore_manifest(store: Store) -> list[str]:
    """The current version's manifest has a copy beside the report."""
    with suppress(Damaged):
        stored = store.versions / read_record(store.manifest)["version"] / "manifest.json"
        try:
            read_record(stored)
        except Damaged:
            write_atomically(stored, store.manifest.read_bytes())
            return [f"restored {stored} from {store.manifest}"]
    return []
