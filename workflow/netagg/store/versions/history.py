"""The recorded versions, their names, and which one is current."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from netagg.errors import NetaggError
from netagg.store.folder import Store
from netagg.store.integrity import Damaged, read_record, write_atomically
from netagg.store.lock import release_held
from netagg.store.strays import ID, entries, remove_files
from netagg.store.versions.version_files import FILES, MANIFEST, recover

Manifest = dict[str, Any]

_NAME = r"\w([\w.-]{0,58}\w)?"


def version_ids(store: Store) -> list[str]:
    folders = entries(store.versions, ID)
    return [folder.name for folder in folders if any((folder / name).exists() for name in FILES)]


def protected_versions(store: Store) -> set[str]:
    """The current version and the named ones, whether or not their records are there."""
    return {version for _, version in _namings(store)} | set(filter(None, [current_version(store)]))


def wanted_versions(store: Store) -> list[str]:
    return sorted({*version_ids(store), *protected_versions(store)})


def require_results(store: Store) -> None:
    store.check_format()
    if not store.artefacts.is_dir() and not store.versions.is_dir():
        raise NetaggError(
            f"there are no results in {store.root.resolve()}. Make some with `netagg run CONFIG`."
        )
    release_held(store)


def read_manifest(store: Store, version: str) -> Manifest:
    return read_record(store.versions / version / MANIFEST)


def manifests(store: Store) -> list[Manifest]:
    """Every version that has a sound copy of its manifest, newest first."""
    found = (recover(store, version, MANIFEST) for version in wanted_versions(store))
    return sorted(filter(None, found), key=lambda manifest: manifest["created"], reverse=True)


def current_version(store: Store) -> str | None:
    with suppress(Damaged):
        return str(read_record(store.manifest)["version"])
    return next((marker.name for marker in entries(store.markers, ID)), None)


def names(store: Store) -> dict[str, str]:
    """Each name's version."""
    return dict(_namings(store))


def name_files(store: Store, name: str, version: str) -> tuple[Path, Path]:
    """A name's file and its spare. Both are empty, so they have no bytes to damage."""
    return store.names / name / version, store.versions / version / f"{name}.name"


def _namings(store: Store) -> list[tuple[str, str]]:
    files = [
        (folder.name, path.name) for folder in entries(store.names, _NAME) for path in entries(folder, ID)
    ]
    spares = [
        (path.stem, folder.name)
        for folder in entries(store.versions, ID)
        for path in entries(folder, _NAME + r"\.name")
    ]
    return sorted(files + [(name, version) for name, version in spares if name not in dict(files)])


def find_version(store: Store, wanted: str | None) -> Manifest:
    """The version with this name or unique prefix, or else the current one."""
    require_results(store)
    if wanted is None or wanted == "current":
        if (wanted := current_version(store)) is None:
            raise NetaggError(
                f"{store.root} has no current version. Finish a run, or pick one from `netagg log`."
            )
        return read_manifest(store, wanted)
    if named := names(store).get(wanted):
        return read_manifest(store, named)
    matches = [version for version in version_ids(store) if wanted and version.startswith(wanted)]
    if len(matches) > 1:
        raise NetaggError(f"{wanted!r} starts several versions: {', '.join(matches)}.")
    if not matches:
        raise NetaggError(f"there is no version {wanted!r}. `netagg log` lists them.")
    return read_manifest(store, matches[0])


def give_name(store: Store, version: str, name: str) -> None:
    if not re.fullmatch(_NAME, name) or name == "current":
        raise NetaggError(
            f"{name!r} cannot name a version. Use up to 60 letters, digits, _ - and . (not `current`)."
        )
    if (holder := names(store).get(name, version)) != version:
        raise NetaggError(f"{name!r} already names version {holder}. Free it with `netagg unname {name}`.")
    if any(other.startswith(name) for other in version_ids(store) if other != version):
        raise NetaggError(f"{name!r} is how another version's id starts. Choose another name.")
    for path in name_files(store, name, version):
        write_atomically(path, b"")


def remove_name(store: Store, name: str) -> None:
    if name not in names(store):
        raise NetaggError(f"no version is named {name!r}.")
    for folder in entries(store.versions, ID):
        name_files(store, name, folder.name)[1].unlink(missing_ok=True)
    remove_files(store.names / name, [path.name for path in entries(store.names / name, ID)])


def log_entries(store: Store) -> list[dict[str, Any]]:
    require_results(store)
    current, named = current_version(store), names(store)
    return [
        {
            "version": manifest["version"],
            "created": manifest["created"],
            "current": manifest["version"] == current,
            "names": [name for name, version in named.items() if version == manifest["version"]],
            "git_commit": manifest["git_commit"],
            "studies": {name: study["headlines"] for name, study in manifest["studies"].items()},
        }
        for manifest in manifests(store)
    ]
