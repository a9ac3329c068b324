"""Real parties beside the rehearsal of the same agreement, each through its own commands."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sweep import seconds

PARTIES = ("a", "b", "c")
CASES = {"1,000,000 rows, the same ids": (1_000_000, 0), "50,000 rows, 94% in common": (50_000, 1_000)}


def write(folder, rows, lacking):
    rng, logit = np.random.default_rng(0), np.zeros(rows)
    shared = rng.standard_normal(rows)
    for place, party in enumerate(PARTIES):
        values = (rng.standard_normal((20, rows)) + 0.5 * shared).round(4)
        logit += rng.normal(0, 0.1, 20) @ values
        columns = {"id": np.arange(rows)} | {f"x{j}": column for j, column in enumerate(values)}
        if party == PARTIES[-1]:
            columns["y"] = (rng.logistic(size=rows) < logit).astype(int)
        kept = np.delete(np.arange(rows), np.s_[place * lacking : (place + 1) * lacking])
        csv.write_csv(pa.table(columns).take(rng.permutation(kept)), folder / f"{party}.csv")
    seconds(folder, "-m", "netagg", "init", "--party", *PARTIES, "--label", "y")


def real(folder, command, name, *options):
    """Seconds until all have finished. Without --wait, they are called in turn."""

    def start(party):
        given = ["--as", party, "--data", f"{party}.csv", "--exchange", f"{name}-exchange", "--results", name]
        words = [sys.executable, "-m", "netagg", "party", command, "config.yaml", *given, *options]
        return subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    begun, waiting = time.perf_counter(), PARTIES
    while waiting:
        processes = map(start, waiting)
        statuses = [each.wait() for each in (list(processes) if "--wait" in options else processes)]
        assert set(statuses) <= {0, 75}
        waiting = [party for party, status in zip(waiting, statuses, strict=True) if status]
    return time.perf_counter() - begun


if __name__ == "__main__":
    print("| Case | `run` | `party run --wait` | Called in turn | `predict` | `party predict` | Difference |")
    print("|---|---|---|---|---|---|---|")
    for case, size in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            write(folder := Path(scratch), *size)
            files = [f"--data={party}={party}.csv" for party in PARTIES]
            times = [
                seconds(folder, "-m", "netagg", "run", "config.yaml"),
                real(folder, "run", "together", "--wait"),
                real(folder, "run", "in-turn"),
                seconds(folder, "-m", "netagg", "predict", "joint", *files, "--out", "rehearsed.parquet"),
                real(folder, "predict", "together", "--wait", "--out", "real.parquet"),
            ]
            both = [
                pd.read_parquet(folder / f"{name}.parquet").set_index("row") for name in ("rehearsed", "real")
            ]
            difference = (both[0]["logit"] - both[1]["logit"]).abs().max(skipna=False)
            print(
                f"| {case} | {' | '.join(f'{taken:.1f}' for taken in times)} | {difference:.0e} |", flush=True
            )
