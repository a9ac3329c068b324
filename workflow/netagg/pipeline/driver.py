"""What the Snakefile asks of netagg: each job's inputs, and what to do as a run starts and ends."""

import json
import os
import shlex
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netagg.errors import NetaggError
from netagg.store.artefact import STAMP
from netagg.store.folder import Store
from netagg.store.integrity import write_atomically, write_record
from netagg.store.job import Job
from netagg.store.lock import locked
from netagg.store.versions.publish import is_in_place
from netagg.store.versions.summary import closing_words

if TYPE_CHECKING:
    from netagg.pipeline.plan.build import Plan

CONFIG_VARIABLE = "NETAGG_CONFIG"
"""How `netagg run` names its config, so that Snakemake does not read it again in each cluster job."""

LAUNCHER = str(Path(__file__).with_name("launch.py"))


@contextmanager
def _plainly() -> Iterator[None]:
    """Stop with the cause alone, where Snakemake would wrap it in a traceback."""
    try:
        yield
    except (NetaggError, OSError) as error:
        sys.exit(f"netagg: {error}")


class Driver:
    """Only the main process plans. A cluster job, which parses the workflow again, reads specifications."""

    def __init__(self, workflow: Any, default_config: Path, environment: Path) -> None:
        self.workflow, self.store = workflow, Store()
        self._in_conda = any(way.name == "CONDA" for way in workflow.deployment_settings.deployment_method)
        self.plan: Plan | None = None
        self._jobs: dict[str, Job] = {}
        self._lock = ExitStack()
        self._prepared = False
        if workflow.is_main_process:
            with _plainly():
                self.plan = self._make_plan(default_config, environment)
            self._jobs = self.plan.jobs | {job.ref: job for job in (self.plan.preflight, self.plan.publish)}

    def _make_plan(self, default: Path, environment: Path) -> "Plan":
        from netagg.config.load import load_config
        from netagg.pipeline.pins import pinned_versions
        from netagg.pipeline.plan.build import make_plan

        named = [os.environ[CONFIG_VARIABLE]] if CONFIG_VARIABLE in os.environ else []
        files = [Path(file) for file in (*named, *self.workflow.overwrite_configfiles)]
        local = Path("config/config.yaml")
        config = load_config(
            files or [local if local.is_file() else default], self.workflow.config_settings.config
        )
        if self._in_conda:
            return make_plan(config, self.store, pinned_versions(environment).__getitem__)
        return make_plan(config, self.store)

    def launch(self, _wildcards: Any) -> str:
        """The command that takes a job's ref. Under conda, another Python can come first on the PATH."""
        self._prepare_without_hooks()
        python = '"$CONDA_PREFIX"/bin/python -s' if self._in_conda else shlex.quote(sys.executable)
        return f"{python} -P {shlex.quote(LAUNCHER)}"

    def launch_publish(self, _wildcards: Any) -> list[str]:
        """The manifest names netagg's release, which only the Python that it is installed in knows."""
        self._prepare_without_hooks()
        return [sys.executable, "-P", LAUNCHER, f"publish/{self.version}"]

    def job(self, ref: str) -> Job:
        if ref not in self._jobs:
            self._jobs[ref] = Job.from_json(json.loads(self.store.spec(ref).read_bytes()))
        return self._jobs[ref]

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        """A stored artefact asks for nothing that is missing, or Snakemake would make it again afterwards."""

        def of(wildcards: Any) -> list[str]:
            job = self.job(f"{rule}/{wildcards.id}")
            made = self.store.is_made
            paths = [self.store.path(ref) for ref in job.needs() if made(ref) or not made(job.ref)]
            if self.plan and job.ref in self.plan.gated and not made(job.ref):
                paths.append(self.store.work / self.plan.preflight.ref)
            return [str(path) for path in paths]

        return of

    def stamped(self, inputs: Callable[[Any], list[str]]) -> Callable[[Any], list[str]]:
        """The same inputs with each artefact's stamp in its place, since that is what a rule outputs."""
        from snakemake.io import ancient, is_flagged  # Here, since every command imports this module.

        def stamp(path: str) -> str:
            if not Path(path).is_relative_to(self.store.artefacts):
                return path
            file = f"{path}/{STAMP}"
            return ancient(file) if is_flagged(path, "ancient") else file

        return lambda wildcards: [stamp(path) for path in inputs(wildcards)]

    def artefacts(self) -> list[str]:
        """Parents first, which keeps Snakemake's search shallow on a long chain of stages."""
        return [str(self.store.stamp(ref)) for ref in self.plan.jobs] if self.plan else []

    def stored(self, rule: str) -> dict[str, str]:
        """The folder of each artefact that the rule has made for this plan, and its study."""
        jobs = (job for job in self._jobs.values() if job.rule == rule and self.store.is_made(job.ref))
        return {str(self.store.path(job.ref)): job.study for job in jobs}

    @property
    def version(self) -> str:
        return self.plan.version if self.plan else "none"

    @property
    def marker(self) -> str:
        return str(self.store.markers / self.version)

    @cached_property
    def restored(self) -> list[str]:
        """An output that does not exist yet, where published files have been changed since the marker."""
        stale = self.plan and Path(self.marker).exists() and not is_in_place(self.store, self.version)
        return [str(self.store.restored / uuid.uuid4().hex)] if stale else []

    def start(self) -> None:
        self._prepare()
        # Snakemake removes a local job's stamp itself. A submission would take a forced job for done.
        for job in self.workflow.dag.needrun_jobs():
            for path in map(Path, () if job.is_local else job.output):
                if path.name == STAMP:
                    path.unlink(missing_ok=True)

    def _prepare(self) -> None:
        """Take the lock, and write down what each job is to do."""
        with _plainly():
            self._lock.enter_context(locked(self.store))
            self.store.clear_scratch()
            write_record(self.store.format, {})
            for ref, job in self._jobs.items():
                write_atomically(self.store.spec(ref), json.dumps(job.to_json()).encode())
                self.store.log(ref).unlink(missing_ok=True)
        self._prepared = True

    def _prepare_without_hooks(self) -> None:
        """`--no-hooks` skips `start`, but Snakemake asks for a job's command before it runs the job."""
        settings = self.workflow.execution_settings
        if self.plan and not self._prepared and settings and settings.no_hooks and not self.workflow.dryrun:
            self._prepare()

    def finish(self) -> None:
        self._lock.close()
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):  # Snakemake leaves these, and exit waits for them.
                thread.cancel()
        if CONFIG_VARIABLE not in os.environ and Path(self.marker).exists():
            print(closing_words(self.store), file=sys.stderr)

    def fail(self) -> None:
        """Repeat each cause once, below Snakemake's account of the failed jobs."""
        logs = [log for ref in self._jobs if (log := self.store.log(ref)).is_file()]
        for cause in dict.fromkeys(filter(None, (log.read_text(encoding="utf-8") for log in logs))):
            print(f"\nnetagg: {cause}\n", file=sys.stderr)
        self._lock.close()
