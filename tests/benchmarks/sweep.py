"""A sweep from command to report against a plain script, and a rerun against an empty Snakefile."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from plain_sweep import KS, PASSES, REPLICATES, ROWS
from ruamel.yaml import YAML

HERE = Path(__file__).resolve().parent
STUDY = {
    "data": {"kind": "hard", "k": 8, "rows": ROWS},
    "network": {"kind": "path", "passes": PASSES},
    "replicates": REPLICATES,
    "sweep": {"data.k": KS},
}


def seconds(folder, *arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as scratch:
        plain, ours, empty = (Path(scratch) / name for name in ("plain", "netagg", "empty"))
        for folder in (plain, ours, empty):
            folder.mkdir()
        script = seconds(plain, HERE / "plain_sweep.py", plain)
        expected = pd.read_parquet(plain / "agents.parquet")
        shutil.rmtree(plain)
        os.sync()

        YAML().dump({"studies": {"sweep": STUDY}}, ours / "config.yaml")
        run = ["-m", "netagg", "run", "config.yaml"]
        workflow = seconds(ours, *run)
        agents = pd.read_parquet(ours / "results/studies/sweep/agents.parquet")
        for column in ("train_loss", "population_excess"):
            np.testing.assert_allclose(agents[column], expected[column], rtol=0, atol=1e-8)
        print(
            f"{len(agents):,} agents on {ROWS:,} rows: plain script {script:.0f} s, netagg {workflow:.1f} "
            f"s, {script / workflow:.1f}x"
        )

        os.sync()
        (empty / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
        snakemake = ["-m", "snakemake", "--cores", "all"]
        reruns = {
            "an empty Snakefile": (empty, *snakemake),
            "snakemake": (
                ours,
                *snakemake,
                "--snakefile",
                HERE.parents[1] / "Snakefile",
                "--configfile",
                "config.yaml",
            ),
            "netagg run": (ours, *run),
        }
        times = np.median([[seconds(*command) for command in reruns.values()] for _ in range(7)], axis=0)
        for name, taken in zip(reruns, times, strict=True):
            print(f"Nothing to do, {name}: {taken:.2f} s, {taken / times[0]:.2f}x")


if __name__ == "__main__":
    main()
