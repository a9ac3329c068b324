"""The curves of two versions in one figure, with a panel for each study."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes

from netagg.report.plot import Plot, drawings
from netagg.report.relay.cases import spread
from netagg.report.study_results import StudyResults

_MOST_CASES = 4
"""Of each version."""


def draw_versions(axes: Axes, versions: Mapping[str, StudyResults], size: Mapping[str, float]) -> None:
    """`versions` has one study by what to call each version. Cases that both have come first."""
    shared = set.intersection(*(set(results.labels) for results in versions.values()))
    cases: list[Any] = []
    for version, results in versions.items():
        figures, own = drawings(results)
        matched: Sequence[Any] = [case for case in own if case.label in shared] or own
        for case in spread(matched, _MOST_CASES):
            case.label = f"{version}: {case.label}" if case.label else version
            cases.append(case)
    if "excess" in figures:
        name, selections = "excess", {"series": sorted({case.bounded for case in cases})}
    else:
        name, selections = "error_by_case", {}
    Plot(name, size, selections, axes).draw(figures[name], cases)
