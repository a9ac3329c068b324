"""The inputs and outputs of the rules: the plan's refs, as paths that Snakemake can follow."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake.io import ancient, report, touch

from netagg.errors import NetaggError
from netagg.pipeline.internals import Engine
from netagg.pipeline.published import PublishedFiles
from netagg.store.artefact import STAMP
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.store.versions.publish import is_in_place

if TYPE_CHECKING:
    from netagg.pipeline.plan.build import Plan

_DEEPEST_SEARCH = 100
"""How many jobs Snakemake may have to follow back at once. It does so by recursion."""

_MOST_THREADS = 4
_LONG_SECONDS = 10.0

_SHOWN = {"summarise": ("figure", "published/{figure,[^.]+}.svg"), "report": ("page", "{page,[^.]+}.html")}

Inputs = Callable[[Any], list[str]]
"""One of Snakemake's input functions, which takes a job's wildcards."""


@contextmanager
def plainly() -> Iterator[None]:
    """Stop with the cause alone, where Snakemake would wrap it in a traceback."""
    try:
        yield
    except (NetaggError, OSError) as error:
        sys.exit(f"netagg: {error}")


class Flow:
    """As the main process sees it."""

    def __init__(self, engine: Engine, store: Store, plan: "Plan") -> None:
        self._engine, self._store, self._plan = engine, store, plan
        self._missing = {ref for ref in plan.jobs if not store.is_made(ref)}
        self._asked: dict[str, set[str]] = {}
        self.jobs = {job.id: job for job in (*plan.jobs.values(), plan.preflight, plan.publish)}
        self.version = plan.version
        self.marker = str(store.markers / plan.version)
        self.published_files = PublishedFiles(plan, store)

    def job(self, key: str) -> Job:
        if key not in self.jobs:
            sys.exit(f"netagg: this config has no job with the id {key}.")
        return self.jobs[key]

    def stamp(self, folder: str) -> str:
        """An artefact's output. Snakemake removes outputs, so nothing that a version needs is one."""
        return f"{folder}/{STAMP}"

    def parents(self, role: str) -> Inputs:
        """The artefacts that a job reads in this role."""

        def of(wildcards: Any) -> list[str]:
            job = self.job(wildcards.id)
            asked = self._asked_for(job)
            return self._stamps(ref for ref in job.parents.get(role, []) if ref in asked)

        return of

    def after(self, wildcards: Any) -> list[str]:
        """What a job waits for and does not read: the preflight, unless a parent waits for that."""
        job, gated = self.job(wildcards.id), self._plan.gated
        is_first = job.ref in gated and gated.isdisjoint(job.needs())
        return [str(self._store.work / self._plan.preflight.ref)] if is_first else []

    def threads(self, wildcards: Any) -> int:
        """Long runs share out this machine's cores, and so do summaries. Any other job takes one."""
        ref = self.job(wildcards.id).ref
        return min(max(self._engine.local_cores // self._sharing.get(ref, sys.maxsize), 1), _MOST_THREADS)

    @cached_property
    def _sharing(self) -> dict[str, int]:
        """Among how many a job shares the cores. Other work counts too, or a job would wait for it."""
        summaries = [ref for ref in self._missing if ref.startswith("summarise/")]
        seconds = {ref: self._plan.jobs[ref].cost.seconds for ref in self._missing.difference(summaries)}
        due = [refs for refs in self._plan.long_batches if refs & self._missing]
        sharing, total = dict.fromkeys(summaries, len(summaries)), sum(seconds.values())
        for refs in due:
            own = sum(seconds.get(ref, 0.0) for ref in refs)
            sharing |= dict.fromkeys(refs, max(len(due), 1 + round((total - own) / max(own, _LONG_SECONDS))))
        return sharing

    def _stamps(self, refs: Iterable[str]) -> list[str]:
        return [str(self._store.stamp(ref)) for ref in refs]

    def _asked_for(self, job: Job) -> set[str]:
        """The parents that Snakemake is told of."""
        if job.ref not in self._asked:
            asked = self._needed(job)
            if self._engine.slots and asked:
                # A stage may read every earlier one, and so many edges make Snakemake's groups very slow.
                latest = max(
                    (self._plan.jobs[ref] for ref in job.needs()), key=lambda parent: len(parent.needs())
                )
                if latest.ref in asked:
                    asked -= self._needed(latest)
            self._asked[job.ref] = asked
        return self._asked[job.ref]

    def _needed(self, job: Job) -> set[str]:
        """A stored artefact needs nothing that is missing, or Snakemake would make it again afterwards."""
        is_stored = job.ref in self._plan.jobs and job.ref not in self._missing
        return set(job.needs()) - self._missing if is_stored else set(job.needs())

    def last_artefacts(self, _wildcards: Any) -> list[str]:
        """The page, and whatever else no job asks for. In a long chain, also some links, parents first."""
        jobs = self._plan.jobs
        asked = set().union(*map(self._asked_for, jobs.values()))
        return self._stamps(
            ref for place, ref in enumerate(jobs, 1) if ref not in asked or place % _DEEPEST_SEARCH == 0
        )

    def for_snakemakes_report(self, _wildcards: Any) -> Iterator[str]:
        """The figures and the page, once they are stored."""
        for ref, job in self._plan.jobs.items():
            if job.rule in _SHOWN and ref not in self._missing:
                kind, pattern = _SHOWN[job.rule]
                folder, caption = ancient(str(self._store.path(ref))), self._engine.caption(kind)
                category, labels = job.study or "All studies", {kind: f"{{{kind}}}"}
                yield report(folder, caption, category, labels=labels, patterns=[pattern])

    def rules_to_run(self) -> list[str]:
        """Those that have an artefact to make, in the order of the plan."""
        return list(dict.fromkeys(job.rule for ref, job in self._plan.jobs.items() if ref in self._missing))

    def stale(self) -> list[str]:
        """The marker, unless this version is whole and published."""
        is_whole = Path(self.marker).exists() and not self._missing
        return [] if is_whole and is_in_place(self._store, self.version) else [self.marker]

    def version_with(self, wildcards: Any) -> list[str]:
        """The marker of the version that publishes a file."""
        path = self._store.root / wildcards.file
        with plainly():
            if self._engine.is_made_by_users_rule(str(path)) or self.published_files.is_users_own(path):
                return ["(none: this file is your own)"]  # Snakemake passes over a rule with a missing input.
            if refusal := self.published_files.ask_for(path):
                raise NetaggError(refusal)
        return [self.marker]


class SubmittedFlow:
    """As a submission sees it. Its parents are stored, and its jobs run one after another.

    Snakemake deletes a job's output before it starts the job, and a retry starts a whole group again.
    So here the output is a receipt, and only the main process knows the stamps as outputs.
    """

    version = "none"

    def __init__(self, engine: Engine, store: Store) -> None:
        self._engine, self._store = engine, store
        self._jobs: dict[str, Job] = {}
        self.marker = str(store.markers / self.version)

    def job(self, key: str) -> Job:
        if key not in self._jobs:
            (spec,) = self._store.specs.glob(f"*/{key}.json")
            self._jobs[key] = Job.from_json(json.loads(spec.read_bytes()))
        return self._jobs[key]

    def stamp(self, folder: str) -> str:
        return touch(self._receipt(Path(folder).relative_to(self._store.artefacts).as_posix()))

    def _receipt(self, ref: str) -> str:
        return str(self._store.scratch / "receipts" / ref)

    def after(self, wildcards: Any) -> list[str]:
        before = self._before.get(self.job(wildcards.id).ref)
        return [self._receipt(before)] if before else []

    @cached_property
    def _before(self) -> dict[str, str]:
        jobs = {job.ref: job for job in map(self.job, self._engine.submitted_ids())}
        parents = {ref: sorted(jobs.keys() & jobs[ref].needs()) for ref in sorted(jobs)}
        return {ref: before for before, ref in pairwise(TopologicalSorter(parents).static_order())}

    def parents(self, _role: str) -> Inputs:
        return self._nothing

    def threads(self, _wildcards: Any) -> int:
        return 1

    def _nothing(self, _wildcards: Any) -> list[str]:
        return []

    last_artefacts = for_snakemakes_report = version_with = _nothing
