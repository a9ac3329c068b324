"""What a party keeps for itself. Each piece is written whole, so that a killed command can carry on."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from netagg.errors import InputError, NetaggError
from netagg.parties.agreement import Agreement
from netagg.parties.letter import Content, Letter
from netagg.store.integrity import Damaged, write_atomically

TRAINING = "training"
START_AGAIN = "To start again, all parties give the study a new name in the agreement."

_FORMAT = 1


class Desk:
    """One job's folder: the training, or a batch of rows to score."""

    def __init__(self, home: Path, job: str) -> None:
        self.home, self.job, self.folder = home, job, home / job

    @property
    def way_out(self) -> str:
        return START_AGAIN if self.job == TRAINING else "To start again, all parties name a later --batch."

    def find(self, name: str) -> Letter | None:
        path = self.folder / name
        if not path.exists():
            return None
        if not (letter := Letter.of(path.read_bytes())):
            raise Damaged(path, "is damaged")
        if letter.header.get("format", _FORMAT) > _FORMAT:
            raise NetaggError(f"{path} was written by a later netagg. Upgrade this one.")
        return letter

    def keep(self, name: str, content: Content) -> Letter:
        write_atomically(self.folder / name, content.sealed({"format": _FORMAT}), durable=True)
        return self.need(name)

    def need(self, name: str) -> Letter:
        if not (letter := self.find(name)):
            raise Damaged(self.folder / name, "is missing")
        return letter

    def once(self, name: str, make: Callable[[], Content]) -> Letter:
        """What is kept under this name, made first if need be."""
        return self.find(name) or self.keep(name, make())

    def secret(self) -> int:
        """The seed of this job's noise and flips. It is kept, since a second draw would give more away."""
        return int(self.once("secret.json", lambda: Content({"seed": secrets.randbits(128)})).body["seed"])

    def pin(self, inputs: Mapping[str, Any]) -> None:
        """Refuse to go on from other inputs. Until all have greeted each other, only the file is fixed."""
        if pinned := self.find("inputs.json"):
            fixed = inputs if self.find("session.json") else ["file"]
            if changed := [key for key in fixed if inputs[key] != pinned.body[key]]:
                raise NetaggError(
                    f"your {changed[0]} has changed since {self.job} began. "
                    f"Go back to the earlier one. {self.way_out}"
                )
        if not self.find("session.json"):
            self.keep("inputs.json", Content(inputs))

    def unpin(self) -> None:
        (self.folder / "inputs.json").unlink(missing_ok=True)


@contextmanager
def own_folder(results: Path, exchange: Path, agreement: Agreement) -> Iterator[Path]:
    """The party's own, which only its user can read, and only one command uses at a time."""
    home = results / "party" / agreement.name / agreement.me
    if home.resolve().is_relative_to(exchange.resolve()):
        cause = f"it holds {results}, where your data and keys are kept. Name a folder for messages alone."
        raise InputError(cause, "--exchange")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(home / ".lock", timeout=0):
            yield home
    except Timeout:
        raise NetaggError(f"another netagg command is using {home}. Wait for it to end.") from None
    except Damaged as error:
        raise NetaggError(f"{error.path} {error.problem}. Restore it from a backup. {START_AGAIN}") from None
