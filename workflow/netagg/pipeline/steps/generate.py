"""Draw a batch's data sets."""

from dataclasses import replace

from netagg.config.generated import GeneratedData
from netagg.data.dataset import share_datasets
from netagg.data.generated_curves import with_curves
from netagg.data.prepare_generated import prepare_generated
from netagg.pipeline.specs.data import DataSpec
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    spec = job.spec(DataSpec[GeneratedData])
    firsts = spec.firsts()
    for index, split in {index: spec.datasets[index] for index in firsts}.items():
        dataset = prepare_generated(split.data, split.holdout, split.intercept, spec.seed, split.replicate)
        dataset = dataset._replace(design=replace(dataset.design, blind=split.blind))
        (with_curves(dataset) if split.coding == "additive" else dataset).write(out, index)
        del dataset  # Before the next one is drawn.
    share_datasets(out, firsts)
