"""The hashes of users' files, remembered for as long as a file has not changed."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

from netagg.errors import InputError
from netagg.store.folder import Store
from netagg.store.integrity import Damaged, digest, file_hash, read_record, write_record

_SETTLED_NS = 2_000_000_000  # A second change within one tick of the disk's clock would not move ctime.


def input_files(path: Path) -> list[Path]:
    """A file, or the files in a folder that Arrow reads as one table."""
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [file for file in found if not any(part[0] in "._" for part in file.relative_to(path).parts)]


def input_hash(path: Path) -> str:
    """In a folder the names count too, since they can hold a column's values."""
    if not path.is_dir():
        return file_hash(path)
    files = [[file.relative_to(path).as_posix(), file_hash(file)] for file in input_files(path)]
    return hashlib.sha256(json.dumps(files).encode()).hexdigest()


def signature(path: Path) -> str:
    """Changes whenever the input's bytes can have: nobody can set a file's ctime back."""
    files = {file.relative_to(path).as_posix(): file.stat() for file in input_files(path)}
    return digest(
        [[name, s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns] for name, s in files.items()]
    )


class InputHashes:
    def __init__(self, store: Store, memory: str = "hashes.json") -> None:
        self._file = store.work / memory
        self._remembered: dict[str, str] = {}
        with suppress(Damaged):
            self._remembered = read_record(self._file)["hashes"]
        self._settled: dict[str, str] = {}
        self.seen: dict[Path, str] = {}

    def of(self, path: Path) -> str:
        if path not in self.seen:
            try:
                key = signature(path)
                changed = max((file.stat().st_ctime_ns for file in input_files(path)), default=0)
                settled = time.time_ns() - changed > _SETTLED_NS
                self.seen[path] = self._remembered.get(key) or input_hash(path)
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror}.") from None
            if settled:
                self._settled[key] = self.seen[path]
        return self.seen[path]

    def save(self) -> None:
        """Remember the hashes, where a run has made the folder for them."""
        if self._settled != self._remembered and self._file.parent.is_dir():
            with suppress(OSError):
                write_record(self._file, {"hashes": self._settled})
