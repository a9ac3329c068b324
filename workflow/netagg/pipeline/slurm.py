"""What SLURM says of its partitions, and of a run's submissions."""

import os
import re
import subprocess
from collections.abc import Callable, Iterable
from math import inf
from pathlib import Path
from typing import NamedTuple

_FAILED = {
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
"""With COMPLETED, SLURM's final states. A job that SLURM itself requeues is PENDING again."""

_TOO_LONG = {"PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit", "AssocMaxWallDurationPerJobLimit"}
"""Reasons for which SLURM accepts a job, and then never starts it."""

_LONGEST_PAUSE = 180
"""Seconds. By default, SLURM's controller remembers an ended job for 300."""


def _ask(*command: str) -> dict[str, list[str]] | None:
    """The rows that a SLURM command prints, by their first field. None if it gives no answer."""
    # Users set these to filter their own listings.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        said = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=60, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    rows = (line.strip().split("|") for line in said.stdout.splitlines())
    return {key: fields for key, *fields in rows if fields}


def _whole_job(number: str) -> str:
    """An array's task that is cancelled while it waits leaves no record of its own."""
    return number.partition("_")[0]


def partition_minutes() -> dict[str, float]:
    """Each partition's time limit. The default partition is also under the empty name."""
    limits: dict[str, float] = {}
    for name, (limit,) in (_ask("sinfo", "--noheader", "--all", "--format=%P|%l") or {}).items():
        allowed = inf
        if parts := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit):
            days, hours, minutes = map(int, parts.groups("0"))
            allowed = (24 * days + hours) * 60 + minutes
        limits[name.removesuffix("*")] = allowed
        if name.endswith("*"):
            limits[""] = allowed
    return limits


def next_pause(first: float, last: float) -> float:
    """The seconds until the next look at a queue in which nothing has ended."""
    return max(first, min(1.25 * last, _LONGEST_PAUSE))


class Submission(NamedTuple):
    number: str
    outputs: Iterable[str]
    minutes: int | None


class Watch:
    """Follows the submissions that bear one job name to their end."""

    def __init__(self, name: str, warn: Callable[[str], None]) -> None:
        self._name, self._warn = name, warn
        self._listed: set[str] = set()
        self._has_accounting = False

    def ended(self, active: list[Submission]) -> dict[str, str | None]:
        """By its number, each submission that has ended, and the cause if it has failed."""
        states = self._states(active) if active else {}
        ended: dict[str, str | None] = {}
        for number, _, minutes in active:
            state, partition, reason, *_ = *states.get(number, [""]), "", ""
            if state == "COMPLETED":
                ended[number] = None
            elif state in _FAILED:
                ended[number] = f"SLURM job {number} ended as {state}."
            elif state == "FORGOTTEN":
                ended[number] = f"SLURM job {number} left the queue without its results."
            # Of several partitions, the reason speaks of only one.
            elif state == "PENDING" and reason in _TOO_LONG and "," not in partition:
                _ask("scancel", number)
                ended[number] = (
                    f"SLURM job {number} asks for {minutes} minutes, more than it may have in partition "
                    f"{partition} ({reason}). State the limit with `--resources runtime=MINUTES`, "
                    "or name another partition."
                )
        return ended

    def _states(self, active: list[Submission]) -> dict[str, list[str]]:
        """The controller knows best. The accounts lag, but remember for longer and cover other clusters."""
        ours = ["--noheader", "--name", self._name]
        queue = _ask("squeue", *ours, "--all", "--array", "--states=all", "--format=%i|%T|%P|%r")
        states = dict(queue or {})
        self._listed.update(map(_whole_job, states))
        absent = {each.number: each.outputs for each in active if each.number not in states}
        if not absent:
            return states
        which = ["--allocations", "--clusters=all", "--jobs", ",".join(absent)]
        accounts = _ask("sacct", *ours, *which, "--parsable2", "--format=JobID,State")
        self._has_accounting |= accounts is not None
        if queue is None and accounts is None:
            self._warn("netagg: neither squeue nor sacct answers. They will be asked again.")
        for number, outputs in absent.items():
            state = (accounts or {}).get(number, [""])[0].partition(" by ")[0]
            forgotten = queue is not None and (_whole_job(number) in self._listed or not self._has_accounting)
            if forgotten and state not in {"COMPLETED", *_FAILED}:
                state = "COMPLETED" if all(Path(path).exists() for path in outputs) else "FORGOTTEN"
            states[number] = [state]
        return states
