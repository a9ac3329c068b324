"""Where each job runs, what it asks for, and when it is tried again."""

import re
import sys
from collections.abc import Callable
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import pairwise
from math import inf
from typing import Any

from snakemake.io import ancient
from snakemake.logging import logger

from netagg.pipeline.driver import Driver
from netagg.pipeline.slurm import Watch, partition_minutes
from netagg.pipeline.submissions import START_MINUTES, Request, megabytes, minutes, submissions, users
from netagg.store.job import Cost, Job

RECEIPT = "results/.work/scratch/receipts/{step}/{id}"
"""A rule's output inside a submission. Snakemake deletes a job's output before it starts the job, and a
retry starts a whole group again. So only the main process knows the artefacts as outputs."""

_LIGHT_JOB = Cost(seconds=60, memory=500e6)
_LIGHT_RULE_SECONDS = 300
_RETRIES = 2
_GROUP_MINUTES = 240
_COMBINED = re.compile("runtime|(mem|disk)(_mi?b)?|tmpdir")
"""The resources in which the jobs of a group may differ."""


class Cluster:
    """A local run uses only the inputs and requests. It forms no groups."""

    def __init__(self, driver: Driver) -> None:
        self._driver, self._workflow, self._plan = driver, driver.workflow, driver.plan
        self._slots = self._workflow.resource_settings.nodes if self._plan else None
        self._followers: set[str] = set()
        if self._slots:
            self._workflow.register_resource("lanes", 1)
            # So that `--resources runtime=60` limits each submission, and not all of them together.
            self._workflow.resource_scopes["runtime"] = "local"

    def job(self, wildcards: Any) -> Job:
        return self._driver.job(f"{wildcards['step']}/{wildcards['id']}")

    def inputs(self, wildcards: Any) -> list[str]:
        """A job's parents, whose age does not count. In a submission, the receipt of the job before it."""
        job = self.job(wildcards)
        if not self._plan:
            before = self._before.get(job.ref)
            return [RECEIPT.format(step=before.rule, id=before.id)] if before else []
        paths = self._parents(job)
        if self._slots and job.needs():
            # A stage may read every earlier one, and so many edges make Snakemake's groups very slow.
            latest = max(map(self._driver.job, job.needs()), key=lambda parent: len(parent.needs()))
            if str(self._driver.store.path(latest.ref)) in paths:
                implied = set(self._parents(latest))
                paths = [path for path in paths if path not in implied]
        return [path if path in self._forced else ancient(path) for path in paths]

    def _parents(self, job: Job) -> list[str]:
        return self._driver.inputs(job.rule)(job)

    @cached_property
    def _forced(self) -> set[str]:
        """What `--forcerun` names and all that follows from it. Snakemake would stop at an ancient input."""
        named, forced = set(map(str, self._workflow.dag_settings.forcerun)), dict[str, str]()
        for ref, job in self._plan.jobs.items() if self._plan and named else ():
            path = str(self._driver.store.path(ref))
            if named & {job.rule, path} or forced.keys() & job.needs():
                forced[ref] = path
        return set(forced.values())

    @cached_property
    def _before(self) -> dict[str, Job]:
        targets = (self.job(target.wildcards_dict) for target in self._workflow.dag_settings.target_jobs)
        jobs = {job.ref: job for job in targets}
        parents = {ref: sorted(jobs.keys() & jobs[ref].needs()) for ref in sorted(jobs)}
        return {ref: jobs[before] for before, ref in pairwise(TopologicalSorter(parents).static_order())}

    def memory(self, wildcards: Any, attempt: int) -> int:
        return attempt * megabytes(self.job(wildcards))

    def minutes(self, wildcards: Any, attempt: int) -> int:
        job = self.job(wildcards)
        return attempt * (minutes(job) + START_MINUTES * (job.ref not in self._followers))

    def lanes(self, wildcards: Any, rulename: str) -> int | None:
        """A submission has one lane. So Snakemake asks for a group's summed minutes and largest memory."""
        return 1 if self._slots and self._workflow.get_rule(rulename).group else None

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
        return self._group_of if self._slots else None

    def _group_of(self, wildcards: Any) -> str | None:
        return self._groups.get(self.job(wildcards).ref)

    def _allow_retries(self) -> None:
        """Snakemake's default is none, and only the command line shows that the user asked for none."""
        settings = self._workflow.execution_settings
        if not any(re.match("-T|--retries|--restart-times", word) for word in sys.argv):
            settings.retries = settings.retries or _RETRIES

    def _request(self, queued: Any, partitions: dict[str, float]) -> Request:
        """What Snakemake will ask for, with all that the user has set."""
        rule, attempts = queued.rule, 1 + queued.restart_times
        resources = rule.expand_resources(
            queued.wildcards_dict, queued.input, attempts, {"disk_mb", "tmpdir"}
        )
        terms = frozenset(
            (name, value if isinstance(value, str) else None)
            for name, value in resources.items()
            if not _COMBINED.fullmatch(name)
        )
        limit = min(
            self._workflow.global_resources.get("runtime").value or _GROUP_MINUTES,
            max(partitions.get(name, inf) for name in str(resources.get("slurm_partition", "")).split(",")),
        )
        first = later = resources.get("runtime")
        if not (isinstance(first, int) and isinstance(resources.get("mem_mb", 0), int)):
            first = later = inf  # It follows from inputs that do not exist yet, so the job goes alone.
        elif "runtime" not in self._workflow.resource_settings.overwrite_resources.get(rule.name, {}):
            later = min(first, attempts * minutes(self.job(queued.wildcards)))
        return Request(first, later, limit, terms)

    @cached_property
    def _groups(self) -> dict[str, str]:
        """Snakemake asks once it knows which jobs must run."""
        assert self._plan and self._slots
        jobs, studies = self._plan.jobs, self._plan.publish.settings["manifest"]["studies"]
        batches = [batch["tables"] for study in studies.values() for batch in study["batches"]]
        checks = users(jobs, [self._plan.preflight.needs()])  # These go alone, since all else waits for them.
        self._allow_retries()
        partitions = partition_minutes()
        due = {
            ref: self._request(job, partitions)
            for job in self._workflow.dag.needrun_jobs()
            if job.rule.group == self._group_of and not checks[ref := self.job(job.wildcards).ref]
        }
        groups: dict[str, str] = {}
        for number, refs in enumerate(submissions(jobs, batches, due, self._slots), 1):
            if len(refs) > 1:
                groups |= dict.fromkeys(refs, f"netagg{number}")
                self._followers.update(refs[1:])
        # Otherwise the parts of a group that do not depend on each other would be submitted apart.
        settings = self._workflow.group_settings
        settings.group_components = {**dict.fromkeys(groups.values(), len(jobs)), **settings.group_components}
        # The second of Snakemake's two checks for cycles takes minutes on a chain of a thousand stages.
        self._workflow.dag._check_groups = lambda: None
        return groups

    def start(self) -> None:
        """Hold a run on a cluster to netagg's promises, whichever profile it uses."""
        workflow = self._workflow
        queued = next((job for job in workflow.dag.needrun_jobs() if not job.is_local), None)
        for rule in filter(workflow.is_local, workflow.rules if workflow.non_local_exec else []):
            rule.restart_times = 0
        if queued is None:
            return
        self._allow_retries()
        # Each submission would read these again, and fail if one had been broken or deleted meanwhile.
        workflow.config_settings.configfiles = []
        # An artefact is whole or absent, and those that a failed group did finish must stay.
        workflow.execution_settings.keep_incomplete = True
        executor = workflow.scheduler.get_executor(queued)
        executor.print_job_error = self._explain_failure
        if workflow.executor_plugin.name == "slurm":
            executor.check_active_jobs = Watch(executor).check_active_jobs

    def _explain_failure(self, submitted: Any, msg: str | None = None, **details: Any) -> None:
        """In place of Snakemake's account, which lists a group's every job and drops what SLURM said.

        It comes before the decision on a retry, which cannot help with bad input.
        """
        job, refusal = submitted.job, self._driver.store.refusal
        said = (msg or "").partition("sbatch call:")[0].strip()
        lines = [f"netagg: attempt {job.attempt} of {job.name} failed. {said}"]
        lines += [f"Its log: {log}" for log in details.get("aux_logs", [])]
        if refusal.exists():
            self._workflow.execution_settings.retries = 0
            lines += [refusal.read_text(encoding="utf-8"), "So no job is tried again. Others may yet finish."]
        logger.error("\n".join(lines))
