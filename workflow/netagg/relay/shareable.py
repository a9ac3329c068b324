"""A study's tables without what `withholding` has found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import get_args

import numpy as np
import pyarrow as pa

from netagg.config.fit import Quantity
from netagg.data.terms import INTERCEPT
from netagg.relay.withholding import SCHEMA

TABLES = ("coefficients", "usage", "curves")
"""Those that can hold anything withheld."""
_WITHHELD = "(withheld)"


@dataclass
class _Hidden:
    """What one run withholds."""

    features: dict[str, str] = field(default_factory=dict)
    """By term."""
    names: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By part, the terms, classes or features."""


_Runs = defaultdict[tuple[int, int], _Hidden]


def shareable(tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """Those of a study's tables that hold anything withheld, without it."""
    if not len(tables.get("withheld", ())):
        return {}
    runs, listed = _Runs(_Hidden), []
    for row in tables["withheld"].to_pylist():
        hidden = runs[row["case"], row["replicate"]]
        hidden.names[row["part"]].add(row["term"])
        if row["part"] == "all":
            hidden.features[row["term"]] = row["feature"]
        if row["part"] in ("all", "class"):
            row["term"] = f"{row['feature']} {_WITHHELD}"
        listed.append(tuple(row.items()))
    # Sorted, since the order of the levels would hint at their names.
    rows = sorted(
        map(dict, set(listed)), key=lambda row: [row[key] for key in ("case", "replicate", *SCHEMA.names)]
    )
    shared = {"withheld": pa.Table.from_pylist(rows, tables["withheld"].schema)}
    for name, numbers in (("coefficients", ["estimate", "std_error"]), ("usage", ["coefficient"])):
        if name in tables:
            shared[name] = _without_terms(tables[name], numbers, runs)
    if "curves" in tables:
        shown = [
            not (names["label"] or feature in names["curve"] or name in names["class"])
            for case, replicate, name, feature in _keys(tables["curves"], "feature")
            for names in [runs[case, replicate].names]
        ]
        shared["curves"] = tables["curves"].filter(pa.array(shown, pa.bool_()))
    return shared


def _keys(table: pa.Table, last: str) -> list[tuple[int, int, str, str]]:
    """Each row's case, replicate, class if there are classes, and `last` column."""
    columns = [
        table[key].to_pylist() if key in table.column_names else [None] * len(table)
        for key in ("case", "replicate", "class", last)
    ]
    return list(zip(*columns, strict=True))


def _without_terms(table: pa.Table, numbers: Sequence[str], runs: _Runs) -> pa.Table:
    """An agent's withheld terms become one empty row for each feature and class, after its other rows.

    Its intercept is emptied too, and so is what it sends if that is made of withheld terms alone.
    """
    keys, terms = _keys(table, "agent"), table["term"].to_pylist()
    classes = [name for _, _, name, _ in keys]
    kept: list[int] = []
    empty, no_error = np.zeros((2, len(table)), bool)
    messages: dict[tuple[int, int, str], str] = {}  # Those that are withheld, and how each is shown.
    for (case, replicate, name, agent), group in groupby(range(len(table)), key=keys.__getitem__):
        rows, hidden = list(group), runs[case, replicate]
        is_rare = name in hidden.names["class"]
        shown = _WITHHELD if is_rare else name
        inputs = [row for row in rows if terms[row] != INTERCEPT]
        gone = {
            row
            for row in inputs
            if terms[row] in hidden.features or (case, replicate, terms[row]) in messages
        }
        if is_rare or (gone and len(gone) == len(inputs)):
            for kind in get_args(Quantity):
                messages[case, replicate, _message(kind, agent, name)] = _message(kind, agent, shown)
        placeholders = {hidden.features[terms[row]]: row for row in rows if terms[row] in hidden.features}
        kept += [row for row in rows if terms[row] not in hidden.features] + list(placeholders.values())
        for row in rows:
            empty[row] = row in gone or (bool(gone) and terms[row] == INTERCEPT)
            no_error[row] = terms[row] in hidden.names["std_error"]
            terms[row], classes[row] = messages.get((case, replicate, terms[row]), terms[row]), shown
        empty[rows] |= is_rare or bool(hidden.names["label"])
        for feature, row in placeholders.items():
            terms[row] = f"{feature} {_WITHHELD}"
    columns = {
        key: pa.array([values[row] for row in kept], table[key].type)
        for key, values in (("term", terms), ("class", classes))
        if key in table.column_names
    }
    for key in numbers:
        blank = empty | no_error if key == "std_error" else empty
        columns[key] = pa.array(np.where(blank, np.nan, table[key].to_numpy())[kept], from_pandas=True)
    table = table.take(pa.array(kept, pa.int64()))
    return pa.table({key: columns.get(key, table[key]) for key in table.column_names})


def _message(kind: str, agent: str, name: str | None) -> str:
    return f"{kind}({agent})" if name is None else f"{kind}({agent}[{name}])"
