"""Record a version, and put its tables, figures and report in place."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from typing import Any

from netagg.errors import NetaggError
from netagg.store.artefact import RECORD, Artefact
from netagg.store.folder import Store, move
from netagg.store.inputs import InputHashes
from netagg.store.integrity import PARTIAL, Damaged, file_hash, record_bytes, write_atomically, write_record
from netagg.store.strays import ID, entries, remove_files
from netagg.store.versions.history import (
    Manifest,
    current_version,
    read_manifest,
    version_ids,
    wanted_versions,
)
from netagg.store.versions.version_files import JOBS, LOST_JOBS, MANIFEST, SPARES, mend, recover, save


def record_version(
    store: Store, key: str, planned: Manifest, jobs: list[dict[str, Any]], folder: Path
) -> Manifest:
    """A version that is already recorded keeps its time and commit."""
    artefacts = {}
    for job in jobs:
        ref = f"{job['rule']}/{job['id']}"
        artefact = store.open(ref)
        artefacts[ref] = {
            "size": sum(file["size"] for file in artefact.files.values()),
            "sha256": file_hash(artefact.folder / RECORD),
            "parents": artefact.record["parents"],
        }
    known = recover(store, key, MANIFEST) or _describe(store, key, planned, folder)
    home = store.versions / key
    with store.draft({}) as draft:
        place = home if home.exists() else draft.folder
        # A repair on another kind of processor can give the artefacts other last bits.
        save(place, MANIFEST, record_bytes(known | {"artefacts": artefacts}))
        save(place, JOBS, record_bytes(recover(store, key, JOBS) or {"jobs": jobs}))
        if place != home:
            move(place, home)
    (home / LOST_JOBS).unlink(missing_ok=True)
    for other in version_ids(store):
        if not (store.versions / other / SPARES[MANIFEST]).exists():  # As in format 1.
            mend(store, other)
    return read_manifest(store, key)


def _describe(store: Store, key: str, planned: Manifest, folder: Path) -> Manifest:
    for study in planned["studies"].values():
        section = store.open(study["summary"]).read_json("section.json")
        study |= {"verdict": section["verdict"] + section["notes"], "headlines": section["headlines"]}
    facts = {
        "version": key,
        "created": datetime.now(UTC).isoformat(),
        "git_commit": _git_commit(folder),
        "netagg": _release(),
    }
    return facts | planned


def _git_commit(folder: Path) -> str | None:
    """The commit of the repository that holds the config, or else of the one that the run started in."""
    for place in (folder, Path.cwd()):
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(place), "rev-parse", "--verify", "HEAD"]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    return None


def _release() -> str | None:
    with suppress(PackageNotFoundError):
        return version("netagg")
    return None


def _originals(store: Store, manifest: Manifest) -> Iterator[tuple[Path, Artefact, str]]:
    """Each published path, with the artefact and the file in it that it is a copy of."""
    yield store.report, store.open(manifest["report"]), "report.html"
    for name, study in manifest["studies"].items():
        summary = store.open(study["summary"])
        for file in study_files(summary):
            yield store.studies / name / file, summary, f"published/{file}"


def study_files(summary: Artefact) -> list[str]:
    """The names of the tables and figures that a study's summary publishes."""
    return [file.removeprefix("published/") for file in summary.files if file.startswith("published/")]


def was_published(store: Store, path: Path) -> bool:
    return any(path in _hashes_of(store, key) for key in wanted_versions(store))


def published_hashes(store: Store, manifest: Manifest) -> dict[Path, str]:
    return {path: artefact.files[file]["sha256"] for path, artefact, file in _originals(store, manifest)}


def is_in_place(store: Store, key: str) -> bool:
    """Whether the version's records and published files are as written. Only changed ones are read."""
    hashes, home = InputHashes(store, "published.json"), store.versions / key
    try:
        wanted = published_hashes(store, read_manifest(store, key))
        wanted |= {home / spare: hashes.of(home / name) for name, spare in SPARES.items()}
        wanted[store.manifest] = hashes.of(home / MANIFEST)
        return all(hashes.of(path) == sha256 for path, sha256 in wanted.items())
    except NetaggError:
        return False
    finally:
        hashes.save()


def clear_marker(store: Store) -> None:
    """Without its marker, the next run publishes again."""
    for marker in entries(store.markers, ID):
        marker.unlink()


def make_current(store: Store, manifest: Manifest) -> None:
    """Everything is read and checked before anything is replaced."""
    content = {path: artefact.read(file) for path, artefact, file in _originals(store, manifest)}
    outdated, in_the_way = _sort_out(store, set(content))
    clear_marker(store)
    for path in in_the_way:
        places = (path.with_stem(f"{path.stem}.yours-{number}") for number in count(1))
        path.rename(next(place for place in places if not place.exists()))
    for path, data in content.items():
        write_atomically(path, data)
    for path in outdated:
        remove_files(path.parent, [path.name])
    write_record(store.manifest, manifest)
    write_atomically(store.markers / manifest["version"], b"")


def _sort_out(store: Store, wanted: set[Path]) -> tuple[list[Path], list[Path]]:
    """What other versions published and this one does not, and users' own files where this one's must go.

    A file is netagg's if it has the bytes that some version published there, or if it stays published.
    """
    kept = wanted & _hashes_of(store, current_version(store)).keys()
    found = {path for path in store.studies.glob("*/*") if path.is_file()} - kept
    ours = {path for path in found if re.fullmatch(PARTIAL, path.name)}
    for key in wanted_versions(store):
        if ours == found:
            break
        hashes = _hashes_of(store, key)
        ours |= {path for path in hashes.keys() & (found - ours) if file_hash(path) == hashes[path]}
    return sorted(ours - wanted), sorted(wanted & (found - ours))


def _hashes_of(store: Store, key: str | None) -> dict[Path, str]:
    with suppress(Damaged):
        if key and (manifest := recover(store, key, MANIFEST)):
            return published_hashes(store, manifest)
    return {}
