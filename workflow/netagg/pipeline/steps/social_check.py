"""Find bad input in a batch of social cases, before any fit starts."""

from netagg.config.social import SocialStudy
from netagg.relay.layout import Layout
from netagg.social.study.graph import build_graph
from netagg.social.study.roster import modelled_roster
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    for case in job.settings["cases"]:
        study = SocialStudy.model_validate(case)
        if "partition" in job.parents:
            names = list(Layout.read(store.open(job.parent("partition")), job.settings["run"]).parties)
        else:
            names = modelled_roster(study).names
        build_graph(study, names, job.settings["seed"])
