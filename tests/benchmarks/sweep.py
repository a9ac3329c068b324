"""A sweep from command to report against a plain script."""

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
        plain, ours = Path(scratch, "plain"), Path(scratch, "netagg")
        for folder in (plain, ours):
            folder.mkdir()
        script = seconds(plain, HERE / "plain_sweep.py", plain, *sys.argv[1:])
        expected = pd.read_parquet(plain / "agents.parquet")
        shutil.rmtree(plain)
        os.sync()

        YAML().dump({"studies": {"sweep": STUDY}}, ours / "config.yaml")
        workflow = seconds(ours, "-m", "netagg", "run")
        agents = pd.read_parquet(ours / "results/studies/sweep/agents.parquet")
        for column in ("train_loss", "population_excess"):
            np.testing.assert_allclose(agents[column], expected[column], rtol=0, atol=1e-8)
        print("| Agents | Rows | The plain script, s | `netagg run`, s | Ratio |\n|---|---|---|---|---|")
        print(f"| {len(agents):,} | {ROWS:,} | {script:.0f} | {workflow:.1f} | {script / workflow:.1f}x |")


if __name__ == "__main__":
    main()
