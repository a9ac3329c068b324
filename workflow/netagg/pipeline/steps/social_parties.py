"""Fit each party's own model, and keep its log-likelihood ratios on rows of every class."""

from netagg.models.learners import learner_of
from netagg.pipeline.specs.social import PartiesSpec
from netagg.relay.layout import Layout
from netagg.relay.pooled import Pooled
from netagg.relay.sample import read_sample
from netagg.social.study.parties import fit_parties
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    dataset, pooled, partition = (store.open(job.parent(role)) for role in ("dataset", "pooled", "partition"))
    spec = job.spec(PartiesSpec)
    model = Pooled.read(pooled, spec.dataset)
    sample = read_sample(dataset, spec.dataset, model.prior, narrowed=model.narrowed)
    parties = Layout.read(partition, spec.run).parties
    models, ratios = fit_parties(sample, parties, learner_of(spec.fit, sample.loss))
    models.write(out)
    ratios.write(out)
