"""The section of a logit-passing study."""

from netagg.report.comparison import write_comparison
from netagg.report.results import StudyResults
from netagg.report.section import Section


def write_relay(section: Section, results: StudyResults) -> None:
    section.verdict(f"{len(results['agents']):,} agents were fitted.")
    write_comparison(section, results)
