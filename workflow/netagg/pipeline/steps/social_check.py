"""Find bad input in a batch of social cases, before any fit starts."""

from netagg.data.design import Design
from netagg.pipeline.specs.social import SocialSpec
from netagg.relay.layout import Layout
from netagg.social.study.graph import build_graph
from netagg.social.study.roster import check_classes, initial_log_beliefs, modelled_roster
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    spec = job.spec(SocialSpec)
    for study, replicate in zip(spec.cases, spec.replicates, strict=True):
        if spec.parties:
            names = list(Layout.read(store.open(job.parent("partition")), spec.parties.run).parties)
            check_classes(study, Design.read(store.open(job.parent("dataset")), spec.parties.dataset))
        else:
            names = modelled_roster(study).names
        build_graph(study, names, spec.seed, replicate)
        initial_log_beliefs(study, len(names))
