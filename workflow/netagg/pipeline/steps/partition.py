"""Wire each run's agents and give them their features."""

from typing import Any

from pydantic import TypeAdapter

from netagg.config.features import Features
from netagg.config.generated import GaussianData, generated
from netagg.config.network import Network
from netagg.data.design import Design
from netagg.relay.partition import Offer, partition
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    settings: TypeAdapter[tuple[Network, Features | None]] = TypeAdapter(tuple[Network, Features | None])
    sizes = []
    for index, entry in enumerate(job.settings["runs"]):
        offer, rows = _offer(job, store, entry)
        network, features = settings.validate_python((entry["network"], entry["features"]))
        layout = partition(network, features, offer, entry["stream"])
        layout.write(out, index)
        sizes.append({"agents": len(layout.agents), "rows": rows})
    out.write_json("sizes.json", sizes)


def _offer(job: Job, store: Store, entry: dict[str, Any]) -> tuple[Offer, int | str]:
    if "dataset" in entry:
        design = Design.read(store.open(job.parent("dataset")), entry["dataset"])
        return Offer(design.features, design.label, design.parties), design.train + design.holdout
    data = generated(entry["data"])
    if isinstance(data, GaussianData):
        from netagg.data.generate import population_arrays

        population_arrays(data)  # Refuses a matrix that is no covariance, before any fit starts.
    return Offer(data.feature_names()), data.rows
