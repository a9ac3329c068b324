"""Where everything lies in a results folder, and how artefacts enter it."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from netagg.errors import NetaggError
from netagg.store.artefact import Artefact, Draft
from netagg.store.files import Damaged, read_record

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
        self.logs = root / "logs"
        self.work = root / ".work"
        self.scratch = self.work / "scratch"
        self.refusal = self.scratch / "refusal" / "cause.txt"
        self.held = self.work / "held"

    def check_format(self) -> None:
        """Refuse a folder that a newer netagg has written to."""
        for record in (self.format, self.manifest):
            with suppress(Damaged):
                read_record(record)

    def check_unclaimed(self) -> None:
        """Refuse a folder in which a first run would replace someone else's files."""
        if not (self.format.exists() or self.work.exists() or any(self.versions.glob("*/jobs.json"))):
            for path in (
                self.report,
                self.manifest,
                self.studies,
                self.artefacts,
                self.versions,
                self.damaged,
            ):
                if path.exists():
                    raise NetaggError(
                        f"{path.resolve()} was not written by a netagg run, and is left as it is. "
                        "Move it, or run in another folder."
                    )

    def path(self, ref: str) -> Path:
        return self.artefacts / ref

    def spec(self, ref: str) -> Path:
        return self.work / "jobs" / f"{ref}.json"

    def log(self, ref: str) -> Path:
        return self.logs / f"{ref}.log"

    def open(self, ref: str) -> Artefact:
        path = self.path(ref)
        return Artefact(self.held / ref if not path.exists() and (self.held / ref).exists() else path)

    def refs(self) -> list[str]:
        return sorted(f"{path.parent.name}/{path.name}" for path in self.artefacts.glob("*/*"))

    @contextmanager
    def draft(self, provenance: dict[str, Any]) -> Iterator[Draft]:
        folder = self.scratch / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            yield Draft(folder, provenance)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def admit(self, draft: Draft, ref: str) -> None:
        """Move a sealed draft into place in one step. A twin that got there first stays."""
        try:
            move(draft.folder, self.path(ref))
        except OSError:
            if not self.path(ref).is_dir():
                raise

    def discard(self, folder: Path) -> None:
        """Delete a folder so that a crash cannot leave half of it in place."""
        doomed = self.scratch / uuid.uuid4().hex
        move(folder, doomed)
        shutil.rmtree(doomed)

    def clear_scratch(self) -> None:
        """Free the space of drafts that a killed run left."""
        for folder in list(self.scratch.glob("*")):
            with suppress(OSError):
                self.discard(folder)

    def hold(self, refs: Iterable[str]) -> None:
        """Set aside artefacts that a forced run would delete, so that versions outlive its failure."""
        for ref in refs:
            if self.path(ref).exists():
                move(self.path(ref), self.held / ref)

    def release(self) -> None:
        """Put back the held artefacts that were not made again."""
        for folder in list(self.held.glob("*/*")):
            home = self.artefacts / folder.relative_to(self.held)
            if home.exists():
                self.discard(folder)
            else:
                move(folder, home)


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
