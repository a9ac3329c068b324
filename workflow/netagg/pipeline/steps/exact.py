"""Run the infinite-sample protocol for a batch."""

from netagg.pipeline.specs.data import ExactRun
from netagg.relay.evaluate import evaluate_exact
from netagg.relay.layout import Layout
from netagg.relay.theory.truth import truths
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.store.parquet import RunTables


def run(job: Job, store: Store, out: Draft) -> None:
    partition, tables = store.open(job.parent("partition")), RunTables()
    runs = job.spec(list[ExactRun])
    for index, truth in enumerate(truths(entry.data for entry in runs)):
        assert truth is not None
        tables.add(index, evaluate_exact(Layout.read(partition, index), truth, runs[index].exchange))
    tables.write(out)
