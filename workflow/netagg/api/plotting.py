"""Figures from stored versions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from netagg.errors import InputError
from netagg.relay.shareable import shareable
from netagg.report.plot import Plot, drawings
from netagg.report.study_results import StudyResults
from netagg.store.parquet import read_table
from netagg.words import listing

if TYPE_CHECKING:
    from netagg.api.results import Results


def _stored(results: "Results", study: str) -> tuple[StudyResults, list[str]]:
    """A study's tables as its report saw them, with no withheld term, and the figures in that report."""
    summary = results.store.open(results._study(study)["summary"])
    tables = {
        Path(file).stem: read_table(summary, file) for file in summary.files if file.endswith(".parquet")
    }
    cases = results.manifest["config"]["studies"][study]
    figures = [Path(file).stem for file in summary.files if file.endswith(".svg")]
    return StudyResults(study, cases, tables | shareable(tables)), figures


@contextmanager
def _if_too_old(what: str, *versions: "Results") -> Iterator[None]:
    try:
        yield
    except (KeyError, AttributeError, NameError) as error:  # As pandas tells of a missing column.
        if not (old := [each.version for each in versions if each.manifest["format"] == 1]):
            raise
        raise InputError(
            f"version {old[0]} is stored in format 1, which lacks what {what} needs ({error}). "
            "`netagg export` gives its figures as they were drawn, and a new run of its config has them all."
        ) from error


def plot(
    results: "Results", study: str, name: str, selections: Mapping[str, Any], ax: Any, panel: int | None
) -> Figure:
    with _if_too_old(f"figure {name!r}", results):
        tables, reported = _stored(results, study)
        known, cases = drawings(tables)
        drawing = known.get(str(name).rstrip("0123456789").removesuffix("-"))
        figure = drawing and Plot(name, results.manifest["config"]["figures"], selections, ax, panel).draw(
            drawing, cases
        )
    if figure is None:
        if name in reported and selections["cases"] is None:
            raise InputError(
                f"version {results.version} has its figure {name!r} only as a file: see `netagg export`."
            )
        which = "" if selections["cases"] is None or not drawing else " for these cases"
        raise InputError(
            f"study {study!r} has no figure {name!r}{which}. Its report has {listing(reported, 30)}."
        )
    return figure
