"""Bring back what the release that wrote format 1 moved out of a version's reach."""

from contextlib import suppress
from pathlib import Path

from netagg.store.artefact import STAMP, Artefact
from netagg.store.folder import Store, move, refs_in
from netagg.store.integrity import Damaged
from netagg.store.strays import ID, entries


def set_aside(store: Store) -> list[Path]:
    """The versions and artefacts that a repair moved away whole, for one damaged file."""
    return entries(store.damaged, ID + "-[0-9a-f]{6}")


def bring_back(store: Store) -> None:
    """Needs the lock. What has been made again meanwhile stays."""
    for ref in refs_in(store.held):  # A forced run had set these aside when it was killed.
        store.admit(store.held / ref, ref)
        if (store.held / ref).exists():
            store.discard(store.held / ref)
    for folder in set_aside(store):
        with suppress(Damaged):
            if (folder / "manifest.json").exists() or (folder / "jobs.json").exists():
                home = store.versions / folder.name.partition("-")[0]
            else:
                home = store.path(Artefact(folder).record["artefact"])
            if not home.exists():
                (folder / STAMP).unlink(missing_ok=True)
                move(folder, home)
