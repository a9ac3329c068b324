"""A study's tables without what `withholding` has found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import get_args

import numpy as np
import pyarrow as pa

from netagg.config.fit import Quantity
from netagg.data.terms import INTERCEPT, WITHHELD
from netagg.relay.withholding import SCHEMA

TABLES = ("coefficients", "usage", "curves", "effects", "importance", "confusion", "exposure")
"""Those that can hold anything withheld."""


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
            row["term"] = f"{row['feature']} {WITHHELD}"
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
    if "exposure" in tables:
        shared["exposure"] = _without_names(tables["exposure"], runs)
    if "effects" in tables:
        shared["effects"] = _without_effects(tables["effects"], runs)
    if "importance" in tables:
        shared["importance"] = _without_importance(tables["importance"], runs)
    if "confusion" in tables:
        pairs = zip(
            _keys(tables["confusion"], "actual"), tables["confusion"]["predicted"].to_pylist(), strict=True
        )
        shown = [
            runs[case, replicate].names["class"].isdisjoint([actual, predicted])
            for (case, replicate, _, actual), predicted in pairs
        ]
        shared["confusion"] = tables["confusion"].filter(pa.array(shown, pa.bool_()))
    return shared


def _without_effects(table: pa.Table, runs: _Runs) -> pa.Table:
    """As coefficients, with every row of a withheld curve among the withheld terms."""
    for (case, replicate, _, feature), term in zip(
        _keys(table, "feature"), table["term"].to_pylist(), strict=True
    ):
        if feature in runs[case, replicate].names["curve"]:
            runs[case, replicate].features[term] = feature
    numbers = [key for key in ("value", "estimate", "standardised") if key in table.column_names]
    return _without_terms(table, numbers, runs)


def _without_importance(table: pa.Table, runs: _Runs) -> pa.Table:
    """Empty for a column whose values are withheld, and not just some levels, and a party with only such."""
    # A term is named as its column is, but for the underscores that keep it apart from other names.
    whole = {
        (*run, feature)
        for run, hidden in runs.items()
        for term, feature in hidden.features.items()
        if term.rstrip("_") == feature.rstrip("_")
    }
    keys = [(case, replicate, feature) for case, replicate, _, feature in _keys(table, "feature")]
    parties = [(case, replicate, party) for case, replicate, _, party in _keys(table, "party")]
    held = defaultdict(list)
    for key, party in zip(keys, parties, strict=True):
        if key[2] is not None:
            held[party].append(key in whole)
    empty = [
        bool(runs[key[:2]].names["label"]) or (set(held[party]) == {True} if key[2] is None else key in whole)
        for key, party in zip(keys, parties, strict=True)
    ]
    blanked = {
        key: pa.array(np.where(empty, np.nan, table[key].to_numpy()), from_pandas=True)
        for key in ("importance", "importance_low", "importance_high")
    }
    return pa.table({key: blanked.get(key, table[key]) for key in table.column_names})


def _without_names(exposure: pa.Table, runs: _Runs) -> pa.Table:
    """Of a feature's withheld terms only the most exposed stays, with no name, after all other rows."""
    keys = ["case", "replicate", "round", "party", "receiver", "feature"]
    *columns, terms = (exposure[key].to_pylist() for key in (*keys, "term"))
    shares, shown = np.nan_to_num(exposure["r2"].to_numpy(), nan=-1.0), []
    worst: dict[tuple[object, ...], int] = {}
    for row, key in enumerate(zip(*columns, strict=True)):
        if terms[row] not in runs[key[:2]].features:
            shown.append(row)
        elif key not in worst or shares[row] > shares[worst[key]]:
            worst[key], terms[row] = row, f"{key[-1]} {WITHHELD}"
    named = exposure.set_column(exposure.column_names.index("term"), "term", pa.array(terms))
    return named.take([*shown, *worst.values()]).sort_by([(key, "ascending") for key in keys[:3]])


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
        shown = WITHHELD if is_rare else name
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
            terms[row] = f"{feature} {WITHHELD}"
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
