"""The whole plan for a config: every job, and the version that they add up to."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from netagg.config.load import Config
from netagg.config.relay import RelayStudy
from netagg.errors import InputError, in_study
from netagg.pipeline.plan.code import closure, installed_version, sources
from netagg.pipeline.plan.jobs import Batch, Planner, plain
from netagg.pipeline.plan.relay import batch_size, pack_relay, plan_batch
from netagg.pipeline.plan.social import plan_social
from netagg.pipeline.specs.results import PublishSpec, ReportSpec, SummarySpec
from netagg.pipeline.steps.progress import announce
from netagg.store.folder import Store
from netagg.store.inputs import InputHashes
from netagg.store.integrity import digest
from netagg.store.job import Cost, Job

MAX_JOBS = 20_000
MAX_LINKS = 500_000
"""How often stages read the output of earlier ones. Snakemake holds each such link in memory."""


@dataclass(frozen=True)
class Plan:
    version: str
    jobs: dict[str, Job]
    """The jobs that make artefacts, parents first."""
    checks: set[str]
    """The jobs that check the input, and their ancestors."""
    preflight: Job
    """Waits for every check of the input, and checks the disk."""
    gated: set[str]
    """The artefacts that are yet to be made, and wait for the preflight."""
    publish: Job
    long_batches: list[set[str]]
    """As the `Planner` has them."""


def make_plan(config: Config, store: Store, version_of: Callable[[str], str] = installed_version) -> Plan:
    store.check_format()
    planner = Planner(config.seed, InputHashes(store), version_of)
    batches = _plan_studies(planner, config)
    missing = {ref for ref in planner.jobs if not store.is_made(ref)}
    space = [need for ref, needs in planner.space.items() if ref in missing for need in needs]
    checks = set(closure(planner.checks, lambda ref: planner.jobs[ref].needs()))
    preflight = planner.job("preflight", "", space, {"checks": sorted(planner.checks)}, also=sorted(missing))

    cases = {
        name: [{"swept": _sorted_keys(case.swept), "settings": case.settings} for case in study]
        for name, study in config.studies.items()
    }
    hashed = planner.without_paths(cases)
    summaries = {name: _plan_summary(planner, config, name, hashed[name], batches[name]) for name in cases}
    settings = {name: [case["settings"] for case in hashed[name]] for name in cases}
    parents = {"summaries": list(summaries.values())}
    version = digest([config.seed, settings, planner.job("report", "", {}, parents).id])
    report = planner.add("report", "", ReportSpec(version), parents)
    studies = {
        name: {"summary": summaries[name], "batches": [vars(batch) for batch in batches[name]]}
        for name in summaries
    }
    manifest = _describe(planner, config, cases) | {"studies": studies, "report": report}
    publish = planner.job("publish", "", {}, {"artefacts": list(planner.jobs)})
    # It runs in netagg's own Python, and so not with a conda environment's packages.
    publish = replace(
        publish, id=version, packages={}, settings=vars(PublishSpec(manifest, str(config.folder)))
    )
    planner.hashes.save()
    return Plan(version, planner.jobs, checks, preflight, missing - checks, publish, planner.long_batches)


def _plan_studies(planner: Planner, config: Config) -> dict[str, list[Batch]]:
    """Stages are counted before any is planned, since a few lines of config can ask for millions."""
    packed, jobs, links = {}, 0, 0
    for name, cases in config.studies.items():
        announce(name, "planning", len(cases))
        if isinstance(cases[0].settings, RelayStudy):
            with in_study(name):
                packed[name] = pack_relay(cases)
                for more_jobs, more_links in map(batch_size, packed[name]):
                    jobs, links = jobs + more_jobs, links + more_links
                _check_size(jobs, links)
    batches: dict[str, list[Batch]] = {}
    # A social study can draw on a table study's artefacts, so it is planned after it.
    for name in sorted(config.studies, key=lambda name: name not in packed):
        with in_study(name):
            if name in packed:
                batches[name] = [plan_batch(planner, name, runs) for runs in packed[name]]
            else:
                batches[name] = plan_social(planner, name, config, batches)
                _check_size(len(planner.jobs), links)
    return batches


def _check_size(jobs: int, links: int) -> None:
    for count, limit, what in ((jobs, MAX_JOBS, "jobs"), (links, MAX_LINKS, "links between stages")):
        if count > limit:
            raise InputError(
                f"it brings the config to {count:,} {what}, and the limit is {limit:,}. "
                "Ask for fewer runs, or put more agents in a job with `stage_agents`."
            )


def _plan_summary(planner: Planner, config: Config, name: str, cases: list[Any], batches: list[Batch]) -> str:
    sources = [(ref, batch) for batch in batches for ref in batch.tables]
    runs = [
        [{key: number for key, number in run.items() if key != "dataset"} for run in batch.runs]
        for _, batch in sources
    ]
    spec = SummarySpec(name, cases, config.figures.model_dump(), runs)
    made = [planner.jobs[ref] for ref, _ in sources if planner.jobs[ref].rule in ("evaluate", "exact")]
    cost = Cost(10 + sum(job.cost.seconds for job in made) / 4, sum(job.cost.memory for job in made) / 2)
    return planner.add("summarise", name, spec, {"tables": [ref for ref, _ in sources]}, cost=cost)


def _sorted_keys(value: Any) -> Any:
    """A swept block with `kind` first and the rest by name, so that key order cannot change its label."""
    if not isinstance(value, dict):
        return [_sorted_keys(item) for item in value] if isinstance(value, list) else value
    return {
        str(key): _sorted_keys(value[key]) for key in sorted(value, key=lambda key: (key != "kind", str(key)))
    }


def _describe(planner: Planner, config: Config, cases: dict[str, Any]) -> dict[str, Any]:
    """The part of the manifest that is known before anything runs."""

    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, config.folder)).as_posix()

    rules = {job.rule for job in planner.jobs.values()}
    return {
        "config": plain({"seed": config.seed, "figures": config.figures, "studies": cases}, relative),
        "config_as_written": config.written,
        "inputs": {relative(path): sha256 for path, sha256 in planner.hashes.seen.items()},
        "code": dict(sorted(item for rule in rules for item in sources(rule).items())),
        "packages": dict(sorted(item for job in planner.jobs.values() for item in job.packages.items())),
    }
