"""Real parties for tests. Each command is a process of its own, in the party's own folder.

The processes are forked, since starting Python for each of some thousand commands would take an hour.
"""

import gc
import multiprocessing
import os
import shutil
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from ruamel.yaml import YAML

from netagg.cli.main import main
from reference import COLUMNS

pytest.importorskip("private_set_intersection", reason="the `party` extra is not installed")

WAITING = 75


class Outcome(NamedTuple):
    status: int
    text: str


def dealt(table, parties=("bank", "shop"), label="y", lacking=0):
    """Each party's rows in an order of its own, less some that the others have. The first has the label."""
    files = {}
    for place, party in enumerate(parties):
        own = table.drop(table.index[place * lacking : (place + 1) * lacking])
        files[party] = own[["id", *COLUMNS[party], *[label] * (not place)]].sample(frac=1, random_state=place)
    return files


def study(parties=("bank", "shop"), data=(), **keys):
    files = {party: f"{party}.csv" for party in parties}
    return {
        "data": {"kind": "table", "path": files, "id": "id", "label": "y"} | dict(data),
        "network": {"kind": "path", "passes": 2},
        **keys,
        "channel": {"max_exposure": 1} | keys.get("channel", {}),
    }


def save(frame, path):
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path, index=False)


@cache
def _warm():
    import matplotlib.style  # noqa: F401

    import netagg.parties.scoring
    import netagg.parties.summary
    import netagg.parties.training

    rows, agents = pd.DataFrame({"x": [1, 2, 3, 4]}), {"a": {"features": ["x"]}}
    for penalty in ("none", "auto"):
        netagg.fit(rows, [0, 1, 0, 1], agents | {"b": {"parents": ["a"]}}, penalty=penalty)
    gc.freeze()


def _command(folder, arguments, before):
    os.chdir(folder)
    with Path("output.txt").open("w", buffering=1) as output:
        sys.stdout = sys.stderr = output
        sys.argv = ["netagg", *map(str, arguments)]
        before()
        try:
            main()
        except SystemExit as end:
            print(end.code if isinstance(end.code, str) else "", flush=True)
            os._exit(1 if isinstance(end.code, str) else end.code or 0)
        except BaseException:
            sys.excepthook = sys.__excepthook__
            sys.excepthook(*sys.exc_info())
            os._exit(2)


class Consortium:
    def __init__(self, folder, files, agreed, name="joint", suffix=".csv"):
        self.folder, self.parties, self.name, self.suffix = Path(folder), list(files), name, suffix
        self.exchange = self.folder / "exchange"
        for party, frame in files.items():
            (self.folder / party).mkdir(parents=True, exist_ok=True)
            save(frame, self.folder / party / f"own{suffix}")
            self.agree(party, agreed)

    def agree(self, party, agreed, name=None):
        YAML().dump({"seed": 3, "studies": {name or self.name: agreed}}, self.folder / party / "config.yaml")

    def copy(self, folder):
        """The same parties at the same point, in another place."""
        other = Consortium(shutil.copytree(self.folder, folder), {}, None, self.name, self.suffix)
        other.parties = self.parties
        return other

    def home(self, party):
        return self.folder / party / "results" / "party" / self.name / party

    def start(self, party, *options, command="run", data=None, before=lambda: None):
        """`before` is called in the new process."""
        _warm()
        given = ["--as", party, "--data", data or f"own{self.suffix}", "--exchange", self.exchange, *options]
        arguments = self.folder / party, ["party", command, "config.yaml", *given], before
        process = multiprocessing.get_context("fork").Process(target=_command, args=arguments, daemon=True)
        process.start()
        return process

    def output(self, party):
        return (self.folder / party / "output.txt").read_text()

    def call(self, party, *options, **keywords):
        return self._ended(party, self.start(party, *options, **keywords))

    def _ended(self, party, process):
        process.join(120)
        assert "Traceback" not in self.output(party), self.output(party)
        return Outcome(process.exitcode, self.output(party))

    def together(self, *options, **keywords):
        """All at once with --wait."""
        started = {party: self.start(party, "--wait", *options, **keywords) for party in self.parties}
        return {party: self._ended(party, process) for party, process in started.items()}

    def in_turn(self, *options, between=lambda: None, **keywords):
        """One after another, until none is waiting."""
        outcomes = dict.fromkeys(self.parties, Outcome(WAITING, ""))
        for _ in range(40):
            for party in self.parties:
                if outcomes[party].status == WAITING:
                    outcomes[party] = self.call(party, *options, **keywords)
                    between()
            if all(each.status != WAITING for each in outcomes.values()):
                return outcomes
        raise AssertionError(outcomes)

    def train(self):
        return succeeded(self.together())

    def predict(self, files, *options):
        """The one party that got predictions, and those by id."""
        for party, frame in files.items():
            save(frame, self.folder / party / f"new{self.suffix}")
            (self.folder / party / "out.parquet").unlink(missing_ok=True)
        succeeded(
            self.together("--out", "out.parquet", *options, command="predict", data=f"new{self.suffix}")
        )
        (path,) = self.folder.glob("*/out.parquet")
        return path.parent.name, pd.read_parquet(path).set_index("row").sort_index()

    def ledger(self, party):
        return pd.read_csv(self.home(party) / "ledger.csv")

    def messages(self):
        return sorted(self.exchange.glob("*/[!.]*"))


def succeeded(outcomes):
    assert all(each.status == 0 for each in outcomes.values()), "\n".join(
        each.text for each in outcomes.values()
    )
    return outcomes
