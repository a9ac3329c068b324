"""What the Snakefile asks of netagg: the plan, the jobs' commands, and a run's start and end."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netagg.errors import NetaggError
from netagg.pipeline import warm
from netagg.pipeline.cluster import Cluster
from netagg.pipeline.flow import Flow, SubmittedFlow, plainly
from netagg.pipeline.internals import Engine
from netagg.store.folder import Store
from netagg.store.integrity import write_atomically, write_record
from netagg.store.lock import locked
from netagg.store.versions.summary import closing_words

if TYPE_CHECKING:
    from netagg.config.load import Config
    from netagg.pipeline.plan.build import Plan

CONFIG_VARIABLE = "NETAGG_CONFIG"
"""How `netagg run` names its config, so that Snakemake does not read it again in each cluster job."""

_CONFIG_KEYS = ("seed", "figures", "studies")
"""In a user's Snakefile, any other top-level key is the user's own."""

_CONDA_PYTHON = 'NUMBA_CACHE_DIR="$CONDA_PREFIX"/kernels "$CONDA_PREFIX"/bin/python -s'
"""Another Python can come first on the PATH, and two versions of numba overwrite each other's kernels."""


def connect(workflow: Any, config: Mapping[str, Any]) -> "Driver":
    """The one driver of the workflow that Snakemake is reading."""
    engine, given = Engine(workflow), {key: config[key] for key in _CONFIG_KEYS if key in config}
    with plainly():
        if engine.has_prefix:
            raise NetaggError("its results are always in results/, so its module can have no `prefix:`.")
        driver: Driver = engine.once(lambda: Driver(engine, given))
        if repr(driver.given) != repr(given):
            raise NetaggError("its rules are imported with two configs. Put all the studies in one.")
    return driver


class Driver:
    """Only the main process plans. A cluster job, which parses the workflow again, reads specifications."""

    def __init__(self, engine: Engine, given: dict[str, Any]) -> None:
        self._engine, self._store, self.given = engine, Store(), given
        self.environment = engine.home / "envs/environment.yaml"
        python = _CONDA_PYTHON if engine.in_conda else shlex.quote(sys.executable)
        self.launch = f"{python} -P {shlex.quote(str(warm.LAUNCHER))}"
        """The command that takes a job's ref."""
        self.launch_here = f"{shlex.quote(sys.executable)} -P {shlex.quote(str(warm.LAUNCHER))}"
        """The same in the Python that netagg is installed in, which alone knows netagg's release."""
        plan = self._make_plan() if engine.is_main_process else None
        self.flow = Flow(engine, self._store, plan) if plan else SubmittedFlow(engine, self._store)
        self.cluster = Cluster(engine, plan, self.flow.job)
        if isinstance(self.flow, Flow):
            run = _Run(engine, self._store, self.flow)
            engine.take_charge(self.flow.stale(), onstart=run.start, onsuccess=run.finish, onerror=run.fail)

    def _make_plan(self) -> "Plan":
        from netagg.pipeline.pins import pinned_versions
        from netagg.pipeline.plan.build import make_plan

        if self._engine.in_conda:
            return make_plan(self._config(), self._store, pinned_versions(self.environment).__getitem__)
        return make_plan(self._config(), self._store)

    def _config(self) -> "Config":
        """netagg reads the files itself, unless a user's Snakefile hands it settings."""
        from netagg.config.load import load_config
        from netagg.pipeline.users_config import users_config

        engine, default = self._engine, Path("config/config.yaml")
        named = [Path(os.environ[CONFIG_VARIABLE])] if CONFIG_VARIABLE in os.environ else []
        files = named + engine.config_files()
        if not (named or engine.is_standalone) and (self.given or files or not default.is_file()):
            return users_config(self.given, files)
        fallback = default if default.is_file() else engine.home / default
        return load_config(files or [fallback], engine.config_values())


class _Run:
    """From the moment that Snakemake has found jobs to run, netagg's or a user's, to their end."""

    def __init__(self, engine: Engine, store: Store, flow: Flow) -> None:
        self._engine, self._store, self._flow = engine, store, flow
        self._lock = ExitStack()
        self._publishes = False

    def start(self) -> None:
        """Take the lock, and write down what each job is to do."""
        store = self._store
        with plainly():
            self._lock.enter_context(locked(store))
            store.clear_scratch()
            write_record(store.format, {})
            for job in self._flow.jobs.values():
                write_atomically(store.spec(job.ref), json.dumps(job.to_json()).encode())
                store.log(job.ref).unlink(missing_ok=True)
        # Snakemake removes a local job's stamp itself. A submission would take a forced job for done.
        for stamp in self._engine.outputs_to_submit():
            stamp.unlink(missing_ok=True)
        self._engine.supervise_submissions(store.refusal)
        rules = self._flow.rules_to_run() if self._engine.runs_here else []
        self._lock.enter_context(warm.SERVER.serving(rules))
        self._publishes = self._engine.will_make(self._flow.marker)

    def finish(self) -> None:
        self._lock.close()
        self._engine.cancel_timers()
        if self._publishes and CONFIG_VARIABLE not in os.environ and Path(self._flow.marker).exists():
            print(closing_words(self._store), file=sys.stderr)

    def fail(self) -> None:
        """Repeat each cause once, below Snakemake's account of the failed jobs."""
        logs = [log for job in self._flow.jobs.values() if (log := self._store.log(job.ref)).is_file()]
        causes = [log.read_text(encoding="utf-8") for log in logs] + self._flow.published_files.refusals()
        for cause in dict.fromkeys(filter(None, causes)):
            print(f"\nnetagg: {cause}\n", file=sys.stderr)
        self._lock.close()
