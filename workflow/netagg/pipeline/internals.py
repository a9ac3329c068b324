"""Every use of parts of Snakemake, and of its SLURM plugin, that their manuals do not promise.

pyproject.toml allows only the releases on which tests/cluster/ and tests/versions/ have run this.
"""

import hashlib
import logging
import re
import sys
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.common.configfile import load_configfile
from snakemake.jobs import Job
from snakemake.logging import logger

from netagg.pipeline.slurm import Submission, Watch, next_pause

_RETRIES = 2

_EMPTY_FILE = f"sha256:{hashlib.sha256().hexdigest()}"

_UNEXPECTED_OUTPUT = re.compile(r"Warning: the following output files of rule \w*published\w* were not")

_CHATTER = re.compile(
    "Assuming unrestricted|Building DAG|Using shell|Provided |Rules claiming|Conda environments: ignored"
    r"|Activating conda|Job stats|Select jobs|Execute \d+ jobs|Finished jobid|Cleaning up SLURM|Elapsed time"
)


def parse_command(words: list[str]) -> tuple[Any, Any]:
    """The parser and the options of a `snakemake` command."""
    from snakemake.cli import parse_args

    parser, options = parse_args(words)
    return parser, options


def run_snakemake(parser: Any, options: Any) -> bool:
    """The `snakemake` command, from `parse_command`, on all cores and with less to say."""
    from snakemake.cli import args_to_api
    from snakemake.settings.enums import Quietness
    from snakemake.utils import available_cpu_count

    if not options.cores and not options.jobs:
        options.cores = available_cpu_count()
    if options.quiet is None and not (options.dryrun or options.verbose or options.printshellcmds):
        options.quiet = {Quietness.RULES, Quietness.HOST}
        logger.addFilter(lambda said: said.levelno >= logging.ERROR or not _CHATTER.match(said.getMessage()))
    return bool(args_to_api(options, parser))


def as_snakemake_reads(config_file: Path) -> dict[Any, Any]:
    return load_configfile(config_file)


class Due(NamedTuple):
    """A job that must run, and what it asks for at its last attempt, with all that the user has set."""

    id: str
    attempts: int
    resources: dict[str, Any]
    has_users_runtime: bool


class Engine:
    """The Snakemake that is reading netagg's rules. Users' rules beside them keep their usual treatment."""

    def __init__(self, workflow: Any) -> None:
        self._workflow, self._rules_folder = workflow, workflow.current_basedir
        self.home = Path(self._rules_folder.get_path_or_uri(secret_free=True)).parents[1]
        self.is_main_process: bool = workflow.is_main_process
        self.in_conda = any(way.name == "CONDA" for way in workflow.deployment_settings.deployment_method)
        self.slots: int | None = workflow.resource_settings.nodes if self.is_main_process else None
        """How many submissions may be in a cluster's queue."""

    def once(self, make: Callable[[], Any]) -> Any:
        """Snakemake reads a module again for each `use rule`, and every reading must get the same object."""
        if not hasattr(self._workflow, "netagg"):
            self._workflow.netagg = make()
        return self._workflow.netagg

    @property
    def has_prefix(self) -> bool:
        """Whether the module that is being read has `prefix:` or `replace_prefix:`."""
        return self._workflow.modifier.path_modifier.replace_prefix("results/store") != "results/store"

    # The config

    @property
    def is_standalone(self) -> bool:
        """Whether Snakemake was started on netagg's own Snakefile, to which no `configfile:` was added."""
        ours = {(self.home / name).resolve() for name in ("Snakefile", "workflow/Snakefile")}
        added = self._workflow.configfiles != self._workflow.overwrite_configfiles
        return Path(self._workflow.main_snakefile).resolve() in ours and not added

    def config_files(self) -> list[Path]:
        """Those of `configfile:`, which may come before a `workdir:`, and then those of `--configfile`."""
        named = self._workflow.overwrite_configfiles
        started = Path(self._workflow.workdir_init)
        stated = [Path(file) for file in self._workflow.configfiles[len(named) :]]
        return [file if file.exists() else started / file for file in stated] + named

    def config_values(self) -> dict[str, Any]:
        """Those of `--config`."""
        return dict(self._workflow.config_settings.config)

    def caption(self, name: str) -> Any:
        """For `report()` in an input function, where Snakemake does not resolve a path."""
        return self._rules_folder.join(f"../report/{name}.rst")

    # The run

    @cached_property
    def _rules(self) -> set[Any]:
        """netagg's, under whichever names they were imported. Known once every Snakefile is read."""
        return {rule for rule in self._workflow.rules if rule.basedir == self._rules_folder}

    @property
    def runs_here(self) -> bool:
        """Whether jobs run on this machine, and in this Python."""
        return self._workflow.local_exec and not self._workflow.deployment_settings.deployment_method

    @property
    def local_cores(self) -> int:
        """What `--cores` gives to jobs on this machine, or 1 where they are submitted."""
        return (self._workflow.resource_settings.cores or 1) if self._workflow.local_exec else 1

    def is_made_by_users_rule(self, path: str) -> bool:
        return any(rule.is_producer(path) for rule in self._workflow.rules if rule not in self._rules)

    def will_make(self, path: str) -> bool:
        return any(path in job.output for job in self._workflow.dag.needrun_jobs())

    def take_charge(self, stale: Collection[str], **hooks: Callable[[], None]) -> None:
        """Once every Snakefile is read, set what a profile and hooks would, were they ours to write.

        A `stale` output is made again if the targets depend on it, however indirectly.
        """
        workflow, prepare_dag = self._workflow, self._workflow._prepare_dag

        def prepare(*arguments: Any, **options: Any) -> None:
            self._prefer_users_first_rule()
            prepare_dag(*arguments, **options)
            workflow.dag.forcefiles.update(stale)
            # netagg's lock covers the whole run, and ends with the process. Snakemake's outlives a kill.
            workflow.persistence.lock = nullcontext
            self._judge_by_outputs_alone()
            if self.slots:
                self._run_groups_in_sequence()
            if workflow.executor_plugin:
                self._add_hooks(hooks)

        workflow._prepare_dag = prepare
        # `publish` writes the file that `published` hands on, which Snakemake would warn of in each run.
        logger.addFilter(lambda said: not _UNEXPECTED_OUTPUT.match(str(said.msg)))

    def _prefer_users_first_rule(self) -> None:
        """As the default target, which a module's `all` would take and an included one does not."""
        workflow, snakefile = self._workflow, (self.home / "workflow/Snakefile").resolve()
        ours = [rule for rule in workflow.rules if Path(str(rule.snakefile)).resolve() == snakefile]
        first = next((rule for rule in workflow.rules if rule not in (*ours, *self._rules)), None)
        if first and not first.has_wildcards() and workflow.default_target in [rule.name for rule in ours]:
            workflow.default_target = first.name

    def _judge_by_outputs_alone(self) -> None:
        """An id is in an output's path, and an artefact is whole or absent. So one that exists is good."""

        def replace(owner: Any, method: str, answer: Callable[[], Any]) -> None:
            usual = getattr(owner, method)

            def for_job(job: Any, *arguments: Any, **options: Any) -> Any:
                return answer() if job.rule in self._rules else usual(job, *arguments, **options)

            setattr(owner, method, for_job)

        async def nothing() -> list[str]:
            return []

        records = self._workflow.persistence
        for change in ("input", "params", "code", "software_stack"):
            replace(records, f"{change}_changed", list)
        # Every input is an empty file, so a newer one is no reason to run.
        replace(records, "input_checksums", lambda: {_EMPTY_FILE})
        replace(records, "incomplete", nothing)
        replace(Job, "cleanup", nothing)  # What a failed group did finish must stay.

    def _add_hooks(self, hooks: dict[str, Callable[[], None]]) -> None:
        """A workflow has one hook of each name, a module has none, and `--no-hooks` is meant for users'."""
        settings = self._workflow.execution_settings
        with_users, settings.no_hooks = not settings.no_hooks, False

        def both(ours: Callable[[], None], users: Callable[[Any], None], log: Any) -> None:
            ours()
            if with_users:
                users(log)

        for name, ours in hooks.items():
            setattr(self._workflow, f"_{name}", partial(both, ours, getattr(self._workflow, f"_{name}")))

    def cancel_timers(self) -> None:
        """The scheduler leaves these running, and Python's exit would wait for them."""
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

    # A cluster

    def submitted_ids(self) -> list[str]:
        """In a submission, the ids of netagg's jobs in it."""
        names = {rule.name for rule in self._rules}
        targets = self._workflow.dag_settings.target_jobs
        return [target.wildcards_dict["id"] for target in targets if target.rulename in names]

    def outputs_to_submit(self) -> list[Path]:
        jobs = (job for job in self._workflow.dag.needrun_jobs() if job.rule in self._rules)
        return [Path(path) for job in jobs if not job.is_local for path in job.output]

    def _run_groups_in_sequence(self) -> None:
        """A submission has one lane. So Snakemake asks for a group's summed minutes and largest memory."""
        self._workflow.register_resource("lanes", 1)
        self._workflow.resource_scopes["lanes"] = "local"
        for rule in self._rules:
            if rule.group:
                rule.resources["lanes"] = 1

    def limit_of(self, resource: str) -> int | None:
        return self._workflow.global_resources.get(resource).value

    def due(self, group: Callable[[Any], str | None], runtime: Callable[..., int]) -> Iterator[Due]:
        """The jobs that must run, of the rules with this `group`. Any other `runtime` is the user's."""
        for job in self._workflow.dag.needrun_jobs():
            if job.rule.group == group:
                rule, attempts = job.rule, 1 + job.restart_times
                asked = rule.expand_resources(job.wildcards_dict, job.input, attempts, {"disk_mb", "tmpdir"})
                yield Due(
                    job.wildcards.id, attempts, dict(asked.items()), rule.resources.get("runtime") != runtime
                )

    def keep_whole(self, groups: Collection[str], most_jobs: int) -> None:
        """Otherwise the parts of a group that do not depend on each other would be submitted apart."""
        settings = self._workflow.group_settings
        settings.group_components = {**dict.fromkeys(groups, most_jobs), **settings.group_components}
        # The second of Snakemake's two checks for cycles takes minutes on a chain of a thousand stages.
        self._workflow.dag._check_groups = lambda: None

    def allow_retries(self) -> None:
        """Snakemake's default is none, and only the command line shows that the user asked for none."""
        if not any(re.match("-T|--retries|--restart-times", word) for word in sys.argv):
            for rule in self._rules:
                rule.restart_times = rule.restart_times or _RETRIES

    def supervise_submissions(self, refusal: Path) -> None:
        """Hold a run on a cluster to netagg's promises. A job that finds bad input writes `refusal`."""
        workflow = self._workflow
        if workflow.local_exec:
            return
        self.allow_retries()
        for rule in filter(workflow.is_local, self._rules):
            rule.restart_times = 0
        if self.is_standalone:
            # Each submission would read these again, and fail if one had been broken or deleted meanwhile.
            workflow.config_settings.configfiles = []
        if queued := next((job for job in workflow.dag.needrun_jobs() if not job.is_local), None):
            executor = workflow.scheduler.get_executor(queued)
            executor.print_job_error = partial(self._print_error, executor.print_job_error, refusal)
            if workflow.executor_plugin.name == "slurm":
                follow_on_slurm(executor)

    def _print_error(self, usual: Any, refusal: Path, submitted: Any, msg: Any = None, **more: Any) -> None:
        """Snakemake's own account lists a group's every job, and drops what SLURM said."""
        job = submitted.job
        if any(member.rule not in self._rules for member in (job if job.is_group() else [job])):
            usual(submitted, msg=msg, **more)
            return
        said = (msg or "").partition("sbatch call:")[0].strip()
        lines = [f"netagg: attempt {job.attempt} of {job.name} failed. {said}"]
        lines += [f"Its log: {log}" for log in more.get("aux_logs", [])]
        if refusal.exists():  # A retry cannot help with bad input, and Snakemake has yet to decide on one.
            for rule in self._rules:
                rule.restart_times = 0
            lines += [refusal.read_text(encoding="utf-8"), "So no job is tried again. Others may yet finish."]
        logger.error("\n".join(lines))


def follow_on_slurm(executor: Any) -> None:
    """Put a `Watch` in place of the plugin's own look at the queue.

    Plugin 2.8 waits for ever on sacct's "CANCELLED by 1000", on PREEMPTED, on a job that squeue has
    forgotten, and on every job once a query has failed, as sacct's does where there is no accounting.
    """
    watch, settings = Watch(executor.run_uuid, logger.warning), executor.workflow.executor_settings

    async def check_active_jobs(active: list[Any]) -> AsyncIterator[Any]:
        ended = watch.ended(
            [
                Submission(each.external_jobid, each.job.output, each.job.resources.get("runtime"))
                for each in active
            ]
        )
        for submitted in active:
            log = submitted.aux["slurm_logfile"]
            if submitted.external_jobid not in ended:
                yield submitted
            elif cause := ended[submitted.external_jobid]:
                executor.report_job_error(submitted, msg=cause, aux_logs=[str(log)] if log.exists() else [])
            else:
                executor.report_job_success(submitted)
                if not settings.keep_successful_logs:
                    with suppress(OSError):
                        log.unlink()
        first, last = settings.init_seconds_before_status_checks, executor.next_seconds_between_status_checks
        executor.next_seconds_between_status_checks = (
            next_pause(first, last) if active and not ended else first
        )

    executor.check_active_jobs = check_active_jobs
