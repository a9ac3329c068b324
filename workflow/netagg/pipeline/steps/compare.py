"""Compare a table's network with its alternatives on held-out rows, and measure what it gives away."""

from functools import cache

from netagg.pipeline.specs.fit import CompareRun
from netagg.relay.compare import compare
from netagg.relay.exposure_tables import exposure_tables
from netagg.relay.stored import StoredRun
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.store.parquet import RunTables


def run(job: Job, store: Store, out: Draft) -> None:
    tables, opened = RunTables(), cache(store.open)
    for entry in job.spec(list[CompareRun]):
        stored = StoredRun(opened, job.parents, entry.run, entry.dataset, entry.fit, entry.exchange)
        if stored.design.holdout:
            tables.add(entry.run, compare(stored, entry.drawn))
        if entry.exposure:
            tables.add(entry.run, exposure_tables(stored))
    tables.write(out)
