"""How well a model predicts new rows that have the label, in lines for the terminal."""

import math

import numpy as np

from netagg.config.table import StatsmodelsData, TableData
from netagg.data.design import Design
from netagg.data.new_label import read_new_groups, read_new_label
from netagg.data.new_rows import NewRows
from netagg.errors import InputError
from netagg.relay.intervals import Intervals, Scores
from netagg.relay.measure_names import DECIDING, MEASURE_NAMES
from netagg.relay.measures import measures
from netagg.relay.sample import loss_of
from netagg.words import counted, quoted, some

_FEW = 30


def describe_scores(
    design: Design, settings: TableData | StatsmodelsData, new: NewRows, scores: np.ndarray
) -> list[str]:
    """Nothing if the rows have no label. No fault in it keeps the predictions from being written."""
    try:
        read = read_new_label(new, settings, design)
    except InputError as error:
        return [f"The label cannot be read, so the predictions are not measured against it: {error.cause}"]
    if read is None:
        return []
    counts, lines = ~np.isnan(read.values), []
    if read.unseen_rows:
        lines.append(
            f"Not counted, for a class that training did not see ({some(read.unseen)}): "
            f"{counted(read.unseen_rows, 'row')}."
        )
    if blank := int((~counts).sum()) - read.unseen_rows:
        lines.append(f"Not counted, for having no label: {counted(blank, 'row')}.")
    if not counts.any():
        return [*lines, f"No row is left to measure the predictions against {quoted(design.label)}."]
    label = read.values[counts]
    intervals, allowing = _intervals(new, design.labelling.group, counts)
    lines.append(f"Against {quoted(design.label)} in {counted(len(label), 'row')}, with 95% intervals:")
    lines += _table(design, scores[..., counts], label, intervals)
    lines += allowing
    if label.min() == label.max():
        lines.append(_one_value(design, label[0]))
    if intervals.count < _FEW:
        units = "groups" if intervals.grouped else "rows"
        lines.append(f"With fewer than {_FEW} {units}, the intervals can be much too narrow.")
    return lines


def _intervals(new: NewRows, column: str | None, counts: np.ndarray) -> tuple[Intervals, list[str]]:
    """With a sentence on the groups, if the study was split by group."""
    alone = Intervals(rows := int(counts.sum()))
    if not column:
        return alone, []
    unaware = "The intervals take the rows as independent, and may be too narrow"
    try:
        groups = read_new_groups(new, column, counts)
    except InputError as error:
        return alone, [f"{unaware}: the groups in {quoted(column)} cannot be read, as {error.cause}"]
    if groups is None:
        return alone, [f"{unaware}: the study's groups are in {quoted(column)}, which these rows lack."]
    intervals = Intervals(rows, groups)
    return intervals, [f"The intervals allow for {counted(intervals.count, 'group')} by {quoted(column)}."]


def _table(design: Design, scores: np.ndarray, label: np.ndarray, intervals: Intervals) -> list[str]:
    loss = loss_of(design)
    name = "Squared error" if design.target == "number" else "Log loss"
    plain = loss.rows(_without_features(design, label), label)
    found = (
        measures(loss, scores, label, intervals)
        | intervals.mean("plain", plain, least=0.0)
        | intervals.mean("gain", plain - loss.rows(scores, label))
    )
    names = {"loss": name, "plain": f"{name} with no features", "gain": "Gain on no features"}
    names |= {key: MEASURE_NAMES[key] for key in DECIDING[design.target]}
    width = max(map(len, names.values()))
    return [f"  {names[key]:<{width}}  {_figures(found, key)}" for key in names if not math.isnan(found[key])]


def _without_features(design: Design, label: np.ndarray) -> np.ndarray:
    """The scores of the training rows' mean or shares. Store format 1 lacks them, and takes the new rows'."""
    means = np.array(design.labelling.means or [1 - label.mean(), label.mean()])
    if design.target != "number":
        logs = np.log(np.maximum(means, 1e-12))
        means = logs[1:] - logs[0]
    return np.repeat(means[:, None], len(label), axis=1).reshape(*loss_of(design).shape, -1)


def _figures(found: Scores, key: str) -> str:
    """Four digits of the value, and as many places in its interval."""
    value, low, high = (found[key + end] for end in ("", "_low", "_high"))
    places = max(3 - math.floor(math.log10(abs(value))), 0) if 0 < abs(value) < math.inf else 4
    form = f",.{places}f" if places <= 8 and abs(value) < 1e15 else ".4g"
    return f"{value:{form}}" + ("" if math.isnan(low) else f"  ({low:{form}} to {high:{form}})")


def _one_value(design: Design, value: float) -> str:
    if design.target == "number":
        return "All these rows have the same label, so there is no R²."
    if design.classes:
        return (
            f"All these rows are of the class {quoted(design.classes[int(value)])}, so none tests the others."
        )
    side = "positive" if value else "negative"
    return f"All these rows are {side}, and AUC, average precision and lift need both classes."
