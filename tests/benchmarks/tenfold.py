"""A usual table, and ten times as much in each direction, through each interface. Seconds on the clock.

With `large`, other models and social studies instead.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from sweep import seconds
from wide import header, line

import netagg

USUAL = {"rows": 5_000, "parties": 3, "columns": 5, "levels": 0, "classes": 2, "rounds": 8}
SHAPES = {
    "As usual": {},
    "50,000 rows": {"rows": 50_000},
    "50 columns each": {"columns": 50},
    "A text of 300 levels each": {"levels": 300},
    "30 classes": {"classes": 30},
    "30 parties": {"parties": 30},
    "80 rounds, with no `until`": {"rounds": 80},
}
SOCIAL = [("norm", 10, 3), ("norm", 100, 3), ("norm", 10, 30), ("laplace", 10, 3), ("laplace", 100, 3)]


def tables(rows, parties, columns, levels, classes, **_):
    """Each party's columns, and the label."""
    rng = np.random.default_rng(3)
    shared, score, own = rng.standard_normal((rows, 1)), rng.logistic(size=rows), {}
    for party in (f"p{number}" for number in range(parties)):
        values = (rng.standard_normal((rows, columns)) + shared / 2).round(4)
        score += values @ rng.normal(0, 1.2 / (columns * parties) ** 0.5, columns)
        own[party] = pd.DataFrame(values).add_prefix(f"{party}x")
        if levels:
            codes = rng.integers(levels, size=rows)
            own[party][f"{party}town"] = [f"town {code}" for code in codes]
            score += rng.normal(0, 0.3, levels)[codes]
    return own, pd.qcut(score, classes, labels=False)


def write(folder, shape, fit):
    own, label = tables(**shape)
    for party, frame in own.items():
        (frame.assign(y=label) if party == "p0" else frame).to_csv(folder / f"{party}.csv", index_label="id")
    files, target = {party: f"{party}.csv" for party in own}, "binary" if shape["classes"] == 2 else "classes"
    until = {"until": 0.001} if shape["rounds"] == USUAL["rounds"] else {}
    study = {
        "data": {"kind": "table", "path": files, "id": "id", "label": "y", "target": target},
        "network": {"kind": "path", "passes": shape["rounds"], "memory": True} | until,
        "channel": {"max_exposure": 1},
        "fit": fit,
    }
    YAML().dump({"studies": {"s": study}}, folder / "config.yaml")
    return study, own, label


def in_python(study, own, label):
    frame, start = pd.concat(own.values(), axis=1), time.perf_counter()
    held = {party: list(columns) for party, columns in own.items()}
    agents = netagg.wire(frame, study["network"], {"kind": "parties", "columns": held})
    netagg.fit(frame, label, agents, target=study["data"]["target"], **study["fit"]).predict(frame)
    return time.perf_counter() - start


def as_parties(folder, parties, command, *options):
    start, words = time.perf_counter(), [sys.executable, "-m", "netagg", "party", command, "config.yaml"]
    words += ["--exchange", "exchange", "--results", "real", "--wait", *options]
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started = [subprocess.Popen([*words, "--as", name, "--data", f"{name}.csv"], **quiet) for name in parties]
    assert {process.wait() for process in started} == {0}
    return time.perf_counter() - start


def every_interface(folder, shape):
    study, own, label = write(folder, shape, {"penalty": "auto"})
    files = [f"--data={party}={party}.csv" for party in own]
    return [
        min(in_python(study, own, label) for _ in range(2)),
        seconds(folder, "-m", "netagg", "run"),
        seconds(folder, "-m", "netagg", "predict", "s", *files, "--out", "scores.csv"),
        as_parties(folder, own, "run"),
        as_parties(folder, own, "predict", "--out", "real.csv"),
    ]


def other_models(folder, shape):
    for model in ("trees", "additive"):
        yield in_python(*write(folder, shape, {"model": model}))
        yield seconds(folder, "-m", "netagg", "run")


def social(folder, shape):
    family, count, hypotheses = shape
    locations = np.random.default_rng(0).normal(0, 0.7 / count**0.5, (count, hypotheses)).round(3).tolist()
    agents = [{"family": family, "likelihood": {"loc": row}} for row in locations]
    study = {"protocol": "social", "agents": agents, "graph": {"kind": "random"}}
    YAML().dump({"studies": {"s": study}}, folder / "config.yaml")
    yield seconds(folder, "-m", "netagg", "run")


def show(measure, shapes, *titles):
    header(*titles)
    for name, shape in shapes.items():
        with tempfile.TemporaryDirectory() as folder:
            line(name, list(measure(Path(folder), shape)), ".1f")


if __name__ == "__main__":
    shapes = {name: USUAL | change for name, change in SHAPES.items()}
    if "large" in sys.argv:
        sizes = {"{}, {} agents, {} hypotheses".format(*size): size for size in SOCIAL}
        show(other_models, shapes, "Table", "Trees: `fit`", "`run`", "Additive: `fit`", "`run`")
        show(social, sizes, "Social study", "`run`")
    else:
        show(
            every_interface, shapes, "Table", "`fit`", "`run`", "`predict`", "`party run`", "`party predict`"
        )
