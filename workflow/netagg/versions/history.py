"""The recorded versions, their names, and which one is current."""

import re
from contextlib import suppress
from typing import Any

from netagg.errors import NetaggError
from netagg.store.files import Damaged, read_record, write_atomically
from netagg.store.folder import Store

Manifest = dict[str, Any]


def version_ids(store: Store) -> list[str]:
    return sorted(folder.name for folder in store.versions.glob("[0-9a-f]*"))


def require_results(store: Store) -> None:
    store.check_format()
    if not store.artefacts.is_dir() and not store.versions.is_dir():
        raise NetaggError(
            f"there are no results in {store.root.resolve()}. Make some with `netagg run CONFIG`."
        )


def read_manifest(store: Store, version: str) -> Manifest:
    return read_record(store.versions / version / "manifest.json")


def manifests(store: Store) -> list[Manifest]:
    """Every version, newest first."""
    found = [read_manifest(store, version) for version in version_ids(store)]
    return sorted(found, key=lambda manifest: manifest["created"], reverse=True)


def current_version(store: Store) -> str | None:
    with suppress(Damaged):
        return str(read_record(store.manifest)["version"])
    return next((marker.name for marker in store.markers.glob("[0-9a-f]*")), None)


def names(store: Store) -> dict[str, str]:
    """Each name's version. A name is an empty file, `names/NAME/VERSION`, so it has no bytes to damage."""
    return {path.parent.name: path.name for path in sorted(store.names.glob("*/[0-9a-f]*"))}


def find_version(store: Store, wanted: str | None) -> Manifest:
    """The version with this name or unique prefix, or else the current one."""
    require_results(store)
    if wanted in (None, "current"):
        if (wanted := current_version(store)) is None:
            raise NetaggError(
                f"{store.root} has no current version. Finish a run, or pick one from `netagg log`."
            )
        return read_manifest(store, wanted)
    assert wanted is not None
    if named := names(store).get(wanted):
        return read_manifest(store, named)
    matches = [version for version in version_ids(store) if wanted and version.startswith(wanted)]
    if len(matches) > 1:
        raise NetaggError(f"{wanted!r} starts several versions: {', '.join(matches)}.")
    if not matches:
        raise NetaggError(f"there is no version {wanted!r}. `netagg log` lists them.")
    return read_manifest(store, matches[0])


def give_name(store: Store, version: str, name: str) -> None:
    if not re.fullmatch(r"\w([\w.-]{0,58}\w)?", name) or name == "current":
        raise NetaggError(
            f"{name!r} cannot name a version. Use up to 60 letters, digits, _ - and . (not `current`)."
        )
    if (holder := names(store).get(name, version)) != version:
        raise NetaggError(f"{name!r} already names version {holder}. Free it with `netagg unname {name}`.")
    if any(other.startswith(name) for other in version_ids(store) if other != version):
        raise NetaggError(f"{name!r} is how another version's id starts. Choose another name.")
    write_atomically(store.names / name / version, b"")


def remove_name(store: Store, name: str) -> None:
    if name not in names(store):
        raise NetaggError(f"no version is named {name!r}.")
    store.discard(store.names / name)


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
