"""How fast excess falls with the passes of a path."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netagg.report.relay.cases import MEASURES, CaseView, SharedAxis, sample_note, spread, thinned
from netagg.report.relay.panels import shared_legend
from netagg.report.runs import span, whole
from netagg.report.section import Section
from netagg.report.style import INK, colours, log_axis, room, shortened

_LEAST_PASSES = 6
_LEAST_WITHOUT_FLOOR = 12
"""Passes for a power law where no floor rules out geometric decay, whose start can look like one."""
_MISFIT = 0.05
"""How far a point may lie from a fitted line, as a share of the line's whole fall."""
_POWER, _GEOMETRIC = "power law", "geometric"


class Decay(NamedTuple):
    law: str
    value: float = np.nan
    """The exponent of a power law, or the factor a pass of geometric decay."""


_TOO_FEW = Decay("too few passes to tell")


def decay_of(excess: np.ndarray, floored: bool) -> Decay:
    """The law that the excess follows from pass 1 on. The later half decides between the two."""
    if len(excess) < _LEAST_PASSES:
        return _TOO_FEW
    passes, height = np.arange(1.0, len(excess) + 1), np.log(excess)
    late = slice(len(excess) // 2 - 1, None)
    step, geometric_misfit = _line(passes[late], height[late])
    if geometric_misfit <= _line(np.log(passes[late]), height[late])[1]:
        if geometric_misfit <= _MISFIT:
            return Decay(_GEOMETRIC, float(np.exp(step)))
    elif (power := _line(np.log(passes), height))[1] <= _MISFIT:
        return Decay(_POWER, power[0]) if floored or len(excess) >= _LEAST_WITHOUT_FLOOR else _TOO_FEW
    return Decay("neither")


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The slope of the least-squares line, and its misfit, which is infinite unless it falls."""
    slope, intercept = np.polyfit(x, y, 1)
    fall = slope * (x[0] - x[-1])
    return slope, np.abs(y - slope * x - intercept).max() / fall if fall > 1e-3 else np.inf


class _Fit(NamedTuple):
    replicate: int
    excess: np.ndarray
    decay: Decay


def _measure(case: CaseView) -> str:
    return "limit_excess" if case.has("limit_excess") else "train_excess"


def _fits(case: CaseView) -> Iterator[_Fit]:
    """Each run's passes until the excess is rounding, or past the range of Theorem 4.5."""
    floored = case.has("lower_bound")
    for replicate, ends in case.pass_ends.groupby("replicate"):
        excess = ends[_measure(case)].to_numpy(float)
        usable = (excess > 1e-12 * case.unit) & (ends["lower_bound"].to_numpy(float) != 0)
        excess = excess[np.logical_and.accumulate(usable)]
        yield _Fit(replicate, excess, decay_of(excess, floored))


def _rows(case: CaseView, fits: Sequence[_Fit]) -> Iterator[dict[str, Any]]:
    for law in dict.fromkeys(fit.decay.law for fit in fits):
        own = [fit for fit in fits if fit.decay.law == law]
        value = span(np.array([fit.decay.value for fit in own]))
        yield {
            "Case": case.index,
            "Settings": case.label or None,
            "Fitted to": MEASURES[_measure(case)],
            "Decay": law,
            "Runs": f"{len(own):,} of {len(fits):,}",
            "Passes": span(np.array([len(fit.excess) for fit in own]), whole),
            "Rate": value if law == _POWER else "—",
            "Factor a pass": value if law == _GEOMETRIC else "—",
        }


def write_decay(section: Section, cases: Sequence[CaseView]) -> None:
    fitted = [(case, list(_fits(case))) for case in cases]
    if not any(fit.decay.law in (_POWER, _GEOMETRIC) for _, fits in fitted for fit in fits):
        return
    section.heading("The rate of decay")
    section.text(
        "The rate of a power law is the slope of log excess against log passes. With p = D/k passes, the "
        "paper's lower bound k/D has a slope of -1, and sqrt(k/D) one of -0.5. Geometric decay has no such "
        "rate: each later pass multiplies the excess by a factor. On the hard instance the fit covers the "
        "passes that have a floor. Well past those, excess falls geometrically."
    )
    table = pd.DataFrame([row for case, fits in fitted for row in _rows(case, fits)])
    section.table(table.dropna(axis="columns"), "The law that each run follows.", folded=len(table) > 12)
    firsts = [(case, fits[0]) for case, fits in fitted if case.exact and fits]
    if exact := [(case, fit) for case, fit in firsts if fit.decay.law == _POWER]:
        _draw(section, spread(exact, section.most(8)), len(exact))


def _draw(section: Section, fits: Sequence[tuple[CaseView, _Fit]], total: int) -> None:
    frames = []
    for case, fit in fits:
        kept = thinned(len(fit.excess), 64)
        run = {"case": case.index, "replicate": fit.replicate, "measure": _measure(case)}
        points = {"pass": kept + 1, "excess": fit.excess[kept], "rate": fit.decay.value}
        frames.append(pd.DataFrame(run | points))
    values, shared = pd.concat(frames), SharedAxis([case for case, _ in fits])
    caption = (
        "Exact excess at the end of each pass of the first replicate, where it follows a power law. Both "
        "reference slopes start from the first pass." + sample_note(len(fits), total)
    )
    with section.figure("decay", caption, values, 0.5 if room() > 0.8 else 0.4 + 0.025 * len(fits)) as figure:
        axes = figure.subplots()
        for (case, fit), frame, colour in reversed(list(zip(fits, frames, colours(len(fits)), strict=True))):
            label = (
                f"{shortened(case.label, min(40, int(65 * room()))) or 'Exact'} (rate {fit.decay.value:.2f})"
            )
            drawn = frame.assign(excess=frame["excess"] / shared.divisor(case))
            axes.plot(drawn["pass"], drawn["excess"], color=colour, label=label)
        ends = np.array([1.0, values["pass"].max()])
        start = values["excess"].iloc[0] / shared.divisor(fits[0][0])
        axes.plot(ends, start / np.sqrt(ends), color=INK, linestyle="--", linewidth=1, label="sqrt(k/D)")
        axes.plot(ends, start / ends, color=INK, linestyle=":", linewidth=1, label="k/D")
        axes.set(xlabel="Passes, D/k", ylabel=shared.label)
        log_axis(axes, "x", whole=True)
        log_axis(axes, "y")
        if room() > 0.8:
            axes.legend(loc="lower left")
        else:
            shared_legend(figure, 1)
