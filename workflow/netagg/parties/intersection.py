"""Private set intersection by openmined.psi: a client learns which of its items a server holds, and no more.

Items travel encrypted under keys that never leave their party. The server's go as a whole sorted list, where
a filter would now and then match an item wrongly.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any

from netagg.errors import NetaggError

_PIECES, _SMALLEST_PIECE = 40, 1_000
_PROGRESS_SECONDS = 2.0


def is_installed() -> bool:
    return find_spec("private_set_intersection") is not None


def _library() -> Any:
    if not is_installed():
        raise NetaggError(
            "the parties do not hold exactly the same ids, and matching them privately needs an extra. "
            "Install netagg[party], and run again."
        )
    import private_set_intersection.python as psi

    return psi


def new_keys() -> dict[str, str]:
    roles = {"client": _library().client, "server": _library().server}
    return {name: role.CreateWithNewKey(True).GetPrivateKeyBytes().hex() for name, role in roles.items()}


class Intersection:
    """A party as client (`request`, then `found`) and as server (`offer` and `reply`)."""

    def __init__(self, keys: dict[str, str]) -> None:
        self._psi, self._keys = _library(), keys

    def request(self, items: Sequence[str]) -> list[bytes]:
        def encrypt(piece: slice) -> Any:
            return self._as("client").CreateRequest(items[piece]).encrypted_elements

        return _in_pieces("encrypting own ids to ask for", len(items), encrypt)

    def offer(self, items: Sequence[str]) -> list[bytes]:
        def encrypt(piece: slice) -> Any:
            setup = self._as("server").CreateSetupMessage(0.0, 1, items[piece], self._psi.DataStructure.RAW)
            return setup.raw.encrypted_elements

        return sorted(_in_pieces("encrypting own ids to offer", len(items), encrypt))

    def reply(self, request: Sequence[bytes]) -> list[bytes]:
        def encrypt(piece: slice) -> Any:
            asked = self._psi.Request(reveal_intersection=True, encrypted_elements=request[piece])
            return self._as("server").ProcessRequest(asked).encrypted_elements

        return _in_pieces("answering another party", len(request), encrypt)

    def found(self, offer: Sequence[bytes], reply: Sequence[bytes]) -> list[int]:
        """The places of the requested items that are on offer."""
        setup = self._psi.ServerSetup(raw={"encrypted_elements": offer})

        def compare(piece: slice) -> list[int]:
            response = self._psi.Response(encrypted_elements=reply[piece])
            return [piece.start + at for at in self._as("client").GetIntersection(setup, response)]

        return sorted(_in_pieces("comparing", len(reply), compare))

    def _as(self, role: str) -> Any:
        """A new object each time, since two threads in one abort the process."""
        return getattr(self._psi, role).CreateFromKey(bytes.fromhex(self._keys[role]), True)


def _in_pieces(doing: str, count: int, work: Callable[[slice], Any]) -> list[Any]:
    """On all cores, with progress shown."""
    size, done, shown = max(_SMALLEST_PIECE, count // _PIECES + 1), list[Any](), 0.0
    pieces = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for piece, results in zip(pieces, threads.map(work, pieces), strict=True):
            done += results
            if count > 1 and (piece.stop == count or time.monotonic() > shown + _PROGRESS_SECONDS):
                print(f"Matching ids, {doing}: {piece.stop:,} of {count:,}.", file=sys.stderr, flush=True)
                shown = time.monotonic()
    return done
