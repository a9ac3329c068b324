"""Record the version, and make it the current one."""

import json
from pathlib import Path

from netagg.pipeline.specs.results import PublishSpec
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.store.versions.publish import make_current, record_version


def act(job: Job, store: Store) -> None:
    spec = PublishSpec(**job.settings)
    jobs = [json.loads(store.spec(ref).read_bytes()) for ref in job.parents["artefacts"]]
    make_current(store, record_version(store, job.id, spec.manifest, jobs, Path(spec.folder)))
