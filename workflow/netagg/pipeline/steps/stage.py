"""Fit one stage of each run in a batch."""

from netagg.data.design import Design
from netagg.models.metrics import Yardstick
from netagg.models.turn import Method
from netagg.pipeline.specs.fit import StageRun
from netagg.pipeline.steps.progress import Progress
from netagg.relay.flips import as_told, fit_final_stage
from netagg.relay.handover import Handover
from netagg.relay.layout import Layout
from netagg.relay.pooled import Pooled, read_pooled_logit
from netagg.relay.referee import Referee
from netagg.relay.sample import read_sample
from netagg.relay.stage import fit_stage, has_ended, kept_logits, skip_stage
from netagg.relay.stored import StoredRun
from netagg.relay.theory.scope import exemptions
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    dataset, pooled, partition = (store.open(job.parent(role)) for role in ("dataset", "pooled", "partition"))
    earlier = [store.open(ref) for ref in (*job.parents["earlier"], *job.parents["previous"])]
    parts, sizes = job.spec(list[StageRun]), partition.read_json("sizes.json")
    progress = Progress(job.study, parts[0].start, sum(size["agents"] for size in sizes))
    for index, part in enumerate(parts):
        if part.final and part.exchange.channel.label_epsilon:
            so_far = {**job.parents, "stages": [*job.parents["earlier"], *job.parents["previous"]]}
            fit_final_stage(StoredRun(store, so_far, index, part.dataset, part.fit, part.exchange), out)
            continue
        if part.final or has_ended(earlier, index):
            skip_stage(Design.read(dataset, part.dataset), out, index)
            continue
        layout, place = Layout.read(partition, index), part.dataset
        agents = layout.agents[part.start : part.stop]
        later = layout.agents[part.start + len(agents) :]
        features = {
            name for group in (*layout.candidates, *(agent.features for agent in agents)) for name in group
        }
        model = Pooled.read(pooled, place)
        wanted = None if part.exchange.channel.max_exposure else features  # Every party keeps its account.
        sample = read_sample(dataset, place, model.prior, wanted, model.narrowed)
        method = Method.of(part.fit, sample.loss, part.exchange)
        told = as_told(sample, part.exchange)
        handover = Handover.starting(layout, told, method)
        if earlier:
            handover.resume(earlier[-1], index, sample.design)
        fit_stage(
            agents,
            layout.candidates,
            method,
            sample,
            told.label,
            Yardstick(read_pooled_logit(pooled, place, sample.design), sample.label, sample.loss),
            Referee(sample.label, sample.loss, model.loss, model.noise, exemptions(method)),
            earlier,
            kept_logits(agents, later, part.keep_all, part.reach),
            out,
            index,
            progress,
            handover,
        )
        if part.stop:
            handover.write(out, index, sample.design)
        if later:
            progress.show()
