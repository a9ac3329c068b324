"""Figures in a user's axes and at a column's width, from stored results and from studies made in-process."""

from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from in_process import hard, results_of
from legible import faults
from netagg.errors import InputError
from netagg.report.plot import Plot, drawings
from netagg.report.section import Section
from netagg.store.artefact import Draft

NARROW = {"width": 3.3, "font_size": 10}


def drawn(results, name, ax=None, **selections):
    figures, cases = drawings(results)
    return Plot(name, NARROW, selections, ax).draw(figures[name], cases)


@pytest.mark.parametrize(
    ("study", "name"),
    [
        ("classes", "compared-models"),
        ("classes", "confusion-matrix"),
        ("classes", "effect-sizes"),
        ("additive", "column-curves-1"),
        ("flips", "calibration-curves"),
        ("exposure", "exposure-by-round"),
        ("trees", "importances"),
        ("losses", "network"),
    ],
)
def test_a_figure_fits_a_column_and_goes_into_a_users_axes(models_run, study, name):
    results, settings = models_run.load(), dict(mpl.rcParams)
    results.manifest["config"]["figures"] = NARROW
    assert faults(results.plot(study, name)) == []
    axes = Figure().subplots()
    assert results.plot(study, name, ax=axes, panel=0) is axes and axes.has_data()
    assert dict(mpl.rcParams) == settings


def test_chosen_cases_and_series_are_the_stored_values(models_run):
    results, axes = models_run.load(), Figure().subplots()
    results.plot("losses", "excess", cases=[1], series="limit_excess", ax=axes)
    (line,), stored = axes.lines, results.agents("losses").query("case == 1")
    assert line.get_xdata().tolist() == stored["depth"].tolist()
    np.testing.assert_allclose(line.get_ydata(), stored["limit_excess"])
    assert axes.get_ylabel() == "Excess (squared error)"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("exces", {}, "no figure 'exces'. Did you mean 'excess'?"),
        ("importances", {}, "no figure 'importances'. Its report has .*excess"),
        ("excess", {"cases": [2]}, r"cannot show cases=\[2\]. It has 0 and 1"),
        ("excess", {"series": "loss"}, "cannot show series=.*'limit_excess'"),
        ("excess", {"truth": 1}, "no selection `truth`. It takes cases and series"),
        ("excess", {"ax": Figure()}, "must be a Matplotlib Axes"),
        ("network", {"ax": Figure().subplots()}, "has 2 panels here"),
    ],
)
def test_what_a_figure_lacks_is_named(models_run, name, options, words):
    with pytest.raises(InputError, match=words):
        models_run.load().plot("losses", name, **options)


@pytest.fixture(scope="module")
def sweep():
    return results_of("network.passes", {passes: hard("infinite", 8, passes) for passes in range(7, 17)})


@pytest.mark.parametrize("name", ["excess", "decay", "designs", "feature-use"])
def test_a_long_sweep_fits_a_column(sweep, name):
    assert faults(drawn(sweep, name)) == []


def test_a_new_figure_keeps_its_ticks_under_the_users_settings(models_run):
    axes = models_run.load().plot("classes", "effect-sizes").axes[0]
    ticks = axes.yaxis.get_tick_space()
    with mpl.rc_context({"ytick.labelsize": 30}):
        assert axes.yaxis.get_tick_space() == ticks


def test_passes_that_are_stored_unevenly_are_drawn_to_scale():
    results = results_of("k", {2: hard("infinite", 2, 400)})
    passes = results["usage"]["pass"].unique()
    assert np.ptp(np.diff(passes)) > 5
    results["usage"]["coefficient"] = results["usage"]["pass"].astype(float)
    (image,) = drawn(results, "feature-use").axes[0].images
    assert tuple(image.get_extent()[:2]) == (0.5, 400.5)
    assert image.get_array()[0, passes - 1].tolist() == passes.tolist()


def test_names_get_a_font_that_has_them_and_stay_text(tmp_path):
    rare, lacking = "\U00030ede", "\U0010fffd"
    font = FontBuilder(1000)
    font.setupGlyphOrder(glyphs := [".notdef", "rare"])
    font.setupCharacterMap({ord(rare): "rare"})
    font.setupGlyf(dict.fromkeys(glyphs, TTGlyphPen(None).glyph()))
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "A Sans", "styleName": "Regular", "psName": "ASans"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "rare.ttf")
    fontManager.addfont(tmp_path / "rare.ttf")
    section = Section("s", Draft(tmp_path, {}), **NARROW)
    with section, section.figure("f", "", pd.DataFrame({"x": [1]})) as figure:
        title = figure.subplots().set_title(f"{rare}{lacking} $^$ \x00\x1b\ufffe -->")
    ElementTree.parse(tmp_path / "published/f.svg")
    assert "A Sans" in title.get_fontfamily()
    assert f"No font had the characters {lacking} " in section.content["blocks"][0]["caption"]


def test_in_a_users_axes_only_the_users_own_text_is_mathematics():
    results, axes = results_of("name", {"$^$": hard("infinite")}), Figure().subplots()
    own = axes.text(1, 1, "$x^2$")
    drawn(results, "excess", axes).draw_without_rendering()
    assert own.get_parse_math() and "$^$" in axes.get_title("left")
