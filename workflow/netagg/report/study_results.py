"""A study's result tables, joined over its batches."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.files.spreadsheet import MAX_ROWS, csv_bytes
from netagg.store.artefact import Artefact, Draft
from netagg.store.parquet import concatenate, read_table, write_table
from netagg.words import as_yaml


def _swept_column(values: list[Any]) -> pa.Array:
    """Numbers, truth values and words keep their type. Blocks, lists and mixtures become text."""
    kinds = {type(value) for value in values if value is not None}
    if kinds and (kinds <= {int, float} or kinds in ({bool}, {str})):
        return pa.array(values)
    return pa.array([None if value is None else as_yaml(value, str) for value in values], pa.string())


def gather_tables(
    sources: Sequence[Artefact],
    runs: Sequence[Sequence[Mapping[str, int]]],
    cases: Sequence[Mapping[str, Any]],
) -> dict[str, pa.Table]:
    """Each table in the order of cases and replicates, with those and the swept keys in place of `run`."""
    parts: dict[str, list[pa.Table]] = {}
    for source, keys in zip(sources, runs, strict=True):
        for file in source.files:
            if file.endswith(".parquet") and "/" not in file:
                table = read_table(source, file)
                for place, key in enumerate(keys[0], start=1):
                    column = pa.array([run[key] for run in keys]).take(table["run"])
                    table = table.add_column(place, key, column)
                parts.setdefault(file.removesuffix(".parquet"), []).append(table.drop_columns("run"))
    tables = {}
    for name, pieces in sorted(parts.items()):
        table, order = concatenate(pieces), list(runs[0][0])
        table = table.take(np.lexsort([table[key].to_numpy() for key in reversed(order)]))
        for place, key in enumerate(cases[0]["swept"], start=len(order)):
            column = _swept_column([case["swept"][key] for case in cases]).take(table["case"])
            table = table.add_column(place, f"sweep.{key}" if key in table.column_names else key, column)
        tables[name] = table
    return tables


def publish_table(out: Draft, name: str, table: pa.Table) -> None:
    """As Parquet, and as CSV if a spreadsheet can hold it."""
    write_table(out, f"published/{name}.parquet", table)
    if len(table) <= MAX_ROWS:
        out.path(f"published/{name}.csv").write_bytes(csv_bytes(table))


class StudyResults:
    """`results["agents"]` is a table as a DataFrame. `cases[i]` has the `swept` values and all `settings`."""

    def __init__(self, name: str, cases: Sequence[Mapping[str, Any]], tables: Mapping[str, pa.Table]) -> None:
        self.name, self.cases, self._tables = name, cases, tables
        self._frames: dict[str, pd.DataFrame] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._tables

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            self._frames[name] = self._tables[name].to_pandas()
        return self._frames[name]

    @cached_property
    def labels(self) -> list[str]:
        """Each case in a few words, such as `k = 8, silence off`. The only case of a study has none."""
        labels = [self.describe(case["swept"]) for case in self.cases]
        if len(set(labels)) == len(labels):
            return labels
        return [f"case {index}: {label}" for index, label in enumerate(labels)]

    def describe(self, swept: Mapping[str, Any]) -> str:
        endings = [key.rpartition(".")[2] for key in self.cases[0]["swept"]]
        words = []
        for key, value in swept.items():
            ending = key.rpartition(".")[2]
            name = ending if endings.count(ending) == 1 and ending not in ("path", "name") else key
            if isinstance(value, dict) and "kind" in value:
                rest = ", ".join(
                    f"{inner} {as_yaml(item, str):.30}" for inner, item in value.items() if inner != "kind"
                )
                words.append(f"{value['kind']} ({rest})" if rest else value["kind"])
            elif ending == "kind":
                words.append(f"{as_yaml(value, str)} {key.rpartition('.')[0]}")
            else:
                words.append(f"{name} off" if value is None else f"{name} = {as_yaml(value, str):.60}")
        return ", ".join(words)


class Case:
    """One case of a study. `case["agents"]` has its own rows of that table."""

    def __init__(self, results: StudyResults, index: int) -> None:
        self.results, self.index, self.label = results, index, results.labels[index]
        self.swept, self.settings = results.cases[index]["swept"], results.cases[index]["settings"]

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self.results[name]
        start, stop = table["case"].searchsorted([self.index, self.index + 1])
        return table.iloc[start:stop]
