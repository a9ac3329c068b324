"""The section of a social-learning study."""

from netagg.report.results import StudyResults
from netagg.report.section import Section


def write_social(section: Section, results: StudyResults) -> None:
    raise NotImplementedError
