"""`netagg init`: a config to start from."""

from pathlib import Path
from typing import Annotated

import typer

from netagg.errors import NetaggError

_STARTER = """\
# Run this with `netagg run config.yaml`. The README leads to the reference for every key.
seed: 0
studies:
  # The hard instance of the logit-passing paper, on a path that cycles through its features.
  hard:
    data: {kind: hard, k: 4, rows: 20000}
    network: {kind: path, passes: 16}
    features: {kind: cyclic}
    replicates: 3
"""


def init(folder: Annotated[Path, typer.Argument(help="Where to write config.yaml.")] = Path()) -> None:
    """Write a starter config."""
    target = folder / "config.yaml"
    if target.exists():
        raise NetaggError(f"{target} exists already, and is left as it is. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    target.write_text(_STARTER, encoding="utf-8")
    print(f"Wrote {target}. Next: netagg run {target}")
