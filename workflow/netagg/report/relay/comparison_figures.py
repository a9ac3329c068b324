"""The figures of the held-out comparison."""

import textwrap
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from netagg.relay.measure_names import MEASURE_NAMES
from netagg.report.relay.comparison_case import CaseComparison, model_name
from netagg.report.relay.panels import aspect_of
from netagg.report.section import Section
from netagg.report.style import INK, PALETTE, dots, number, page_height, room, shortened

_COLOURS = {"alone": PALETTE[7], "stack": PALETTE[1], "network": PALETTE[0], "pooled": INK}
_PANELS = {"binary": ["auc", "slope"], "classes": ["accuracy"], "number": ["r2", "mae"]}
_MOST_COUNTED = 12
_MOST_PARTIES = 10
_MOST_ROUNDS = 8


def chosen_models(case: CaseComparison, parties: int, rounds: int) -> pd.DataFrame:
    """The best parties, and the first rounds, the round that reaches the tolerance and the last."""
    network = case.of_kind("network")
    kept = set(case.of_kind("alone").nsmallest(parties, "loss").index)
    kept |= {*network.index[: rounds - 1], network.index[-1]}
    kept |= set(network.index[network["round"] == case.round_within])
    return case.models[case.models.index.isin(kept) | ~case.models["model"].isin(["alone", "network"])]


def draw_comparison(section: Section, case: CaseComparison) -> None:
    models = chosen_models(case, _MOST_PARTIES, _MOST_ROUNDS)
    usual = list(models.index[models["model"] != "baseline"])
    models = case.models.loc[section.chosen("series", list(case.models.index), usual)].reset_index()
    titles = {"excess": f"{case.loss_name.capitalize()} above pooled"}
    titles |= {measure: MEASURE_NAMES[measure] for measure in _PANELS[case.target]}
    inches, is_stacked = 0.9 + 0.26 * len(models), room() < 0.8 and not section.in_users_axes
    if section.in_one_axes:
        titles = {"excess": titles["excess"]}
    elif is_stacked:  # As many panels as a page holds.
        inches = 0.6 + 0.16 * len(models)
        count = max(1, int(page_height() / (inches * section.font_size / 10)))
        titles = dict(list(titles.items())[:count])
        inches *= len(titles)
    ends = [f"{measure}{end}" for measure in titles for end in ("", "_low", "_high")]
    caption = (
        "Held-out scores with 95% intervals. In the first panel, further left is better, and the green line "
        f"marks the tolerance of {case.tolerance:.3g}."
    ) + " A calibration slope below 1 means overconfidence." * ("slope" in titles)
    with section.figure(
        "compared-models", caption, models[["name", *ends]], aspect_of(section, inches)
    ) as figure:
        shape, ratios = (
            ((len(titles), 1), None) if is_stacked else ((1, len(titles)), [3, 2, 2][: len(titles)])
        )
        panels = figure.subplots(*shape, sharey=True, width_ratios=ratios, squeeze=False).ravel()
        places, colours = np.arange(len(models)), models["model"].map(_COLOURS)
        for axes, (measure, title) in zip(panels, titles.items(), strict=True):
            axes.hlines(places, models[f"{measure}_low"], models[f"{measure}_high"], colours)
            if models[measure].notna().any():
                dots(axes, models[measure], places, colours, zorder=3)
                axes.xaxis.set_major_locator(MaxNLocator(3 if section.width > 0.6 * section.font_size else 2))
            else:
                axes.set_xticks([])
                axes.text(0.5, 0.5, "not defined", ha="center", transform=axes.transAxes)
            axes.set(xlabel=textwrap.fill(title, 22 if measure == "excess" or is_stacked else 11), ylabel="")
        panels[0].xaxis.set_major_formatter(lambda value, _: number(value))
        panels[0].axvline(case.tolerance, color=PALETTE[2], linewidth=1)
        panels[0].axvline(0, color=INK, linewidth=0.6)
        if "slope" in titles and models["slope"].notna().any():
            panels[2].axvline(1, color=INK, linewidth=0.6)
        for axes in panels if section.in_users_axes else panels[:1]:
            axes.set_yticks(places, [shortened(name, 30 if room() > 0.8 else 20) for name in models["name"]])
            axes.set_ylim(len(models) - 0.5, -0.5)


def draw_calibration(section: Section, case: CaseComparison) -> None:
    curves = case.tables["calibration"]
    best = case.of_kind("alone").nsmallest(1, "loss").index
    names = [model_name(*row) for row in zip(curves["model"], curves["party"], strict=True)]
    curves = curves.assign(name=names)
    curves = curves[(curves["replicate"] == 0) & ((curves["model"] != "alone") | curves["name"].isin(best))]
    curves = curves[curves["name"].isin(section.chosen("series", list(curves["name"].unique())))]
    if curves["bin"].max() < 2:
        return
    caption = (
        f"Calibration on the first {case.split_noun}'s held-out rows, in bins by prediction, "
        "with 95% intervals. "
        "A calibrated model follows the diagonal."
    )
    values = curves[["name", "bin", "rows", "predicted", "observed", "observed_low", "observed_high"]]
    groups = curves.groupby("name", sort=False)
    down = 2 if room() < 0.8 and len(groups) > 2 and not section.in_users_axes else 1
    across = 1 if section.in_one_axes else -(-len(groups) // down)
    aspect = 0.12 + 0.85 / max(len(groups), 3) if room() > 0.8 else 0.08 + 0.22 * down
    with section.figure("calibration-curves", caption, values, aspect) as figure:
        panels = list(figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat)
        for axes in panels[len(groups) :]:
            axes.remove()
        top = min(1.02, 1.05 * max(curves["observed_high"].max(), curves["predicted"].max()))
        limits = (-0.03 * top, top)
        for axes, (name, curve) in zip(cycle(panels), groups):
            colour = _COLOURS[curve["model"].iloc[0]]
            axes.axline((0, 0), slope=1, color=INK, linewidth=0.6)
            axes.vlines(
                curve["predicted"], curve["observed_low"], curve["observed_high"], colour, linewidth=1
            )
            dots(axes, curve["predicted"], curve["observed"], colour, 20, zorder=3, label=shortened(name, 30))
            axes.set(xlim=limits, ylim=limits)
            if section.in_one_axes:
                axes.legend(fontsize="small")
            else:
                axes.set_title(shortened(name, 19 if room() > 0.8 else 15))
        for axes in panels[: len(groups) : across]:
            axes.set_ylabel("Observed share")
        figure.supxlabel("Predicted probability")


def draw_confusion(section: Section, case: CaseComparison) -> None:
    pairs = case.tables["confusion"].query("model == 'network' and replicate == 0")
    if len(classes := list(pairs["actual"].unique())) < 2:  # The others are withheld.
        return
    counts = pairs["rows"].to_numpy().reshape(len(classes), -1)
    caption = (
        f"What the network takes the first {case.split_noun}'s held-out rows of each class for. "
        "A darker cell holds more "
        "of its row, so a good model is dark on the diagonal."
    )
    if counts.sum() < case.tables["runs"]["holdout_rows"].iloc[0]:
        caption += " Rows that have a withheld class, or are taken for one, are left out."
    names = [shortened(name, 24 if room() > 0.8 else 12) for name in classes]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    values = pairs[["actual", "predicted", "rows"]]
    with section.figure(
        "confusion-matrix", caption, values, min(0.2 + 0.07 * len(classes), 0.9, 1.1 * room())
    ) as figure:
        axes = figure.subplots()
        cells = axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
        if len(classes) > _MOST_COUNTED or len(classes) * (1 + len(f"{counts.max():,}")) > 86 * room() - 14:
            figure.colorbar(cells).ax.spines[:].set_visible(False)
        else:
            for (row, column), count in np.ndenumerate(counts):
                ink = "w" if shares[row, column] > 0.5 else INK
                axes.text(column + 0.5, row + 0.5, f"{count:,}", color=ink, ha="center", va="center")
        step = -(-len(names) // max(1, int(30 * room())))
        places, names = np.arange(len(names))[::step] + 0.5, names[::step]
        is_crowded = len(names) * (1 + max(map(len, names))) > 60 * room()
        axes.set_xticks(places, names, rotation=90 * is_crowded)
        axes.set_yticks(places, names)
        axes.set(xlabel="Likeliest class", ylabel="True class", ylim=(len(classes), 0))
        axes.spines[:].set_visible(False)
        axes.grid(False)
