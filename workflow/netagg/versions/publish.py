"""Record a version, and put its tables, figures and report in place."""

import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from netagg.store.artefact import RECORD
from netagg.store.files import Damaged, file_hash, write_atomically, write_record
from netagg.store.folder import Store, move
from netagg.versions.history import Manifest, read_manifest, version_ids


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
    home = store.versions / key
    if home.exists():
        manifest = read_manifest(store, key)
        if (
            manifest["artefacts"] != artefacts
        ):  # A repair on another kind of processor can give other last bits.
            manifest["artefacts"] = artefacts
            write_record(home / "manifest.json", manifest, durable=True)
        return manifest

    for study in planned["studies"].values():
        section = store.open(study["summary"]).read_json("section.json")
        study |= {"verdict": section["verdict"], "headlines": section["headlines"]}
    facts = {
        "version": key,
        "created": datetime.now(UTC).isoformat(),
        "git_commit": _git_commit(folder),
        "netagg": _release(),
    }
    with store.draft({}) as draft:
        write_record(draft.folder / "jobs.json", {"jobs": jobs}, durable=True)
        write_record(draft.folder / "manifest.json", facts | planned | {"artefacts": artefacts}, durable=True)
        move(draft.folder, home)
    return read_manifest(store, key)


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


def published_files(store: Store, manifest: Manifest) -> dict[str, tuple[str, str]]:
    """For each path in the results folder, the artefact and the file in it that it is a copy of."""
    files = {"report.html": (manifest["report"], "report.html")}
    for name, study in manifest["studies"].items():
        for file in store.open(study["summary"]).files:
            if file.startswith("published/"):
                files[f"studies/{name}/{file.removeprefix('published/')}"] = study["summary"], file
    return files


def published_content(store: Store, manifest: Manifest) -> dict[str, bytes]:
    return {
        path: store.open(ref).read(file) for path, (ref, file) in published_files(store, manifest).items()
    }


def clear_marker(store: Store) -> None:
    """Without its marker, the next run publishes again."""
    for marker in list(store.markers.glob("*")):
        marker.unlink()


def make_current(store: Store, manifest: Manifest) -> None:
    """Everything is read and checked before anything is replaced."""
    content = published_content(store, manifest)
    clear_marker(store)
    for path, data in content.items():
        write_atomically(store.root / path, data)
    _remove_outdated(store, set(content))
    write_record(store.manifest, manifest)
    write_atomically(store.markers / manifest["version"], b"")


def _remove_outdated(store: Store, current: set[str]) -> None:
    """Remove what other versions published. A file that a user put there stays."""
    others = {path.relative_to(store.root).as_posix() for path in store.studies.glob("*/*")} - current
    outdated = {path for path in others if path.endswith(".partial")}
    for key in version_ids(store):
        if outdated == others:
            break
        with suppress(Damaged):
            outdated |= others & published_files(store, read_manifest(store, key)).keys()
    for path in outdated:
        (store.root / path).unlink()
        with suppress(OSError):
            (store.root / path).parent.rmdir()
