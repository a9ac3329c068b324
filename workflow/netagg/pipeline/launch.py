"""Start one job: `python -P launch.py REF [THREADS]`. It needs only the dependencies installed."""

import gc
import os
import socket
import sys


def ask(server: str, ref: str, threads: str = "1") -> int:
    """Have the job forked from the server of `warm.py`."""
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(server):
            sys.exit("netagg: the process that starts jobs was killed. Run the same command again.")
        socket.send_fds(connection, [f"{ref} {threads}".encode()], [1, 2])
        if not (status := connection.recv(1)):
            sys.exit(f"netagg: job {ref} was killed, perhaps for lack of memory.")
        return status[0]


def load_package() -> None:
    from importlib.util import module_from_spec, spec_from_file_location
    from pathlib import Path

    # Two BLAS threads sum in another order, and so give other bits.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    gc.set_threshold(100_000)  # Imports and result rows make many objects, and next to no cycles.
    spec = spec_from_file_location("netagg", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["netagg"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["netagg"])


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        load_package()
        from netagg.pipeline.warm import serve

        serve(sys.argv[2])
        os._exit(0)
    if (server := os.environ.get("NETAGG_SERVER", "off")) != "off":
        sys.exit(ask(server, *sys.argv[1:]))
    load_package()
    from netagg.pipeline.steps.runner import main

    # Unloading the numerical packages would take longer than a small job's work.
    os._exit(main(*sys.argv[1:]))
