"""`netagg party run`. Each call goes through the steps from the first, and skips those that are done."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from netagg.api.threads import one_thread
from netagg.errors import InputError
from netagg.models.linear import MaximumLikelihood
from netagg.models.turn import Method
from netagg.parties.agreement import Agreement
from netagg.parties.desk import TRAINING, Desk
from netagg.parties.greeting import greet
from netagg.parties.letter import Content
from netagg.parties.mailbox import Mailbox, say
from netagg.parties.notice import training_notice
from netagg.parties.own_rows import OwnFile, label_party, own_dataset
from netagg.parties.share import Share
from netagg.parties.turns import SEPARATED, End, Turns, judged
from netagg.relay.agents import Agent
from netagg.relay.collinear import narrowed_units
from netagg.relay.fitting import fit_agents
from netagg.relay.layout import FINAL
from netagg.relay.pooled import fit_pooled
from netagg.relay.sample import read_sample, with_prior
from netagg.words import some

_RESULT = "result"


def train(agreement: Agreement, home: Path, data: Path, exchange: Path, wait: bool) -> None:
    """It raises `Waiting` where another party must act first."""
    desk, file = Desk(home, TRAINING), OwnFile(agreement, data)
    mailbox = Mailbox(agreement, desk, exchange, wait)
    if not (summary := desk.find("summary.json")):
        with one_thread():
            _train(mailbox, file)
        summary = desk.need("summary.json")
    else:
        desk.pin({"file": file.hash, "agreement": agreement.terms})
        mailbox.send_again()
    say("\n".join([*summary.body["verdict"], f"Finished. Your report is {home / 'report.html'}."]))


def _train(mailbox: Mailbox, file: OwnFile) -> None:
    agreement, desk = mailbox.agreement, mailbox.desk
    if not mailbox.steps():
        say(training_notice(agreement, file))
    own = {"agreement": agreement.terms, "file options": agreement.reading, "netagg version": mailbox.version}
    desk.pin({"file": file.hash, **own})
    greetings = greet(mailbox, file.facts, partial(label_party, agreement))
    exchange, lead = agreement.exchange(desk.secret()), label_party(agreement, greetings)
    with mailbox.telling_others():
        turns = Turns(mailbox, own_dataset(mailbox, greetings, file, exchange), exchange, lead)
        desk.once("alone.parquet", partial(_alone, agreement, turns))
        end = turns.take_all()
        result = _result(mailbox, turns, end)
    final, scores = None, turns.scores(end.output) if end.output in turns.taken else None
    if turns.layout.label_party == agreement.me:
        final, scores = _final_turn(turns, end)
    share = _share(mailbox, turns, end, result, final)
    share.keep(desk)

    from netagg.parties.summary import write_summary  # It loads matplotlib.

    desk.keep("summary.json", Content({"verdict": write_summary(mailbox, turns, end, share, result, scores)}))


def _alone(agreement: Agreement, turns: Turns) -> Content:
    """The scores of the party's own columns alone. They meet the checks of a rehearsal's pooled model."""
    sample = read_sample(turns.dataset, 0, prior=False)
    fitted, sample, scores = fit_pooled(sample, Method.of(agreement.study.fit, sample.loss))
    if fitted.separated_by:
        raise InputError(f"{SEPARATED.cause} Here those are {some(fitted.separated_by)}.", SEPARATED.key)
    if fitted.separated:
        raise SEPARATED
    return Content.of_scores({}, sample.without_prior_rows(scores))


def _result(mailbox: Mailbox, turns: Turns, end: End) -> dict[str, Any]:
    """The output's loss on the labels that all have, and its weights on the turns."""
    if (party := turns.party_of[end.output]) != mailbox.agreement.me:
        return mailbox.receive("the output's loss", (party, _RESULT)).body
    result = {
        "loss": float(judged(turns.sample, turns.scores(end.output), not turns.layout.label_party).mean()),
        "weights_on_turns": turns.taken[end.output]["bookkeeping"]["weights_on_turns"],
    }
    mailbox.send(_RESULT, mailbox.agreement.others, "the output's loss", lambda: Content(result))
    return result


def _final_turn(turns: Turns, end: End) -> tuple[Any, np.ndarray]:
    """The model on the true labels, and its scores. Any prior is on the own columns, and stays here."""
    (message, numbers), sample = turns.heard(end.output), read_sample(turns.dataset, 0, prior=False)
    if isinstance(turns.method.learner, MaximumLikelihood):
        sample = with_prior(sample, narrowed_units(sample))
        places = [turns.design.train] * turns.design.prior_rows
        message = message._replace(values=np.insert(message.values, places, 0.0))
    agent = Agent(FINAL, tuple(turns.design.features), (end.output,))
    books = {end.output: numbers.effective} if numbers.effective else None
    fitting = fit_agents([agent], sample.rows, sample.label, turns.method, {end.output: message}, (), books)
    ((fitted, _, scores),) = fitting
    return fitted.trained.model.save(), sample.without_prior_rows(scores)


def _share(mailbox: Mailbox, turns: Turns, end: End, result: Mapping[str, Any], final: Any) -> Share:
    agreement, design, names = mailbox.agreement, turns.design, list(turns.party_of)
    used = [name for name in names[: names.index(end.output) + 1] if name in turns.taken]
    own = {name: {key: turns.taken[name][key] for key in ("parents", "model")} for name in used}
    coefficients = None
    if weights := result["weights_on_turns"]:
        total = np.zeros((turns.method.learner.loss.width, design.intercept + len(design.terms)))
        for name, turn in own.items():
            total += weights[name] @ np.atleast_2d(turn["model"])[:, : total.shape[1]]
        coefficients = total.tolist()
    party = turns.layout.label_party or turns.party_of[end.output]
    exposure = turns.taken[used[-1]]["exposure"] if used else {}
    whose = agreement.terms, mailbox.session, agreement.reading
    return Share(*whose, design, end.output, party, own, coefficients, exposure, final)
