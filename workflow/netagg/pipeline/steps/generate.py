"""Draw a batch's data sets."""

from netagg.config.generated import generated
from netagg.data.prepare_generated import prepare_generated
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    for index, dataset in enumerate(job.settings["datasets"]):
        prepare_generated(**dataset | {"data": generated(dataset["data"])}, seed=job.settings["seed"]).write(
            out, index
        )
