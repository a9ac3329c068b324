"""Which of the swept designs is the cheapest to meet the tolerance."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns

from netagg.report.relay.cases import MEASURES, CaseView, sample_note, spread, thinned
from netagg.report.relay.panels import shared_legend
from netagg.report.runs import share
from netagg.report.section import Section
from netagg.report.study_results import StudyResults
from netagg.report.style import INK, as_label, colours, log_axis, number
from netagg.words import counted

_MOST_SENTENCES = 4


def _is_design(key: str) -> bool:
    return key.partition(".")[0] in ("network", "features") or key == "fit.message"


def _measure(cases: Sequence[CaseView]) -> str:
    """An excess that all these cases have."""
    return cases[0].judged if len({case.judged for case in cases}) == 1 else cases[0].bounded


class _Cost(NamedTuple):
    """What each run of a design takes to bring its excess to the tolerance. Infinite where it does not."""

    agents: np.ndarray
    columns: np.ndarray
    least: np.ndarray
    """Each run's least excess."""

    @classmethod
    def of(cls, case: CaseView, measure: str) -> "_Cost":
        return cls(
            case.needed("position", measure), case.needed("columns_sent", measure), case.least(measure)
        )

    @property
    def reached(self) -> int:
        return int(np.isfinite(self.agents).sum())

    @property
    def median_run(self) -> int:
        """By agents needed, then columns sent, then least excess. Of two in the middle, the worse."""
        return int(np.lexsort((self.least, self.columns, self.agents))[len(self.agents) // 2])

    @property
    def median(self) -> tuple[float, float]:
        return self.agents[self.median_run], self.columns[self.median_run]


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
    costs = {case.index: _Cost.of(case, measures[case.index]) for case in cases}
    sentences = [
        _cheapest(setting, group, names, costs) for setting, group in list(groups.items())[:_MOST_SENTENCES]
    ]
    more = (
        [f"The tables hold {counted(len(groups) - _MOST_SENTENCES, 'more setting')}."]
        if len(groups) > _MOST_SENTENCES
        else []
    )
    section.verdict(" ".join(sentences + more))
    section.heading("Designs")
    _draw(section, spread(cases, 12), len(cases), measures, costs)
    table = pd.DataFrame(
        {
            "Case": case.index,
            "Settings": case.label,
            "Runs that get there": f"{cost.reached:,} of {case.runs:,}",
            "Agents needed": cost.median[0],
            "Columns sent": cost.median[1],
            "Least excess": cost.least[cost.median_run],
        }
        for case, cost in zip(cases, costs.values(), strict=True)
    ).replace(np.inf, np.nan)
    if all(case.runs == 1 for case in cases):
        table = table.drop(columns="Runs that get there")
    section.table(
        table.astype({"Agents needed": "Int64", "Columns sent": "Int64"}),
        "What each design's median run needs to bring its excess to the tolerance. A dash means that it does "
        "not get there.",
        folded=len(table) > 16,
    )


def _cheapest(
    setting: str, cases: Sequence[CaseView], names: Sequence[str], all_costs: Mapping[int, _Cost]
) -> str:
    """A design counts if every run of it gets there."""
    costs = {case.index: all_costs[case.index] for case in cases}
    runs = cases[0].runs
    goal = f"the {MEASURES[_measure(cases)]} to {cases[0].settings['tolerance']:g} or less"
    every, typical = (" in every run", " in its median run") if runs > 1 else ("", "")
    sure = {index: cost.median for index, cost in costs.items() if cost.reached == runs}
    likeliest = max(costs, key=lambda index: costs[index].reached)

    def words(index: int) -> str:
        agents, columns = map(int, sure[index])
        ties = sum(cost == sure[index] for cost in sure.values()) - 1
        return (
            f"{names[index]}, with {counted(agents, 'agent')} and {counted(columns, 'column')} sent{typical}"
            + (f" (tied with {counted(ties, 'other')})" if ties else "")
        )

    if sure:
        by_agents, by_columns = (
            min(sure, key=sure.__getitem__),
            min(sure, key=lambda index: sure[index][::-1]),
        )
        text = f"the cheapest design that brings {goal}{every} is {words(by_agents)}."
        if by_columns != by_agents:
            text += f" The one that sends least is {words(by_columns)}."
    elif costs[likeliest].reached:
        text = (
            f"no design brings {goal}{every}. None does so more often than {names[likeliest]}, in "
            f"{share(costs[likeliest].reached, runs)}."
        )
    else:
        least = {index: cost.least[cost.median_run] for index, cost in costs.items()}
        closest = min(least, key=least.__getitem__)
        text = f"no design brings {goal}. "
        text += f"The closest, at {number(least[closest])}{typical}, is {names[closest]}."
    return f"For {setting}, {text}" if setting else text[0].upper() + text[1:]


def _draw(
    section: Section,
    cases: Sequence[CaseView],
    total: int,
    measures: Mapping[int, str],
    costs: Mapping[int, _Cost],
) -> None:
    frames = []
    for case in cases:
        cost, measure = costs[case.index], measures[case.index]
        run = case.agents[case.agents["replicate"] == cost.median_run]
        best = np.minimum.accumulate(run[measure].to_numpy(float))
        kept = np.union1d(thinned(len(best)), [np.argmax(best <= case.settings["tolerance"])])
        columns = {
            "agents": kept + 1,
            "columns_sent": run["columns_sent"].to_numpy()[kept],
            "excess": best[kept],
        }
        frames.append(
            pd.DataFrame({"case": case.index, "replicate": cost.median_run, "measure": measure} | columns)
        )
    tolerances = sorted({case.settings["tolerance"] for case in cases})
    caption = (
        f"The least {' or '.join(dict.fromkeys(MEASURES[measures[case.index]] for case in cases))} of any "
        "agent so far in each design's median run, against the agents used and the logit columns sent. "
        f"Values under {tolerances[0] / 100:g} are drawn there."
    )
    with section.figure(
        "designs", caption + sample_note(len(cases), total), pd.concat(frames), 0.45 + 0.03 * len(cases)
    ) as figure:
        pair = figure.subplots(1, 2, sharey=True)
        for axes, column, name in zip(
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
                    frame[column].clip(lower=1).to_numpy(),
                    frame["excess"].clip(lower=tolerances[0] / 100).to_numpy(),
                )
                sns.lineplot(x=x, y=y, estimator=None, sort=False, legend=False, ax=axes, **look)
            for tolerance in tolerances:
                axes.axhline(tolerance, color=INK, linestyle=":", linewidth=1, label="Tolerance")
            axes.set(xlabel=name, ylabel="Excess (nats)")
            log_axis(axes, "x", whole=True)
            log_axis(axes, "y")
        shared_legend(figure, pair, 2 if max(len(case.label) for case in cases) <= 42 else 1)
