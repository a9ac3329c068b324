"""A stored folder of files that never changes, with a record of their hashes."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any

from netagg.store.integrity import Damaged, file_hash, read_record, record_bytes
from netagg.store.strays import files_in
from netagg.threads import spread

RECORD = "artefact.json"
STAMP = ".snakemake_timestamp"
"""An empty file in an artefact, and the only part of it that Snakemake knows as an output.

Snakemake removes outputs when it is told to, before a job, and after a failed one. No reader needs this file.
"""


class Artefact:
    """Reads an artefact. Bytes that do not match its record never leave here."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def record(self) -> dict[str, Any]:
        return read_record(self.folder / RECORD)

    @property
    def files(self) -> dict[str, dict[str, Any]]:
        """Each file's `sha256` and `size`."""
        files: dict[str, dict[str, Any]] = self.record["files"]
        return files

    def read(self, name: str) -> bytes:
        path = self.folder / name
        if not path.is_file():
            raise Damaged(path, "is missing")
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.files[name]["sha256"]:
            raise Damaged(path, "is damaged")
        return content

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def is_whole(self) -> bool:
        try:
            return all(file_hash(self.folder / name) == file["sha256"] for name, file in self.files.items())
        except (Damaged, FileNotFoundError):
            return False


class Draft:
    """An artefact that is being written, in a folder that nothing else reads."""

    def __init__(self, folder: Path, provenance: dict[str, Any]) -> None:
        self.folder, self.provenance = folder, provenance

    def path(self, name: str) -> Path:
        """Fails once a later run has cleared the draft away, so that half of one is never sealed."""
        path = self.folder / name
        if path.parent != self.folder:
            path.parent.mkdir(exist_ok=True)
        return path

    def write_json(self, name: str, value: Any) -> None:
        self.path(name).write_text(json.dumps(value), encoding="utf-8")

    def seal(self) -> None:
        def describe(name: str) -> tuple[str, dict[str, Any]]:
            path = self.folder / name
            return name, {"sha256": file_hash(path), "size": path.stat().st_size}

        files = dict(spread(describe, files_in(self.folder)))
        self.path(RECORD).write_bytes(record_bytes(self.provenance | {"files": files}))
