"""Compare a table's network with its parties alone and with the pooled model, on held-out rows."""

from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.tables import RunTables


def run(job: Job, store: Store, out: Draft) -> None:
    RunTables().write(out)
