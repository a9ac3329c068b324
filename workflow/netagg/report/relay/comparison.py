"""What a table's parties lose by passing logits in place of pooling their data."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from netagg.relay.theory.audit import TOLERANCE
from netagg.report.relay.cases import CaseView, sample_note, spread
from netagg.report.relay.comparison_case import CaseComparison, settled_from, table_cases
from netagg.report.relay.comparison_figures import chosen_models, draw_calibration, draw_comparison
from netagg.report.runs import share, span, whole
from netagg.report.section import MOST_ROWS, Section
from netagg.report.study_results import StudyResults
from netagg.report.style import number
from netagg.words import counted, first_few

_MOST_CASES = 12
_PRIVACY = (
    "Every agent holds the label, and logits are not a privacy mechanism: a party that receives them can "
    "learn about the sender's columns, row by row."
)


def write_comparison(section: Section, results: StudyResults, all_cases: Sequence[CaseView]) -> None:
    cases = table_cases(results, all_cases)
    compared = [case for case in cases if case.held_out]
    lead = (compared or cases)[0]
    section.verdict(_answer(lead) if len(all_cases) == 1 else _answer_of_sweep(cases, lead))
    notes = _notes(cases)
    section.verdict(" ".join(notes[0]), " ".join(filter(None, [_prior(cases), _PRIVACY])))
    for case in compared[:_MOST_CASES]:
        where = f" ({case.label})" if case.label else ""
        section.headline(f"held-out excess of the network{where}", case.network["excess"])
        section.headline(f"round within tolerance{where}", case.round_within or math.nan)

    if compared:
        section.heading("Passing logits against pooling")
        if len(compared) > 1:
            shown = spread(compared, MOST_ROWS)
            caption = "Each case on its held-out rows." + sample_note(len(shown), len(compared))
            section.table(_overview(shown), caption, folded=len(shown) > 16)
        if lead.label:
            section.text(f"In detail: case {lead.case}, {lead.label}.")
        draw_comparison(section, lead)
        section.table(_scores(lead), _scores_caption(lead))
        section.text(
            "A round is one pass along the path, in which every party takes a turn. The stack is one "
            "logistic model on the logits that the parties fit alone. Bytes count 8 for each value in each "
            "column sent, before compression and without the label; the stack and the pooled model are "
            "fitted at one of the parties."
        )
        for case in compared[1:_MOST_CASES]:
            section.table(_scores(case), f"Scores of case {case.case}, {case.label}", folded=True)
        draw_calibration(section, lead)
        _write_contributions(section, lead)
    if more := [note for later in notes[1:] for note in later]:
        caption = "How the tables of other cases and splits were read"
        section.table(pd.DataFrame({"Note": more}), caption, folded=True)


def _with_interval(row: pd.Series, measure: str, digits: int) -> str:
    """A value and the half-width of its interval, before that was cut off at the ends of the scale."""
    value = row[measure]
    if math.isnan(value):
        return number(value)
    half = max(value - row[f"{measure}_low"], row[f"{measure}_high"] - value)
    text = f"{round(value, digits) + 0.0:.{digits}f}"
    return text if math.isnan(half) else f"{text}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{half:.{digits}f}"


def _digits(case: CaseComparison) -> int:
    """Enough decimals to tell a loss from the tolerance."""
    return min(max(4, 1 - math.floor(math.log10(case.tolerance))), 10)


def _size(count: float) -> str:
    power = min(int(math.log10(max(count, 1)) + 1e-3) // 3, 4)
    return f"{count / 1000**power:.3g}\N{NO-BREAK SPACE}{['B', 'kB', 'MB', 'GB', 'TB'][power]}"


def _near(tolerance: float, least: float, held_out: bool) -> str:
    """Words for an excess of at most the tolerance, where the `least` one meant may be well below 0.

    Held-out excess scatters about 0, but any training excess below 0 is a real gain on the pooled model.
    """
    if least < -(tolerance if held_out else TOLERANCE):
        return f"at most {tolerance:g} above the pooled model's log loss"
    return f"within {tolerance:g} of the pooled model's log loss"


def _rounds_needed(case: CaseComparison) -> str:
    if case.rounds.empty and not case.held_out:
        return ""
    network_is = f"On {'those' if case.held_out else 'the training'} rows the network is"
    if not case.alike:
        return f"{network_is} {_run_by_run(case)}"
    if case.splits == 1:
        return f"{network_is} {_on_average(case)}"
    return (
        f"{network_is} on average {_on_average(case)} Split by split, the excess ends at "
        f"{case.tolerance:g} or less in {share(case.ends_within, case.splits, 'splits')}."
    )


def _run_by_run(case: CaseComparison) -> str:
    near = _near(case.tolerance, case.final_excess.min(), case.held_out)
    rounds = [first for _, excess in case.rounds.items() if (first := settled_from(excess, case.tolerance))]
    since = f", from round {span(np.array(rounds), whole)}" if rounds else ""
    return f"{near} at the end of {share(case.ends_within, case.splits)}{since}."


def _on_average(case: CaseComparison) -> str:
    if case.rounds.empty:
        excess = case.network["excess"]
        return f"{'' if excess <= case.tolerance else 'not '}{_near(case.tolerance, excess, True)}."
    if (first := case.round_within) is None:
        near = _near(case.tolerance, 0, case.held_out)
        return f"not {near} after {counted(len(case.rounds), 'round')}."
    least = case.rounds.loc[first:].mean(axis="columns").min()
    if not case.held_out:
        return f"{_near(case.tolerance, least, False)} from round {first:.0f}."
    network, surely = case.of_kind("network"), case.round_surely_within
    rounds = np.ceil(network["round"])
    sent = "".join(f", with {_size(size)} sent by then" for size in network["bytes_sent"][rounds == first])
    if surely is None:
        interval = "though the interval allows a larger gap"
    else:
        least = min(least, network["excess_low"][rounds >= surely].min())
        interval = f"and the whole interval from round {surely:.0f}"
    if surely == first:
        interval = "and so is the whole interval"
    return f"{_near(case.tolerance, least, True)} from round {first:.0f}{sent}, {interval}."


def _answer(case: CaseComparison) -> str:
    if not case.held_out:
        reason = "No rows are held out, so the parties, the stack and the network are not compared."
        return f"{reason} {_rounds_needed(case)}".strip()
    digits, network, pooled = _digits(case), case.network, case.of_kind("pooled").iloc[0]
    losses = [f"{pooled['loss']:.{digits}f} pooled", f"{network['loss']:.{digits}f} for the network"]
    losses += [f"{loss:.{digits}f} for a one-shot stack" for loss in case.of_kind("stack")["loss"]]
    losses += [
        f"{loss:.{digits}f} for the best party ({name})"
        for name, loss in case.of_kind("alone")["loss"].nsmallest(1).items()
    ]
    low, high = network["excess_low"], network["excess_high"]
    excess = f"{network['excess']:.2g} (95% interval {low:.2g} to {high:.2g})"
    if max(abs(low), abs(high)) < 1e-9:
        excess = "0, up to rounding"
    elif not case.alike:
        excess = f"{span(case.final_excess, '{:.2g}'.format)} in runs whose networks or features differ"
    rows = counted(case.tables["runs"]["holdout_rows"].iloc[0], "held-out row")
    if case.splits > 1:
        rows += f" in each of {case.splits:,} splits"
    return (
        f"On {rows}, {'mean ' if case.splits > 1 else ''}log loss is {', '.join(losses)}. "
        f"The network's excess over pooling is {excess}. {_rounds_needed(case)}"
    )


def _answer_of_sweep(cases: Sequence[CaseComparison], lead: CaseComparison) -> str:
    compared = [case for case in cases if case.held_out]
    detail = f"Case {lead.case} ({lead.label}): {_answer(lead)}"
    if len(compared) < 2:
        return detail
    close, runs = sum(case.ends_within for case in compared), sum(case.splits for case in compared)
    count = share(close, runs, "cases" if runs == len(compared) else "runs")
    return f"On held-out rows the network's excess ends at or under the tolerance in {count}. {detail}"


def _notes(cases: Sequence[CaseComparison]) -> list[list[str]]:
    """How the first table was read, and then each later run's sentences that are new."""
    seen: set[str] = set()
    notes: list[list[str]] = []
    for case in cases:
        runs = case.tables["runs"]
        for replicate, sentences in zip(runs["replicate"], runs["notes"], strict=True):
            where = f"Case {case.case}, replicate {replicate}: " if notes else ""
            notes.append([where + note for note in sentences if note not in seen])
            seen.update(sentences)
    return notes


def _prior(cases: Sequence[CaseComparison]) -> str:
    runs = pd.concat([case.tables["runs"] for case in cases])
    prior = "a weak prior (log-F(2,2): two pseudo-rows for each column)"
    if not runs["separated"].any():
        return f"As `fit.prior` asks, {prior} was added." if runs["prior_rows"].any() else ""
    columns = list(dict.fromkeys(name for names in runs["separated_by"] for name in names))
    where = f" in {runs['separated'].sum():,} of {len(runs):,} runs" if len(runs) > 1 else ""
    cause = f"by {first_few(columns)}" if columns else "by several columns together"
    return (
        f"The classes are separated {cause}{where}, wholly or in part, so that no finite pooled fit exists. "
        f"To keep predictions finite, {prior} was added{' there' if where else ''}."
    )


def _scores(case: CaseComparison) -> pd.DataFrame:
    digits = _digits(case)
    return pd.DataFrame(
        {
            "Model": name,
            "Log loss": _with_interval(row, "loss", digits),
            "Excess": "0" if row["model"] == "pooled" else _with_interval(row, "excess", digits),
            "AUC": _with_interval(row, "auc", 3) if row["model"] != "baseline" else "0.5",
            "Calibration slope": _with_interval(row, "slope", 2),
            "Sent": _size(row["bytes_sent"]),
        }
        for name, row in chosen_models(case, parties=50, rounds=12).iterrows()
    )


def _scores_caption(case: CaseComparison) -> str:
    caption = (
        "Held-out scores with 95% intervals. The excess compares a model with the pooled one row by "
        "row, so it can be clear even where the intervals of their losses overlap."
    )
    if case.splits > 1:
        caption += f" All are means over {case.splits} splits, which share rows and so narrow no interval."
    if not case.alike:
        caption += " The network or its features differ between splits, and the intervals leave that out."
    return caption


def _overview(cases: Sequence[CaseComparison]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Case": f"{case.case}: {case.label}",
            "Pooled loss": case.of_kind("pooled")["loss"].min(),
            "Best party's excess": case.of_kind("alone")["excess"].min(),
            "Stack's excess": case.of_kind("stack")["excess"].min(),
            "Network's excess": _with_interval(case.network, "excess", _digits(case)),
            "At or under the tolerance": _within(case),
            "Sent": _size(case.network["bytes_sent"]),
        }
        for case in cases
    )


def _within(case: CaseComparison) -> str:
    if not case.alike:
        return f"in {share(case.ends_within, case.splits)}"
    if case.round_within is not None:
        return f"from round {case.round_within:.0f}"
    return "yes" if case.network["excess"] <= case.tolerance else "no"


def _write_contributions(section: Section, case: CaseComparison) -> None:
    if case.contributions.empty:
        return
    section.heading("What each party contributes")
    parties = case.contributions
    if len(parties) > MOST_ROWS:  # The page cuts the table short.
        parties = parties.sort_values("gain_alone", ascending=False)
    rows = (
        {
            "Party": row["party"],
            "Features": int(row["features"]),
            "Gain alone": _with_interval(row, "gain_alone", _digits(case)),
            "Gain when added last": _with_interval(row, "gain_last", _digits(case)),
        }
        for _, row in parties.iterrows()
    )
    section.table(
        pd.DataFrame(rows),
        "The fall in held-out log loss, with 95% intervals, from a party's columns: alone, against a model "
        "with no features, and added last to the pooled model, which shows what no other party supplies.",
        folded=len(parties) > 16,
    )
