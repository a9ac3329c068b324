"""The one rule on which terms the report, figures and an export withhold. docs/sharing.md gives reasons."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from netagg.config.fit import Quantity
from netagg.data.design import Design
from netagg.data.terms import INTERCEPT, Term
from netagg.store.artefact import Artefact
from netagg.store.parquet import stream_columns

MIN_ROWS = 10
MAX_LEVELS = 50
MAX_SHARE = 0.9
"""Of a column's sum of squares, what its furthest value may hold before the scale gives that value away."""

_FEW = f"it rests on fewer than {MIN_ROWS} training rows"
_REFERENCE = f"it is measured against a level with fewer than {MIN_ROWS} training rows"
_MANY = f"the column has more than {MAX_LEVELS} levels"
_FAR = f"a far value in fewer than {MIN_ROWS} rows sets the column's scale"
_COUNTS = "it would help to count the rows of a withheld level"
_SCHEMA = pa.schema((name, pa.string()) for name in ("feature", "term", "part", "reason"))

_Finding = tuple[Term, str]


def withheld_terms(dataset: Artefact, index: int) -> pa.Table:
    """Each term of a stored table of which a `part` is withheld: `all`, or its `std_error`."""
    design = Design.read(dataset, index)
    assert design.encoding is not None
    levels = {entry["feature"]: entry for entry in design.encoding["features"] if entry["kind"] == "text"}
    numbers = [term.name for term in design.terms if term.feature not in levels]
    stored = (column for _, column in stream_columns(dataset, f"{index}/terms", numbers))
    found: list[_Finding] = []
    for feature, terms in design.terms_of.items():
        if feature in levels:
            found += _of_levels(terms, levels[feature], design)
        else:
            found += _of_number(terms, [next(stored) for _ in terms], design.train)
    rows = [
        (term.feature, term.name, "std_error" if reason == _COUNTS else "all", reason)
        for term, reason in found
    ]
    return pa.Table.from_pylist([dict(zip(_SCHEMA.names, row, strict=True)) for row in rows], _SCHEMA)


def _of_levels(terms: list[Term], coding: Mapping[str, Any], design: Design) -> list[_Finding]:
    counts = np.rint(np.array(coding["shares"]) * design.train)
    rare = counts < MIN_ROWS
    if sum(level is not None for level in coding["levels"]) > MAX_LEVELS:
        return [(term, _MANY) for term in terms]
    if len(counts) <= coding["first"]:
        return [(term, _FEW) for term in terms]
    # Without a reference, the levels share the part of the intercept, and their sum can give one away.
    others = _REFERENCE if rare[: coding["first"] or None].any() else ""
    if not others and 0 < counts[rare].sum() < MIN_ROWS:
        others = _COUNTS
    reasons = [_FEW if few else others for few in rare[coding["first"] :]]
    return [(term, reason) for term, reason in zip(terms, reasons, strict=True) if reason]


def _of_number(terms: list[Term], columns: list[np.ndarray], train: int) -> Iterator[_Finding]:
    """The terms are the value and, where a training row lacks it, an indicator of that."""
    values, present = columns[0], train
    if len(terms) > 1:
        values, present = values[columns[1] == 0], train - int(columns[1][:train].sum())
    distances = np.abs(values - _usual(values[:present]))
    if np.count_nonzero(distances[:present]) < MIN_ROWS:
        yield terms[0], _FEW
    # A far value among the held-out rows shows in their loss.
    elif any(_is_dominated(distances[:rows]) for rows in {present, len(distances)}):
        yield terms[0], _FAR
    if len(terms) > 1 and min(present, train - present) < MIN_ROWS:
        yield terms[1], _FEW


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


def shareable(tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """Those of a study's tables that hold anything withheld, without it."""
    if not len(tables.get("withheld", ())):
        return {}
    features: dict[tuple[int, int], dict[str, str]] = {}
    errors: dict[tuple[int, int], set[str]] = {}
    listed = []
    for row in tables["withheld"].to_pylist():
        run = row["case"], row["replicate"]
        if row["part"] == "all":
            features.setdefault(run, {})[row["term"]] = row["feature"]
            row["term"] = _placeholder(row["feature"])
        else:
            errors.setdefault(run, set()).add(row["term"])
        listed.append(tuple(row.items()))
    # Sorted, since the order of the levels would hint at their names.
    rows = sorted(
        map(dict, set(listed)), key=lambda row: [row[key] for key in ("case", "replicate", *_SCHEMA.names)]
    )
    return {"withheld": pa.Table.from_pylist(rows, tables["withheld"].schema)} | {
        name: _without(tables[name], numbers, features, errors)
        for name, numbers in (("coefficients", ["estimate", "std_error"]), ("usage", ["coefficient"]))
        if name in tables
    }


def _placeholder(feature: str) -> str:
    return f"{feature} (withheld)"


def _without(
    table: pa.Table,
    numbers: Sequence[str],
    features: Mapping[tuple[int, int], Mapping[str, str]],
    errors: Mapping[tuple[int, int], set[str]],
) -> pa.Table:
    """An agent's withheld terms become one empty row for each feature, after its other rows.

    Its intercept is emptied too, and so is what it sends if that is made of withheld terms alone.
    """
    keys = zip(*(table[key].to_pylist() for key in ("case", "replicate", "agent")), strict=True)
    terms = table["term"].to_pylist()
    kept: list[int] = []
    empty, no_error = np.zeros((2, len(table)), bool)
    messages: set[tuple[int, int, str]] = set()
    for (case, replicate, agent), group in groupby(enumerate(keys), key=lambda row: row[1]):
        rows, hidden = [row for row, _ in group], features.get((case, replicate), {})
        if not hidden:
            kept += rows
            continue
        inputs = [row for row in rows if terms[row] != INTERCEPT]
        gone = {row for row in inputs if terms[row] in hidden or (case, replicate, terms[row]) in messages}
        if gone and len(gone) == len(inputs):
            messages |= {(case, replicate, f"{kind}({agent})") for kind in get_args(Quantity)}
        for row in rows:
            empty[row] = row in gone or (bool(gone) and terms[row] == INTERCEPT)
            no_error[row] = terms[row] in errors.get((case, replicate), ())
        placeholders = {hidden[terms[row]]: row for row in rows if terms[row] in hidden}
        kept += [row for row in rows if terms[row] not in hidden] + list(placeholders.values())
        for feature, row in placeholders.items():
            terms[row] = _placeholder(feature)
    columns = {"term": pa.array([terms[row] for row in kept], table["term"].type)}
    for name in numbers:
        blank = empty | no_error if name == "std_error" else empty
        columns[name] = pa.array(np.where(blank, np.nan, table[name].to_numpy())[kept], from_pandas=True)
    table = table.take(kept)
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})
