"""Tell netagg's files from those that people and other programs leave in a results folder."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

ID = "[0-9a-f]{20}"

_LITTER = re.compile(r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini|\.directory", re.IGNORECASE)


def entries(folder: Path, pattern: str) -> list[Path]:
    """What the folder holds under a name that netagg could have given. A missing folder holds nothing."""
    return sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name))


def files_in(folder: Path) -> list[str]:
    """The path of each file below the folder, but for what file managers keep about the folder itself."""
    found = (path for path in folder.rglob("*") if not path.is_dir() and not _LITTER.fullmatch(path.name))
    return [path.relative_to(folder).as_posix() for path in sorted(found)]


def remove_files(folder: Path, names: Collection[str]) -> None:
    """Remove these files, in order. The folder goes too, unless it holds someone else's."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
    if not files_in(folder):
        with suppress(OSError):
            for path in sorted(folder.rglob("*"), reverse=True):
                if path.is_dir():
                    path.rmdir()
                elif _LITTER.fullmatch(path.name):
                    path.unlink()
            folder.rmdir()
