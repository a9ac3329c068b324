"""One study's part of the report: a verdict, then text, tables and figures."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from numbers import Integral, Real
from typing import Any, Self, TypeVar

import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure
from matplotlib.text import Text

from netagg.files.spreadsheet import csv_bytes
from netagg.report.figure_files import blank_figure, save_figure
from netagg.report.fonts import set_fonts
from netagg.report.forks import SideBySide
from netagg.report.style import number, own_style, page_height, room
from netagg.store.artefact import Draft
from netagg.threads import cores

MOST_ROWS = 200
Option = TypeVar("Option")


class Section:
    """All text given to a section is plain text. The page escapes it."""

    in_users_axes = False
    in_one_axes = False
    """Whether a user wants the whole figure in one Axes. A figure of several panels may then merge them."""

    def __init__(self, name: str, out: Draft, width: float, font_size: float) -> None:
        self.width, self.font_size, self._out = width, font_size, out
        self._saves = SideBySide(cores())
        self.content: dict[str, Any] = {
            "name": name,
            "verdict": [],
            "notes": [],
            "headlines": {},
            "blocks": [],
        }
        self._contexts = ExitStack()

    def __enter__(self) -> Self:
        self._contexts.enter_context(own_style(self.width, self.font_size))
        self._contexts.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._contexts:
            if failure:
                self._saves.wait()
            else:
                self._saves.finish()
        self._out.write_json("section.json", self.content)

    def verdict(self, *paragraphs: str) -> None:
        """At the top of the section and on the terminal. The first paragraph also opens the page."""
        self.content["verdict"] += filter(None, paragraphs)

    def notes(self, *paragraphs: str) -> None:
        """On how the data were read. They follow the verdict."""
        self.content["notes"] += filter(None, paragraphs)

    def describe(self, sentence: str) -> None:
        """What the study ran."""
        self.content["description"] = sentence

    @contextmanager
    def folded(self, title: str) -> Iterator[None]:
        """What is added inside the block stays closed until the reader opens it."""
        self._add("fold", text=title)
        yield
        self._add("unfold")

    def headline(self, label: str, value: float) -> None:
        """A figure that `netagg log --json` and `netagg diff` show."""
        if math.isfinite(value):
            self.content["headlines"][label] = float(value)

    def heading(self, text: str) -> None:
        self._add("heading", text=text)

    def text(self, *paragraphs: str) -> None:
        for paragraph in filter(None, paragraphs):
            self._add("text", text=paragraph)

    def table(self, frame: pd.DataFrame, caption: str, folded: bool = False) -> None:
        """The first rows of a table. Numbers get three digits, so pass text for more."""
        shown = frame.head(MOST_ROWS)
        self._add(
            "table",
            caption=caption,
            folded=folded,
            columns=[str(column) for column in frame.columns],
            numeric=[pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes],
            rows=[[_cell(value) for value in row] for row in shown.itertuples(index=False)],
            hidden=len(frame) - len(shown),
        )

    def chosen(
        self, key: str, options: Sequence[Option], default: Sequence[Option] | None = None
    ) -> list[Option]:
        """The `options` that `key` selects in `Results.plot`. In the report: `default`, or all."""
        return list(options if default is None else default)

    def one(self, key: str, options: Sequence[Option], default: Option) -> Option:
        """As `chosen`, for a figure that shows one at a time."""
        return default

    def most(self, cases: int) -> int:
        """How many cases a figure shows: all that a user has chosen, or else up to `cases`."""
        return cases

    def lead(self, cases: Sequence[Option]) -> Option:
        """The case of a figure that shows only one."""
        return cases[0]

    def _blank(self, aspect: float) -> Figure:
        """A narrow figure keeps the height that its text needs."""
        return blank_figure(self.width, min(aspect * self.width / min(room(), 1), page_height()))

    @contextmanager
    def figure(self, name: str, caption: str, values: pd.DataFrame, aspect: float = 0.5) -> Iterator[Figure]:
        """Draw inside the block. The section saves it as SVG and PDF, with the plotted `values` as CSV.

        The axes may be a user's. So ask for selections before the block, call the figure's `subplots` once,
        and use no more of it than `axes`, `legend`, `colorbar`, `supxlabel` and `supylabel`.
        """
        if (plotted := self._out.path(f"published/{name}.csv")).exists():
            raise ValueError(f"a table or figure is already named {name}")
        figure = self._blank(aspect)
        yield figure
        if missing := set_fonts(figure.findobj(Text)):
            caption += (
                f" No font had the characters {missing[:20]} when this was drawn, so they show as boxes."
            )
        files = (self._out.path(f"published/{name}.{kind}") for kind in ("svg", "pdf"))
        self._saves.add(partial(save_figure, figure, *files))
        plotted.write_bytes(csv_bytes(pa.Table.from_pandas(values, preserve_index=False)))
        self._add("figure", name=name, caption=caption)

    def _add(self, kind: str, **fields: Any) -> None:
        self.content["blocks"].append({"kind": kind} | fields)


def _cell(value: Any) -> str:
    if value is None or value is pd.NA:
        return "—"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    return number(float(value)) if isinstance(value, Real) else str(value)
