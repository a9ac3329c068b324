"""Time and peak memory at scale, with each job's peak beside what its rule asks for. Linux only.

By default, only how time grows with many small runs. Give `large` for all, or parts of the cases' names.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv
from ruamel.yaml import YAML
from sweep import seconds

from netagg.pipeline.submissions import megabytes
from netagg.store.job import Job


def hard(k, rows, depth, **more):
    return lambda _: (
        {"data": {"kind": "hard", "k": k, "rows": rows}, "network": {"kind": "path", "depth": depth}} | more
    )


def parties(rows, count=10, width=20):
    def write(folder):
        rng, logit, files = np.random.default_rng(0), np.zeros(rows), {}
        shared = rng.standard_normal(rows)
        for party in range(count):
            values = (rng.standard_normal((width, rows)) + 0.5 * shared).round(4)
            logit += rng.normal(0, 0.1, width) @ values
            columns = {"id": np.arange(rows)} | {f"x{j}": column for j, column in enumerate(values)}
            if party == count - 1:
                columns["y"] = (rng.logistic(size=rows) < logit).astype(int)
            files[f"p{party}"] = f"p{party}.csv"
            csv.write_csv(pa.table(columns).take(rng.permutation(rows)), folder / f"p{party}.csv")
        return {
            "data": {"kind": "table", "path": files, "id": "id", "label": "y"},
            "network": {"kind": "path", "passes": 4},
        }

    return write


def model(rows, fit, width=10, levels=0, classes=2):
    """Two parties. Each may have a text column too."""

    def write(folder):
        study, rng = parties(rows, 2, width)(folder), np.random.default_rng(1)
        for file in study["data"]["path"].values():
            table = pd.read_csv(folder / file)
            if levels:
                table["town"] = [f"town {code}" for code in rng.integers(levels, size=rows)]
            if classes > 2 and "y" in table:
                table["y"] = pd.qcut(table["x0"] + rng.normal(size=rows), classes, labels=False)
                study["data"]["target"] = "classes"
            table.to_csv(folder / file, index=False)
        return study | {"fit": fit, "network": {"kind": "path", "passes": 2, "memory": True}}

    return write


AUTO = {"penalty": "auto"}
CASES = {
    "model: `auto`, 500,000 rows, 20 columns": model(500_000, AUTO),
    "model: `auto`, 100,000 rows, two texts of 800 levels": model(100_000, AUTO, levels=800),
    "model: `auto`, 50,000 rows, 10 classes": model(50_000, AUTO, classes=10),
    "model: additive, 100,000 rows, 20 columns": model(100_000, {"model": "additive"}),
    "model: trees, 200,000 rows, 20 columns": model(200_000, {"model": "trees"}),
    "model: the prior, 100 rows, 4,000 columns": model(100, {}, width=2_000),
    **{
        f"path of {depth:,} agents, 10,000 rows": hard(128, 10_000, depth)
        for depth in (10_000, 20_000, 40_000)
    },
    "10,000,000 rows, 16 features, 64 agents": hard(16, 10_000_000, 64),
    "250,000 rows, 200 columns, 10 parties": parties(250_000),
    "1,000,000 rows, 200 columns, 10 parties": parties(1_000_000),
    "1,000 small runs": hard(
        4, 5_000, 64, replicates=20, sweep={"data.k": list(range(2, 12)), "network.parents": [1, 2, 3, 4, 5]}
    ),
    "exact, k = 256, depth 65,536": hard(256, "infinite", 65_536),
}


ONE_THREAD = [f"{rule}=1" for rule in ("generate", "table", "pooled", "stage", "compare", "summarise")]
"""As on a cluster."""


def watch(process):
    """Each job's peak resident memory in MB, and its seconds."""
    peaks, spans = {}, {}
    while process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error, OSError, IndexError, TypeError):
                    if (words := child.cmdline())[2].endswith("pipeline/launch.py"):
                        ref, status = words[3], Path(f"/proc/{child.pid}/status").read_text()
                        peaks[ref] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
                        spans.setdefault(ref, [time.perf_counter()] * 2)[1] = time.perf_counter()
        time.sleep(0.05)
    return peaks, {ref: end - start for ref, (start, end) in spans.items()}


def measure(name, study, details):
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as output:
        folder = Path(scratch)
        YAML().dump({"studies": {"s": study(folder)}}, folder / "config.yaml")
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "netagg", "run", "config.yaml", "--set-threads", *ONE_THREAD],
            cwd=folder,
            env=os.environ | {"NETAGG_SERVER": "off"},  # Each job in a process of its own, as on a cluster.
            stdout=output,
            stderr=output,
        )
        peaks, spans = watch(process)
        taken = time.perf_counter() - start
        output.seek(0)
        assert process.returncode == 0, output.read()
        specs = (folder / "results/.work/jobs").glob("*/*.json")
        jobs = {job.ref: job for job in (Job.from_json(json.loads(spec.read_text())) for spec in specs)}
        shares = {ref: peak / megabytes(jobs[ref]) for ref, peak in peaks.items()}
        fitting = max(peak for ref, peak in peaks.items() if jobs[ref].rule in ("stage", "exact"))
        print(
            f"| {name} | {taken:.0f} s | {len(jobs)} | {fitting:,.0f} MB | {max(peaks.values()):,.0f} MB | "
            f"{max(shares.values()):.0%} | {(folder / 'results/report.html').stat().st_size / 1e6:.1f} MB |",
            flush=True,
        )
        for ref in peaks if details else []:
            job = jobs[ref]
            print(
                f"    {job.rule}: {spans[ref]:.1f} s (estimate {job.cost.seconds:.1f}), {peaks[ref]:,.0f} "
                f"of {megabytes(job):,} MB"
            )


def small_runs(*counts):
    print("| Runs of 16 agents on 1,000 rows, each a case of its own | Seconds | Milliseconds a run |")
    print("|---|---|---|")
    for count in counts:
        sweep = {"data.k": list(range(2, 12)), "data.rows": list(range(1_000, 1_000 + count // 10))}
        with tempfile.TemporaryDirectory() as folder:
            study = hard(4, 1_000, 16, sweep=sweep)(folder)
            YAML().dump({"studies": {"s": study}}, Path(folder, "config.yaml"))
            taken = seconds(folder, "-m", "netagg", "run")
        print(f"| {count:,} | {taken:.1f} | {1000 * taken / count:.0f} |", flush=True)
    print()


def main(*words):
    if words in ((), ("large",)):
        small_runs(250, 1_000, *[10_000] * len(words))
    if not words:
        return
    print(
        "| Case | Time | Jobs | Peak of a fitting job | Peak of any job | Largest share of a request | "
        "Report |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, study in CASES.items():
        if any(word in (name + " large") for word in words):
            measure(name, study, details="large" not in words)


if __name__ == "__main__":
    main(*sys.argv[1:])
