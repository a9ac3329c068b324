"""Run every benchmark, or those named: `python tests/benchmarks fits sweep`."""

import subprocess
import sys
from pathlib import Path

for name in sys.argv[1:] or [
    "fits",
    "levels",
    "cores",
    "sweep",
    "scale",
    "commands",
    "reading",
    "social",
    "gal",
    "penalty",
    "wide",
    "messages",
    "trees",
    "party",
    "tenfold",
]:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
