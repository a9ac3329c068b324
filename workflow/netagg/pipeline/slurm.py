"""What SLURM says of its partitions, and of a run's submissions."""

import os
import re
import subprocess
from collections.abc import AsyncIterator
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

from snakemake.logging import logger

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


class Watch:
    """Follows submissions to their end, in place of the SLURM plugin's `check_active_jobs`.

    Plugin 2.8 waits for ever on sacct's "CANCELLED by 1000", on PREEMPTED, on a job that squeue has
    forgotten, and on every job once a query has failed, as sacct's does where there is no accounting.
    """

    def __init__(self, executor: Any) -> None:
        self._executor, self._settings = executor, executor.workflow.executor_settings
        self._listed: set[str] = set()
        self._has_accounting = False

    async def check_active_jobs(self, active: list[Any]) -> AsyncIterator[Any]:
        """Report each submission that has ended, and yield the others."""
        states = self._states(active) if active else {}
        ended = False
        for submitted in active:
            if self._report(submitted, *states.get(submitted.external_jobid, [""])):
                ended = True
            else:
                yield submitted
        pause = self._settings.init_seconds_before_status_checks
        if active and not ended:
            pause = max(pause, min(1.25 * self._executor.next_seconds_between_status_checks, _LONGEST_PAUSE))
        self._executor.next_seconds_between_status_checks = pause

    def _states(self, active: list[Any]) -> dict[str, list[str]]:
        """The controller knows best. The accounts lag, but remember for longer and cover other clusters."""
        ours = ["--noheader", "--name", self._executor.run_uuid]
        queue = _ask("squeue", *ours, "--all", "--array", "--states=all", "--format=%i|%T|%P|%r")
        states = dict(queue or {})
        self._listed.update(map(_whole_job, states))
        absent = {each.external_jobid: each.job for each in active if each.external_jobid not in states}
        if not absent:
            return states
        which = ["--allocations", "--clusters=all", "--jobs", ",".join(absent)]
        accounts = _ask("sacct", *ours, *which, "--parsable2", "--format=JobID,State")
        self._has_accounting |= accounts is not None
        if queue is None and accounts is None:
            logger.warning("netagg: neither squeue nor sacct answers. They will be asked again.")
        for number, job in absent.items():
            state = (accounts or {}).get(number, [""])[0].partition(" by ")[0]
            forgotten = queue is not None and (_whole_job(number) in self._listed or not self._has_accounting)
            if forgotten and state not in {"COMPLETED", *_FAILED}:
                state = "COMPLETED" if all(Path(path).exists() for path in job.output) else "FORGOTTEN"
            states[number] = [state]
        return states

    def _report(self, submitted: Any, state: str, partition: str = "", reason: str = "") -> bool:
        """Tell Snakemake if the submission has ended, and return whether it has."""
        number, log = submitted.external_jobid, submitted.aux["slurm_logfile"]
        if state == "COMPLETED":
            self._executor.report_job_success(submitted)
            if not self._settings.keep_successful_logs:
                with suppress(OSError):
                    log.unlink()
        elif state in _FAILED:
            self._fail(submitted, f"SLURM job {number} ended as {state}.")
        elif state == "FORGOTTEN":
            self._fail(submitted, f"SLURM job {number} left the queue without its results.")
        # Of several partitions, the reason speaks of only one.
        elif state == "PENDING" and reason in _TOO_LONG and "," not in partition:
            _ask("scancel", number)
            self._fail(
                submitted,
                f"SLURM job {number} asks for {submitted.job.resources.get('runtime')} minutes, more than it "
                f"may have in partition {partition} ({reason}). State the limit with "
                "`--resources runtime=MINUTES`, or name another partition.",
            )
        else:
            return False
        return True

    def _fail(self, submitted: Any, cause: str) -> None:
        log = submitted.aux["slurm_logfile"]
        self._executor.report_job_error(submitted, msg=cause, aux_logs=[str(log)] if log.exists() else [])
