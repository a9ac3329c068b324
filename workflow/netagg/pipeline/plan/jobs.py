"""Jobs and their ids."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from netagg.config.use import Reference
from netagg.pipeline.plan.code import code_hash, package_names, packages_of
from netagg.pipeline.specs.results import DiskNeed
from netagg.store.inputs import InputHashes
from netagg.store.integrity import FORMAT, digest
from netagg.store.job import Cost, Job

_SCALARS = {str, int, float, bool, type(None)}


def plain(value: Any, spell: Callable[[Path], str], imported: set[str] | None = None) -> Any:
    """Settings as JSON data, with each file spelled as given. What a `use` imports is added to `imported`."""
    if type(value) in _SCALARS:  # Nearly all of them, and a large sweep has millions.
        return value
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True)
    elif is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: plain(item, spell, imported) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, spell, imported) for item in value]
    if isinstance(value, Reference):
        if imported is not None:
            imported |= value.imports
        return f"{spell(value.file) if value.file else value.module}:{value.name}"
    return spell(value) if isinstance(value, Path) else value


@dataclass
class Batch:
    """Runs that pass through every rule together."""

    runs: list[dict[str, int]]
    """For each, its `case` and any `replicate` and `dataset`. A job's output calls it by its index here."""
    tables: list[str]
    """The artefacts whose Parquet tables, each with a `run` column, are the study's results."""
    artefacts: dict[str, list[str]] = field(default_factory=dict)
    """By role, what a reader of the stored models needs."""


class Planner:
    """Collects jobs, parents first. Two studies that need the same artefact share one job."""

    def __init__(self, seed: int, hashes: InputHashes, version_of: Callable[[str], str]) -> None:
        self.seed, self.hashes, self._version_of = seed, hashes, version_of
        self.jobs: dict[str, Job] = {}
        self.checks: set[str] = set()
        """The jobs that can find bad input. Every other job that computes waits for all of them."""
        self.space: dict[str, list[DiskNeed]] = {}
        """For each large artefact, the columns that it will hold."""
        self.long_batches: list[set[str]] = []
        """For each batch with work enough to share among threads, the jobs that do so."""
        self._packages: dict[str, dict[str, str]] = {}

    def without_paths(self, value: Any) -> Any:
        return plain(value, lambda path: f"sha256:{self.hashes.of(path)}")

    def software(self, rule: str) -> tuple[str, dict[str, str]]:
        """The hash of a rule's code, and the versions of its packages."""
        if rule not in self._packages:
            self._packages[rule] = self._versions(package_names(rule, required=True))
        return code_hash(rule), self._packages[rule]

    def _versions(self, packages: list[str]) -> dict[str, str]:
        versions = {}
        for name in packages:
            with suppress(KeyError):  # A conda environment pins only some of what its packages require.
                versions[name] = self._version_of(name)
        return versions

    def job(
        self,
        rule: str,
        study: str,
        spec: Any,
        parents: Mapping[str, Sequence[str]] | None = None,
        *,
        unhashed: Sequence[str] = (),
        also: Any = None,
        cost: Cost | None = None,
    ) -> Job:
        """A job for `steps/<rule>.py`. Its id covers `also`, which the job itself does not get."""
        inputs: dict[str, str] = {}

        def remember(path: Path) -> str:
            # From the working folder, so that a project which moves can still recompute from its files.
            place = os.path.relpath(path.parent.resolve() / path.name)
            inputs[place] = self.hashes.of(path)
            return place

        spelled = plain(spec, remember, imported := set[str]())
        roles = {role: list(refs) for role, refs in (parents or {}).items()}
        code, packages = self.software(rule)
        packages = packages | self._versions(packages_of(imported, required=True))
        hashed = {role: refs for role, refs in roles.items() if role not in unhashed}
        identity = self.without_paths(spec) if inputs else spelled
        key = digest([FORMAT, rule, identity, self.without_paths(also), hashed, code, packages])
        return Job(rule, key, study, spelled, roles, list(unhashed), inputs, code, packages, cost or Cost())

    def add(self, *arguments: Any, check: bool = False, **options: Any) -> str:
        """Plan a `job`, and return its artefact's ref."""
        job = self.job(*arguments, **options)
        self.jobs.setdefault(job.ref, job)
        if check:
            self.checks.add(job.ref)
        return job.ref
