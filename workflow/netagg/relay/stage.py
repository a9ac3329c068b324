"""Fit a block of agents that follow each other, from stored columns into stored columns."""

from collections.abc import Callable, Sequence

import numpy as np

from netagg.data.design import Design
from netagg.models.channels import Channel
from netagg.models.metrics import Yardstick
from netagg.models.turn import Message, Method
from netagg.relay.agents import Agent
from netagg.relay.effective import Effective
from netagg.relay.fitting import fit_agents
from netagg.relay.handover import Handover
from netagg.relay.records import Records
from netagg.relay.referee import Referee
from netagg.relay.sample import Sample
from netagg.relay.score_files import ScoreWriter, stream_scores
from netagg.store.artefact import Artefact, Draft


def kept_logits(
    agents: Sequence[Agent], later: Sequence[Agent], keep_all: bool, reach: int | None
) -> set[str]:
    """Whose logits are stored: all, the last ones within `reach`, or else those that `later` agents hear."""
    names = [agent.name for agent in agents]
    if keep_all:
        return set(names)
    return set(names[-reach:]) if reach else {names[-1], *(name for agent in later for name in agent.parents)}


def has_ended(earlier: Sequence[Artefact], index: int) -> bool:
    """Whether the exchange ended in an earlier stage. The stages after that one hold no agents."""
    records = Records.read_whole(earlier[-1:], index)
    return bool(earlier and (records.stopped_by or not records.fields["name"]))


def skip_stage(design: Design, out: Draft, index: int) -> None:
    ScoreWriter(out, index, design).close()
    Records().write(out, index)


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


def fit_stage(
    agents: Sequence[Agent],
    candidates: Sequence[tuple[str, ...]],
    method: Method,
    sample: Sample,
    label: np.ndarray,
    pooled: Yardstick,
    referee: Referee,
    earlier: Sequence[Artefact],
    kept: set[str],
    out: Draft,
    index: int,
    progress: Callable[[], None],
    handover: Handover,
) -> None:
    """Agents fit the `label`, and are measured on the sample's own."""
    heard = {name for agent in agents for name in agent.parents} - {agent.name for agent in agents}
    messages, effective = handover.messages, handover.effective
    for stage in earlier:
        sent, books = _sent(stage, index, sample, heard, method.channel)
        messages |= sent
        effective |= books
    records, writer = Records(), ScoreWriter(out, index, sample.design)
    turns = fit_agents(
        agents, sample.rows, label, method, messages, candidates, effective, handover.rules, handover.memory
    )
    for fitted, inputs, logit in turns:
        evidence = records.add(fitted, inputs, logit, sample, pooled)
        referee.check(fitted, inputs, logit, (evidence.train_loss, evidence.orthogonality))
        if fitted.agent.name in kept or fitted.ending:
            writer.add(fitted.agent.name, logit)
        progress()
    writer.close()
    records.write(out, index)
