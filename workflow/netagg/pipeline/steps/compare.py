"""Compare a table's network with its parties alone and with the pooled model, on held-out rows."""

from netagg.pipeline.specs.fit import CompareRun
from netagg.relay.compare import compare
from netagg.relay.stored import StoredRun
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.store.parquet import RunTables


def run(job: Job, store: Store, out: Draft) -> None:
    tables = RunTables()
    for entry in job.spec(list[CompareRun]):
        stored = StoredRun(store, job.parents, entry.run, entry.dataset, entry.fit, entry.exchange)
        tables.add(entry.run, compare(stored, entry.drawn))
    tables.write(out)
