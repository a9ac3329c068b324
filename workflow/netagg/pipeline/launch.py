"""Start one job: `python -P launch.py REF`. It works in an environment that holds only the dependencies."""

import gc
import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "__main__":
    # Two BLAS threads sum in another order, and so give other bits.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    gc.set_threshold(100_000)  # Imports and result rows make many objects, and next to no cycles.
    spec = spec_from_file_location("netagg", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["netagg"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["netagg"])

    from netagg.pipeline.steps.runner import main

    status = main(sys.argv[1])
    sys.stdout.flush()
    os._exit(status)  # Unloading the numerical packages would take longer than a small job's work.
