"""The part of a table study's section that sets the network beside its alternatives."""

import math
from collections.abc import Callable, Sequence

import pandas as pd

from netagg.relay.measure_names import DECIDING, MEASURE_NAMES
from netagg.report.relay.cases import CaseView, sample_note, spread
from netagg.report.relay.comparison_case import CaseComparison, table_cases
from netagg.report.relay.comparison_figures import (
    chosen_models,
    draw_calibration,
    draw_comparison,
    draw_confusion,
)
from netagg.report.relay.decision import decide, decide_sweep
from netagg.report.relay.exposure import exposure_verdict, privacy_note, write_exposure
from netagg.report.relay.pooling_gap import gap_to_pooling
from netagg.report.relay.score_words import EXPLAINED, size
from netagg.report.runs import share
from netagg.report.section import MOST_ROWS, Section
from netagg.report.study_results import StudyResults
from netagg.words import first_few

_MOST_CASES = 12


def write_comparison(section: Section, results: StudyResults, all_cases: Sequence[CaseView]) -> None:
    cases = table_cases(results, all_cases)
    if compared := [case for case in cases if case.held_out]:
        decision = decide(compared[0]) if len(all_cases) == 1 else decide_sweep(compared)
        section.verdict(decision.line, *_selection(cases), *decision.details)
        _write_scores(section, compared)
    else:
        section.verdict("No rows are held out, so nothing shows whether working together pays.")
        section.verdict(*_selection(cases), f"{gap_to_pooling(cases[0])} {cases[0].stopped}".strip())
    section.verdict(*exposure_verdict(cases, named=len(all_cases) > 1))
    write_exposure(section, cases)
    notes = _notes(cases)
    section.notes(" ".join(notes[0]), _prior(cases), privacy_note(cases))
    if more := [note for later in notes[1:] for note in later]:
        caption = "How the tables of other cases and splits were read"
        section.table(pd.DataFrame({"Note": more}), caption, folded=True)


def _selection(cases: Sequence[CaseComparison]) -> list[str]:
    """What the join's dropped rows say against the verdict, from the first case where they do."""
    sentences = [case.tables["runs"]["selection"].iloc[0] for case in cases]
    for case, sentence in zip(cases, sentences, strict=True):
        if sentence:
            return [sentence if len(set(sentences)) == 1 else f"Case {case.case} ({case.label}): {sentence}"]
    return []


def _write_scores(section: Section, cases: Sequence[CaseComparison]) -> None:
    lead = cases[0]
    for case in cases[:_MOST_CASES]:
        where = f" ({case.label})" if case.label else ""
        section.headline(f"held-out gain of the network{where}", case.network["gain"])
        section.headline(f"held-out excess of the network{where}", case.network["excess"])
        section.headline(f"round within tolerance{where}", case.round_within or math.nan)
    section.heading("The network against its alternatives")
    if len(cases) > 1:
        shown = spread(cases, MOST_ROWS)
        caption = "Each case on its held-out rows." + sample_note(len(shown), len(cases))
        section.table(_overview(shown), caption, folded=len(shown) > 16)
    if lead.label:
        section.text(f"In detail: case {lead.case}, {lead.label}.")
    section.text(
        "No model saw the held-out rows. In the network, each party in turn fits its own columns and the "
        "last party's predictions, and passes its own on. A round is one turn for every party. The one-shot "
        "stack is one model on the predictions that the parties make alone. The pooled model sees every "
        "column, as if the parties had merged their files."
    )
    draw_comparison(section, lead)
    section.table(_scores(lead), _scores_caption(lead))
    section.text(EXPLAINED[lead.target], gap_to_pooling(lead))
    for case in cases[1:_MOST_CASES]:
        section.table(_scores(case), f"Scores of case {case.case}, {case.label}", folded=True)
    if "calibration" in lead.tables:
        draw_calibration(section, lead)
    if "confusion" in lead.tables:
        draw_confusion(section, lead)
    _write_contributions(section, lead)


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
    prior = "a weak prior (a pseudo-row of each class for each column)"
    if not runs["separated"].any():
        key = "channel.label_epsilon" if any(case.label_party for case in cases) else "fit.prior"
        return f"As `{key}` asks, {prior} was added." if runs["prior_rows"].any() else ""
    columns = list(dict.fromkeys(name for names in runs["separated_by"] for name in names))
    where = f" in {runs['separated'].sum():,} of {len(runs):,} runs" if len(runs) > 1 else ""
    cause = f"by {first_few(columns)}" if columns else "by several columns together"
    return (
        f"The classes are separated {cause}{where}, wholly or in part, so that no finite pooled fit exists. "
        f"To keep predictions finite, {prior} was added{' there' if where else ''}."
    )


def _scores(case: CaseComparison) -> pd.DataFrame:
    def spell(measure: str) -> Callable[[float], str]:
        if measure in ("rmse", "mae"):  # To four digits of the label's spread.
            digits = 3 - math.floor(math.log10(case.baseline["rmse"] or 1))
            return f"{{:,.{max(digits, 0)}f}}".format if digits < 10 else "{:.4g}".format
        return lambda value: f"{round(value, 3) + 0.0:.{2 if measure == 'lift' else 3}f}"

    return pd.DataFrame(
        {"Model": name, case.loss_name.capitalize(): case.with_interval(row, "loss")}
        | {"Above pooled": "0" if row["model"] == "pooled" else case.with_interval(row, "excess")}
        | {MEASURE_NAMES[each]: case.with_interval(row, each, spell(each)) for each in DECIDING[case.target]}
        | {"Sent": size(row["bytes_sent"])}
        for name, row in chosen_models(case, parties=50, rounds=12).iterrows()
    )


def _scores_caption(case: CaseComparison) -> str:
    caption = (
        "Held-out scores with 95% intervals. A model is set against the pooled one row by row, so the "
        "gap can be clear even where the intervals of their losses overlap. Bytes are those of the Parquet "
        "files sent, without ids or the label."
    )
    if case.folds > 1:
        caption += (
            f" All are means over {case.splits} folds, and the intervals rest on every row of the table."
        )
    elif case.splits > 1:
        caption += f" All are means over {case.splits} splits, which share rows and so narrow no interval."
    if case.tables["runs"]["output"].nunique() > 1:
        caption += f" A {case.split_noun} that stops sooner keeps its last scores in later rounds."
    if case.settings["split"]["by"] == "group":
        caption += " The intervals allow for the rows of a group being alike."
    if not case.alike:
        caption += " The network or its features differ between splits, and the intervals leave that out."
    return caption


def _overview(cases: Sequence[CaseComparison]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Case": f"{case.case}: {case.label}",
            "Pays": "yes" if decide(case).pays else "not shown",
            "Network's loss": case.with_interval(case.network, "loss"),
            "Gain on the best party": case.with_interval(case.network, "gain"),
            "Above pooled": case.with_interval(case.network, "excess"),
            "Within the tolerance of pooled": _within(case),
            "Sent": size(case.network["bytes_sent"]),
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
            "Gain alone": case.with_interval(row, "gain_alone"),
            "Gain when added last": case.with_interval(row, "gain_last"),
            "Needed": {0: "no", 1: "yes"}.get(row["needed"], f"in some {case.split_noun}s"),
        }
        for _, row in parties.iterrows()
    )
    section.table(
        pd.DataFrame(rows),
        f"The fall in held-out {case.loss_name}, with 95% intervals, from a party's columns: alone, against "
        "a model with no features, and added last to the pooled model, which shows what no other party has.",
        folded=len(parties) > 16,
    )
