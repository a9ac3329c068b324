"""Fit one stage of each run in a batch."""

from functools import cache

from netagg.pipeline.specs.fit import StageRun
from netagg.pipeline.steps.progress import Progress
from netagg.relay.flips import fit_final_stage
from netagg.relay.stage import Block, fit_stage, has_ended, skip_stage
from netagg.relay.stored import StoredRun
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    parts, sizes = job.spec(list[StageRun]), store.open(job.parent("partition")).read_json("sizes.json")
    progress = Progress(job.study, parts[0].start, sum(size["agents"] for size in sizes))
    so_far = {**job.parents, "stages": [*job.parents["earlier"], *job.parents["previous"]]}
    opened = cache(store.open)
    for index, part in enumerate(parts):
        stored = StoredRun(opened, so_far, index, part.dataset, part.fit, part.exchange)
        if own := stored.method.channel.own:
            out.write_json(f"{index}/channel.json", own.sources)
        if part.final and part.exchange.channel.label_epsilon:
            fit_final_stage(stored, out)
        elif part.final or has_ended(stored):
            skip_stage(stored, out)
        else:
            fit_stage(stored, Block(part.start, part.stop, part.keep_all, part.reach), out, progress)
            if part.stop and part.stop < len(stored.layout.agents):
                progress.show()
