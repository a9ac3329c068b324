"""The hashes of users' files, remembered for as long as a file has not changed."""

import time
from contextlib import suppress
from pathlib import Path

from netagg.errors import InputError
from netagg.store.files import Damaged, digest, file_hash, read_record, write_record
from netagg.store.folder import Store

_SETTLED_NS = 2_000_000_000  # A second change within one tick of the disk's clock would not move ctime.


def signature(path: Path) -> str:
    """Changes whenever the file's bytes can have: nobody can set a file's ctime back."""
    status = path.stat()
    return digest([status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])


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
                key, changed = signature(path), path.stat().st_ctime_ns
                settled = time.time_ns() - changed > _SETTLED_NS
                self.seen[path] = self._remembered.get(key) or file_hash(path)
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
