"""`netagg party predict`. Each party's nth file of new rows belongs to batch n."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from netagg.api.threads import one_thread
from netagg.config.table import table_settings
from netagg.data.ids import Ids
from netagg.errors import InputError, NetaggError
from netagg.models.levels.columns import Column, at_rows
from netagg.models.losses import columns_of
from netagg.models.solver import combine
from netagg.models.turn import Method
from netagg.parties.agreement import Agreement
from netagg.parties.desk import TRAINING, Desk
from netagg.parties.greeting import Greetings, greet
from netagg.parties.letter import Content
from netagg.parties.mailbox import Mailbox, say
from netagg.parties.matching import Matching, about_ids, comparison
from netagg.parties.notice import scoring_notice
from netagg.parties.own_rows import OwnFile
from netagg.parties.share import Share
from netagg.relay.exposure import holders
from netagg.relay.new_scores import describe_scores
from netagg.relay.prepare_rows import FileRows, prepare_files
from netagg.relay.sample import loss_of
from netagg.store.strays import entries
from netagg.words import quoted

_BATCH, _DONE = "batch-", "done"


def score(
    agreement: Agreement,
    home: Path,
    data: Path,
    exchange: Path,
    wait: bool,
    options: dict[str, Any],
    number: int | None,
) -> tuple[pa.Table | None, list[str]]:
    """The predictions, if they are this party's, and lines on them. It raises `Waiting` as `train` does."""
    if not (share := Share.find(Desk(home, TRAINING))):
        raise NetaggError(f"{home} holds no trained model. Finish `netagg party run` first, in this folder.")
    if share.terms != agreement.terms:
        raise NetaggError("the agreement has changed since training. Go back to the one that was trained.")
    file = OwnFile(agreement, data)
    desk = Desk(home, f"{_BATCH}{number or _batch_of(home, file)}")
    mailbox = Mailbox(agreement, desk, exchange, wait)
    name = f"{_DONE}.{'parquet' if share.party == agreement.me else 'json'}"
    if done := desk.find(name):
        desk.pin({"file": file.hash, "file options": options})
        mailbox.send_again()
    else:
        with one_thread():
            done = desk.keep(name, _Batch(mailbox, share, file, options).score())
    return done.table if done.rows else None, [*done.body["lines"], *_later_batches(mailbox)]


def _batch_of(home: Path, file: OwnFile) -> int:
    """The latest that had this file, or the next if the last is over."""
    folders = entries(home, rf"{_BATCH}[0-9]+")
    desks = {int(folder.name.removeprefix(_BATCH)): Desk(home, folder.name) for folder in folders}
    begun = {number: pinned for number in sorted(desks) if (pinned := desks[number].find("inputs.json"))}
    last = max(begun, default=0)
    over = not last or any(desks[last].folder.glob(f"{_DONE}.*")) or bool(desks[last].find("over.json"))
    return max((number for number in begun if begun[number].body["file"] == file.hash), default=last + over)


def _later_batches(mailbox: Mailbox) -> list[str]:
    """The same command twice must not put an old file into a batch that another party has begun."""
    jobs = {
        str(each.get("job")) for _, each in mailbox.headers() if each.get("study") == mailbox.agreement.name
    }
    numbers = filter(str.isdecimal, sorted(job.removeprefix(_BATCH) for job in jobs))
    return [
        f"Another party has begun batch {number}. Give its file, or add --batch {number} if that is this one."
        for number in numbers
        if not (mailbox.desk.home / f"{_BATCH}{number}").exists()
    ]


class _Batch:
    def __init__(self, mailbox: Mailbox, share: Share, file: OwnFile, options: dict[str, Any]) -> None:
        self._mailbox, self._share, self._file, self._options = mailbox, share, file, options
        self._agreement, self._me = mailbox.agreement, mailbox.agreement.me
        layout = self._agreement.layout(share.design.features)
        agents = layout.agents[: [agent.name for agent in layout.agents].index(share.output) + 1]
        self._party_of = {agent.name: layout.party(agent) for agent in agents}
        self._receivers = {name: parties[1:] for name, parties in holders(layout, agents).items()}
        if self._party_of[share.output] != share.party:
            self._receivers[share.output] = [share.party]

    @cached_property
    def _method(self) -> Method:
        exchange = self._agreement.exchange(self._mailbox.desk.secret())
        return Method.of(self._agreement.study.fit, loss_of(self._share.design), exchange)

    @cached_property
    def _read(self) -> FileRows:
        design, files = self._share.design, {self._me: self._file.path}
        read = prepare_files(design, design.features, self._share.reading, files, self._options)
        self._file.check_unchanged()
        if not read.read.ids:
            column = self._share.reading["path"][self._me]["id"] or self._share.reading["id"]
            raise InputError(f"{self._file.path.name} has no column {quoted(column)} with the ids.")
        return read

    @property
    def _ids(self) -> Ids:
        return self._read.read.ids[0]

    def score(self) -> Content:
        mailbox, share, desk = self._mailbox, self._share, self._mailbox.desk
        adds_up = share.coefficients is not None and not self._method.channel.departure
        if not mailbox.steps():
            say("\n".join([f"This is {desk.job.replace('-', ' ')}.", *self._read.notes]))
            sums = int(self._me != share.party and bool(share.turns))
            replayed = len(share.turns.keys() & self._receivers.keys())
            say(scoring_notice(self._agreement, sums if adds_up else replayed))
        desk.pin({"file": self._file.hash, "file options": self._options, "netagg version": mailbox.version})
        greetings = greet(mailbox, lambda: about_ids(self._ids) | {"model": share.session}, self._check)
        with mailbox.telling_others():
            matching = Matching(mailbox, greetings, share.party, self._ids)
            if self._me == share.party:
                matching.tell(places := matching.common())
            else:
                places = matching.chosen()
            own = at_rows(self._read.rows.own(share.design.features), places)
            scores = self._add_up(own, len(places)) if adds_up else self._replay(own, len(places))
        line = f"Scored {len(places):,} of your {len(self._ids.text):,} ids, in {desk.job.replace('-', ' ')}."
        if scores is None:
            return Content({"lines": [f"{line} The predictions go to {share.party}."]})
        if share.final is not None:
            scores = self._method.learner.load(share.final).predict([*own, scores], len(places))
        return self._predictions(places, scores, line)

    def _check(self, greetings: Greetings) -> None:
        comparison(greetings, self._agreement.data.id_match)
        for party, said in greetings.items():
            if said["model"] != self._share.session:
                raise InputError(f"the model of {party} is from another training than yours.")

    def _add_up(self, own: list[Column], rows: int) -> np.ndarray | None:
        """A linear output is the sum of one column from each party that has a turn in it."""
        share, shape = self._share, self._method.learner.loss.shape
        scores = combine(own, np.reshape(share.coefficients or [], (*shape, len(own))), rows)
        if self._me != share.party:
            receivers = [share.party] if share.turns else []
            self._send("sum", receivers, "its part of the scores", Content.of_scores({}, scores))
            return None
        for party in self._agreement.others:
            if party in self._party_of.values():
                scores += self._mailbox.receive("its part of the scores", (party, "sum"), rows=rows).scores(
                    shape
                )
        return scores

    def _replay(self, own: list[Column], rows: int) -> np.ndarray | None:
        """The output's scores or, for a final turn, its message."""
        share, method, sent = self._share, self._method, dict[str, np.ndarray]()
        step = method.exchange.channel.step

        def heard(name: str) -> np.ndarray:
            if name not in sent:
                what, wanted = f"the scores of agent {name}", (self._party_of[name], name)
                sent[name] = self._mailbox.receive(what, wanted, rows=rows).scores(
                    method.learner.loss.shape, step
                )
            return sent[name]

        for name, turn in share.turns.items():
            inputs = own + [column for parent in turn["parents"] for column in columns_of(heard(parent))]
            scores = method.learner.load(turn["model"]).predict(inputs, rows)
            sent[name] = method.channel.send(scores, name, None)
            content = Content.of_scores({}, sent[name], step)
            self._send(name, self._receivers.get(name, []), f"the scores of agent {name}", content)
        if self._me != share.party:
            return None
        return scores if share.final is None else heard(share.output)

    def _send(self, step: str, receivers: list[str], holds: str, content: Content) -> None:
        """These scores combine the columns as training's messages did, and so have no more exposure."""
        self._mailbox.send(step, receivers, holds, lambda: content, self._share.exposure)

    def _predictions(self, places: np.ndarray, scores: np.ndarray, line: str) -> Content:
        """In the order of the own file."""
        order, new = np.argsort(places), self._read.read
        places, scores = places[order], np.ascontiguousarray(scores[..., order])
        files = [replace(file, places=file.places[places]) for file in new.files]
        matched = replace(new, rows=new.rows[places], files=files)
        lines = describe_scores(self._share.design, table_settings(self._share.reading), matched, scores)
        table = pa.table({"row": matched.rows, **self._method.learner.loss.predictions(scores)})
        return Content({"lines": [line, *lines]}, table)
