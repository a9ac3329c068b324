"""Where each job runs, what it asks for, and when it is tried again."""

import re
from collections.abc import Callable
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

from netagg.pipeline.internals import Due, Engine
from netagg.pipeline.slurm import partition_minutes
from netagg.pipeline.submissions import START_MINUTES, Request, megabytes, minutes, submissions
from netagg.store.job import Cost, Job

if TYPE_CHECKING:
    from netagg.pipeline.plan.build import Plan

_LIGHT_JOB = Cost(seconds=60, memory=500e6)
_LIGHT_RULE_SECONDS = 300
_GROUP_MINUTES = 240
_COMBINED = re.compile("runtime|(mem|disk)(_mi?b)?|tmpdir")
"""The resources in which the jobs of a group may differ."""


class Cluster:
    """A local run uses only the requests. It forms no groups."""

    def __init__(self, engine: Engine, plan: "Plan | None", job: Callable[[str], Job]) -> None:
        self._engine, self._plan, self._job = engine, plan, job
        self._followers: set[str] = set()

    def memory(self, wildcards: Any, attempt: int, threads: int) -> int:
        """Each further thread holds some columns and files of its own."""
        job = self._job(wildcards.id)
        return attempt * (megabytes(job) + (threads - 1) * round(200 + job.cost.memory / 2e6))

    def minutes(self, wildcards: Any, attempt: int) -> int:
        job = self._job(wildcards.id)
        return attempt * (minutes(job) + START_MINUTES * (job.ref not in self._followers))

    def is_light(self, rule: str) -> bool:
        """Whether the rule's jobs are small and few enough for a login node."""
        costs = [job.cost for job in self._plan.jobs.values() if job.rule == rule] if self._plan else []
        return sum(cost.seconds for cost in costs) <= _LIGHT_RULE_SECONDS and all(
            cost.seconds <= _LIGHT_JOB.seconds and cost.memory <= _LIGHT_JOB.memory for cost in costs
        )

    @property
    def group(self) -> Callable[[Any], str | None] | str | None:
        if not self._plan:
            return "submission"
        return self._group_of if self._engine.slots else None

    def _group_of(self, wildcards: Any) -> str | None:
        return self._groups.get(self._job(wildcards.id).ref)

    def _request(self, due: Due, partitions: dict[str, float]) -> Request:
        resources = due.resources
        terms = frozenset(
            (name, value if isinstance(value, str) else None)
            for name, value in resources.items()
            if not _COMBINED.fullmatch(name)
        )
        limit = min(
            self._engine.limit_of("runtime") or _GROUP_MINUTES,
            max(partitions.get(name, inf) for name in str(resources.get("slurm_partition", "")).split(",")),
        )
        first = resources.get("runtime")
        if not (isinstance(first, int) and isinstance(resources.get("mem_mb", 0), int)):
            return Request(inf, inf, limit, terms)  # It follows from inputs yet to come, so it goes alone.
        later = first if due.has_users_runtime else min(first, due.attempts * minutes(self._job(due.id)))
        return Request(first, later, limit, terms)

    @cached_property
    def _groups(self) -> dict[str, str]:
        """Snakemake asks once it knows which jobs must run."""
        assert self._plan and self._engine.slots
        jobs, studies = self._plan.jobs, self._plan.publish.settings["manifest"]["studies"]
        batches = [batch["tables"] for study in studies.values() for batch in study["batches"]]
        self._engine.allow_retries()
        partitions = partition_minutes()
        requests = {
            ref: self._request(due, partitions)
            for due in self._engine.due(self._group_of, self.minutes)
            if (ref := self._job(due.id).ref) not in self._plan.checks  # All else waits for those.
        }
        groups: dict[str, str] = {}
        for number, refs in enumerate(submissions(jobs, batches, requests, self._engine.slots), 1):
            if len(refs) > 1:
                groups |= dict.fromkeys(refs, f"netagg{number}")
                self._followers.update(refs[1:])
        self._engine.keep_whole(set(groups.values()), len(jobs))
        return groups
