"""Hashes, and records that are written whole and checked when read."""

import hashlib
import json
import os
import re
import uuid
from pathlib import Path
from typing import Any

from netagg.errors import NetaggError

FORMAT = 2
"""The version of the store's layout and records. A record that is read keeps the one it was written in."""

PARTIAL = r"\.[0-9a-f]{32}\.partial"
"""The name of a file while it is being written."""


class Damaged(NetaggError):
    """A stored file is missing, or is not what was written."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} {problem}. Run `netagg verify --repair`, then run the workflow again.")
        self.path, self.problem = path, problem


class ClaimsNewerFormat(Damaged):
    """A record whose checksum fails under this format's rules."""


def digest(value: Any) -> str:
    """A short hash of plain data. The order of a mapping's keys counts."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(path: Path, content: bytes, durable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def record_bytes(record: dict[str, Any]) -> bytes:
    """JSON that starts with the format's version, and ends with a checksum of all the text before it."""
    lines = (
        f"{json.dumps(key)}: {json.dumps(value)},\n" for key, value in ({"format": FORMAT} | record).items()
    )
    return _checksummed(("{\n" + "".join(lines)).encode())


def _checksummed(body: bytes) -> bytes:
    return body + f'"checksum": "{hashlib.sha256(body).hexdigest()}"\n}}\n'.encode()


def write_record(path: Path, record: dict[str, Any], durable: bool = False) -> None:
    write_atomically(path, record_bytes(record), durable)


def read_record(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
        record = dict(json.loads(content))
    except (FileNotFoundError, NotADirectoryError):
        raise Damaged(path, "is missing") from None
    except (ValueError, TypeError):
        raise Damaged(path, "is damaged") from None
    sound = _checksummed(content.rpartition(b'"checksum"')[0]) == content
    if isinstance(found := record.get("format"), int) and found > FORMAT:
        problem = f"is in store format {found}, and this netagg knows format {FORMAT}"
        raise NetaggError(f"{path} {problem}. Upgrade netagg.") if sound else ClaimsNewerFormat(path, problem)
    if not sound:
        raise Damaged(path, "is damaged")
    del record["checksum"]
    return record


def sound_part(path: Path) -> bytes | None:
    """The record as it was written, if any damage to the file lies beyond its checksum."""
    content = path.read_bytes() if path.is_file() else b""
    if found := re.search(rb'\n("checksum": "\w+")', content):
        whole = _checksummed(content[: found.start(1)])
        if whole.startswith(content[: found.end()]):
            return whole
    return None
