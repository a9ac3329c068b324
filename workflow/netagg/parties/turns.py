"""A party's turns on the path. They go through `fit_agents`, as a rehearsal's do."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from netagg.config.exchange import Exchange
from netagg.data.design import Design
from netagg.models.learners import Inputs
from netagg.models.linear import MaximumLikelihood
from netagg.models.separation import finite_fit
from netagg.models.solver import Columns, Unconverged
from netagg.models.turn import Message, Method
from netagg.parties.bookkeeping import Bookkeeping, Translator, weights_of
from netagg.parties.letter import Content, Letter
from netagg.parties.mailbox import Impasse, Mailbox
from netagg.relay.agents import Agent
from netagg.relay.exposure import holders, round_of
from netagg.relay.fitting import Ending, Fitted, fit_agents
from netagg.relay.flips import as_told
from netagg.relay.handover import Handover
from netagg.relay.partition import with_label_party
from netagg.relay.sample import Sample, loss_of, read_sample
from netagg.store.artefact import Artefact

_END = "end"
SEPARATED = Impasse(
    "the columns separate the classes, so no finite fit exists. A rehearsal then adds a prior, whose rows "
    "real parties must not send. Agree on `fit: {penalty: auto}`.",
    "fit.penalty",
)


class End(NamedTuple):
    output: str
    """The output agent or, where labels are flipped, the one that it hears."""
    turns: int
    party: str
    """The one that took the last of them."""
    reason: str
    """As in `Ending`, or empty if every planned turn was taken."""


def judged(sample: Sample, scores: np.ndarray, held_out: bool) -> np.ndarray:
    """Each row's loss, on the held-out rows if asked and there are any, or else on the training rows."""
    if held_out and sample.design.holdout:
        return sample.loss.rows(sample.held_out(scores), sample.holdout_label)
    return sample.loss.rows(scores[..., : len(sample.label)], sample.label)


class Turns:
    def __init__(self, mailbox: Mailbox, dataset: Artefact, exchange: Exchange, lead: str) -> None:
        agreement = mailbox.agreement
        self._mailbox, self._me, self.dataset, self.lead = mailbox, agreement.me, dataset, lead
        self.design = Design.read(dataset, 0)
        layout = agreement.layout(self.design.features)
        self.layout = with_label_party(layout, [lead]) if agreement.study.flips else layout
        self.method = Method.of(agreement.study.fit, loss_of(self.design), exchange)
        self.party_of = {agent.name: self.layout.party(agent) for agent in layout.agents}
        self._travels = holders(layout, layout.agents)
        self.taken: dict[str, dict[str, Any]] = {}
        """What is kept of each own turn so far."""
        self._accounted: set[str] = set()

    @cached_property
    def sample(self) -> Sample:
        """With the labels that all parties fit."""
        sample = read_sample(self.dataset, 0, prior=False)
        return as_told(sample, self.method.exchange) if self._me == self.lead else sample

    def take_all(self) -> End:
        ends = [(party, _END) for party in self._mailbox.agreement.others]
        for place, agent in enumerate(self.layout.agents):
            if self.party_of[agent.name] != self._me:
                continue
            for parent in agent.parents:
                if (sender := self.party_of[parent]) != self._me:
                    letter = self._receive(parent, (sender, parent), *ends)
                    if letter.header["step"] == _END:
                        return End(**letter.body)
            kept = self._mailbox.desk.once(f"turns/{agent.name}.parquet", partial(self._take, place, agent))
            self.taken[agent.name] = turn = kept.body
            if turn["ending"] or place == len(self.layout.agents) - 1:
                reason, output, _ = Ending(*turn["ending"] or ("", agent.name))
                return self._finish(End(output, place + 1, self._me, reason))
            self._send(agent.name, agent.name, self._travels.get(agent.name, [])[1:])
        last = self.party_of[self.layout.agents[-1].name]
        return End(**self._mailbox.receive("word that the turns are over", (last, _END), *ends).body)

    def _finish(self, end: End) -> End:
        if self.layout.label_party and self.party_of[end.output] != self.lead:
            # As a step of its own, so that the label's party never takes it for the cue to another turn.
            self._send(end.output, f"{end.output}-last", [self.lead])
        others = self._mailbox.agreement.others
        self._mailbox.send(_END, others, "word that the turns are over", lambda: Content(end._asdict()))
        return end

    def _send(self, name: str, step: str, receivers: list[str]) -> None:
        def content() -> Content:
            values, numbers = self._own_message(name), self.taken[name]["bookkeeping"]
            return Content.of_scores(numbers, values, self.method.exchange.channel.step)

        holds = f"the scores of agent {name}, round {round_of(self.layout, list(self.party_of).index(name))}"
        self._mailbox.send(step, receivers, holds, content, self.taken[name]["exposure"])

    def _receive(self, name: str, *wanted: tuple[str, str]) -> Letter:
        rows = self.design.train + self.design.holdout
        return self._mailbox.receive(f"the scores of agent {name}", *wanted, rows=rows)

    def scores(self, name: str) -> np.ndarray:
        """Of an own agent."""
        return self._mailbox.desk.need(f"turns/{name}.parquet").scores(self.method.learner.loss.shape)

    def _own_message(self, name: str) -> np.ndarray:
        return self.method.channel.send(self.scores(name), name, self.sample.rows.sections)

    def heard(self, name: str) -> tuple[Message, Bookkeeping]:
        """An agent's message, the party's own or another's."""
        if (sender := self.party_of[name]) == self._me:
            values, body = self._own_message(name), self.taken[name]["bookkeeping"]
        else:
            letter = self._receive(name, (sender, name), (sender, f"{name}-last"))
            values = letter.scores(self.method.learner.loss.shape, self.method.exchange.channel.step)
            body = letter.body
        numbers = self._translator().incoming(body)
        return Message(values, numbers.standing), numbers

    def travelled(self) -> Iterator[str]:
        """In order, the agents whose messages the party has sent or received so far."""
        steps = {step.removesuffix("-last") for step in self._mailbox.steps()}
        return (name for name in self.party_of if name in steps)

    @property
    def _latest(self) -> dict[str, Any]:
        return next(reversed(self.taken.values()), {})

    def _translator(self) -> Translator:
        return Translator(self._me, self.design, self._latest.get("private", {}))

    @cached_property
    def _handover(self) -> Handover:
        return Handover.starting(self.layout, self.sample, self.method)

    def _resumed(self, place: int) -> Handover:
        """Memory and the stopping rules, as a rehearsal has them before this turn."""
        handover, latest = self._handover, self._latest
        if handover.memory:
            handover.memory.kept = {self._me: latest.get("remembered", [])}
        if handover.until:
            handover.until.turns, handover.until.level = place, latest.get("level", handover.until.level)
        if handover.limit and (account := handover.limit.accounts.get(self._me)):
            for name in self.travelled():
                if name not in self._accounted:
                    account.add(self.heard(name)[0].values)
                    self._accounted.add(name)
        return handover

    def _take(self, place: int, agent: Agent) -> Content:
        start, sample = self._resumed(place), self.sample
        heard = {name: self.heard(name) for name in {*agent.parents, *self._latest.get("remembered", [])}}
        messages = {name: message for name, (message, _) in heard.items()}
        books = {name: numbers.effective for name, (_, numbers) in heard.items() if numbers.effective}
        try:
            ((fitted, inputs, scores),) = fit_agents(
                [agent],
                sample.rows,
                sample.label,
                self.method,
                messages,
                (),
                books,
                start.rules,
                start.memory,
            )
        except Unconverged as error:
            raise Impasse(str(error)) from None
        self._accounted.add(agent.name)
        self._check_finite(fitted, inputs)

        model, weights, translator = fitted.trained.model, None, self._translator()
        if model.coefficients is not None and self.method.channel.quantity != "probability":
            parents = [heard[name][1].weights or {} for name in fitted.agent.parents]
            weights = weights_of(agent.name, model.coefficients, parents)
        account = start.limit and start.limit.accounts.get(self._me)
        turn = {
            "parents": fitted.agent.parents,
            "model": model.save(),
            "ending": fitted.ending,
            "exposure": dict(zip(("column", "share"), account.most_exposed(), strict=True))
            if account
            else {},
            "bookkeeping": translator.outgoing(Bookkeeping(fitted.standing, fitted.effective, weights)),
            "private": translator.private,
            "remembered": [*fitted.agent.parents, agent.name] if start.memory else [],
        }
        return Content.of_scores(turn | ({"level": start.until.level} if start.until else {}), scores)

    def _check_finite(self, fitted: Fitted, inputs: Columns) -> None:
        learner, solution = self.method.learner, fitted.trained.solution
        if isinstance(learner, MaximumLikelihood) and solution and not solution.proved_finite:
            bare = Inputs(inputs, fitted.noises)
            if self.design.target != "number" and not finite_fit(learner, bare, self.sample.label):
                raise SEPARATED
