"""One party holds the label: all agents fit flipped labels, and its own last turn fits the true ones.

Labels are flipped by randomised response, so whatever is made of them and of features alone is
epsilon-label-private. That holds for the split, the folds and the prior where the `Design` is `blind`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from netagg.config.exchange import Exchange
from netagg.config.streams import stream_seed
from netagg.errors import InputError
from netagg.models.learners import Trained
from netagg.models.metrics import Yardstick
from netagg.models.solver import Columns
from netagg.models.turn import Message, Method
from netagg.relay.agents import Agent, ancestry
from netagg.relay.fitting import Ending, Fitted, fit_agents
from netagg.relay.layout import FINAL, Layout
from netagg.relay.network import replay
from netagg.relay.records import Records
from netagg.relay.sample import Sample
from netagg.relay.score_files import ScoreWriter
from netagg.relay.stored import StoredRun
from netagg.store.artefact import Draft


def as_told(sample: Sample, exchange: Exchange) -> Sample:
    """The sample as agents fit it: the same, or with flipped training labels and no held-out ones."""
    if exchange.channel.label_epsilon is None:
        return sample
    train, label = sample.design.train, sample.label.copy()
    label[:train] = flipped(label[:train], exchange)
    return replace(sample, label=label, holdout_label=np.empty(0))


def flipped(label: np.ndarray, exchange: Exchange) -> np.ndarray:
    """Of the training rows."""
    draws = np.random.default_rng(stream_seed(*exchange.stream, "flips")).random(len(label))
    told = np.logical_xor(label, draws < exchange.channel.flip_share).astype(float)
    if not np.ptp(told):
        raise InputError(
            f"{exchange.channel.label_epsilon:g} leaves all {len(label):,} training rows with one label. "
            "Raise it.",
            "channel.label_epsilon",
        )
    return told


def final_turns(
    layout: Layout, turns: Sequence[Fitted], heard: Sequence[str], sample: Sample, method: Method
) -> Iterator[tuple[Fitted, Columns, np.ndarray]]:
    """The label's party on the true labels, hearing each of these agents alone, as `fit_agents` gives it."""
    features = tuple(layout.parties.get(layout.label_party, layout.agents[0].features))
    by_name, rows = {each.agent.name: each for each in turns}, sample.rows
    agents = ancestry([each.agent for each in turns], heard)
    models = {name: each.trained.model for name, each in by_name.items()}
    for (name, *_), (_, scores) in zip(agents, replay(agents, models, rows, method.channel), strict=True):
        if name in heard:
            parent, final = by_name[name], Agent(FINAL, features, (name,))
            message = Message(method.channel.send(scores, name, rows.sections), parent.standing)
            books = {name: parent.effective} if parent.effective else None
            yield from fit_agents([final], rows, sample.label, method, {name: message}, (), books)


def stored_turns(run: StoredRun) -> list[Fitted]:
    """What `final_turns` needs of a run's agents."""
    models, standings = run.models, run.records.standings()
    books = run.records.effective(standings)
    return [
        Fitted(agent, Trained(models.by_agent[name], standing.loss), standing, False, (), books.get(name))
        for agent, (name, standing) in zip(models.agents, standings.items(), strict=True)
    ]


def fit_final_stage(run: StoredRun, out: Draft) -> None:
    """The agent that follows the output of the stages so far, and takes its place."""
    records, writer, sample = Records(), ScoreWriter(out, run.run, run.design), run.sample()
    heard, reason = run.models.agents[-1].name, run.records.stopped_by
    ((fitted, inputs, scores),) = final_turns(run.layout, stored_turns(run), [heard], sample, run.method)
    pooled = Yardstick(run.pooled_scores(), sample.label, sample.loss)
    records.add(
        fitted._replace(ending=Ending(reason, FINAL) if reason else None), inputs, scores, sample, pooled
    )
    writer.add(FINAL, scores)
    writer.close()
    records.write(out, run.run)
