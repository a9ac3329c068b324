"""Make the result tables of a batch of social cases."""

import pyarrow as pa

from netagg.pipeline.specs.social import SocialSpec
from netagg.social.study.parties import PartyRatios
from netagg.social.study.roster import modelled_roster, party_roster
from netagg.social.study.run import run_study
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.store.parquet import RunTables


def run(job: Job, store: Store, out: Draft) -> None:
    spec = job.spec(SocialSpec)
    ratios = PartyRatios.read(store.open(job.parent("parties"))) if job.parents else None
    tables = RunTables()
    for index, (study, replicate) in enumerate(zip(spec.cases, spec.replicates, strict=True)):
        roster = party_roster(study, ratios) if ratios else modelled_roster(study)
        frames = run_study(study, spec.seed, roster, replicate)
        tables.add(
            index, {name: pa.Table.from_pandas(frame, preserve_index=False) for name, frame in frames.items()}
        )
    tables.write(out)
