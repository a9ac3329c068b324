"""The section of a logit-passing study, part by part."""

from collections.abc import Callable, Sequence

from netagg.report.relay.audit import write_audit
from netagg.report.relay.cases import MEASURES, CaseView, case_views, sample_note, spread
from netagg.report.relay.column_curves import write_column_curves
from netagg.report.relay.comparison import write_comparison
from netagg.report.relay.comparison_case import CaseComparison, table_cases
from netagg.report.relay.comparison_figures import draw_calibration, draw_comparison, draw_confusion
from netagg.report.relay.curves import draw_curves, draw_overview
from netagg.report.relay.decay import write_decay
from netagg.report.relay.description import describe
from netagg.report.relay.designs import write_designs
from netagg.report.relay.effects import write_effects
from netagg.report.relay.exposure import write_exposure
from netagg.report.relay.label_party import who_holds_label
from netagg.report.relay.noise_leak import write_noise_leak
from netagg.report.relay.panels import most_panels
from netagg.report.relay.structure import write_networks, write_usage
from netagg.report.relay.verdict import bounds_verdict, excess_reached, outcome_table
from netagg.report.section import MOST_ROWS, Section
from netagg.report.study_results import StudyResults


def write_relay(section: Section, results: StudyResults) -> None:
    cases = case_views(results)
    section.describe(describe(cases, results["runs"]))
    for case in cases:
        for name, words in {"pooled_loss": "pooled loss", **MEASURES}.items():
            section.headline(f"{words} ({case.label})" if case.label else words, case.final(name))
    section.notes(*who_holds_label(cases))
    findings = [*excess_reached(cases), bounds_verdict(cases, results["claims"])]
    if not any(case.is_table for case in cases):
        section.verdict(*findings)
        if separated := int(results["runs"]["separated"].sum()):
            section.notes(
                f"The pooled fit does not exist in {separated:,} of {len(results['runs']):,} runs, so the "
                "prior's pseudo-rows were added there."
            )
        _write_theory(section, results, cases)
        write_column_curves(section, cases)
        return
    write_comparison(section, results, cases)
    if (results["claims"]["verdict"] == "violated").any():
        section.verdict(findings[-1])
    write_effects(section, cases)
    write_column_curves(section, cases)
    with section.folded("The theory: training excess, its bounds, and the audit of the paper's claims"):
        section.text("Excess is a model's loss minus that of the pooled model.", *findings)
        _write_theory(section, results, cases)


def _write_theory(section: Section, results: StudyResults, cases: Sequence[CaseView]) -> None:
    section.heading("Excess against depth")
    if len(cases) > most_panels():
        draw_overview(section, cases)
    draw_curves(section, cases)
    caption = "Each case's output agent. Losses and excesses are means over its runs, and ranges span them."
    caption += sample_note(min(len(cases), MOST_ROWS), len(cases))
    section.table(outcome_table(spread(cases, MOST_ROWS)), caption, folded=len(cases) > 16)
    write_noise_leak(section, cases)
    write_designs(section, results, cases)
    write_decay(section, cases)
    write_networks(section, cases)
    if "usage" in results:
        write_usage(section, results["usage"], cases)
    write_audit(section, results["claims"], cases)


Drawing = Callable[[Section, Sequence[CaseView]], None]


def _of_one_case(draw: Callable[[Section, CaseComparison], None], table: str) -> Drawing:
    def drawing(section: Section, cases: Sequence[CaseView]) -> None:
        if able := [case for case in table_cases(cases[0].results, cases) if table in case.tables]:
            draw(section, section.lead(able))

    return drawing


def _draw_usage(section: Section, cases: Sequence[CaseView]) -> None:
    if "usage" in cases[0].results:
        write_usage(section, cases[0].results["usage"], cases)


FIGURES: dict[str, Drawing] = {
    "excess": draw_curves,
    "overview": draw_overview,
    "leak": write_noise_leak,
    "designs": lambda section, cases: write_designs(section, cases[0].results, cases),
    "decay": write_decay,
    "network": write_networks,
    "feature-use": _draw_usage,
    "compared-models": _of_one_case(draw_comparison, "comparison"),
    "calibration-curves": _of_one_case(draw_calibration, "calibration"),
    "confusion-matrix": _of_one_case(draw_confusion, "confusion"),
    "exposure-by-round": lambda section, cases: write_exposure(section, table_cases(cases[0].results, cases)),
    "effect-sizes": write_effects,
    "importances": write_effects,
    "column-curves": write_column_curves,
}
"""What draws each figure, for `Results.plot`."""
