"""What a table's parties lose by passing logits in place of pooling their data."""

from netagg.report.results import StudyResults
from netagg.report.section import Section


def write_comparison(section: Section, results: StudyResults) -> None:
    section.text(*results["runs"]["notes"].iloc[0])
