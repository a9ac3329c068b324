"""Fit a block of agents that follow each other, from stored columns into stored columns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from netagg.models.channels import Channel
from netagg.models.metrics import Yardstick
from netagg.models.solver import Columns
from netagg.models.turn import Message
from netagg.relay.agents import Agent
from netagg.relay.effective import Effective
from netagg.relay.fitting import Fitted, fit_agents
from netagg.relay.flips import as_told
from netagg.relay.handover import Handover
from netagg.relay.records import Measures, Records
from netagg.relay.referee import Referee
from netagg.relay.sample import Sample
from netagg.relay.score_files import ScoreWriter, stream_scores
from netagg.relay.stored import StoredRun
from netagg.relay.theory.scope import exemptions
from netagg.store.artefact import Artefact, Draft
from netagg.threads import spread


class Block(NamedTuple):
    """Which of a run's agents a stage fits, and whose logits it stores."""

    start: int
    stop: int | None
    keep_all: bool
    reach: int | None

    def kept(self, everyone: Sequence[Agent]) -> set[str]:
        """All, the last ones within `reach`, or else those that later agents hear."""
        names = [agent.name for agent in everyone[self.start : self.stop]]
        if self.keep_all:
            return set(names)
        if self.reach:
            return set(names[-self.reach :])
        return {names[-1], *(name for agent in everyone[self.start + len(names) :] for name in agent.parents)}


def has_ended(run: StoredRun) -> bool:
    """Whether the exchange ended in one of the stages so far. Those after it hold no agents."""
    records = Records.read_whole(run.stages[-1:], run.run)
    return bool(run.stages and (records.stopped_by or not records.fields["name"]))


def skip_stage(run: StoredRun, out: Draft) -> None:
    ScoreWriter(out, run.run, run.design).close()
    Records().write(out, run.run)


def _sent(
    stage: Artefact, index: int, sample: Sample, names: set[str], channel: Channel
) -> tuple[dict[str, Message], dict[str, Effective]]:
    """The messages of those of the named agents that an earlier stage fitted, and their bookkeeping."""
    logits = dict(stream_scores(stage, index, sample.design, names))
    if not logits:
        return {}, {}
    records = Records.read_whole([stage], index)
    standings = records.standings()
    messages = {
        name: Message(channel.send(logit, name, sample.rows.sections), standings[name])
        for name, logit in logits.items()
    }
    return messages, records.effective(logits)


def fit_stage(run: StoredRun, block: Block, out: Draft, progress: Callable[[], None]) -> None:
    """The `run` has the earlier stages that the block hears. Agents are measured on the true labels."""
    layout, method, index = run.layout, run.method, run.run
    agents, kept = layout.agents[block.start : block.stop], block.kept(layout.agents)
    # A greedy agent tries every feature, and under a limit every party keeps its account.
    sample = run.sample(None if layout.candidates or run.exchange.channel.max_exposure else agents)
    told = as_told(sample, run.exchange)
    handover = Handover.starting(layout, told, method)
    if run.stages:
        handover.resume(run.stages[-1], index, run.design)
    heard = {name for agent in agents for name in agent.parents} - {agent.name for agent in agents}
    messages, effective = handover.messages, handover.effective
    for stage in run.stages:
        sent, books = _sent(stage, index, sample, heard, method.channel)
        messages |= sent
        effective |= books

    pooled = Yardstick(run.pooled_scores(), sample.label, sample.loss)
    referee = Referee(sample.label, sample.loss, run.pooled.loss, run.pooled.noise, exemptions(method))
    records, writer = Records(), ScoreWriter(out, index, run.design)

    def judge(turn: tuple[Fitted, Columns, np.ndarray]) -> tuple[Fitted, Measures, np.ndarray]:
        """No later turn waits for this."""
        measures = Measures.of(*turn, sample, pooled)
        referee.check(*turn, (measures.evidence.train_loss, measures.evidence.orthogonality))
        return turn[0], measures, turn[2]

    turns = fit_agents(
        agents,
        sample.rows,
        told.label,
        method,
        messages,
        layout.candidates,
        effective,
        handover.rules,
        handover.memory,
    )
    for fitted, measures, logit in spread(judge, turns):
        records.keep(fitted, measures, sample.design)
        if fitted.agent.name in kept or fitted.ending:
            writer.add(fitted.agent.name, logit)
        progress()
    writer.close()
    records.write(out, index)
    if block.stop:
        handover.write(out, index, run.design)
