"""Parties that do not share all their ids: the rows that a party lacks, and the bias of dropping them."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netagg.data.copies import FEW_ROWS, copies_of_label
from netagg.data.ids import Ids, examples, loose_form
from netagg.data.label import Label, on_shared_classes
from netagg.data.parts import Part
from netagg.errors import InputError
from netagg.files.cells import flags
from netagg.files.columns import Column

_SHOWN = 10
"""No figure tells of fewer rows than this. It is the rule of docs/sharing.md."""
_CHANCE = 0.01


def absent_rows(parts: Sequence[Part], places: Sequence[np.ndarray], label: Label) -> dict[str, np.ndarray]:
    """For each party that lacks some of the labelled rows, which they are."""
    absent = {}
    for part, place in zip(parts, places, strict=True):
        if not (lacks := place < 0).any():
            continue
        if lacks.all() and not part.label:
            seen = examples([each.ids for each in parts if each.ids and (each.label or each is part)])
            raise InputError(f"{part.file} has none of the labelled ids: {seen}.", "data.id")
        sides = [np.unique(label.values[side]) for side in (lacks, ~lacks)]
        if part.features and len(lacks) >= FEW_ROWS and len(sides[0]) == len(sides[1]) == 1:
            cause = (
                f"{part.file} has all the ids of one class and no others, so having a row there is a copy "
                "of the label. Leave the party out, or give it the other class's rows too."
            )
            raise InputError(cause, "data.join")
        absent[part.party.name] = lacks
    return absent


def copies_where_present(
    features: Mapping[str, Column],
    label: Label,
    parties: Mapping[str, Sequence[str]],
    absent: Mapping[str, np.ndarray],
) -> list[str]:
    """Copies of the label, each judged on its party's rows, unless those are so few that any could match."""
    rest, copies = dict(features), []
    for party, lacks in absent.items():
        if (has := ~lacks).sum() >= FEW_ROWS:
            copies += copies_of_label({name: rest.pop(name)[has] for name in parties[party]}, label.at(has))
    return copies_of_label(rest, label) + copies


def describe_selection(parts: Sequence[Part], places: Sequence[np.ndarray], matched: Label) -> str:
    """A sentence if the labelled rows that the join drops differ from the others beyond chance."""
    holders = [
        (part.ids, part.label, place)
        for part, place in zip(parts, places, strict=True)
        if part.ids and part.label
    ]
    if len(matched.values) < _SHOWN or all(len(ids.text) == (place >= 0).sum() for ids, _, place in holders):
        return ""
    labels = [matched, *(label for _, label, _ in holders)]
    matched, *labels = on_shared_classes(labels) if matched.classes else labels
    dropped = _dropped([ids for ids, _, _ in holders], labels, [place for _, _, place in holders])
    if len(dropped) < _SHOWN:
        return ""
    if not (contrast := (_means if matched.target == "number" else _shares)(matched, dropped)):
        return ""
    return (
        f"The rows that every party has are not typical: {contrast} labelled rows that the join dropped. "
        "All scores hold only for rows like the matched ones. Set `join: left` under `data` to keep them all."
    )


def _dropped(files: Sequence[Ids], labels: Sequence[Label], places: Sequence[np.ndarray]) -> np.ndarray:
    """The label of each id that was not joined, from the first file that gives it."""
    values, seen = [], list[pa.Array]()
    for file, label, place in zip(files, labels, places, strict=True):
        new, ids = ~np.isnan(label.values), loose_form(file.text)
        new[place[place >= 0]] = False
        for earlier in seen:
            new &= ~flags(pc.is_in(ids, earlier))
        values.append(label.values[new])
        seen.append(ids.filter(new))
    return np.concatenate(values)


def _means(matched: Label, dropped: np.ndarray) -> str:
    """By Welch's test. A far value widens its error, so it cannot bring out the mean that it dominates."""
    from scipy.special import stdtr

    sides = (matched.values, dropped)
    size = max(np.abs(side).max() for side in sides)
    errors = np.array([np.var(side / size, ddof=1) / len(side) for side in sides])
    freedom = 1 / np.sum((errors / errors.sum()) ** 2 / [len(side) - 1 for side in sides])
    gap = abs(matched.values.mean() - dropped.mean()) / size
    if not 2 * stdtr(freedom, -gap / np.sqrt(errors.sum())) < _CHANCE:
        return ""
    ours, theirs = _told_apart([side.mean() for side in sides], 3)
    rows = [f"{len(side):,}" for side in sides]
    return f"the label's mean is {ours} in the {rows[0]} matched rows, against {theirs} in the {rows[1]}"


def _shares(matched: Label, dropped: np.ndarray) -> str:
    """The class whose share differs most surely, by Fisher's exact test with Bonferroni's correction."""
    from scipy.stats import fisher_exact

    names = {place: f"of the class {name}" for place, name in enumerate(matched.classes)} or {1: "positive"}
    sizes = np.array([len(matched.values), len(dropped)])
    sides = [Counter(side.astype(int).tolist()) for side in (matched.values, dropped)]
    counts = {place: np.array([side[place] for side in sides]) for place in names}
    chances = {
        place: fisher_exact([count, sizes - count]).pvalue
        for place, count in counts.items()
        if count[0] or count[1] >= _SHOWN  # Otherwise its very name tells of a few dropped rows.
    }
    surest = min(chances, key=chances.__getitem__)
    if chances[surest] * (len(chances) if len(chances) > 2 else 1) >= _CHANCE:
        return ""
    # The notes count the matched rows' classes already.
    ours, theirs = (f"{share}%" for share in _told_apart(100 * counts[surest] / sizes, 2))
    if counts[surest][1] < _SHOWN:
        theirs = f"fewer than {_SHOWN}"
    elif sizes[1] - counts[surest][1] < _SHOWN:
        theirs = f"all but fewer than {_SHOWN}"
    return (
        f"{ours} of the {sizes[0]:,} matched rows are {names[surest]}, against {theirs} of the {sizes[1]:,}"
    )


def _told_apart(figures: Sequence[float] | np.ndarray, least: int) -> list[str]:
    """Two figures with at `least` so many digits, and more until they differ."""
    for digits in range(least, 16):
        texts = [f"{float(f'{figure:.{digits}g}'):,.15g}" for figure in figures]
        if texts[0] != texts[1]:
            break
    return texts
