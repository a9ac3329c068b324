"""Which of the swept designs is the cheapest to meet the tolerance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns

from netagg.data.notes import counted
from netagg.report.relay.cases import MEASURES, CaseView, sample_note, spread, thinned
from netagg.report.relay.panels import shared_legend
from netagg.report.results import StudyResults
from netagg.report.section import Section
from netagg.report.style import INK, as_label, colours, log_axis, number

_MOST_SENTENCES = 4


def _is_design(key: str) -> bool:
    return key.partition(".")[0] in ("network", "features") or key == "fit.message"


def _measure(cases: Sequence[CaseView]) -> str:
    """An excess that all these cases have."""
    return cases[0].judged if len({case.judged for case in cases}) == 1 else cases[0].bounded


def _cost(case: CaseView, measure: str) -> tuple[int, int] | None:
    """The agents and columns that it takes to come within the tolerance."""
    first = case.first_within(measure)
    return None if first is None else (first + 1, round(case.mean("columns_sent")[first]))


def write_designs(section: Section, results: StudyResults, cases: Sequence[CaseView]) -> None:
    """Designs are compared among cases that agree in all other settings."""
    names = [
        results.describe({key: value for key, value in case.swept.items() if _is_design(key)})
        for case in cases
    ]
    groups: dict[str, list[CaseView]] = {}
    for case in cases:
        groups.setdefault(
            results.describe({key: value for key, value in case.swept.items() if not _is_design(key)}), []
        ).append(case)
    if len(groups) == len(cases) or not any(names):
        return
    measures = {case.index: _measure(group) for group in groups.values() for case in group}
    sentences = [_cheapest(setting, group, names) for setting, group in groups.items()]
    more = (
        [f"The report covers {len(groups) - _MOST_SENTENCES:,} more settings."]
        if len(groups) > _MOST_SENTENCES
        else []
    )
    section.verdict(" ".join(sentences[:_MOST_SENTENCES] + more))
    section.heading("Designs")
    _draw(section, spread(cases, 12), len(cases), measures)
    rows = [
        [
            case.index,
            case.label,
            *(_cost(case, measures[case.index]) or (None, None)),
            case.mean(measures[case.index]).min(),
        ]
        for case in cases
    ]
    table = pd.DataFrame(rows, columns=["Case", "Settings", "Agents needed", "Columns sent", "Least excess"])
    caption = "What each design needs to come within the tolerance. A dash means that it does not."
    section.table(
        table.astype({"Agents needed": "Int64", "Columns sent": "Int64"}), caption, folded=len(rows) > 16
    )


def _cheapest(setting: str, cases: Sequence[CaseView], names: Sequence[str]) -> str:
    measure = _measure(cases)
    goal = f"{MEASURES[measure]} within {cases[0].settings['tolerance']:g}"
    opening = f"For {setting}, " if setting else ""
    costs = {case.index: cost for case in cases if (cost := _cost(case, measure))}
    if not costs:
        closest = min(cases, key=lambda case: case.mean(measure).min())
        sentence = (
            f"{opening}no design brings the {goal}. The closest, at {number(closest.mean(measure).min())}, "
            f"is {names[closest.index]}."
        )
        return sentence[0].upper() + sentence[1:]

    def words(index: int) -> str:
        agents, columns = costs[index]
        return f"{names[index]}, with {counted(agents, 'agent')} and {counted(columns, 'column')} sent"

    by_agents, by_columns = (
        min(costs, key=costs.__getitem__),
        min(costs, key=lambda index: costs[index][::-1]),
    )
    sentence = f"{opening}the cheapest design that brings the {goal} is {words(by_agents)}."
    return (
        sentence[0].upper()
        + sentence[1:]
        + ("" if by_columns == by_agents else f" The one that sends least is {words(by_columns)}.")
    )


def _draw(section: Section, cases: Sequence[CaseView], total: int, measures: dict[int, str]) -> None:
    frames = []
    for case in cases:
        best = np.minimum.accumulate(case.mean(measures[case.index]))
        kept = np.union1d(thinned(len(best)), [case.first_within(measures[case.index]) or 0])
        columns = {"agents": kept + 1, "columns_sent": case.mean("columns_sent")[kept], "excess": best[kept]}
        frames.append(pd.DataFrame({"case": case.index, "measure": measures[case.index]} | columns))
    tolerance = cases[0].settings["tolerance"]
    caption = (
        f"The least {' or '.join(dict.fromkeys(MEASURES[measures[case.index]] for case in cases))} of any "
        "agent so far, against the agents used and the logit columns sent. Values under "
        f"{tolerance / 100:g} are drawn there."
    )
    with section.figure(
        "designs", caption + sample_note(len(cases), total), pd.concat(frames), 0.45 + 0.03 * len(cases)
    ) as figure:
        pair = figure.subplots(1, 2, sharey=True)
        for axes, cost, name in zip(
            pair, ("agents", "columns_sent"), ("Agents", "Columns sent"), strict=True
        ):
            for case, frame, colour in zip(cases, frames, colours(len(cases)), strict=True):
                look = {
                    "color": colour,
                    "drawstyle": "steps-post",
                    "marker": "o",
                    "markevery": [-1],
                    "label": as_label(case.label, 95),
                }
                x, y = (
                    frame[cost].clip(lower=1).to_numpy(),
                    frame["excess"].clip(lower=tolerance / 100).to_numpy(),
                )
                sns.lineplot(x=x, y=y, estimator=None, sort=False, legend=False, ax=axes, **look)
            axes.axhline(tolerance, color=INK, linestyle=":", linewidth=1, label="Tolerance")
            axes.set(xlabel=name, ylabel="Excess (nats)")
            log_axis(axes, "x", whole=True)
            log_axis(axes, "y")
        shared_legend(figure, pair, 2 if max(len(case.label) for case in cases) <= 42 else 1)
