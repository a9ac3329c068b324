"""A party's own file, made into its part of the data set. The label's party splits the rows for all."""

import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.exchange import Exchange
from netagg.data.copies import copies_of_label
from netagg.data.dataset import Dataset
from netagg.data.design import Labelling
from netagg.data.label import Label, agreed_label
from netagg.data.notes import describe_columns, describe_missing
from netagg.data.parties import parties_of
from netagg.data.parts import LISTS, Part, bare_name, read_part
from netagg.data.prepare_table import prepare_split
from netagg.data.split import held_out_rows
from netagg.data.split_column import settle
from netagg.data.table import Table, check_features, joined_table
from netagg.errors import InputError, NetaggError
from netagg.files.columns import at_rows, count_missing
from netagg.parties.agreement import Agreement
from netagg.parties.greeting import Greetings
from netagg.parties.letter import Content
from netagg.parties.mailbox import Impasse, Mailbox
from netagg.parties.matching import Matching, about_ids, comparison
from netagg.relay.flips import flipped
from netagg.store.artefact import Artefact, Draft
from netagg.store.inputs import input_hash
from netagg.store.integrity import digest
from netagg.words import listing, quoted, some

_LABELS = "labels"


class OwnFile:
    """It is read only when a step needs it."""

    def __init__(self, agreement: Agreement, path: Path) -> None:
        self._agreement, self.path, self.hash = agreement, path, input_hash(path)

    @cached_property
    def part(self) -> Part:
        data, study = self._agreement.data, self._agreement.study
        party = next(each for each in parties_of(data) if each.name == self._agreement.me)
        label = bare_name(data.label, data)
        part = read_part(
            replace(party, path=self.path), data, label, False, study.fit.pools_levels, study.split
        )
        self.check_unchanged()
        if lacking := [name for name in self.not_found(part) if party.bare(name) != name]:
            raise InputError(f"there is no column {some(lacking)} in {part.file}.", "data")
        check_features([part], [], data.drop)
        return part

    def not_found(self, part: Part) -> list[str]:
        """The columns in the agreement's lists that may be meant for this file, and are not in it."""
        data = self._agreement.data
        names = (name for option in LISTS for name in getattr(data, option) if name not in part.found)
        return [name for name in names if part.party.bare(name) == bare_name(name, data)]

    def check_unchanged(self) -> None:
        if input_hash(self.path) != self.hash:
            raise NetaggError(
                f"{self.path} has changed since this command began. Go back to the earlier one."
            )

    def facts(self) -> dict[str, Any]:
        """For the greeting."""
        assert self.part.ids
        has = {"has_label": bool(self.part.label), "has_split_column": bool(self.part.split_on)}
        return about_ids(self.part.ids) | has


def label_party(agreement: Agreement, greetings: Greetings) -> str:
    """The first whose file has the label. What the files cannot do apart is refused."""
    study, split = agreement.study, agreement.study.split
    comparison(greetings, agreement.data.id_match)
    holders = [party for party, said in greetings.items() if said["has_label"]]
    if not holders:
        raise InputError(f"no party's file has the column {quoted(agreement.data.label)}.", "data.label")
    if study.flips and len(holders) > 1:
        cause = f"needs one party to hold the label, but {listing(holders)} have it. Let the others drop it."
        raise InputError(cause, "channel.label_epsilon")
    needing = list(greetings) if _needs_groups(agreement) else holders[:1]
    if split.column and (lacking := [each for each in needing if not greetings[each]["has_split_column"]]):
        why = "each party's folds keep groups whole" if needing[1:] else "the label's party splits the rows"
        cause = f"{listing(lacking)} must have the column {quoted(split.column)}, since {why}."
        raise InputError(cause, "split.column")
    return holders[0]


def _needs_groups(agreement: Agreement) -> bool:
    """Whether turns depend on the groups. Those are a column, which each party must then hold itself."""
    study = agreement.study
    return study.split.by == "group" and (study.fit.model == "trees" or study.fit.penalty == "auto")


def own_dataset(mailbox: Mailbox, greetings: Greetings, file: OwnFile, exchange: Exchange) -> Artefact:
    """The matched rows, as a rehearsal would prepare the party's columns."""
    agreement, folder = mailbox.agreement, mailbox.desk.folder / "dataset"
    if not folder.exists():
        lead = label_party(agreement, greetings)
        assert file.part.ids
        matching = Matching(mailbox, greetings, lead, file.part.ids)
        if lead == agreement.me:
            dataset = _leading(mailbox, greetings, matching, file.part, exchange)
        else:
            dataset = _following(mailbox, lead, matching.chosen(), file.part)
        shutil.rmtree(partial := folder.with_name(".dataset"), ignore_errors=True)
        partial.mkdir()
        dataset._replace(identity=None).write(draft := Draft(partial, {}), 0)
        draft.seal()
        partial.rename(folder)
        del file.part
    return Artefact(folder)


def _prepared(agreement: Agreement, table: Table, held: np.ndarray) -> Dataset:
    fit = agreement.study.fit
    return prepare_split(table, held, fit.intercept, fit.coding, fit.penalised, agreement.study.flips)


def _leading(
    mailbox: Mailbox, greetings: Greetings, matching: Matching, part: Part, exchange: Exchange
) -> Dataset:
    agreement, study, common = mailbox.agreement, mailbox.agreement.study, matching.common()
    assert part.label
    columns = {"has_label": part.label.values, "has_split_column": next(iter(part.split_on.values()), None)}
    for fact, values in columns.items():
        if sum(said[fact] for said in greetings.values()) > 1 and pd.isna(np.asarray(values)[common]).any():
            raise Impasse(
                f"several files have the {'label' if fact == 'has_label' else 'column to split on'}, and "
                f"that of {agreement.me} has blanks, which the others cannot fill apart. Complete it, or let "
                "the others drop theirs."
            )
    table = joined_table([part], common, [common], agreement.data.drop, study.split)
    held = np.zeros(len(table.label), bool)
    if study.holdout:
        held = held_out_rows(table, study.holdout, agreement.seed, 0, study.flips)
    dataset, told = _prepared(agreement, table, held), table.label.astype(float)
    if study.flips:
        told[~held] = flipped(told[~held], exchange)
    labels = pa.array(told if table.target == "number" else told.astype(np.int8), mask=held & study.flips)
    body: dict[str, Any] = {"classes": table.classes}
    if _needs_groups(agreement):
        body["hash_of_groups"] = _hash_of_groups(mailbox, table.split_codes)
    matching.tell(table.rows)
    holds = "the flipped labels of the training rows" if study.flips else "the true labels of matched rows"
    content = Content(body, pa.table({"held_out": held, "label": labels}))
    mailbox.send(_LABELS, agreement.others, holds, lambda: content)
    return dataset


def _following(mailbox: Mailbox, lead: str, places: np.ndarray, part: Part) -> Dataset:
    agreement, data = mailbox.agreement, mailbox.agreement.data
    letter = mailbox.receive("the labels", (lead, _LABELS), rows=len(places))
    values = letter.table["label"].fill_null(0).to_numpy().astype(float)  # Flips leave held-out ones blank.
    label = Label(data.target, values, values, classes=tuple(letter.body["classes"]))
    if part.label and part.ids:
        ids = part.ids.text.take(places).to_numpy(zero_copy_only=False)
        agreed_label([(f"the file of {lead}", label), (part.file, part.label.at(places))], ids)
    codes = None
    if _needs_groups(agreement):
        codes = settle(agreement.study.split, [part.split_on], [places], np.ones(len(places), bool)).codes
        if _hash_of_groups(mailbox, codes) != letter.body["hash_of_groups"]:
            raise Impasse(f"{lead} and {agreement.me} do not have the same groups.", "split.column")
    features = {name: at_rows(part.features.pop(name), places) for name in list(part.features)}
    check_features([part], copies_of_label(features, label), data.drop)
    notes = describe_columns(part.notations) + describe_missing(count_missing(features))
    table = Table(
        features,
        values,
        places,
        {agreement.me: list(features)},
        bare_name(data.label, data),
        notes,
        part.notations,
        data.target,
        label.classes,
        agreement.study.split,
        codes,
        labelling=Labelling({lead: {}}, {name: place for place, name in enumerate(label.classes)}),
    )
    dataset = _prepared(agreement, table, letter.table["held_out"].to_numpy())
    return dataset._replace(design=replace(dataset.design, notes=notes))


def _hash_of_groups(mailbox: Mailbox, codes: np.ndarray | None) -> str:
    return digest([mailbox.session, np.asarray(codes).tolist()])
