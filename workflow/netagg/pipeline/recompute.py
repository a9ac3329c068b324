"""Compute a version's artefacts again from their stored parents, and compare."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netagg.api.threads import one_thread
from netagg.errors import NetaggError, UntrustedError
from netagg.pipeline.plan.code import changed_software
from netagg.pipeline.steps.runner import build, changed_inputs
from netagg.store.artefact import Artefact
from netagg.store.folder import Store
from netagg.store.integrity import read_record
from netagg.store.job import Job
from netagg.store.parquet import read_table
from netagg.store.versions.version_files import JOBS, LOST_JOBS

TOLERANCE = 1e-9
_PICKLE = re.compile(r'"pickle": "[^"]*"')
"""An estimator may hold anything, as a search holds its timings, so it is judged by its scores."""


def recompute(store: Store, version: str, trust: bool = False) -> Iterator[tuple[str, str]]:
    """Each artefact's ref, and `identical`, `equal`, `skipped: ...` or `differs: ...`.

    Pages and figures are left out: they hold no numbers but those of the tables.
    """
    folder = store.versions / version
    if (folder / LOST_JOBS).exists():
        raise NetaggError(f"version {version} has lost its {JOBS}. A run of its config writes it again.")
    for job in map(Job.from_json, read_record(folder / JOBS)["jobs"]):
        if job.rule not in ("summarise", "report"):
            yield job.ref, _outcome(store, replace(job, trusted=trust))


def _outcome(store: Store, job: Job) -> str:
    if changed := changed_inputs(job):
        return f"skipped: {changed[0]} has changed or is gone, so its stored columns are the start"
    changed = changed_software(job)
    with store.draft(job.provenance()) as draft, one_thread():
        try:
            build(job, store, draft)
        except Exception as error:
            if not changed or isinstance(error, OSError | UntrustedError):
                raise
            return f"skipped: {changed[0]} has changed since, and cannot repeat this job"
        stored, fresh = store.open(job.ref), Artefact(draft.folder)
        if stored.files == fresh.files:
            return "identical"
        for name in stored.files:
            if name not in fresh.files or not _close(_values(stored, name), _values(fresh, name)):
                return f"differs: {name} ({changed[0]} has changed since)" if changed else f"differs: {name}"
    return "equal"


def _values(artefact: Artefact, name: str) -> Any:
    if name.endswith(".parquet"):
        table = read_table(artefact, name)
        return dict(zip(table.column_names, table.columns, strict=True))
    return json.loads(artefact.read(name)) if name.endswith(".json") else artefact.read(name)


def _close(old: Any, new: Any) -> bool:
    """Equal but for rounding, as on another processor."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and _close(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_close, old, new))
    if isinstance(old, pa.ChunkedArray) and old.type == new.type:
        if pa.types.is_list(old.type):
            return _close(pc.list_flatten(old), pc.list_flatten(new))
        if pa.types.is_string(old.type) and not old.equals(new):
            return _close(old.to_pylist(), new.to_pylist())
        if not pa.types.is_floating(old.type):
            return bool(old.equals(new))
        old, new = old.to_numpy(), new.to_numpy()
    if isinstance(old, float | np.ndarray) and isinstance(new, float | np.ndarray):
        return np.shape(old) == np.shape(new) and np.allclose(old, new, TOLERANCE, TOLERANCE, equal_nan=True)
    if isinstance(old, str) and isinstance(new, str):
        return _PICKLE.sub("", old) == _PICKLE.sub("", new)
    return bool(old == new)
