"""Check every stored byte, and restore what has a sound copy."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from netagg.store.artefact import RECORD
from netagg.store.folder import Store
from netagg.store.integrity import Damaged, file_hash, read_record, sound_part, write_atomically, write_record
from netagg.store.versions.history import (
    Manifest,
    current_version,
    name_files,
    names,
    read_manifest,
    wanted_versions,
)
from netagg.store.versions.publish import clear_marker, make_current, published_hashes
from netagg.store.versions.version_files import JOBS, LOST_JOBS, MANIFEST, SPARES, mend, needs, recover


class Problem(NamedTuple):
    path: Path
    what: str
    ref: str | None = None
    """The artefact that it spoils."""
    sha256: str | None = None
    """Of the bytes that belong there."""


def find_problems(store: Store) -> list[Problem]:
    problems: list[Problem] = []
    needed: dict[str, str] = {}
    for version in wanted_versions(store):
        problems += _check_records(store, version)
        spares = (store.versions / version / spare for spare in SPARES.values())
        problems += _check_readable(*filter(Path.exists, spares))
        needed |= dict.fromkeys(needs(store, version) or [], version)
    for ref in sorted({*filter(store.is_made, store.refs()), *needed}):
        problems += _check_artefact(store, ref, needed.get(ref))
    problems += [Problem(path, "is missing") for path in _lost_names(store)]
    if needed:
        problems += _check_readable(store.format, store.manifest)
    for path, sha256 in _copies(store, current_version(store)).items():
        problems += _check(path, sha256, None)
    return problems


def require_whole(store: Store, manifest: Manifest) -> None:
    version = manifest["version"]
    artefacts = (problem for ref in manifest["artefacts"] for problem in _check_artefact(store, ref, version))
    if problem := next(_check_records(store, version), None) or next(artefacts, None):
        raise Damaged(problem.path, problem.what)


def _lost_names(store: Store) -> list[Path]:
    files = (name_files(store, name, version)[0] for name, version in names(store).items())
    return [path for path in files if not path.exists()]


def _check_records(store: Store, version: str) -> Iterator[Problem]:
    folder = store.versions / version
    yield from _check_readable(folder / MANIFEST)
    if (folder / JOBS).exists() or not (folder / LOST_JOBS).exists():
        yield from _check_readable(folder / JOBS)


def _check_readable(*paths: Path) -> Iterator[Problem]:
    for path in paths:
        try:
            read_record(path)
        except Damaged as error:
            yield Problem(error.path, error.problem)


def _check_artefact(store: Store, ref: str, version: str | None) -> Iterator[Problem]:
    artefact = store.open(ref)
    if not artefact.folder.exists():
        yield Problem(artefact.folder, f"is missing, and version {version} needs it")
        return
    try:
        for name, file in artefact.files.items():
            yield from _check(artefact.folder / name, file["sha256"], ref)
    except Damaged as error:
        yield Problem(error.path, error.problem, ref)


def _check(path: Path, sha256: str, ref: str | None) -> Iterator[Problem]:
    if not path.is_file():
        yield Problem(path, "is missing", ref, sha256)
    elif file_hash(path) != sha256:
        yield Problem(path, "is damaged" if ref else "differs from the stored file", ref, sha256)


def _copies(store: Store, version: str | None) -> dict[Path, str]:
    """The hash that each published file should have, as far as the records can tell."""
    with suppress(Damaged):
        if version:
            return published_hashes(store, read_manifest(store, version))
    return {}


def repair(store: Store) -> Iterator[str]:
    """Say each thing that is done. A damaged artefact stays, since its other files may be the only ones."""
    version = current_version(store)
    if any(_check_readable(store.format)):
        write_record(store.format, {})
        yield f"restored {store.format}"
    for path in _lost_names(store):
        write_atomically(path, b"")
        yield f"restored {path}"
    for each in wanted_versions(store):
        yield from _repair_records(store, each)
    yield from _repair_artefacts(store, version)
    with suppress(Damaged):
        if version:
            manifest = read_manifest(store, version)
            make_current(store, manifest)
            yield f"published version {version} again"
            if all(map(store.is_made, manifest["artefacts"])):
                return
    clear_marker(store)


def _repair_records(store: Store, version: str) -> Iterator[str]:
    folder = store.versions / version
    yield from (f"wrote {path} from a sound copy" for path in mend(store, version))
    if not recover(store, version, MANIFEST):
        yield (
            f"version {version} has no sound manifest, and a run of its config records it again. "
            f"To give it up, remove any name of it, and {folder}"
        )
    elif any(_check_records(store, version)):
        write_atomically(folder / LOST_JOBS, b"")
        for name in (JOBS, SPARES[JOBS]):
            (folder / name).unlink(missing_ok=True)
        yield f"version {version} has lost {JOBS}, which only `verify --recompute` reads"


def _repair_artefacts(store: Store, version: str | None) -> Iterator[str]:
    for record in (store.path(ref) / RECORD for ref in store.refs()):
        if (content := sound_part(record)) and content != record.read_bytes():
            write_atomically(record, content)
            yield f"restored {record}"
    copies = _copies(store, version).items()
    sound = {sha256: path for path, sha256 in copies if not any(_check(path, sha256, None))}
    for problem in find_problems(store):
        if problem.ref and problem.sha256 in sound:
            write_atomically(problem.path, sound[problem.sha256].read_bytes())
            yield f"restored {problem.path} from {sound[problem.sha256]}"
        elif problem.ref and store.is_made(problem.ref):
            store.stamp(problem.ref).unlink()
            yield f"marked {store.path(problem.ref)} to be made again"
