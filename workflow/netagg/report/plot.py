"""One figure of a study's section, drawn again with a user's selections and into a user's axes."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from netagg.errors import InputError
from netagg.report.figure_files import lay_out
from netagg.report.fonts import set_fonts
from netagg.report.section import Section
from netagg.report.study_results import StudyResults
from netagg.report.style import FONT, own_style
from netagg.words import counted, listing

Option = TypeVar("Option")
Drawing = Callable[[Section, Any], None]
"""Given a section and some cases, it calls `section.figure`, if those cases have what the figure shows."""


def drawings(results: StudyResults) -> tuple[Mapping[str, Drawing], list[Any]]:
    """What draws each figure of a study's protocol, and the cases in the form that those functions take."""
    if results.cases[0]["settings"]["protocol"] == "relay":
        from netagg.report.relay.cases import case_views
        from netagg.report.relay.section import FIGURES as RELAY

        return RELAY, case_views(results)
    from netagg.report.social.figures import FIGURES as SOCIAL
    from netagg.report.social.verdict import CaseTables

    return SOCIAL, [CaseTables(results, index) for index in range(len(results.cases))]


class _Lent:
    """A user's axes, behind the few methods of a `Figure` that a drawing function may call."""

    def __init__(self, name: str, axes: list[Axes], panel: int | None) -> None:
        self.name, self.axes, self.panel, self.first = name, axes, panel, axes[0]

    def subplots(self, nrows: int = 1, ncols: int = 1, *, squeeze: bool = True, **options: Any) -> Any:
        count = nrows * ncols
        if self.panel is None and len(self.axes) != count:
            raise InputError(
                f"figure {self.name!r} has {counted(count, 'panel')} here, and `ax` has "
                f"{len(self.axes)} axes. Pass as many, or one with `panel` (0 to {count - 1}), or none. "
                "Fewer `cases` or `series` may take fewer panels."
            )
        if self.panel is not None and (self.panel not in range(count) or len(self.axes) != 1):
            raise InputError(f"`panel` takes one Axes, and a number from 0 to {count - 1} for this figure.")
        grid = Figure().subplots(nrows, ncols, squeeze=False)  # For the panels that are not wanted.
        for place, axes in enumerate(self.axes, start=self.panel or 0):
            grid.flat[place] = axes
        for axes in self.axes[1:]:
            for key in "xy":
                is_free = len(getattr(axes, f"get_shared_{key}_axes")().get_siblings(axes)) == 1
                if options.get(f"share{key}") is True and is_free and axes.figure is self.axes[0].figure:
                    getattr(axes, f"share{key}")(self.axes[0])
        self.first = grid.flat[0]
        return grid if not squeeze else grid.item() if count == 1 else grid.squeeze()

    def legend(self, *entries: Any, **options: Any) -> Any:
        return self.axes[0].legend(*entries, **options | {"loc": "best", "ncols": 1, "fontsize": "small"})

    def colorbar(self, scale: Any, **options: Any) -> Any:
        bar = self.axes[0].figure.colorbar(scale, ax=self.axes, label=options.get("label", ""))
        bar.ax.tick_params(labelfontfamily=[*mpl.rcParams["font.family"], FONT])
        return bar

    def supxlabel(self, text: str) -> None:
        self.axes[-1].set_xlabel(text)

    def supylabel(self, text: str) -> None:
        self.axes[0].set_ylabel(text)


class _Drawn(Exception):
    """The figure that was asked for is done, and the rest of its section is not needed."""


class Plot(Section):
    """A section that keeps one figure, and writes no file."""

    def __init__(
        self,
        name: str,
        size: Mapping[str, float],
        selections: Mapping[str, Any],
        ax: Any = None,
        panel: int | None = None,
    ) -> None:
        super().__init__(name, cast(Any, None), **size)
        self._name, self._panel = name, panel
        self._selections = {key: _listed(value) for key, value in selections.items() if value is not None}
        self._offered = {"cases"}
        self._axes = [] if ax is None else _listed(ax)
        if (ax is not None and not self._axes) or not all(isinstance(each, Axes) for each in self._axes):
            raise InputError("`ax` must be a Matplotlib Axes, or several in a list or an array.")
        if panel is not None and ax is None:
            raise InputError("`panel` chooses what to draw into `ax`, so it needs one.")
        self.in_users_axes, self.in_one_axes = bool(self._axes), len(self._axes) == 1 and panel is None

    def chosen(
        self, key: str, options: Sequence[Option], default: Sequence[Option] | None = None
    ) -> list[Option]:
        self._offered.add(key)
        if (wanted := self._selections.get(key)) is None:
            return super().chosen(key, options, default)
        options = list(options)
        if not wanted or any(each not in options for each in wanted):
            known = listing(map(repr, _listed(options)), 30)
            raise InputError(f"figure {self._name!r} cannot show {key}={wanted}. It has {known}.")
        return [options[options.index(each)] for each in dict.fromkeys(wanted)]

    def one(self, key: str, options: Sequence[Option], default: Option) -> Option:
        if len(chosen := self.chosen(key, options, [default])) > 1:
            raise InputError(f"figure {self._name!r} shows only one at a time, so give `{key}` one value.")
        return chosen[0]

    def most(self, cases: int) -> int:
        return len(self._selections.get("cases", [])) or cases

    def lead(self, cases: Sequence[Option]) -> Option:
        if len(self._selections.get("cases", [])) > 1:
            raise InputError(f"figure {self._name!r} shows one case at a time, so give `cases` one value.")
        return cases[0]

    @contextmanager
    def figure(self, name: str, caption: str, values: pd.DataFrame, aspect: float = 0.5) -> Iterator[Figure]:
        if name != self._name:
            yield self._blank(aspect)
            return
        if unknown := sorted(self._selections.keys() - self._offered):
            offered = listing(sorted(self._offered), 9)
            raise InputError(f"figure {name!r} has no selection `{unknown[0]}`. It takes {offered}.")
        if "case" in values and (lost := set(self._selections.get("cases", [])) - set(values["case"])):
            why = "they lack what it shows, or it has no room for them"
            warnings.warn(f"figure {name!r} leaves out the cases {sorted(lost)}: {why}.", stacklevel=2)
        if self._axes:
            lent = _Lent(name, self._axes, self._panel)
            yield cast(Figure, lent)
            self._axes[0].set_ylabel(self._axes[0].get_ylabel() or lent.first.get_ylabel())
            raise _Drawn(self._axes[0].get_figure(root=True))
        yield (figure := self._blank(aspect))
        _warn_of(lay_out(figure))
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            # Or the user's settings would decide how many ticks there are, when the figure is saved.
            axis.set_tick_params(labelsize=axis.majorTicks[0].label1.get_fontsize())
        raise _Drawn(figure)

    def draw(self, drawing: Drawing, cases: Sequence[Any]) -> Figure | None:
        """None if the cases have no such figure."""
        try:
            with self._users_style() if self._axes else own_style(self.width, self.font_size):
                drawing(self, [cases[index] for index in self.chosen("cases", range(len(cases)))])
        except _Drawn as drawn:
            return cast(Figure, drawn.args[0])
        return None

    @contextmanager
    def _users_style(self) -> Iterator[None]:
        """Only the text that is added is kept from being read as mathematics, and gets more fonts."""
        before = {text: text.get_text() for axes in self._axes for text in axes.findobj(Text)}
        inches = np.array([each.bbox.size / each.figure.dpi for each in self._axes])
        width = max(
            inches[:, 0].sum(), 0.33 * mpl.rcParams["font.size"]
        )  # From which `room` tells what fits.
        try:
            with mpl.rc_context({"figure.figsize": (width, inches[:, 1].max())}):
                yield
        except _Drawn:
            ticks = [text for axes in self._axes for text in axes.get_xticklabels() + axes.get_yticklabels()]
            texts = [text for axes in self._axes for text in axes.findobj(Text)]
            texts = [text for text in texts if text.get_text() not in ("", before.get(text))]
            for text in texts:
                if r"\mathdefault" not in text.get_text():  # As in Matplotlib's own numbers.
                    text.set(parse_math=False, usetex=False)
            _warn_of(set_fonts(texts + ticks))
            raise


def _warn_of(missing: str) -> None:
    if missing:
        warnings.warn(f"no installed font has the characters {missing[:20]}", stacklevel=2)


def _listed(value: Any) -> list[Any]:
    """One value or several, as plain Python values."""
    values = np.asarray(list(value) if isinstance(value, set | range) else value, object).ravel()
    return [each.item() if isinstance(each, np.generic) else each for each in values]
