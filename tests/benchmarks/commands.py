"""A small run against an empty Snakefile. With `large`, also each command and call on two projects."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML
from scale import hard, parties
from sweep import seconds

SIZES = {"Small": (2_000, 100), "Large": (200_000, 10_000)}  # Rows of the table, and agents on the path.
FILES = [f"p{party}.csv" for party in range(10)]
CHECKOUT = Path(__file__).resolve().parents[2]


def netagg(*words):
    return ["-m", "netagg", *words]


def python(call):
    return ["-c", f"import netagg; results = netagg.load(); results.{call}"]


CALLS = {
    "`netagg init --data`": netagg("init", "new", "--label", "y", "--data", *FILES),
    "`netagg run`": netagg("run", "config.yaml"),
    "`snakemake`, redrawing only": [
        *("-m", "snakemake", "--cores", "all", "--snakefile", CHECKOUT / "Snakefile"),
        *("--configfile", "config.yaml", "narrow.yaml"),
    ],
    "`netagg run`, back to the first version": netagg("run", "config.yaml"),
    "`netagg log`": netagg("log"),
    "`netagg diff`": netagg("diff", "current"),
    "`netagg checkout`": netagg("checkout", "current"),
    "`netagg export`": netagg("export", "current", "shared"),
    "`netagg gc`": netagg("gc", "--yes"),
    "`netagg verify`": netagg("verify"),
    "`netagg verify --recompute`": netagg("verify", "--recompute"),
    "`netagg predict`": netagg(
        "predict", "table", "--out", "out.csv", *(f"--data={file[:-4]}={file}" for file in FILES)
    ),
    "`results.agents`": python("agents('path')"),
    "`results.logits`, stored": python("logits('table')"),
    "`results.logits`, rebuilt": python("logits('path')"),
    "`results.summary`": python("summary('table')"),
}


def measure(rows, depth):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        studies = {
            "table": parties(rows)(folder),
            "path": hard(128, 10_000, depth, keep_logits="needed")(folder),
        }
        YAML().dump({"studies": studies}, folder / "config.yaml")
        YAML().dump({"figures": {"width": 6}}, folder / "narrow.yaml")
        return [seconds(folder, *call) for call in CALLS.values()]


def small_run():
    """The config is the one that `netagg init` writes. Each time is the median of five."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, empty = Path(scratch), Path(scratch, "empty")
        parties(10_000, count=2, width=5)(folder)
        seconds(folder, *netagg("init", "--label", "y", "--data", *FILES[:2]))
        empty.mkdir()
        (empty / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
        snakemake = ["-m", "snakemake", "--cores", "all"]
        ours = [*snakemake, "--snakefile", CHECKOUT / "Snakefile", "--configfile", "config.yaml"]
        calls = {
            "An empty Snakefile": (empty, *snakemake),
            "`netagg run` on two files of 10,000 rows": (folder, *netagg("run")),
            "`netagg run`, with nothing to do": (folder, *netagg("run")),
            "`snakemake`, with nothing to do": (folder, *ours),
        }
        times = []
        for _ in range(5):
            shutil.rmtree(folder / "results", ignore_errors=True)
            times.append([seconds(*call) for call in calls.values()])
    medians = np.median(times, axis=0)
    print("| Call | Seconds | Ratio |\n|---|---|---|")
    for name, taken in zip(calls, medians, strict=True):
        print(f"| {name} | {taken:.2f} | {taken / medians[0]:.2f}x |", flush=True)


def every_call():
    print(f"\n| Call | {' | '.join(SIZES)} |\n|---|---|---|")
    for name, *times in zip(CALLS, *(measure(*size) for size in SIZES.values()), strict=True):
        print(f"| {name} | {' | '.join(f'{taken:.1f}' for taken in times)} |")


if __name__ == "__main__":
    small_run()
    if "large" in sys.argv:
        every_call()
