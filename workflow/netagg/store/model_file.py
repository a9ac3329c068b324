"""The file of a saved model: a line with its format, a line with a checksum, and then JSON in gzip."""

import gzip
import hashlib
import json
import re
import zlib
from pathlib import Path
from typing import Any

from netagg.errors import InputError
from netagg.store.integrity import write_atomically

FORMAT = 1
"""Of the file and all that it holds. It moves apart from the store's."""
MAX_BYTES = 500_000_000
"""Of the file, and of its JSON."""

_OPENING = b"netagg model, format "
_HEAD = re.compile(rb"(%s(\d{1,9})\n)(?:sha256 ([0-9a-f]{64})\n)?" % _OPENING)


def write_model(path: Path, contents: Any, force: bool = False) -> None:
    """An earlier model is replaced, and any other file only with `force`."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} exists and is not a file. Name a file for the model.")
    if path.exists() and not force and not _is_model(path):
        advice = "Name another file, or add --force (in Python, `force=True`)."
        raise InputError(f"{path} exists and holds no netagg model. {advice}")
    text = json.dumps(contents).encode()
    if len(text) > MAX_BYTES:
        raise InputError(f"the model takes {len(text):,} bytes, and the limit for a file is {MAX_BYTES:,}.")
    first, body = b"%s%d\n" % (_OPENING, FORMAT), gzip.compress(text, 6, mtime=0)
    write_atomically(path, b"%ssha256 %s\n%s" % (first, _checksum(first, body), body), durable=True)


def read_model(path: Path) -> Any:
    """What `write_model` was given."""
    if not path.is_file():
        raise InputError(f"there is no file {path}.")
    if not _is_model(path):
        raise InputError(f"{path} is not a netagg model. `netagg save` writes one.")
    too_large = InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a model.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    head = _HEAD.match(content := path.read_bytes())
    if head and int(head[2]) > FORMAT:
        raise InputError(
            f"{path} is in model format {int(head[2])}, which is newer than format {FORMAT} that this "
            "netagg knows. Upgrade netagg."
        )
    if not head or head[3] != _checksum(head[1], body := content[head.end() :]):
        raise InputError(f"{path} is damaged or cut short: its checksum fails. Copy or save it again.")
    try:
        text = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES + 1)
        if len(text) <= MAX_BYTES:
            return json.loads(text)
    except (zlib.error, ValueError, RecursionError):
        raise malformed(path) from None
    raise too_large


def malformed(path: Path) -> InputError:
    return InputError(f"{path} is damaged: it does not hold what `netagg save` writes. Save it again.")


def _is_model(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


def _checksum(first: bytes, body: bytes) -> bytes:
    return hashlib.sha256(first + body).hexdigest().encode()
