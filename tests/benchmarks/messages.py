"""Messages and bytes until the held-out loss on the credit files is near the pooled model's.

To set VertiMosaic beside netagg, install it in an environment of its own, and name that environment's
`python` in VERTIMOSAIC_PYTHON.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import netagg

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
FILES = {party: DATA / f"default_credit_hetero_{party}.csv" for party in ("guest", "host")}
WITHIN = 0.002
PATH = {"kind": "path", "passes": 8}
DESIGNS = {
    "8 rounds": {"network": PATH},
    "`memory`, `until: 0.001`, `step: 0.02`": {
        "network": PATH | {"memory": True, "until": 0.001},
        "channel": {"step": 0.02},
    },
}


def run(folder, model):
    """The results of a study for each design, named by its place."""
    data = {
        "kind": "table",
        "path": {party: str(file) for party, file in FILES.items()},
        "id": "id",
        "label": "y",
    }
    studies = {
        f"s{place}": {"data": data, "fit": {"model": model}} | design
        for place, design in enumerate(DESIGNS.values())
    }
    YAML().dump({"studies": studies}, folder / "config.yaml")
    subprocess.run(
        [sys.executable, "-m", "netagg", "run", "config.yaml"], cwd=folder, check=True, capture_output=True
    )
    return netagg.load(folder / "results")


def ours(results, goal):
    figures = ["columns_sent", "bytes_sent", "holdout_loss"]
    for place, design in enumerate(DESIGNS):
        agents = results.agents(f"s{place}")
        yield design, tuple(agents[figures].iloc[-1])
    if len(near := agents[agents["holdout_loss"] <= goal]):
        yield "the same, stopped at the goal", tuple(near[figures].iloc[0])


def theirs(python, ids, train, model, goal):
    """Messages, bytes, held-out loss and seconds, where `train` says which of `ids` are fitted."""
    guest, host = (pd.read_csv(file, index_col="id").loc[ids] for file in FILES.values())
    label = guest.pop("y")
    guest, host = ((each - each[train].mean()) / each[train].std() for each in (guest, host))
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, guest=guest, host=host, label=label, train=train)
        command = [python, Path(__file__).with_name("vertimosaic_side.py"), file.name, model, str(goal)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout).items()


def main():
    if not all(file.is_file() for file in FILES.values()):
        print(f"The credit files are not in {DATA}.")
        return
    if not (python := os.environ.get("VERTIMOSAIC_PYTHON")):
        print("VertiMosaic is left out, since VERTIMOSAIC_PYTHON is not set.\n")
    for model in ("linear", "trees"):
        with tempfile.TemporaryDirectory() as scratch:
            results = run(Path(scratch), model)
            pooled = results.table("s0", "comparison").set_index("model").loc["pooled"]
            goal = pooled["loss"] + WITHIN
            rows = {f"netagg, {name}": row for name, row in ours(results, goal)}
            if python:
                split = results.logits("s0", agents=["pooled"])
                ids, train = split["row"].astype(int), (split["split"] == "train").to_numpy()
                rows |= {
                    f"VertiMosaic, {name}": row[:3] for name, row in theirs(python, ids, train, model, goal)
                }
        rows["Pooling"] = pooled["columns_sent"], pooled["bytes_sent"], pooled["loss"]
        print(f"| {model}, goal {goal:.4f} | Messages | kB | Held-out loss |\n|---|---|---|---|")
        for name, (messages, size, loss) in rows.items():
            print(f"| {name} | {messages:,.0f} | {size / 1000:,.0f} | {loss:.4f} |")
        print(flush=True)


if __name__ == "__main__":
    main()
