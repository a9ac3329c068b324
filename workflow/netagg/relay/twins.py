"""Held-out rows that a model could recognise, because a party's columns repeat exactly in a training row.

Columns with few values have twins by chance, the more so when they are correlated. But such twins come in
crowds, or among near twins: rows that are one step away in one column. A repeated customer's rows are few,
and have no such neighbours. Rows are matched by hashes, and only a column's different values are sorted.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from netagg.models.levels.columns import Text, grouped, rearranged
from netagg.relay.sample import Sample
from netagg.threads import spread

_CROWD = 0.02
"""More than this share of the training rows are a kind of customer, and not one."""
_FEWEST = 20
"""Held-out twins, to judge by."""
_NEAR = 0.2
"""The share of twins that may have a near twin in any one column."""


def twins(sample: Sample, parties: Mapping[str, Sequence[str]]) -> list[dict[str, Any]]:
    """A row for each party, or for all columns where there are no parties."""
    held: Sequence[tuple[str | None, Sequence[str]]] = [*parties.items()] or [(None, sample.design.features)]
    return list(spread(lambda each: {"party": each[0]} | _judge(sample, each[1]), held))


def _judge(sample: Sample, features: Sequence[str]) -> dict[str, Any]:
    train, keys = sample.design.train, np.zeros(sample.design.train + sample.design.holdout, np.uint64)
    features = [name for name in features if sample.rows.features[name]]
    for name in features:
        keys += _keys(sample, name)
    patterns = pd.factorize(keys)[0]
    counts = np.bincount(patterns[:train], minlength=len(keys))[patterns[train:]]
    rare = train + np.flatnonzero((counts > 0) & (counts <= _CROWD * train))
    repeated = (
        len(rare) >= _FEWEST and 2 * len(rare) > len(counts) and _stand_out(sample, features, keys, rare)
    )
    return {"twins": (counts > 0).mean(), "rare_twins": len(rare) / len(counts), "repeated": repeated}


def _keys(sample: Sample, feature: str) -> np.ndarray:
    """A hash of each row's value. The sum over features is a hash of the row."""
    keys = pd.util.hash_array(np.array([feature], object), categorize=False)
    for each in grouped(rearranged(sample.rows.features[feature], sample.without_prior_rows)):
        column = each.codes if isinstance(each, Text) else each[:]
        keys = pd.util.hash_array(keys + (column + 0.0).view(np.uint64))
    return np.asarray(keys)


class _Steps:
    """A feature's different values, in order."""

    def __init__(self, sample: Sample, feature: str) -> None:
        self.keys = _keys(sample, feature)
        codes, different = pd.factorize(self.keys)
        values = np.empty(len(different))
        values[codes] = sample.without_prior_rows(sample.rows.features[feature][0][:])
        order = np.argsort(values, kind="stable")
        self._different, self._places = different[order], np.argsort(order)[codes]
        self.count, self._gaps = len(order), np.diff(values[order])

    def moved(self, rows: np.ndarray, step: int) -> np.ndarray:
        """The keys of the values next to those of the rows. The two ends are neighbours."""
        return np.asarray(self._different[(self._places[rows] + step) % self.count])

    @property
    def fill_a_scale(self) -> bool:
        """As ages in years and the levels of a category do, which repeat for want of other values."""
        return bool(np.median(self._gaps) <= 1.5 * self._gaps.min())


def _stand_out(sample: Sample, features: Sequence[str], keys: np.ndarray, rare: np.ndarray) -> bool:
    """Whether the twins of the `rare` rows are more than chance gives."""
    known, near, finest = pd.Index(pd.unique(keys[: sample.design.train])), 0.0, None
    for name in features:
        if (steps := _Steps(sample, name)).count > 1:
            others = keys[rare] - steps.keys[rare]
            found = [known.get_indexer(pd.Index(others + steps.moved(rare, step))) >= 0 for step in (-1, 1)]
            near = max(near, float(np.any(found, axis=0).mean()))
            finest = steps if finest is None or steps.count > finest.count else finest
    if finest and 2 * finest.count > len(known):  # One column all but settles the others.
        if _tell_the_label(sample, finest, rare):
            return True
        if finest.fill_a_scale:
            return False
    return near < _NEAR


def _tell_the_label(sample: Sample, steps: _Steps, rare: np.ndarray) -> bool:
    """Whether a row's label is far closer to that of an equal value than to that of the next value."""
    train = sample.design.train
    known = pd.Series(sample.label[:train], steps.keys[:train]).groupby(level=0, sort=False).first()
    own = sample.holdout_label[rare - train]
    gaps = np.abs([known.reindex(steps.moved(rare, step)).to_numpy() - own for step in (0, 1)])
    gaps = gaps[:, ~np.isnan(gaps[1])]
    equal, beside = gaps if sample.design.target == "number" else np.sign(gaps)
    gain = beside - equal
    return bool(3 * equal.sum() < beside.sum() and gain.sum() > 3 * np.sqrt(gain @ gain))
