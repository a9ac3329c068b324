"""Where everything lies in a results folder, and how artefacts enter it."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from netagg.errors import NetaggError
from netagg.store.artefact import RECORD, STAMP, Artefact, Draft
from netagg.store.integrity import ClaimsNewerFormat, Damaged, read_record
from netagg.store.strays import entries

RESULTS = Path("results")


class Store:
    """A results folder. An artefact is named by its *ref*, `rule/id`."""

    def __init__(self, root: Path = RESULTS) -> None:
        self.root = root
        self.artefacts = root / "store"
        self.versions = root / "versions"
        self.manifest = root / "manifest.json"
        self.report = root / "report.html"
        self.markers = root / ".current"
        self.format = self.artefacts / "format.json"
        self.studies = root / "studies"
        self.names = root / "names"
        self.damaged = root / "damaged"
        self.work = root / ".work"
        self.specs = self.work / "jobs"
        self.scratch = self.work / "scratch"
        self.refusal = self.scratch / "refusal" / "cause.txt"
        self.held = self.work / "held"

    def check_format(self) -> None:
        """Refuse a folder that a newer netagg has written to."""
        for record in (self.format, self.manifest):
            try:
                read_record(record)
            except ClaimsNewerFormat as error:
                raise NetaggError(f"{record} {error.problem}. Upgrade netagg.") from None
            except Damaged:
                pass

    def check_unclaimed(self) -> None:
        """Refuse a folder in which a first run would replace someone else's files."""
        if self.format.exists() or self.work.exists() or any(self.versions.glob("*/jobs.json")):
            return
        for path in (self.report, self.manifest, self.studies, self.artefacts, self.versions, self.damaged):
            if path.exists():
                raise NetaggError(
                    f"{path.resolve()} was not written by a netagg run, and is left as it is. "
                    "Move it, or run in another folder."
                )

    def path(self, ref: str) -> Path:
        return self.artefacts / ref

    def stamp(self, ref: str) -> Path:
        return self.artefacts / ref / STAMP

    def is_made(self, ref: str) -> bool:
        """Whether a run takes the artefact as it is."""
        return self.stamp(ref).exists()

    def spec(self, ref: str) -> Path:
        return self.specs / f"{ref}.json"

    def log(self, ref: str) -> Path:
        return self.root / "logs" / f"{ref}.log"

    def open(self, ref: str) -> Artefact:
        path = self.path(ref)
        return Artefact(self.held / ref if not path.exists() and (self.held / ref).exists() else path)

    def refs(self) -> list[str]:
        return refs_in(self.artefacts)

    @contextmanager
    def draft(self, provenance: dict[str, Any]) -> Iterator[Draft]:
        folder = self.scratch / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            yield Draft(folder, provenance)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def admit(self, sealed: Path, ref: str) -> None:
        """Move an artefact into place in one step. A whole twin stays, and a damaged one is mended."""
        (sealed / STAMP).touch()
        try:
            move(sealed, self.path(ref))
        except OSError:
            if not (sealed.is_dir() and self.path(ref).is_dir()):
                raise
            if not Artefact(self.path(ref)).is_whole():
                for name in (*Artefact(sealed).files, RECORD):
                    move(sealed / name, self.path(ref) / name)
            self.stamp(ref).touch()

    def discard(self, folder: Path) -> None:
        """Delete a folder so that a crash cannot leave half of it in place."""
        doomed = self.scratch / uuid.uuid4().hex
        move(folder, doomed)
        shutil.rmtree(doomed)

    def clear_scratch(self) -> None:
        """Free the space of drafts that a killed run left."""
        for folder in entries(self.scratch, r"\w+"):
            with suppress(OSError):
                self.discard(folder)


def refs_in(folder: Path) -> list[str]:
    found = (path for rule in entries(folder, "[a-z_]+") for path in entries(rule, "[0-9a-f]+"))
    return [f"{path.parent.name}/{path.name}" for path in found if path.is_dir()]


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
