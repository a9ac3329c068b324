"""Why sampled runs dip under the floor."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from netagg.report.relay.cases import CaseView, sample_note, spread, thinned
from netagg.report.relay.curves import EXCESSES
from netagg.report.relay.panels import grid_shape, most_panels, panels, shared_legend, title
from netagg.report.section import Section
from netagg.report.style import dots, log_axis

_EXPLANATION = (
    "Lemma 4.1 has an agent that knows nothing about the label send exactly 0. On a sample it sends a tiny "
    "fit to noise, and the next agent rescales that for free, which hands it a feature that it should not "
    "have yet. More rows shrink the noise but not the leak. So the floor is a statement about the "
    "infinite-sample protocol only.",
    "With fit.silence, an agent whose parents all sent constants stays silent unless its likelihood-ratio "
    "test passes. On the cyclic path with one parent, sampled runs then converge to the exact curve. On "
    "other networks they can stay below it at any sample size, because the difference of two parents "
    "recovers a noise-fitted feature.",
)


def _deepest_dip(case: CaseView) -> float:
    """The largest share of the floor by which any agent's population excess lies under it."""
    floor, excess = (case.agents[name].to_numpy(float) for name in ("lower_bound", "population_excess"))
    return float(np.max(1 - excess[floor > 0] / floor[floor > 0], initial=0.0))


def write_noise_leak(section: Section, cases: Sequence[CaseView]) -> None:
    cases = [case for case in cases if case.has("lower_bound") and case.has("population_excess")]
    dips: dict[bool, float] = {}
    for case in cases:
        silenced = case.settings["fit"]["silence"] is not None
        dips[silenced] = max(dips.get(silenced, 0.0), _deepest_dip(case))
    sizes = [
        f"by up to {dip:.1%} {'with' if silenced else 'without'} fit.silence"
        for silenced, dip in sorted(dips.items())
        if dip >= 1e-3
    ]
    if not sizes:
        return
    section.verdict(
        f"In population excess, sampled runs dip under that floor, {', and '.join(sizes)}. That is no "
        "violation: on a sample, agents fit noise, and the noise leaks features to later agents."
    )
    section.heading("Why sampled runs dip under the floor")
    section.text(*_EXPLANATION)
    if along_passes := [case for case in cases if (case.pass_ends["lower_bound"] > 0).any()]:
        _draw(section, spread(along_passes, section.most(min(6, most_panels()))), len(along_passes))


def _pass_ends(case: CaseView) -> pd.DataFrame:
    ends = case.pass_ends[case.pass_ends["lower_bound"] > 0]
    rows = ends[ends["pass"].isin(thinned(int(ends["pass"].max()), 20) + 1)]
    return rows[["case", "replicate", "pass", "population_excess", "limit_excess", "lower_bound"]]


def _draw(section: Section, cases: Sequence[CaseView], total: int) -> None:
    values = [_pass_ends(case) for case in cases]
    caption = (
        "Excess as a multiple of the floor, at the end of each pass that has one. A dot is a replicate, "
        f"scored exactly.{sample_note(len(cases), total)}"
    )
    rows, columns = grid_shape(len(cases))
    aspect = 0.08 + rows * (0.36 if columns == 1 else 0.24)
    with section.figure("leak", caption, pd.concat(values), aspect) as figure:
        for place, axes in enumerate(panels(section, figure, len(cases))):
            case, frame = cases[place], values[place]
            passes = frame["pass"].to_numpy(float)
            label, colour, _ = EXCESSES["population_excess"]
            dots(
                axes,
                passes,
                frame["population_excess"] / frame["lower_bound"],
                colour,
                18,
                alpha=0.8,
                label=label,
            )
            # Each replicate has a line of its own, unless an earlier one has the same.
            lines = frame.pivot(index="pass", columns="replicate")
            for name in ("limit_excess", "lower_bound"):
                label, colour, dashes = EXCESSES[name]
                ratios = (lines[name] / lines["lower_bound"]).T.drop_duplicates().T
                axes.plot(ratios.index, ratios.to_numpy(), color=colour, linestyle=dashes, label=label)
            title(axes, case.label, len(cases))
            axes.set_xlabel("Pass" if section.in_users_axes or place + columns >= len(cases) else "")
            axes.set_xlim(0.9, 1.1 * max(2, passes.max()))
            log_axis(axes, "x", whole=True)
            if place % columns and not section.in_users_axes:
                axes.sharey(figure.axes[place - place % columns])
                axes.autoscale(axis="y")
            else:
                axes.set_ylabel("Excess / floor")
        shared_legend(figure)
