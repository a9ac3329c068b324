"""Fit each data set's pooled model, and settle its prior."""

from netagg.config.fit import Fit
from netagg.models.turn import Method
from netagg.relay.pooled import fit_pooled
from netagg.relay.sample import read_sample
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    dataset = store.open(job.parent("dataset"))
    for index, fit in enumerate(job.spec(list[Fit])):
        sample = read_sample(dataset, index, prior=False)
        pooled, sample, logit = fit_pooled(sample, Method.of(fit, sample.loss), fit.prior == "always")
        pooled.write(out, index, sample.design, logit)
        del sample  # Before the next one is read.
