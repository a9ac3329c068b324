"""Wire each run's agents and give them their features."""

from netagg.config.generated import GaussianData
from netagg.data.design import Design
from netagg.pipeline.specs.data import PartitionRun
from netagg.relay.partition import Offer, partition, with_label_party
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    sizes = []
    for index, entry in enumerate(job.spec(list[PartitionRun])):
        offer, rows, width = _offer(job, store, entry)
        layout = partition(entry.network, entry.features, offer, entry.stream)
        if entry.flips:
            layout = with_label_party(layout, offer.label_parties)
        layout.write(out, index)
        sizes.append({"agents": len(layout.agents), "rows": rows, "width": width})
    out.write_json("sizes.json", sizes)


def _offer(job: Job, store: Store, entry: PartitionRun) -> tuple[Offer, int | str, int]:
    """With the rows, and the columns of an agent's scores."""
    if (data := entry.data) is None:
        design = Design.read(store.open(job.parent("dataset")), entry.dataset)
        offer = Offer(design.features, design.label, design.parties, design.label_parties)
        return offer, design.train + design.holdout, len(design.score_columns(""))
    if isinstance(data, GaussianData):
        from netagg.data.generate import population_arrays

        population_arrays(data)  # Refuses a matrix that is no covariance, before any fit starts.
    return Offer(data.feature_names()), data.rows, 1
