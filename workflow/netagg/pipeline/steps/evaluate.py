"""Make the result tables of a batch of sampled runs."""

from netagg.data.design import Design
from netagg.models.turn import Method
from netagg.pipeline.specs.data import EvaluateRun
from netagg.relay.evaluate import evaluate_sample
from netagg.relay.layout import Layout
from netagg.relay.pooled import Pooled
from netagg.relay.records import Records
from netagg.relay.sample import loss_of
from netagg.relay.theory.truth import truths
from netagg.relay.withholding import withheld_terms
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.store.parquet import RunTables


def run(job: Job, store: Store, out: Draft) -> None:
    dataset, pooled, partition = (store.open(job.parent(role)) for role in ("dataset", "pooled", "partition"))
    stages = [store.open(ref) for ref in job.parents["stages"]]
    runs, tables = job.spec(list[EvaluateRun]), RunTables()
    places = {entry.dataset for entry in runs if entry.data is None}
    withheld = {place: withheld_terms(dataset, place) for place in places}
    for index, (entry, truth) in enumerate(zip(runs, truths(entry.data for entry in runs), strict=True)):
        layout, records = Layout.read(partition, index), Records.read(stages, index)
        design, fit = Design.read(dataset, entry.dataset), Pooled.read(pooled, entry.dataset)
        method = Method.of(entry.fit, loss_of(design), entry.exchange)
        tables.add(index, evaluate_sample(layout, design, fit, records, method, truth))
        if entry.dataset in withheld:
            tables.add(index, {"withheld": withheld[entry.dataset]})
    tables.write(out)
