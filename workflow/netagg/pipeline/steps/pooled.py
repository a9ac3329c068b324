"""Fit each data set's pooled model, and settle its prior."""

from netagg.config.fit import Fit
from netagg.relay.pooled import fit_pooled
from netagg.relay.sample import read_sample
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    dataset = store.open(job.parent("dataset"))
    for index, fit in enumerate(job.spec(list[Fit])):
        pooled, logit = fit_pooled(read_sample(dataset, index, prior=False), fit.prior == "always")[::2]
        pooled.write(out, index, logit)
