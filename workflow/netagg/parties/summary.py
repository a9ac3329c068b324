"""A party's report: what it gained, what it sent, and what the model makes of its columns."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.data.terms import INTERCEPT
from netagg.files.spreadsheet import csv_bytes
from netagg.models.losses import columns_of
from netagg.parties.mailbox import Mailbox
from netagg.parties.share import Share
from netagg.parties.turns import End, Turns, judged
from netagg.relay.agents import Agent
from netagg.relay.effects import effects_table
from netagg.relay.exposure import round_of
from netagg.relay.exposure_limit import Account
from netagg.relay.fitted import Models
from netagg.relay.importance import importance_table
from netagg.relay.intervals import Intervals
from netagg.relay.sample import read_sample
from netagg.report.page import fill
from netagg.report.section import Section
from netagg.store.artefact import Draft
from netagg.store.integrity import write_atomically
from netagg.words import counted

_CAPTIONS = {
    "effects": "Your columns in the output, in your units. A standardised effect is for one deviation.",
    "importance": "How far the loss of your own turns rises when one of your columns is shuffled, summed.",
    "exposure": "The share of each column that least squares could rebuild from all the messages that you "
    "sent or heard. A receiver's own columns can add to it, and other methods can find more.",
    "ledger": "All that you sent.",
}


def write_summary(
    mailbox: Mailbox,
    turns: Turns,
    end: End,
    share: Share,
    result: Mapping[str, Any],
    scores: np.ndarray | None,
) -> list[str]:
    """Write the page and its tables, and give its verdict. `scores` are those of an own output agent."""
    agreement, home, exposure = mailbox.agreement, mailbox.desk.home, _exposure(turns)
    tables = _effects(turns, share) | {"exposure": exposure} if turns.design.features else {}
    for name, table in tables.items():
        write_atomically(home / f"{name}.csv", csv_bytes(pa.Table.from_pandas(table, preserve_index=False)))
    sent = tables["ledger"] = pd.DataFrame(mailbox.ledger.entries)[["receiver", "holds", "bytes", "exposure"]]
    verdict = [
        _gain(mailbox, turns, result["loss"], scores),
        _ending(turns, end, agreement.me),
        f"You sent {counted(len(sent), 'message')}, of {sent['bytes'].sum():,} bytes in all.",
        *(
            f"From the scores, least squares rebuilds {row.r2:.1%} of your most exposed column, {row.term}."
            for row in exposure.head(1).itertuples()
        ),
        f"Predictions for new rows go to {share.party}.",
    ]
    matched = mailbox.desk.need("matched.json").body
    with (
        TemporaryDirectory(dir=home) as scratch,
        Section(agreement.name, Draft(Path(scratch), {}), 7.5, 10) as section,
    ):
        section.describe(
            f"Trained on the {matched['matched']:,} of your {matched['own']:,} ids that matched."
        )
        section.verdict(*verdict)
        section.notes(turns.design.selection, *turns.design.notes)
        for name, table in tables.items():
            section.heading(name.capitalize())
            section.table(table, _CAPTIONS[name])
    files = [f"{name}.csv" for name in tables]
    page = fill(
        "party.html", version=agreement.name, party=agreement.me, sections=[section.content], files=files
    )
    write_atomically(home / "report.html", page.encode())
    return verdict


def _gain(mailbox: Mailbox, turns: Turns, loss: float, scores: np.ndarray | None) -> str:
    design, sample, lead = turns.design, turns.sample, turns.layout.label_party
    true = lead in ("", mailbox.agreement.me)
    if lead and true:
        sample = read_sample(turns.dataset, 0, prior=False)
    held_out, interval = true and design.holdout > 0, ""
    alone = judged(sample, mailbox.desk.need("alone.parquet").scores(sample.loss.shape), true)
    if scores is not None:
        loss = float((losses := judged(sample, scores, true)).mean())
        if held_out and (design.grouped or mailbox.agreement.study.split.by != "group"):
            ends = Intervals(len(alone), sample.holdout_groups).mean("gain", alone - losses)
            interval = f" (95% interval {ends['gain_low']:.3g} to {ends['gain_high']:.3g})"
    name = "mean squared error" if design.target == "number" else "log loss"
    rows = counted(len(alone), "held-out row" if held_out else "training row")
    return (
        f"On {rows}{'' if true else ' with flipped labels'}, the {name} is {loss:.4g} together and "
        f"{alone.mean():.4g} with your columns alone: a gain of {alone.mean() - loss:.3g}{interval}."
        + ("" if true else f" Only {lead} can measure it on the true labels.")
    )


def _ending(turns: Turns, end: End, me: str) -> str:
    rounds = counted(round_of(turns.layout, end.turns - 1), "round")
    if end.reason != "max_exposure":
        why = "since the last gained little" if end.reason else "as planned"
        return f"The exchange ended after {rounds}, {why}."
    column = list(turns.taken.values())[-1]["ending"][2] if end.party == me else "one of its columns"
    return (
        f"The exchange ended within {rounds}: the next message of {end.party} would have given away more of "
        f"{column} than max_exposure allows."
    )


def _exposure(turns: Turns) -> pd.DataFrame:
    shares = {}
    if turns.design.features:
        account = Account(turns.sample, turns.design.features)
        for name in turns.travelled():
            account.add(turns.heard(name)[0].values)
        shares = account.shares()
    table = pd.DataFrame(
        [(*names, share) for names, share in shares.items()], columns=["feature", "term", "r2"]
    )
    return table.sort_values("r2", ascending=False, kind="stable")


def _effects(turns: Turns, share: Share) -> dict[str, pd.DataFrame]:
    """Without coefficients, importance takes their place."""
    if (coefficients := share.in_effect) is not None:
        table = pd.DataFrame(effects_table(turns.design, coefficients, {})).drop(columns="party")
        return {"effects": table[table["term"] != INTERCEPT]}
    sample, design, method = turns.sample, turns.design, turns.method
    held_out = design.holdout > 0 and not turns.layout.label_party
    rows, label = (sample.held_out_rows(), sample.holdout_label) if held_out else (sample.rows, sample.label)
    total = np.zeros(len(design.features))
    for name, turn in share.turns.items():
        # What it heard stands as features that are never shuffled.
        heard = {parent: turns.heard(parent)[0].values for parent in turn["parents"]}
        heard = {parent: sample.held_out(each) if held_out else each for parent, each in heard.items()}
        inputs = replace(
            rows, features={**rows.features, **{key: [*columns_of(heard[key])] for key in heard}}
        )
        agent, model = Agent(name, (*design.features, *heard), ()), method.learner.load(turn["model"])
        models = Models(design, [agent], {name: model}, (), method, {})
        total += importance_table(models, inputs, label, {})["importance"]
    return {"importance": pd.DataFrame({"feature": design.features, "importance": total})}
