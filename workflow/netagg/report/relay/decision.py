"""Whether the parties of a table study should work together, judged on held-out rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from netagg.relay.measure_names import MEASURE_NAMES
from netagg.report.relay.comparison_case import CaseComparison, settled_from
from netagg.report.relay.score_words import size
from netagg.report.runs import share
from netagg.words import counted, first_few, listing

FEWEST_ROWS = 30
FEWEST_OF_A_CLASS = 10
WORTHWHILE = 0.02
"""The gain that an interval must rule out to show "no better", as a share of the loss with no features."""


class Decision(NamedTuple):
    pays: bool
    line: str
    """The answer in a sentence or two, with any warning first."""
    details: list[str]


def decide(case: CaseComparison) -> Decision:
    pays, answer = _answer(case)
    findings = [_overfit(case), answer] if pays else [answer, _overfit(case)]
    line = " ".join(filter(None, [_twins(case), *findings]))
    details = [_rounds(case), case.stopped, _unneeded(case)] if pays else [case.stopped]
    return Decision(pays, line, [_evidence(case), " ".join(filter(None, [*details, _pooling(case)]))])


def decide_sweep(cases: Sequence[CaseComparison]) -> Decision:
    """The count over all cases, and then the first case in full."""
    decisions = [decide(case) for case in cases]
    first, paying = decisions[0], sum(decision.pays for decision in decisions)
    named = f"Case {cases[0].case} ({cases[0].label}): {first.line}"
    if len(cases) == 1:
        return first._replace(line=named)
    line = f"Working together clearly pays in {share(paying, len(cases), 'cases')}."
    if repeating := [case for case in cases if _twins(case)]:
        line = f"Case {repeating[0].case} ({repeating[0].label}): {_twins(repeating[0])} {line}"
        named = named.replace(f"{_twins(repeating[0])} ", "")
    if len({repr(case.rows_settings) for case in cases}) == 1:
        best = min(cases, key=lambda case: case.network["loss"])
        line += (
            f" The network's held-out {best.loss_name} is lowest in case {best.case} ({best.label}), at "
            f"{best.with_interval(best.network, 'loss')}."
        )
    return Decision(paying > 0, line, [f"{named} {first.details[0]}", *first.details[1:]])


def _worthwhile(case: CaseComparison) -> float:
    return float(WORTHWHILE * case.baseline["loss"])


def _answer(case: CaseComparison) -> tuple[bool, str]:
    network, unclear = case.network, "Too few rows are held out to tell whether working together pays"
    if reason := _too_few(case):
        return False, f"{unclear}: {reason}."
    rivals = {"gain_on_baseline": "a model with no features", "gain": case.rival}
    for gain, rival in rivals.items():
        if network[f"{gain}_high"] < -case.negligible:
            return False, f"Working together does not pay: the network is worse than {rival}."
    for gain, rival in rivals.items():
        if network[f"{gain}_low"] > case.negligible:
            continue
        if network[f"{gain}_high"] <= _worthwhile(case):
            return False, f"Working together does not pay: the network is no better than {rival}."
        finding = f"is no better than {rival}" if network[gain] <= 0 else f"may beat {rival} by chance"
        by = f"{case.amount(network[gain])}, with a {case.interval(network, gain)}"
        return False, f"{unclear}: the network {finding} (its gain is {by})."
    best = "the label's party, " if case.label_party else "the best party, "
    best = best if len(case.of_kind("alone")) else ""
    return True, (
        f"Working together pays: the network beats {best}{case.rival}, by {case.amount(network['gain'])} in "
        f"held-out {case.loss_name} ({case.interval(network, 'gain')})."
    )


def _too_few(case: CaseComparison) -> str:
    """Why no interval can be trusted, if none can."""
    counts = case.held_out_counts
    if counts["held_out"] < FEWEST_ROWS:
        return f"there are {counts['held_out']:,.0f}"
    if counts["held_out_groups"] < FEWEST_OF_A_CLASS:
        return f"they come from {counted(int(counts['held_out_groups']), 'group')}"
    if case.tables["comparison"]["held_out_groups"].min() < 2:
        return "a fold holds a single group, so use fewer folds"
    if counts["held_out_minority"] < FEWEST_OF_A_CLASS:
        return f"only {counts['held_out_minority']:,.0f} lie outside the commonest class"
    return ""


def _twins(case: CaseComparison) -> str:
    twins = case.tables["twins"]
    found = twins.groupby("party", sort=False, dropna=False)[["twins", "repeated"]].mean()
    if (found := found[found["repeated"] >= 0.5]).empty:
        return ""
    columns = "all columns" if found.index.hasnans else f"the columns of {first_few(found.index, 6)}"
    other = " another" if case.settings["split"]["by"] == "group" else " the"
    return (
        f"These scores may be too good: {found['twins'].min():.0%} of the held-out rows have an exact twin "
        f"in training on {columns}, far more than chance gives, so a model can score by recognising them. "
        f"If a customer or the like has several rows, name{other} column that tells whose they are: "
        "`split: {by: group, column: NAME}`."
    )


def _overfit(case: CaseComparison) -> str:
    """It does if held-out rows surely keep less than half of a large gain on the training rows."""
    pooled = case.pooled
    gained = case.baseline["train_loss"] - pooled["train_loss"]
    lost = gained - pooled["gain_on_baseline"]
    if not (pooled["gain_on_baseline_high"] < gained / 2 and lost > _worthwhile(case)):
        return ""
    fit = case.settings["fit"]
    remedy = " Try `fit: {penalty: auto}`." if fit["penalty"] == "none" and case.is_linear else ""
    return (
        f"The pooled model overfits: its {case.loss_name} is {case.amount(pooled['train_loss'])} on the "
        f"training rows and {case.amount(pooled['loss'])} on held-out ones.{remedy}"
    )


def _evidence(case: CaseComparison) -> str:
    models = {"the network": case.network}
    if len(case.of_kind("alone")):
        models[case.rival] = case.best_party
    models |= {"all columns pooled": case.pooled, "no features": case.baseline}
    losses = ", ".join(f"{case.amount(row['loss'])} for {name}" for name, row in models.items())
    measure = {"binary": "auc", "classes": "accuracy", "number": "r2"}[case.target]
    own, rival = (f"{row[measure]:.3f}" for row in list(models.values())[:2])
    compared = f" {MEASURE_NAMES[measure]} is {own} for the network and {rival} for {list(models)[1]}."
    return f"On {case.held_out_words}, {case.loss_name} is {losses}." + compared * ("nan" not in (own, rival))


def rounds_needed(case: CaseComparison) -> float | None:
    """The first round whose loss is within the tolerance of the best round's. None off a path."""
    scored = case.of_kind("network").dropna(subset="round")
    close = scored.loc[scored["loss"] <= scored["loss"].min() + case.tolerance, "round"]
    return float(np.ceil(close.iloc[0])) if len(close) else None


def _rounds(case: CaseComparison) -> str:
    scored = case.of_kind("network").dropna(subset="round")
    if len(scored) < 2:
        return f"The network sends {size(case.network['bytes_sent'])}."
    losses = scored["loss"].set_axis(np.ceil(scored["round"]))
    enough, last = rounds_needed(case) or 0.0, float(losses.index[-1])
    sent = size(scored["bytes_sent"].iloc[int(np.argmax(losses.index == enough))])
    if enough == last:
        more = ", and more rounds may gain more" if case.ran_out else ""
        return f"It takes {share(int(last), int(last), 'rounds')}, with {sent} sent{more}."
    taken = f"It takes {counted(int(enough), 'round')}, with {sent} sent"
    if settled_from(losses - losses.min(), case.tolerance) is None:
        lost = case.amount(losses.loc[enough:].max() - losses.min())
        return f"{taken}. Stop there, since later rounds lose up to {lost}."
    return f"{taken}: later rounds gain at most the tolerance of {case.tolerance:.3g}."


def _unneeded(case: CaseComparison) -> str:
    parties = case.contributions
    if len(parties) < 2 or parties["gain_last"].isna().any():
        return ""
    if (spare := parties[parties["needed"] == 0]).empty:
        doubtful = parties.loc[parties["needed"] < 1, "party"]
        if len(doubtful):
            return (
                f"The {case.split_noun}s disagree on whether these parties are needed: {first_few(doubtful)}."
            )
        return "Every party's columns are needed."
    names = f"{listing(spare['party'], 12)} {'is' if len(spare) == 1 else 'are'}"
    row: pd.Series = spare.iloc[0]
    finding = f"{names} not needed"
    if row["gain_unneeded_high"] > _worthwhile(case):
        finding = f"it is unclear whether {names} needed"
    if case.folds > 1 or parties["needed"].between(0, 1, inclusive="neither").any():
        return f"In every {case.split_noun}, {finding}."
    return (
        f"On these rows {finding}: without those columns the pooled {case.loss_name} changes by "
        f"{case.amount(row['gain_unneeded'])} ({case.interval(row, 'gain_unneeded')})."
    )


def _pooling(case: CaseComparison) -> str:
    network = case.network
    if network["excess_high"] <= case.negligible:
        return "Pooling all columns would add nothing."
    if network["excess_high"] <= case.tolerance:
        return f"Pooling all columns would add at most {case.tolerance:.3g}, by the 95% interval."
    gain = f"{case.amount(network['excess'])} ({case.interval(network, 'excess')})"
    if network["excess"] <= 0:
        return f"Pooling all columns would add nothing on these rows: its gain is {gain}."
    return f"Pooling all columns would lower the loss by a further {gain}."
