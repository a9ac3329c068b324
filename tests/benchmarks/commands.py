"""Seconds for each command and Python call, from a fresh process, on a small and a large project."""

import tempfile
from pathlib import Path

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


if __name__ == "__main__":
    print(f"| Call | {' | '.join(SIZES)} |\n|---|---|---|")
    for name, *times in zip(CALLS, *(measure(*size) for size in SIZES.values()), strict=True):
        print(f"| {name} | {' | '.join(f'{taken:.1f}' for taken in times)} |")
