"""The split into training and held-out rows: at random, by group or by time, once or in folds."""

import numpy as np
import pandas as pd

from netagg.config.fit import Target
from netagg.config.streams import stream_seed
from netagg.data.table import Table
from netagg.errors import InputError
from netagg.models.folds import COUNT, deal_groups, draw_folds
from netagg.words import counted, quoted, some

_KEPT = 2
"""The rows that each of several classes keeps for training, if it has so many."""


def held_out_rows(table: Table, share: float, seed: int, replicate: int, blind: bool = False) -> np.ndarray:
    """Which rows a run holds out, if `blind` whatever their labels. Each round of the folds is one draw."""
    split, codes = table.split, table.split_codes
    draw, fold = divmod(replicate, split.folds or 1)
    rng = np.random.default_rng(stream_seed(seed, draw, "holdout"))
    # Numbered as they come, so that the classes' names change nothing.
    plain = blind or table.target == "number"
    classes = np.zeros(len(table.label), int) if plain else pd.factorize(table.label)[0]
    if split.folds:
        most, unit = (len(classes) // 2, "pair") if codes is None else (int(codes.max()) + 1, "group")
        if split.folds > most:
            raise InputError(
                f"{split.folds:,} folds are too many for {counted(most, unit)} of rows.", "split.folds"
            )
        held = draw_folds(classes, split.folds, rng, codes) == fold
    elif codes is None and blind:
        held = rng.permutation(len(classes)) < round(share * len(classes))
    elif codes is None:
        return holdout_mask(table.label, share, rng, table.target)
    elif split.by == "time":
        held = _latest(codes, share)
    else:
        held = deal_groups(classes, codes, [1 - share, share], rng) == 1
        unlearnt = ~np.isin(classes, classes[~held])
        held &= ~np.isin(codes, codes[unlearnt][np.unique(classes[unlearnt], return_index=True)[1]])
    _check_sides(table, held)
    return np.asarray(held)


def _latest(ranks: np.ndarray, share: float) -> np.ndarray:
    """The cut between two times that comes nearest to the share."""
    later = len(ranks) - np.bincount(ranks).cumsum()[:-1]
    return ranks > (np.abs(later - share * len(ranks)).argmin() if len(later) else 0)


def _check_sides(table: Table, held: np.ndarray) -> None:
    split, label = table.split, table.label
    advice = "Use fewer folds" if split.folds else "Choose another `holdout` or column"
    if held.all() or not held.any():
        fault = f"no rows {'to train on' if held.any() else 'held out'}"
    elif table.classes and len(absent := np.setdiff1d(label, label[~held])):
        fault = f"no training row of the class {some(table.classes[int(each)] for each in absent)}"
        advice = "Merge the rare classes, or leave them out by `data.missing`"
    elif np.ptp(label[~held].astype(float)) == 0:
        fault = "no two training rows that differ in the label"
    elif table.target == "binary" and np.ptp(label[held].astype(float)) == 0:
        fault = "the held-out rows without one of the classes"
    else:
        return
    how = "at random"
    if table.split_codes is not None:
        how = f"on the {counted(int(table.split_codes.max()) + 1, 'value')} of {quoted(split.column or '')}"
    into = f" into {split.folds} folds" if split.folds else ""
    raise InputError(f"splitting {len(label):,} rows{into} {how} leaves {fault}. {advice}.", "split")


def check_groups(training: np.ndarray, table: Table) -> None:
    """The training rows have folds of their own, and each needs a group."""
    if (count := len(np.unique(training))) < COUNT:
        raise InputError(
            f"{quoted(table.split.column or '')} leaves {counted(count, 'group')} to train on, and at least "
            f"{COUNT} are needed. Split on a column with more values.",
            "split.column",
        )


def describe_split(table: Table, held: int, blind: bool = False) -> list[str]:
    """A sentence for the notes, the same for all of a study's folds."""
    split, codes = table.split, table.split_codes
    if split.folds:
        taken = f"Each row is held out in one of {split.folds} folds"
    else:
        taken = f"Held out: {counted(held, 'row')}" if held else "No rows are held out"
    if codes is None:
        within = "" if blind or table.target == "number" else " within each class"
        return [f"{taken}, drawn at random{within}."] if held else []
    if split.by == "group":
        how = f"in whole groups by {split.column}, of which the table has {codes.max() + 1:,}"
    else:
        how = f"the latest by {split.column}"
    return [f"{taken}{f', {how}' if held else ''}. The column {split.column} is no feature."]


def holdout_mask(
    label: np.ndarray, share: float, rng: np.random.Generator, target: Target = "binary"
) -> np.ndarray:
    """At random: `share` of the rows, and of each class as nearly as whole rows allow."""
    # One draw for all classes, so that their names and their order change nothing.
    order = rng.permutation(len(label))
    groups = [order] if target == "number" else [order[label[order] == value] for value in np.unique(label)]
    groups = [rows for rows in groups if target != "classes" or len(rows) > _KEPT]
    groups.sort(key=lambda rows: (len(rows), rows[0]))
    sizes = np.array([len(rows) for rows in groups], int)
    counts = np.diff((share * sizes.cumsum() + 0.5).astype(int), prepend=0)
    if target == "classes":
        counts = np.minimum(counts, sizes - _KEPT)
    held = np.zeros(len(label), bool)
    for rows, count in zip(groups, counts, strict=True):
        held[rows[:count]] = True

    if target == "binary" and (lacking := (counts == 0) | (counts == sizes)).any():
        side = "training" if counts[lacking][0] else "held-out"
        fault = f"the {side} rows without one of the classes, of which the rarer has {sizes[0]:,}"
    elif not held.any():
        fault = "none held out" + (
            f", since each class keeps {_KEPT} to train on" if target == "classes" else ""
        )
    elif held.all() or label[~held].min() == label[~held].max():
        fault = "no two training rows that differ in the label"
    else:
        return held
    raise InputError(
        f"holding out {share:g} of {len(label):,} rows leaves {fault}. Choose a share nearer to 0.5, "
        "or `holdout: 0` to train on all rows.",
        "holdout",
    )
