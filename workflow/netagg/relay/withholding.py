"""The one rule on which terms the report, figures and an export withhold. docs/sharing.md gives reasons."""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from netagg.data.design import Design
from netagg.data.label import is_rare
from netagg.data.terms import MIN_ROWS, Term, level_names
from netagg.store.artefact import Artefact
from netagg.store.parquet import read_columns, stream_columns

MAX_LEVELS = 50
MAX_SHARE = 0.9
"""Of a column's sum of squares, what its furthest value may hold before the scale gives that value away."""

_FEW = f"it rests on fewer than {MIN_ROWS} training rows"
_REFERENCE = f"it is measured against a level with fewer than {MIN_ROWS} training rows"
_MANY = f"the column has more than {MAX_LEVELS} levels"
_FAR = f"a far value in fewer than {MIN_ROWS} rows sets the column's scale"
_COUNTS = "it would help to count the rows of a withheld level"
_BLANKS = f"it is told from the party's absent rows by fewer than {MIN_ROWS} blank cells"
_RARE_CLASS = f"a class has fewer than {MIN_ROWS} training rows"
_FAR_LABEL = f"a value in fewer than {MIN_ROWS} training rows stands out from the label's others"
SCHEMA = pa.schema((name, pa.string()) for name in ("feature", "term", "part", "reason"))

_Finding = tuple[Term, str]
_Row = tuple[str, str, str, str]


class _Gap(NamedTuple):
    """The training rows that lack a feature, and the terms that show their effect."""

    rows: int
    terms: list[Term]


def withheld_terms(dataset: Artefact, index: int) -> pa.Table:
    """Each term of a stored table of which a `part` is withheld: `all`, its `std_error`, or its `curve`.

    Under the label's name, the part is a `class`, or the `label`, which stands for every estimate.
    """
    design = Design.read(dataset, index)
    assert design.encoding is not None
    codings = {entry["feature"]: entry for entry in design.encoding["features"]}
    label = read_columns(dataset, f"{index}/label", ["label"])["label"][: design.train]
    if any(entry.get("coder") in ("Codes", "Ordered") for entry in codings.values()):
        firsts = [terms[0].name for terms in design.terms_of.values()]
        rows = list(_of_trees(design, stream_columns(dataset, f"{index}/terms", firsts)))
    else:
        numbers = [term.name for term in design.terms if codings[term.feature]["kind"] != "text"]
        stored = (column for _, column in stream_columns(dataset, f"{index}/terms", numbers))
        rows = list(_of_features(design, codings, stored))
    rows += _of_label(design, label)
    return _table(rows)


def withheld_levels(design: Design) -> pa.Table:
    """The same for the levels that only `exposure` names: a reference level, and those of trees."""
    assert design.encoding is not None
    rows: list[_Row] = []
    for coding in design.encoding["features"]:
        if coding["kind"] == "text":
            feature = coding["feature"]
            names = level_names(feature, coding["levels"], coding["pooled"])
            unfitted = names if design.terms_of[feature][0].coded else names[: coding["first"]]
            for name, share in zip(unfitted, coding["shares"], strict=False):
                if _has_many(coding) or round(share * design.train) < MIN_ROWS:
                    rows.append((feature, name, "all", _MANY if _has_many(coding) else _FEW))
    return _table(rows)


def _table(rows: list[_Row]) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def _has_many(coding: Mapping[str, Any]) -> bool:
    return bool(sum(level is not None for level in coding["levels"]) + coding.get("pooled", 0) > MAX_LEVELS)


def _of_features(
    design: Design, codings: Mapping[str, Mapping[str, Any]], numbers: Iterator[np.ndarray]
) -> Iterator[_Row]:
    found: dict[str, dict[Term, str]] = {}
    gaps: dict[str, _Gap] = {}
    for feature, terms in design.terms_of.items():
        if (coding := codings[feature])["kind"] == "text":
            found[feature] = dict(_of_levels(terms, coding, design))
            if None in coding["levels"]:
                place = coding["levels"].index(None)
                # Without a reference, the other levels' sum gives this one away.
                telling = [terms[place - 1]] if coding["first"] else terms
                gaps[feature] = _Gap(round(coding["shares"][place] * design.train), telling)
        else:
            columns, shape = [next(numbers) for _ in terms], 1 + len(coding.get("bends", ()))
            found[feature] = dict(_of_number(terms[:shape], terms[shape:], columns, design.train))
            if terms[shape:]:
                gaps[feature] = _Gap(int(columns[-1][: design.train].sum()), terms[shape:])
    for term in _of_absence(design, gaps):
        if found[term.feature].get(term, _COUNTS) == _COUNTS:
            found[term.feature][term] = _BLANKS
    for feature, terms in design.terms_of.items():
        for term, reason in found[feature].items():
            yield feature, term.name, "std_error" if reason == _COUNTS else "all", reason
            if term == terms[0] and feature in design.curves:
                yield feature, feature, "curve", reason


def _of_trees(design: Design, columns: Iterator[tuple[str, np.ndarray]]) -> Iterator[_Row]:
    """Their terms name no level and have no scale, so only a column's importance can tell of few rows."""
    for feature, (term, column) in zip(design.features, columns, strict=True):
        values = column[: design.train]
        if 0 < np.count_nonzero(values != _usual(values)) < MIN_ROWS:
            yield feature, term, "all", _FEW


def _of_absence(design: Design, gaps: Mapping[str, _Gap]) -> Iterator[Term]:
    """A party's indicators all mark the rows that it lacks, so only its own blanks tell them apart."""
    for party, absent in design.absent.items():
        own = [gaps[feature] for feature in design.parties[party] if feature in gaps]
        if absent and len(own) > 1 and any(0 < gap.rows - absent < MIN_ROWS for gap in own):
            yield from (term for gap in own for term in gap.terms)


def _of_label(design: Design, label: np.ndarray) -> Iterator[_Row]:
    """The coefficients of a rare class, or of a far label, point at the features of its rows."""
    if design.target == "number":
        distances = np.abs(label - _usual(label))
        if np.count_nonzero(distances) < MIN_ROWS or _is_dominated(distances):
            yield design.label, design.label, "label", _FAR_LABEL
        return
    rare = is_rare(label, len(design.classes) or 2)
    yield from ((design.label, name, "class", _RARE_CLASS) for name in compress(design.classes, rare))
    if rare[0] or rare[1:].all():  # Every class is measured against the first.
        yield design.label, design.label, "label", _RARE_CLASS


def _of_levels(terms: list[Term], coding: Mapping[str, Any], design: Design) -> list[_Finding]:
    counts = np.rint(np.array(coding["shares"]) * design.train)
    rare = counts < MIN_ROWS
    if _has_many(coding):
        return [(term, _MANY) for term in terms]
    if len(counts) <= coding["first"]:
        return [(term, _FEW) for term in terms]
    # Without a reference, the levels share the part of the intercept, and their sum can give one away.
    others = _REFERENCE if rare[: coding["first"] or None].any() else ""
    if not others and 0 < counts[rare].sum() < MIN_ROWS:
        others = _COUNTS
    reasons = [_FEW if few else others for few in rare[coding["first"] :]]
    return [(term, reason) for term, reason in zip(terms, reasons, strict=True) if reason]


def _of_number(
    shape: list[Term], missing: list[Term], columns: list[np.ndarray], train: int
) -> Iterator[_Finding]:
    """The terms are the value with any bends and, where a training row lacks it, an indicator of that."""
    values, present = columns[0], train
    if missing:
        values, present = values[columns[-1] == 0], train - int(columns[-1][:train].sum())
    distances = np.abs(values - _usual(values[:present]))
    if np.count_nonzero(distances[:present]) < MIN_ROWS:
        yield from ((term, _FEW) for term in shape)
    # A far value among the held-out rows shows in their loss.
    elif any(_is_dominated(distances[:rows]) for rows in {present, len(distances)}):
        yield from ((term, _FAR) for term in shape)
    if min(present, train - present) < MIN_ROWS:
        yield from ((term, _FEW) for term in missing)


def _usual(values: np.ndarray) -> float:
    """The value that nearly all rows have if there is one, and otherwise a middle one."""
    sample = np.sort(values[:: max(1, len(values) // 1000)])
    different, counts = np.unique(sample, return_counts=True)
    is_common = len(sample) - counts.max() < MIN_ROWS
    return float(different[counts.argmax()] if is_common else sample[len(sample) // 2])


def _is_dominated(distances: np.ndarray) -> bool:
    shares = distances / distances.max()
    far = shares[shares >= MAX_SHARE]
    return bool(len(far) < MIN_ROWS and far @ far > MAX_SHARE * (shares @ shares))
