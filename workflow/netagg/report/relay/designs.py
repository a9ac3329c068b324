"""Which of the swept designs is the cheapest to meet the tolerance."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from netagg.report.relay.cases import MEASURES, CaseView, SharedAxis, in_words, sample_note, spread, thinned
from netagg.report.relay.panels import shared_legend
from netagg.report.runs import share, span, whole
from netagg.report.section import Section
from netagg.report.study_results import StudyResults
from netagg.report.style import INK, colours, log_axis, number, room, shortened
from netagg.words import counted, first_few

_MOST_SENTENCES = 4


def _is_design(key: str) -> bool:
    return key.partition(".")[0] in ("network", "features") or key == "fit.message"


class _Design:
    """What a case's median run takes to bring an excess to the tolerance. Infinite where it does not."""

    def __init__(self, case: CaseView, name: str, measure: str) -> None:
        self.case, self.name, self.measure = case, name, measure
        agents, columns = case.needed("position", measure), case.needed("columns_sent", measure)
        least = case.least(measure)
        self.reached = int(np.isfinite(agents).sum())
        self.median_run = int(np.lexsort((least, columns, agents))[len(agents) // 2])
        """By agents needed, then columns sent, then least excess. Of two in the middle, the worse."""
        self.cost, self.least = (agents[self.median_run], columns[self.median_run]), least[self.median_run]
        self.fewest, self.most = agents.min(), agents.max()
        """The agents that it may need, over its runs and within the intervals of held-out rows."""
        self.has_intervals = measure == "holdout_excess" and "agent_intervals" in case.results
        if self.has_intervals:
            ends = case["agent_intervals"]
            self.fewest = case.needed("position", ends["excess_low"]).min()
            self.most = case.needed("position", ends["excess_high"]).max()


def write_designs(section: Section, results: StudyResults, cases: Sequence[CaseView]) -> None:
    """Designs are compared among cases that agree in all other settings."""

    def words(case: CaseView, of_design: bool) -> str:
        return results.describe({key: case.swept[key] for key in case.swept if _is_design(key) == of_design})

    alike: dict[str, list[CaseView]] = {}
    for case in cases:
        alike.setdefault(words(case, of_design=False), []).append(case)
    if len(alike) == len(cases) or not any(map(_is_design, cases[0].swept)):
        return
    groups = {}
    for setting, group in alike.items():
        # An excess that all these cases have.
        measure = group[0].judged if len({case.judged for case in group}) == 1 else group[0].bounded
        groups[setting] = [_Design(case, words(case, of_design=True), measure) for case in group]
    sentences = [_cheapest(setting, groups[setting]) for setting in list(groups)[:_MOST_SENTENCES]]
    if len(groups) > _MOST_SENTENCES:
        sentences.append(f"The tables hold {counted(len(groups) - _MOST_SENTENCES, 'more setting')}.")
    section.verdict(" ".join(sentences))
    section.heading("Designs")
    designs = sorted(chain(*groups.values()), key=lambda design: design.case.index)
    _draw(section, spread(designs, section.most(12)), len(designs))
    table = pd.DataFrame(
        {
            "Case": design.case.index,
            "Settings": design.case.label,
            "Runs that get there": f"{design.reached:,} of {design.case.runs:,}",
            "Agents needed": design.cost[0],
            "Columns sent": design.cost[1],
            "Least excess": design.least,
        }
        for design in designs
    ).replace(np.inf, np.nan)
    if all(case.runs == 1 for case in cases):
        table = table.drop(columns="Runs that get there")
    section.table(
        table.astype({"Agents needed": "Int64", "Columns sent": "Int64"}),
        "What each design's median run needs to bring its excess to the tolerance. A dash means that it does "
        "not get there.",
        folded=len(table) > 16,
    )


def _cheapest(setting: str, designs: Sequence[_Design]) -> str:
    """A design counts if every run of it gets there."""
    runs = designs[0].case.runs
    goal = f"the {MEASURES[designs[0].measure]} to {designs[0].case.tolerance_words} or less"
    every, typical = (" in every run", " in its median run") if runs > 1 else ("", "")
    sure = [design for design in designs if design.reached == runs]
    likeliest = max(designs, key=lambda design: design.reached)

    def words(design: _Design) -> str:
        agents, columns = map(int, design.cost)
        ties = sum(other.cost == design.cost for other in sure) - 1
        return (
            f"{design.name}, with {counted(agents, 'agent')} and {counted(columns, 'column')} sent{typical}"
            + (f" (tied with {counted(ties, 'other')})" if ties else "")
        )

    if sure:
        by_agents = min(sure, key=lambda design: design.cost)
        by_columns = min(sure, key=lambda design: design.cost[::-1])
        text = f"the cheapest design that brings {goal}{every} is {words(by_agents)}."
        text += _doubt(by_agents, designs)
        if by_columns is not by_agents:
            text += f" The one that sends least is {words(by_columns)}."
    elif likeliest.reached:
        text = (
            f"no design brings {goal}{every}. None does so more often than {likeliest.name}, in "
            f"{share(likeliest.reached, runs)}."
        )
    else:
        closest = min(designs, key=lambda design: design.least)
        least = number(closest.least)
        text = f"no design brings {goal}. The closest, at {least}{typical}, is {closest.name}."
    return f"For {setting}, {text}" if setting else text[0].upper() + text[1:]


def _doubt(cheapest: _Design, designs: Sequence[_Design]) -> str:
    """How far chance can move the cheapest design's cost, and whether it can change the choice."""
    if cheapest.has_intervals:
        by = "By the 95% intervals of the held-out rows"
    elif cheapest.case.runs > 1:
        by = "Run by run"
    else:
        return "" if cheapest.case.exact else " That is on one sample: `replicates` shows how it varies."
    needs = f"at least {counted(int(cheapest.fewest), 'agent')}, and may not get there"
    if np.isfinite(cheapest.most):
        needs = f"{span(np.array([cheapest.fewest, cheapest.most]), whole)} of its agents"
    rivals = [
        each.name for each in designs if each is not cheapest and each.fewest <= min(cheapest.most, 1e300)
    ]
    if not rivals:
        return f" {by} it needs {needs}. No other design comes near that."
    return (
        f" {by} it needs {needs}. So these may be as cheap: {first_few((f'[{name}]' for name in rivals), 3)}."
    )


def _progress(design: _Design) -> pd.DataFrame:
    """The least excess so far in the median run."""
    case = design.case
    run = case.agents[case.agents["replicate"] == design.median_run]
    best = np.minimum.accumulate(run[design.measure].to_numpy(float))
    kept = np.union1d(thinned(len(best)), [np.argmax(best <= case.tolerance)])
    points = {"agents": kept + 1, "columns_sent": run["columns_sent"].to_numpy()[kept], "excess": best[kept]}
    keys = {"case": case.index, "replicate": design.median_run, "measure": design.measure}
    return pd.DataFrame(keys | points)


def _draw(section: Section, designs: Sequence[_Design], total: int) -> None:
    frames = [_progress(design) for design in designs]
    labels = [design.case.label for design in designs]
    shared = SharedAxis([design.case for design in designs])
    divisors = [shared.divisor(design.case) for design in designs]
    levels = {
        design.case.tolerance / each: design.case.target
        for design, each in zip(designs, divisors, strict=True)
    }
    tolerances, targets = sorted(levels), sorted(set(levels.values()))
    caption = (
        f"The least {in_words(design.measure for design in designs)} of any agent so far in each design's "
        "median run, against the agents used and the columns sent. "
        f"Values under {tolerances[0] / 100:.3g} are drawn there.{sample_note(len(designs), total)}"
    )
    look: dict[str, Any] = {
        "drawstyle": "steps-post",
        "marker": "o",
        "markevery": [-1],
        "mec": "w",
        "mew": 0.75,
    }
    with section.figure("designs", caption, pd.concat(frames), 0.45 + 0.03 * len(designs)) as figure:
        pair = figure.subplots(1, 2, sharey=True)
        for axes, column in zip(pair, ("agents", "columns_sent"), strict=True):
            for label, frame, divisor, colour in zip(
                labels, frames, divisors, colours(len(frames)), strict=True
            ):
                x = frame[column].clip(lower=1).to_numpy()
                y = (frame["excess"] / divisor).clip(lower=tolerances[0] / 100).to_numpy()
                axes.plot(x, y, color=colour, label=shortened(label, min(95, int(100 * room()))), **look)
            for tolerance, target in levels.items():
                label = f"Tolerance ({target})" if len(targets) > 1 else "Tolerance"
                dashes = (":", "-.", "--")[targets.index(target)]
                axes.axhline(tolerance, color=INK, linestyle=dashes, linewidth=1, label=label)
            axes.set_xlabel(column.replace("_", " ").capitalize())
            log_axis(axes, "x", whole=True)
            log_axis(axes, "y")
        pair[0].set_ylabel(shared.label)
        shared_legend(figure, 2)
