"""Make the result tables of a batch of social cases."""

import pyarrow as pa

from netagg.config.social import SocialStudy
from netagg.social.study.parties import PartyRatios
from netagg.social.study.roster import modelled_roster, party_roster
from netagg.social.study.run import run_study
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.store.parquet import RunTables


def run(job: Job, store: Store, out: Draft) -> None:
    ratios = PartyRatios.read(store.open(job.parent("parties"))) if job.parents else None
    tables = RunTables()
    for index, case in enumerate(job.settings["cases"]):
        study = SocialStudy.model_validate(case)
        roster = party_roster(study, ratios) if ratios else modelled_roster(study)
        frames = run_study(study, job.settings["seed"], roster)
        tables.add(
            index, {name: pa.Table.from_pandas(frame, preserve_index=False) for name, frame in frames.items()}
        )
    tables.write(out)
