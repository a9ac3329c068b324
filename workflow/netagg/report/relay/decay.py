"""How fast excess falls with the passes of a path."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns

from netagg.report.relay.cases import MEASURES, CaseView, sample_note, spread, thinned
from netagg.report.section import Section
from netagg.report.style import INK, as_label, colours, log_axis


def _fit(case: CaseView) -> pd.DataFrame | None:
    """A line through log excess against log passes, over the range of Theorem 4.5 where that has one."""
    measure = "limit_excess" if case.has("limit_excess") else "train_excess"
    excess = case.mean(measure)[case.pass_ends]
    usable = excess > 1e-12
    if case.has("lower_bound"):
        usable &= case.mean("lower_bound")[case.pass_ends] > 0
    passes = np.flatnonzero(usable) + 1
    if len(passes) < 3:
        return None
    rate = np.polyfit(np.log(passes), np.log(excess[usable]), 1)[0]
    kept = thinned(len(passes), 64)
    return pd.DataFrame(
        {
            "case": case.index,
            "measure": measure,
            "pass": passes[kept],
            "excess": excess[usable][kept],
            "rate": rate,
        }
    )


def write_decay(section: Section, cases: Sequence[CaseView]) -> None:
    fits = [(case, frame) for case in cases if (frame := _fit(case)) is not None]
    if not fits:
        return
    section.heading("The rate of decay")
    section.text(
        "The fitted rate is the slope of log excess against log passes. With p = D/k passes, the paper's "
        "lower bound k/D has a slope of -1, and sqrt(k/D) one of -0.5. On the hard instance the fit covers "
        "the passes that have a floor. Well past those, excess falls geometrically."
    )
    rates = [
        {
            "Case": case.index,
            "Settings": case.label or None,
            "Fitted to": MEASURES[frame["measure"].iloc[0]],
            "Passes": f"{frame['pass'].iloc[0]:,} to {frame['pass'].iloc[-1]:,}",
            "Fitted rate": frame["rate"].iloc[0],
            "k/D": -1.0,
            "sqrt(k/D)": -0.5,
        }
        for case, frame in fits
    ]
    section.table(
        pd.DataFrame(rates).dropna(axis="columns"), "The rate of each case.", folded=len(rates) > 12
    )
    if exact := [(case, frame) for case, frame in fits if case.exact]:
        _draw(section, spread(exact, 8), len(exact))


def _draw(section: Section, fits: Sequence[tuple[CaseView, pd.DataFrame]], total: int) -> None:
    values = pd.concat([frame for _, frame in fits])
    caption = (
        "Exact excess at the end of each pass. Both reference slopes start from the first pass."
        + sample_note(len(fits), total)
    )
    with section.figure("decay", caption, values, 0.5) as figure:
        axes = figure.add_subplot()
        for (case, frame), colour in reversed(list(zip(fits, colours(len(fits)), strict=True))):
            label = f"{as_label(case.label) or 'Exact'} (rate {frame['rate'].iloc[0]:.2f})"
            sns.lineplot(frame, x="pass", y="excess", estimator=None, color=colour, label=label, ax=axes)
        span, start = np.array([1.0, values["pass"].max()]), values["excess"].iloc[0]
        axes.plot(span, start / np.sqrt(span), color=INK, linestyle="--", linewidth=1, label="sqrt(k/D)")
        axes.plot(span, start / span, color=INK, linestyle=":", linewidth=1, label="k/D")
        axes.set(xlabel="Passes, D/k", ylabel="Excess (nats)")
        log_axis(axes, "x", whole=True)
        log_axis(axes, "y")
        axes.legend(loc="lower left")
