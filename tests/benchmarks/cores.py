"""One large run, from command to report, on one core and on two. Both must store the same bytes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS = 1_000_000
PATHS = {
    "16 features, 256 agents": {
        "data": {"kind": "hard", "k": 16, "rows": ROWS},
        "network": {"kind": "path", "depth": 256},
    },
    "40 features, 5 each, 256 agents, `keep_logits: needed`": {
        "data": {"kind": "hard", "k": 40, "rows": ROWS},
        "network": {"kind": "path", "depth": 256},
        "features": {"kind": "cyclic", "per_agent": 5},
        "holdout": 0.25,
        "keep_logits": "needed",
    },
}
LARGE = {
    "10,000,000 rows, 16 features, 64 agents": {
        "data": {"kind": "hard", "k": 16, "rows": 10 * ROWS},
        "network": {"kind": "path", "depth": 64},
    }
}


def run(study, cores):
    """The seconds, and every artefact's record, which has its files' hashes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "large.yaml").write_text(json.dumps({"studies": {"large": study}}))
        command = [sys.executable, "-m", "netagg", "run", "large.yaml", "--cores", str(cores)]
        os.sync()  # Or it would wait for the last run's files.
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        return seconds, {file.read_bytes() for file in Path(folder).glob("results/store/*/*/artefact.json")}


if __name__ == "__main__":
    run({"data": {"kind": "hard", "k": 2, "rows": 300_000}, "network": {"kind": "path", "depth": 2}}, 2)
    print("| A path on 1,000,000 rows | One core, s | Two cores, s | Ratio |\n|---|---|---|---|")
    for name, study in (PATHS | (LARGE if "large" in sys.argv else {})).items():
        (slow, stored), (fast, again) = run(study, 1), run(study, 2)
        assert stored and stored == again
        print(f"| {name} | {slow:.1f} | {fast:.1f} | {slow / fast:.2f}x |", flush=True)
