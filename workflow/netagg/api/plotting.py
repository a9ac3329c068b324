"""Figures from stored versions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from netagg.errors import InputError
from netagg.relay.shareable import shareable
from netagg.report.compared_versions import draw_versions
from netagg.report.figure_files import blank_figure, lay_out
from netagg.report.plot import Plot, drawings
from netagg.report.study_results import StudyResults
from netagg.report.style import as_label, own_style
from netagg.store.parquet import read_table
from netagg.words import listing, suggestion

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
        if drawing and selections["cases"] is not None:
            raise InputError(f"study {study!r} has no figure {name!r} for these cases.")
        hint = "" if drawing else suggestion(str(name), reported)
        listed = f"Its report has {listing(reported, 30)}."
        hint = f"{hint} {listed}" if hint.startswith("Did") else listed
        raise InputError(f"study {study!r} has no figure {name!r}. {hint}")
    return figure


def versions_figure(versions: Mapping[str, "Results"], studies: Sequence[str], form: str) -> bytes:
    """A file in the format `form`, with the versions' curves together in a panel for each study."""
    size = list(versions.values())[-1].manifest["config"]["figures"]
    with own_style(**size), _if_too_old("this figure", *versions.values()):
        figure = blank_figure(size["width"], 0.38 * size["font_size"] * len(studies))
        for axes, study in zip(figure.subplots(len(studies), squeeze=False).flat, studies, strict=True):
            draw_versions(axes, {name: _stored(each, study)[0] for name, each in versions.items()}, size)
            axes.set_title(as_label(study), loc="left")
        lay_out(figure)
        figure.savefig(file := BytesIO(), format=form, dpi=200)
    return file.getvalue()
