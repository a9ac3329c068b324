"""Processor time and peak memory of reading and joining parties' files, against pandas' read_csv and merge.

Run as `python tests/benchmarks/reading.py`. Each measurement has a process of its own. pandas is told the
delimiter and the decimal mark, and checks nothing.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from netagg.config.table import TableData
from netagg.data.table import load_table


def write_files(folder, rows, parties, columns, untidy):
    """Shuffled files of numbers, with one text column each. Untidy ones have decimal commas and gaps."""
    rng = np.random.default_rng(0)
    for party in range(parties):
        table = {"id": pc.utf8_lpad(pa.array(rng.permutation(rows)).cast(pa.string()), 9, "0")}
        table["region"] = pa.array(["north", "south", "east", "west"]).take(rng.integers(4, size=rows))
        for column in range(columns - 1):
            values = pa.array(rng.normal(0, 100, rows).round(4))
            if untidy:
                values = pc.replace_substring(values.cast(pa.string()), ".", ",")
                values = pc.if_else(rng.random(rows) < 0.02, "n/a", values)
            table[f"x{column}"] = values
        if party == 0:
            table["y"] = rng.integers(2, size=rows)
        options = csv.WriteOptions(delimiter=";" if untidy else ",", quoting_style="none")
        csv.write_csv(pa.table(table), folder / f"p{party}.csv", options)


def with_netagg(files, untidy):
    settings = TableData(kind="table", path={file.stem: file for file in files}, id="id", label="y")
    return len(load_table(settings).features)


def with_pandas(files, untidy):
    options = {"sep": ";", "decimal": ","} if untidy else {}
    frames = (
        pd.read_csv(file, dtype={"id": str}, index_col="id", **options).add_prefix(file.stem)
        for file in files
    )
    # This is faster than pd.concat, and needs half its memory, though pandas warns of fragments.
    warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
    return len(reduce(lambda left, right: left.merge(right, on="id"), frames))


def measure(read, files, untidy):
    start = time.process_time()
    rows = read(files, untidy)
    return rows, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--parties", type=int, default=10)
    parser.add_argument("--columns", type=int, default=20, help="columns in each party's file")
    given = parser.parse_args()
    print("| Files | Rows | MB on disk | netagg s | pandas s | Ratio | netagg peak MB | pandas peak MB |")
    print("|---|---|---|---|---|---|---|---|")
    for untidy in (False, True):
        for rows in given.rows:
            with tempfile.TemporaryDirectory() as name:
                apart(write_files, Path(name), rows, given.parties, given.columns, untidy)
                files = sorted(Path(name).iterdir())
                size = sum(file.stat().st_size for file in files) / 1e6
                ours, theirs = (apart(measure, read, files, untidy) for read in (with_netagg, with_pandas))
            assert ours[0] == theirs[0] == rows
            print(
                f"| {'untidy' if untidy else 'clean'} | {rows:,} | {size:,.0f} | {ours[1]:.1f} "
                f"| {theirs[1]:.1f} | {theirs[1] / ours[1]:.2f} | {ours[2]:,.0f} | {theirs[2]:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
