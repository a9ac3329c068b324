"""What the messages of a table study give away: the verdict's sentences, a figure and a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from netagg.report.relay.cases import sample_note, spread
from netagg.report.relay.comparison_case import CaseComparison
from netagg.report.relay.decision import decide, rounds_needed
from netagg.report.relay.score_words import size
from netagg.report.section import Section
from netagg.report.style import INK, colours, room, shortened
from netagg.words import counted, first_few

_RISE = 0.01
"""A column whose share rises by less is not put at risk by the messages."""
_MOST_NAMED = 3
_MOST_LISTED = 10
_MOST_CASES = 6
_WORST: dict[str, Any] = {"marker": "o", "markersize": 4}
_MEAN: dict[str, Any] = {"linestyle": "--", "marker": ".", "linewidth": 1}
_NO_PROMISE = (
    "A share is the R² of a linear fit by a receiver that knows some true values. A low one is no guarantee: "
    "other methods can rebuild more, above all from trees, and single rows can still show."
)
_UNMEASURED = (
    "Logits are not a privacy mechanism: a party that receives them can learn about the sender's columns, "
    "row by row."
)


def exposure_verdict(cases: Sequence[CaseComparison], named: bool) -> list[str]:
    """On the first case that was measured, and on each that the limit ended. Cases are `named` in a sweep."""

    def of(case: CaseComparison, sentence: str) -> str:
        return f"Case {case.case} ({case.label}): {sentence}" if named else sentence

    stopped = [case for case in cases if "exposure_stop" in case.tables]
    sentences = [of(case, _stop(case)) for case in stopped[:_MOST_NAMED]]
    if later := [str(case.case) for case in stopped[_MOST_NAMED:]]:
        sentences.append(f"`max_exposure` also ends these cases: {first_few(later)}.")
    lead = next((case for case in cases if "exposure" in case.tables), None)
    return [" ".join(sentences), of(lead, _at_risk(lead)) if lead else ""]


def privacy_note(cases: Sequence[CaseComparison]) -> str:
    """What no measure covers."""
    flipped = [bool(case.label_party) for case in cases]
    sentences = []
    if not all(flipped):
        every = "In the cases without `label_epsilon`, every" if any(flipped) else "Every"
        sentences.append(f"{every} agent holds the label.")
    if not all("exposure" in case.tables for case in cases):
        sentences.append(_UNMEASURED)
    return " ".join(sentences)


def _stop(case: CaseComparison) -> str:
    stops, runs = case.tables["exposure_stop"], case.tables["runs"]
    stop, limit = stops.iloc[0], case.settings["channel"]["max_exposure"]
    output = runs.loc[runs["replicate"] == stop["replicate"], "output"].iloc[0]
    owner = case.tables["agents"].query("agent == @output")["party"].iloc[0]
    why = f"would have given away more than {100 * limit:g}% of {stop['feature']} (`max_exposure`)"
    if stop["messages_sent"]:
        sentence = f"{stop['party']} stopped the exchange in round {stop['round']}: its message {why}."
    else:
        sentence = f"Nothing was sent: the very first message, from {stop['party']}, {why}."
    sentence += f" The output is {owner}'s agent {output}."
    if case.splits > 1:
        sentence += (
            f" That is {case.split_noun} {stop['replicate']}, and the limit ends {len(stops):,} of the "
            f"{case.splits:,}."
        )
    return sentence


def _recommended(case: CaseComparison) -> int:
    """The round that the verdict recommends, or else the last."""
    needed = rounds_needed(case) if case.held_out and decide(case).pays else None
    return int(needed or case.tables["exposure"]["round"].max())


def _after(case: CaseComparison, number: int) -> pd.DataFrame:
    """Each term for each receiver, as the splits' mean. A round that was skipped gets the next one's."""
    table = case.tables["exposure"]
    rounds, runs = table["round"], table["replicate"]
    following = rounds.where(rounds >= number).groupby(runs).transform("min")
    rows = table[rounds == following.fillna(rounds.groupby(runs).transform("max"))].dropna(subset="r2")
    groups = rows.groupby(["party", "receiver", "feature", "term"], sort=False, as_index=False)
    return groups.agg(round=("round", "max"), r2_before=("r2_before", "mean"), r2=("r2", "mean"))


def _most_exposed(case: CaseComparison, number: int) -> pd.DataFrame:
    """Each exposed column by its worst term and receiver, in order of how much of the unknown is lost."""
    terms = _after(case, number)
    risen = terms[terms["r2"] - terms["r2_before"] >= _RISE]
    left = (1 - risen["r2"]) / (1 - risen["r2_before"])
    return risen.loc[left.sort_values(kind="stable").index].drop_duplicates(["party", "feature"])


def _when(case: CaseComparison, number: int) -> str:
    if case.rounds.empty:
        return "at the end"
    measured = case.tables["exposure"]["round"]
    if number > measured.max() or number == measured.max() < case.rounds.index.max():
        return f"after round {measured.max()}, the last that is measured"
    return f"after round {measured[measured >= number].min()}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0.99 < share < 0.9995 else f"{share:.0%}"


def _at_risk(case: CaseComparison) -> str:
    number = _recommended(case)
    worst, when = _most_exposed(case, number), _when(case, number)
    if worst.empty:
        return (
            f"No party could rebuild {_RISE:.0%} more of another's column {when} than before any message. "
            f"{_NO_PROMISE}"
        )
    listed = "; ".join(
        f"{row['receiver']} could rebuild {_percent(row['r2'])} of {_owned(row)} "
        f"({_percent(row['r2_before'])} before any message)"
        for _, row in worst.head(_MOST_NAMED).iterrows()
    )
    final = _most_exposed(case, last := int(case.tables["exposure"]["round"].max()))
    later = ""
    if len(final) and (top := final.iloc[0])["r2"] >= worst["r2"].head(_MOST_NAMED).max() + _RISE:
        later = f" By round {last}, it is {_percent(top['r2'])} of {_owned(top)}."
    return f"Most at risk {when}: {listed}.{later} {_NO_PROMISE}"


def _owned(row: pd.Series) -> str:
    """A term with its party, which the columns of a party's own file have already."""
    party, term = row["party"], row["term"]
    return str(term if term.startswith(f"{party}.") else f"{party}'s {term}")


def write_exposure(section: Section, cases: Sequence[CaseComparison]) -> None:
    if not (measured := [case for case in cases if "exposure" in case.tables]):
        return
    lead = measured[0]
    section.heading("What the messages give away")
    section.text(
        "A column's exposure is the share of its variance that another party could rebuild by least squares "
        "from its own columns and every message that it has sent or heard. It is scored on "
        f"{'held-out' if lead.held_out else 'the training'} rows. The output's predictions count as a "
        "message to the label's party."
    )
    alike = [case for case in measured if (case.held_out, case.target) == (lead.held_out, lead.target)]
    _draw(section, spread(alike, section.most(_MOST_CASES)), len(measured))
    number = _recommended(lead)
    if len(worst := _most_exposed(lead, number)):
        names = {
            "term": "Column",
            "party": "Of",
            "receiver": "Rebuilt by",
            "r2_before": "Before",
            "r2": "After",
        }
        caption = f"Exposure {_when(lead, number)}" + (f", in case {lead.case}." if lead.label else ".")
        caption += f" Messages raise it by {_RISE} or more for {counted(len(worst), 'column')}."
        section.table(worst.head(_MOST_LISTED)[list(names)].rename(columns=names), caption)


def _trade(case: CaseComparison) -> pd.DataFrame:
    """Loss, bytes and exposure at each measured round. Round 0 is the best party alone, if that is known."""
    if case.held_out:
        scored = case.tables["comparison"].query("model == 'network'")
    else:
        scored = case.tables["agents"].rename(columns={"pass": "round", "train_loss": "loss"})
    ends = scored.assign(round=np.ceil(scored["round"].astype(float)).fillna(1))
    ends = ends.drop_duplicates(["replicate", "round"], keep="last")
    loss, sent = (
        ends.pivot(index="round", columns="replicate", values=name).ffill().mean(axis="columns")
        for name in ("loss", "bytes_sent")
    )
    points: list[tuple[float, ...]] = []
    for number in np.unique(case.tables["exposure"]["round"]):
        terms = _after(case, number)
        if not points and case.held_out and len(case.of_kind("alone")):
            points.append((0, case.best_party["loss"], 0, *_summary(terms, "r2_before")))
        points.append((number, loss.asof(number), sent.asof(number), *_summary(terms, "r2")))
    names = ["round", "loss", "bytes_sent", "mean_r2", "highest_r2"]
    return pd.DataFrame(points, columns=names).assign(case=case.case)[["case", *names]]


def _summary(terms: pd.DataFrame, share: str) -> tuple[float, float]:
    columns = terms.groupby(["party", "feature"])[share].max()
    return columns.mean(), columns.max()


def _draw(section: Section, cases: Sequence[CaseComparison], total: int) -> None:
    lead, trades = cases[0], [_trade(case) for case in cases]
    if sum(map(len, trades)) < 2:
        return
    caption = (
        "What each round gains, against what it gives away and what it sends. Lower and further left is "
        "better. Numbers are rounds"
        + (", and 0 is the best party alone." if trades[0]["round"].iloc[0] == 0 else ".")
        + " Each column counts with its worst level and receiver."
        + sample_note(len(cases), total)
    )
    with section.figure("exposure-by-round", caption, pd.concat(trades), 0.45 + 0.02 * len(cases)) as figure:
        exposed, sent = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
        exposed.set(xlim=(-0.03, 1.03), xlabel="Exposure (R²)")
        exposed.set_ylabel(f"{'Held-out' if lead.held_out else 'Training'} {lead.loss_name}")
        keys = [Line2D([], [], color=INK, label="Most exposed column", **_WORST)]
        keys.append(Line2D([], [], color=INK, label="Mean of all columns", **_MEAN))
        for case, trade, colour in zip(cases, trades, colours(len(cases)), strict=True):
            exposed.plot(trade["highest_r2"], trade["loss"], color=colour, **_WORST)
            exposed.plot(trade["mean_r2"], trade["loss"], color=colour, **_MEAN)
            sent.plot(trade["bytes_sent"], trade["loss"], color=colour, **_WORST)
            if len(cases) > 1:
                keys.append(Line2D([], [], color=colour, label=shortened(case.label, 40)))
        if all(case.rows_settings == lead.rows_settings for case in cases):
            pooled = lead.tables["runs"]["pooled_holdout_loss" if lead.held_out else "pooled_loss"].mean()
            label = "Pooled" if len(cases) == 1 else f"Pooled, case {lead.case}"
            lines = [axes.axhline(pooled, color=INK, linewidth=0.6, label=label) for axes in (exposed, sent)]
            keys.insert(2, lines[0])
        sent.set_xlabel("Sent")
        sent.xaxis.set(major_locator=MaxNLocator(3), major_formatter=FuncFormatter(lambda at, _: size(at)))
        exposed.margins(y=0.1)
        sent.margins(x=0.1)
        _number_rounds(exposed, trades[0], "highest_r2")
        _number_rounds(sent, trades[0], "bytes_sent")
        across = 1 if room() < 0.9 else 3 if len(cases) == 1 else 2
        figure.legend(handles=keys, loc="outside lower center", ncols=across)


def _number_rounds(axes: Axes, trade: pd.DataFrame, across: str) -> None:
    """Those whose numbers have room."""
    spans, taken = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1), np.empty((0, 2))
    for number, point in zip(trade["round"], trade[[across, "loss"]].to_numpy(float), strict=True):
        if (np.abs(taken - point) > (0.07 / min(room(), 1), 0.07) * spans).any(axis=1).all():
            axes.annotate(
                str(number), point, (2, 4), textcoords="offset points", fontsize="small", in_layout=False
            )
            taken = np.vstack([taken, point])
