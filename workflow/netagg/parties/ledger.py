"""The list of all that a party has sent. An entry is written before its message leaves."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from netagg.files.spreadsheet import csv_bytes
from netagg.parties.desk import Desk
from netagg.parties.letter import Content, Letter
from netagg.store.integrity import write_atomically


class Ledger:
    def __init__(self, home: Path) -> None:
        self._desk, self.file = Desk(home, "."), home / "ledger.csv"
        kept = self._desk.find("ledger.json")
        self.entries: list[dict[str, Any]] = kept.body["entries"] if kept else []

    def enter(self, letter: Letter, file: str, exposure: Mapping[str, Any]) -> None:
        """`exposure` has the most exposed `column` and its `share`, for a message with scores."""
        header = letter.header
        if not any(entry["checksum"] == header["checksum"] for entry in self.entries):
            self.entries.append(
                {
                    "time": datetime.now(UTC).isoformat(timespec="seconds"),
                    **{key: header[key] for key in ("job", "step", "receiver", "holds")},
                    "rows": letter.rows,
                    "bytes": len(letter.raw),
                    "exposure": exposure.get("share"),
                    "most_exposed": exposure.get("column"),
                    "file": file,
                    "checksum": header["checksum"],
                }
            )
            self._desk.keep("ledger.json", Content({"entries": self.entries}))
        write_atomically(self.file, csv_bytes(pa.Table.from_pylist(self.entries)))
