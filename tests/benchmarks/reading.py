"""Processor time and peak memory of reading and joining parties' files, against pandas' read_csv and merge.

Run as `python tests/benchmarks/reading.py [large]`. Each side has a process of its own. pandas is told the
delimiter, the decimal mark, the categories and the dates with their format, and checks nothing.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import reduce
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from netagg.config.table import TableData
from netagg.data.table import load_table


class Case(NamedTuple):
    rows: int
    untidy: bool = False
    """With semicolons, decimal commas, gaps, days before months and Windows' line ends."""
    text_ids: bool = False
    mixed: bool = False
    """With whole numbers, texts and dates in half of the columns. Otherwise one is text."""
    parties: int = 5


CASES = [Case(100_000, *choices) for choices in product([False, True], repeat=3)]
CASES += [Case(10_000, parties=2)]
LARGE = [Case(1_000_000, untidy, parties=10) for untidy in (False, True)]
LARGE += [Case(1_000_000, text_ids=True, mixed=True, parties=2)]


def column(rng, kind, case):
    if kind == "text":
        levels = rng.choice([4, 30, 300])
        return pa.array([f"Town of {at}" for at in range(levels)]).take(rng.integers(levels, size=case.rows))
    if kind == "date":
        days = pd.date_range("2015-01-01", periods=3650).strftime("%d.%m.%Y" if case.untidy else "%Y-%m-%d")
        return pa.array(list(days)).take(rng.integers(len(days), size=case.rows))
    values = rng.integers(90, size=case.rows) if kind == "count" else rng.normal(0, 100, case.rows).round(4)
    if not case.untidy:
        return values
    text = pc.replace_substring(pa.array(values).cast(pa.string()), ".", ",")
    return pc.if_else(rng.random(case.rows) < 0.02, "n/a", text)


def kinds(case):
    """Of a file's 20 columns, by name."""
    others = ["text"] * 4 + ["date"] * 2 + ["count"] * 4 if case.mixed else ["text"]
    return {f"x{at}": kind for at, kind in enumerate(others + ["real"] * (20 - len(others)))}


def write_files(folder, case):
    """Each party's file has the rows in another order."""
    rng = np.random.default_rng(0)
    ids = rng.choice(10**9, case.rows, replace=False)
    ids = pa.array([f"C-{number:09}" for number in ids] if case.text_ids else ids)
    for party in range(case.parties):
        table = {"id": ids.take(rng.permutation(case.rows))}
        table |= {name: column(rng, kind, case) for name, kind in kinds(case).items()}
        if party == 0:
            table["y"] = rng.integers(2, size=case.rows)
        layout = {"delimiter": ";", "eol": "\r\n"} if case.untidy else {}
        csv.write_csv(
            pa.table(table), folder / f"p{party}.csv", csv.WriteOptions(quoting_style="none", **layout)
        )


def with_netagg(files, _):
    settings = TableData(kind="table", path={file.stem: file for file in files}, id="id", label="y")
    return len(load_table(settings).label)


def with_pandas(files, case):
    options = {"sep": ";", "decimal": ","} if case.untidy else {}
    options["parse_dates"] = [name for name, kind in kinds(case).items() if kind == "date"]
    options["date_format"] = "%d.%m.%Y" if case.untidy else "%Y-%m-%d"
    options["dtype"] = {name: "category" for name, kind in kinds(case).items() if kind == "text"}
    frames = (pd.read_csv(file, index_col="id", **options).add_prefix(file.stem) for file in files)
    # This is faster than pd.concat, and needs half its memory, though pandas warns of fragments.
    warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
    return len(reduce(lambda left, right: left.merge(right, on="id"), frames))


def measure(read, files, case):
    """The first call of a process, which may load code, and the second. Memory is the first one's peak."""
    times, peaks = [], []
    for _ in range(2):
        start = time.process_time()
        assert read(files, case) == case.rows
        times.append(time.process_time() - start)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return *times, peaks[0]


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    print(
        "| Files | Ids | Columns | Rows | netagg s | pandas s | Ratio | First call | netagg MB | pandas MB |"
    )
    print("|---" * 10 + "|")
    for case in LARGE if "large" in sys.argv else CASES:
        with tempfile.TemporaryDirectory() as name:
            apart(write_files, Path(name), case)
            files = sorted(Path(name).iterdir())
            ours, theirs = (apart(measure, read, files, case) for read in (with_netagg, with_pandas))
        print(
            f"| {case.parties} {'untidy' if case.untidy else 'clean'} "
            f"| {'text' if case.text_ids else 'numbers'} "
            f"| {'mixed' if case.mixed else 'numbers'} | {case.rows:,} | {ours[1]:.2f} | {theirs[1]:.2f} "
            f"| {theirs[1] / ours[1]:.2f} | {theirs[0] / ours[0]:.2f} | {ours[2]:,.0f} | {theirs[2]:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
