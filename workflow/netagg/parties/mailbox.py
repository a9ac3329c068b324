"""The exchange folder. A message counts by what it holds, so neither its name nor its order matters."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from netagg.errors import InputError, NetaggError
from netagg.parties.agreement import Agreement
from netagg.parties.desk import Desk
from netagg.parties.ledger import Ledger
from netagg.parties.letter import Content, Letter, header_of
from netagg.store.integrity import write_atomically
from netagg.words import first_lines, listing

HELLO, _STOP = "hello", "stop"
_REMINDER_SECONDS = 60

Wanted = tuple[str, str]
"""A sender and a step."""


class Waiting(Exception):
    """Nothing more can be done until a message comes. Its text says which."""


class Impasse(InputError):
    """A fault whose cause names no column and no value, so that the other parties can be told it."""


class Stopped(NetaggError):
    """Another party cannot go on."""


class Mailbox:
    def __init__(self, agreement: Agreement, desk: Desk, exchange: Path, wait: bool) -> None:
        self.agreement, self.desk, self.ledger = agreement, desk, Ledger(desk.home)
        self.version = version("netagg")
        self.session = ""
        """What all messages after the greetings have in common. It differs in every attempt."""
        self._exchange, self._inbox, self._wait = exchange, exchange / agreement.me, wait
        self._headers: dict[tuple[Path, int, int], dict[str, Any]] = {}

    def send(
        self,
        step: str,
        receivers: Iterable[str],
        holds: str,
        make: Callable[[], Content],
        exposure: Mapping[str, Any] | None = None,
    ) -> None:
        """Once for each receiver, whatever `make` would give later. `holds` says what it is, in words."""
        content = None
        for receiver in receivers:
            name = f"{self.agreement.name}.{self.desk.job}.{step}.{self.agreement.me}"
            if step != HELLO and any((self.desk.folder / "sent" / receiver).glob(f"{name}.*")):
                continue
            content = content or make()
            header = {"netagg": self.version, "study": self.agreement.name, "job": self.desk.job}
            header |= {"session": self.session, "sender": self.agreement.me, "receiver": receiver}
            letter = Letter.of(content.sealed(header | {"step": step, "holds": holds}))
            assert letter
            file = f"{receiver}/{name}{content.suffix}"
            self.ledger.enter(letter, file, exposure or {})
            write_atomically(self.desk.folder / "sent" / file, letter.raw, durable=True)
            if self._deliver(file, letter):
                say(f"Sent {receiver} {holds} ({len(letter.raw):,} bytes).")

    def steps(self) -> set[str]:
        """Of the messages that were sent or received in this job."""
        sent = {entry["step"] for entry in self.ledger.entries if entry["job"] == self.desk.job}
        return sent | {path.suffix[1:] for path in (self.desk.folder / "received").glob("[!.]*")}

    def send_again(self) -> None:
        """Put back each message that is no longer whole in the exchange folder."""
        for path in sorted((self.desk.folder / "sent").glob("*/[!.]*")):
            file = f"{path.parent.name}/{path.name}"
            self._deliver(file, self.desk.need(f"sent/{file}"))

    def _deliver(self, file: str, letter: Letter) -> bool:
        path = self._exchange / file
        if lacking := not (path.is_file() and path.read_bytes() == letter.raw):
            write_atomically(path, letter.raw)
        return lacking

    def receive(self, what: str, *wanted: Wanted, rows: int | None = None) -> Letter:
        """The first of these that has come. `what` names it for the user, and a table must have `rows`."""
        for sender, step in wanted:
            if letter := self.desk.find(f"received/{sender}.{step}"):
                return letter
        (letter,) = self.collect(what, [wanted])
        if rows is not None and letter.rows not in (None, rows):
            raise NetaggError(
                f"{letter.header['sender']} sent {what} with {letter.rows:,} rows, where {rows:,} are due. "
                f"Nothing is made of them. {self.desk.way_out}"
            )
        self.accept(letter)
        return letter

    def accept(self, letter: Letter) -> None:
        name = f"received/{letter.header['sender']}.{letter.header['step']}"
        write_atomically(self.desk.folder / name, letter.raw, durable=True)

    def collect(self, what: str, choices: Sequence[Sequence[Wanted]]) -> list[Letter]:
        """One letter for each list of alternatives, once all have come."""
        said, since, pause = "", 0.0, 0.02
        while True:
            found, doubts = self._look({each for wanted in choices for each in wanted})
            firsts = [next((found[each] for each in wanted if each in found), None) for wanted in choices]
            if all(firsts):
                return list(filter(None, firsts))
            late = (wanted[0][0] for wanted, letter in zip(choices, firsts, strict=True) if not letter)
            lines = [f"Waiting for {listing(late, 12)} to send {what} to {self._inbox}.", *doubts]
            text = "\n".join(first_lines(lines, 6))
            if not self._wait:
                raise Waiting(text)
            if text != said or time.monotonic() > since + _REMINDER_SECONDS:
                say(text)
                said, since = text, time.monotonic()
            time.sleep(pause := min(1.1 * pause, 2.0))

    def _look(self, wanted: set[Wanted]) -> tuple[dict[Wanted, Letter], list[str]]:
        """The wanted letters that are there, and a line on each file that is of no use."""
        found, doubts, strangers = dict[Wanted, Letter](), [], []
        stops = [(party, _STOP) for party in self.agreement.others]
        for path, header in self.headers():
            key = str(header.get("sender")), str(header.get("step"))
            if header and header.get("study") != self.agreement.name:
                doubts.append(f"{path.name} is ignored: it belongs to another study.")
                continue
            # Before the greetings are in, no other message can be judged.
            if header and not (self._is_for_this_job(header) and (self.session or key[1] == HELLO)):
                continue
            stranger = self._is_stranger(header, key)
            if header and not stranger and key not in wanted and key not in stops:
                continue
            if not (header and (letter := Letter.of(path.read_bytes()))):
                doubts.append(
                    f"{path.name} is half copied or damaged. Copy it again, or have its sender run again."
                )
            elif stranger:
                strangers.append(path)
            elif key[1] != HELLO and found.setdefault(key, letter).raw != letter.raw:
                raise NetaggError(f"{path} differs from another copy of that message. {self.desk.way_out}")
            elif key not in found or self._suits(letter):
                found[key] = letter
        if wanted & found.keys():
            return found, doubts
        for sender, step in filter(found.__contains__, stops):
            cause = "".join(filter(str.isprintable, str(found[sender, step].body["cause"])[:500]))
            raise Stopped(f"{sender} has stopped: {cause}\n{self.desk.way_out}")
        if strangers:
            raise self._another_attempt(strangers[0])
        return found, doubts

    def check_fresh(self) -> None:
        """Before the first greeting, any answer to one shows that the party has been here before."""
        for path, header in self.headers():
            if self._is_for_this_job(header) and header.get("step") != HELLO:
                raise self._another_attempt(path)

    def _is_for_this_job(self, header: Mapping[str, Any]) -> bool:
        ours = self.agreement.name, self.desk.job, self.agreement.me
        return (header.get("study"), header.get("job"), header.get("receiver")) == ours

    def _another_attempt(self, path: Path) -> NetaggError:
        return NetaggError(
            f"{path} belongs to another agreement, or another attempt under this study's name. Remove it if "
            f"it is there by mistake, and check that each party runs where it began. {self.desk.way_out}"
        )

    def _is_stranger(self, header: Mapping[str, Any], key: Wanted) -> bool:
        if key[1] != HELLO or key[0] not in self.agreement.others:
            return header.get("session") != self.session
        known = self.desk.find(f"received/{key[0]}.{HELLO}") if self.session else None
        return bool(known and known.header["checksum"] != header.get("checksum"))

    def _suits(self, hello: Letter) -> bool:
        """A party may greet again once it has corrected its agreement or its netagg."""
        return (hello.header["netagg"], hello.body.get("agreement")) == (self.version, self.agreement.terms)

    def headers(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """Of the files in the own folder, oldest first. Those that cannot be read are empty."""
        files = []
        for path in self._inbox.glob("[!.]*"):
            if path.suffix in (".json", ".parquet") and path.is_file():
                status = path.stat()
                files.append((path, status.st_mtime_ns, status.st_size))
        for file in sorted(files, key=lambda file: file[1]):
            self._headers[file] = self._headers.get(file) or header_of(file[0])
            yield file[0], self._headers[file]

    @contextmanager
    def telling_others(self) -> Iterator[None]:
        """A fault in the own data ends the job. The others hear of it, so that they do not wait for ever."""
        try:
            yield
        except InputError as error:
            cause = str(error) if isinstance(error, Impasse) else "its own file or model has a fault."
            self.send(_STOP, self.agreement.others, "word that it stops", lambda: Content({"cause": cause}))
            self.desk.keep("over.json", Content({}))
            raise NetaggError(f"{error}\nThe other parties are told to stop. {self.desk.way_out}") from None
        except Stopped:
            self.desk.keep("over.json", Content({}))
            raise


def say(text: str) -> None:
    print(text, flush=True)
