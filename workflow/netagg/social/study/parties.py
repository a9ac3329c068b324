"""A table study's parties as agents: each one's own logits, less the prior log-odds, are its ratios."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from netagg.config.fit import Fit
from netagg.data.design import Design
from netagg.data.label import is_rare
from netagg.data.terms import WITHHELD
from netagg.errors import InputError, on_behalf_of
from netagg.models.learners import Learner, Model, learner_of
from netagg.relay.network import Rows
from netagg.relay.sample import Sample, loss_of
from netagg.social.study.left_out import left_out_scores
from netagg.store.artefact import Artefact, Draft
from netagg.store.parquet import ColumnWriter, read_columns
from netagg.words import some

_MOST_HELD_OUT, _MOST_TRAINING = 100_000, 20_000
"""Rows that are kept of each of two classes. They are divided among a row's ratios where it has several, and
beyond 100 parties they are fewer in proportion, down to a tenth."""
_ROUNDING = 1e-7
"""A model that learnt nothing gives the prior log-odds only to the precision of its fit."""


def class_names(design: Design) -> list[str]:
    return list(design.classes) or ["negative", "positive"]


@dataclass(frozen=True)
class PartyModels:
    design: Design
    features: Mapping[str, list[str]]
    models: Mapping[str, Model]
    prior_log_odds: np.ndarray
    """Of each class after the first."""

    def scores(self, party: str, rows: Rows) -> np.ndarray:
        with on_behalf_of(f"party {party!r}"):
            columns = rows.own(self.features[party])
            return np.atleast_2d(self.models[party].predict(columns, rows.count, rows.folds))

    def ratios(self, scores: np.ndarray) -> np.ndarray:
        """log L(row | class) - log L(row | first class), by class after the first and by row."""
        ratios = scores - self.prior_log_odds[:, None]
        return np.where(np.abs(ratios) < _ROUNDING, 0.0, ratios)

    def write(self, out: Draft) -> None:
        self.design.write(out, 0)
        saved = {party: model.save() for party, model in self.models.items()}
        out.write_json("models.json", [self.features, saved, self.prior_log_odds.tolist()])

    @classmethod
    def read(cls, artefact: Artefact, fit: Fit) -> "PartyModels":
        design, (features, saved, odds) = Design.read(artefact, 0), artefact.read_json("models.json")
        load = learner_of(fit, loss_of(design)).load
        return cls(design, features, {party: load(saved[party]) for party in features}, np.atleast_1d(odds))


@dataclass(frozen=True)
class PartyRatios:
    """For each class, its rows' ratios. An array runs over classes after the first, rows and parties."""

    parties: list[str]
    held_out: list[np.ndarray]
    training: list[np.ndarray]
    """Each as if its row had been left out of the fit."""
    classes: list[str]

    def write(self, out: Draft) -> None:
        out.write_json("ratios.json", [self.parties, self.classes])
        for place, sample in enumerate([*self.held_out, *self.training]):
            writer = ColumnWriter(out, f"ratios-{place}")
            for party, ratios in zip(self.parties, sample.transpose(2, 0, 1), strict=True):
                writer.add(party, ratios.ravel())
            writer.close()

    @classmethod
    def read(cls, artefact: Artefact) -> "PartyRatios":
        parties, classes = artefact.read_json("ratios.json")
        count, samples = len(classes), []
        for place in range(2 * count):
            columns = read_columns(artefact, f"ratios-{place}", parties)
            samples.append(np.stack([columns[party].reshape(count - 1, -1) for party in parties], axis=2))
        return cls(parties, samples[:count], samples[count:], classes)


def fit_parties(
    sample: Sample, parties: Mapping[str, list[str]], learner: Learner
) -> tuple[PartyModels, PartyRatios]:
    names, label = class_names(sample.design), sample.label[: sample.design.train]
    share = min(max(100 / len(parties), 0.1), 1) / (len(names) - 1)
    scoring = _by_class(sample.holdout_label, len(names), round(share * _MOST_HELD_OUT))
    designing = _by_class(label, len(names), round(share * _MOST_TRAINING))
    if lacking := [name for name, rows in zip(names, scoring, strict=True) if not len(rows)]:
        raise InputError(
            f"signals are drawn from held-out rows, and none has the class {some(lacking)}. Raise `holdout`, "
            "or merge the rare classes, or leave them out by `data.missing`.",
            "agents.from_study",
        )
    counts, fitted = np.bincount(label.astype(int)), dict[str, Model]()
    models, found = PartyModels(sample.design, parties, fitted, np.log(counts[1:] / counts[0])), []
    for party, features in parties.items():
        inputs = sample.rows.offer(features).inputs()
        with on_behalf_of(f"party {party!r}"):
            trained = learner.fit(inputs, sample.label)
            fitted[party] = trained.model
        scores = models.scores(party, sample.rows)
        ratios = models.ratios(scores)
        left_out = left_out_scores(learner, inputs, trained, scores, sample.label, len(label), designing)
        found.append(
            [sample.held_out(ratios)[:, rows] for rows in scoring]
            + [models.ratios(each) * ratios.any() for each in left_out]
        )
    samples = [np.stack(by_party, axis=2) for by_party in zip(*found, strict=True)]
    for place in np.flatnonzero(is_rare(label, len(names))) if sample.design.classes else ():
        names[place] = f"{place + 1} {WITHHELD}"
    return models, PartyRatios(list(parties), samples[: len(names)], samples[len(names) :], names)


def _by_class(label: np.ndarray, count: int, most: int) -> list[np.ndarray]:
    """The rows of each class or, of too many, an evenly spaced choice."""
    classes = [np.flatnonzero(label == value) for value in range(count)]
    return [rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)] for rows in classes]
