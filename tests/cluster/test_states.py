"""Every way in which a submission can end, from stand-ins that print what SLURM's commands do."""

import asyncio
from math import inf
from types import SimpleNamespace

import pytest

from netagg.pipeline.internals import follow_on_slurm
from netagg.pipeline.slurm import partition_minutes

FAILURES = [
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
]


@pytest.fixture
def look(stand_in, tmp_path):
    """What becomes of job 7, once squeue and sacct have said this."""
    told = []
    settings = SimpleNamespace(init_seconds_before_status_checks=10, keep_successful_logs=False)
    executor = SimpleNamespace(
        workflow=SimpleNamespace(executor_settings=settings),
        run_uuid="run",
        next_seconds_between_status_checks=10,
        report_job_success=lambda _: told.append("succeeded"),
        report_job_error=lambda _, msg, aux_logs: told.append(msg),
    )
    job = SimpleNamespace(output=[tmp_path / "artefact"], resources={"runtime": 300})
    submitted = SimpleNamespace(job=job, aux={"slurm_logfile": tmp_path / "7.log"})
    follow_on_slurm(executor)

    async def check():
        told.extend(["waits" async for _ in executor.check_active_jobs([submitted])])

    def once(squeue, sacct, number="7"):
        submitted.external_jobid = number
        stand_in("squeue", squeue)
        stand_in("sacct", sacct)
        told.clear()
        asyncio.run(check())
        (outcome,) = told
        return outcome

    return once


@pytest.mark.parametrize("state", FAILURES)
def test_a_failure_is_seen_by_either_command(look, state):
    account = "7|CANCELLED by 1000" if state == "CANCELLED" else f"7|{state}"
    for squeue, sacct in [("", account), (None, account), (f"7|{state}|main|None", None)]:
        assert look(squeue, sacct) == f"SLURM job 7 ended as {state}."


@pytest.mark.parametrize(("squeue", "sacct"), [("7|COMPLETED|main|None", None), ("", "7|COMPLETED")])
def test_success_removes_the_log(look, tmp_path, squeue, sacct):
    (tmp_path / "7.log").touch()
    assert look(squeue, sacct) == "succeeded"
    assert not (tmp_path / "7.log").exists()


@pytest.mark.parametrize(
    "state", ["PENDING", "RUNNING", "SUSPENDED", "COMPLETING", "REQUEUED", "REQUEUE_HOLD"]
)
def test_a_job_that_slurm_still_holds_is_not_submitted_twice(look, state):
    assert look(f"7|{state}|main|None", "7|NODE_FAIL") == "waits"


def test_a_job_outlasts_an_outage(look):
    assert look("7|RUNNING|main|None", "") == look(None, None) == look(None, "7|RUNNING") == "waits"
    assert look("7|COMPLETED|main|None", "") == "succeeded"


def test_a_job_on_another_cluster_is_followed_in_the_accounts(look):
    assert look("", "") == look("", "7|RUNNING") == look("", None) == "waits"
    assert look("", "7|COMPLETED") == "succeeded"


@pytest.mark.parametrize("sacct", [None, "", "7|RUNNING"])
def test_a_forgotten_job_is_judged_by_its_results(look, tmp_path, sacct):
    assert look("7|RUNNING|main|None", sacct) == "waits"
    assert "without its results" in look("", sacct)
    (tmp_path / "artefact").mkdir()
    assert look("", sacct) == "succeeded"


def test_an_arrays_task_that_vanished_while_it_waited(look):
    assert "without its results" in look("7_2|PENDING|main|Priority", "", number="7_1")


def test_only_a_job_that_can_never_start_is_given_up(look):
    assert (
        look("7|PENDING|main|Priority", "") == look("7|PENDING|short,long|PartitionTimeLimit", "") == "waits"
    )
    assert "--resources runtime=" in look("7|PENDING|main|QOSMaxWallDurationPerJobLimit", "")


def test_partitions_time_limits(stand_in):
    assert partition_minutes() == {}
    stand_in("sinfo", "debug|30:00\nmain*|4:00:00\nlong|2-12:00:00\nopen|infinite")
    assert partition_minutes() == {"debug": 30, "main": 240, "": 240, "long": 3600, "open": inf}
