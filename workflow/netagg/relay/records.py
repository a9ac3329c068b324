"""All that is kept of a fitted agent besides its logit column."""

import json
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from netagg.data.design import Design
from netagg.models.learners import Learner, Model
from netagg.models.metrics import Evidence, Yardstick
from netagg.models.noise import Noise, largest_noise
from netagg.models.rank import PARENT_TOLERANCE
from netagg.models.solver import Columns, largest_size
from netagg.models.turn import Standing
from netagg.relay.agents import Agent
from netagg.relay.effective import Effective
from netagg.relay.fitting import Ending, Fitted
from netagg.relay.pooled import Pooled, holdout_scores
from netagg.relay.sample import Sample
from netagg.relay.soundness import loss_error
from netagg.relay.units import estimates, input_terms
from netagg.store.artefact import Artefact, Draft
from netagg.store.parquet import read_table, write_table

_FIELDS = (
    *Agent._fields,
    *("loss", "constant", "noise"),
    *Evidence._fields,
    *("silent", "weights", "estimates", "std_errors", "holdout_loss", "holdout_auc", "peak"),
    *("penalty", "objective", "effective", "size"),
    *Ending._fields,
)


class Measures(NamedTuple):
    """Taken while an agent's columns are at hand, so that nothing need read them again."""

    evidence: Evidence
    holdout: tuple[float, float]
    peak: float

    @classmethod
    def of(
        cls, fitted: Fitted, inputs: Columns, logit: np.ndarray, sample: Sample, pooled: Yardstick
    ) -> "Measures":
        evidence = pooled.evidence(logit, inputs, len(fitted.agent.parents), sample.design.intercept)
        return cls(evidence, holdout_scores(sample, logit), largest_size(logit[..., : len(sample.label)]))


class Records:
    """A list for each field, with one entry an agent."""

    def __init__(self) -> None:
        self.fields: dict[str, list[Any]] = {name: [] for name in _FIELDS}
        self._whole: Records | None = None

    @property
    def whole(self) -> "Records":
        """With any agents that took their turn after the output agent."""
        return self._whole or self

    @property
    def stopped_by(self) -> str | None:
        """The reason of the `Ending`, if there is one."""
        return next(reversed(self.whole.fields["reason"]), None) or None

    def up_to_output(self) -> "Records":
        """So that the last agent is the output, as every table and model takes it to be."""
        if not self.stopped_by:
            return self
        records, count = Records(), self.fields["name"].index(self.whole.fields["output"][-1]) + 1
        records.fields = {name: values[:count] for name, values in self.fields.items()}
        records._whole = self.whole
        return records

    def add(
        self,
        fitted: Fitted,
        inputs: Columns,
        logit: np.ndarray,
        sample: Sample,
        pooled: Yardstick,
    ) -> Evidence:
        measures = Measures.of(fitted, inputs, logit, sample, pooled)
        self.keep(fitted, measures, sample.design)
        return measures.evidence

    def keep(self, fitted: Fitted, measures: Measures, design: Design) -> None:
        terms, evidence = input_terms(design, fitted.agent.features, fitted.agent.parents), measures.evidence
        estimate, std_error = estimates(design, terms, fitted.trained.solution)
        values = (
            *fitted.agent,
            *(fitted.standing.loss, fitted.standing.constant, json.dumps(fitted.standing.noises)),
            *evidence,
            *(fitted.silent, fitted.trained.model.save(), estimate.tolist(), std_error.tolist()),
            *measures.holdout,
            measures.peak,
            fitted.trained.penalty.strength if fitted.trained.penalty else np.nan,
            fitted.trained.penalty.criterion if fitted.trained.penalty else evidence.train_loss,
            fitted.effective.save() if fitted.effective else "",
            fitted.size,
            *(fitted.ending or Ending("", "")),
        )
        for column, value in zip(self.fields.values(), values, strict=True):
            column.append(value)

    def numbers(self, field: str) -> np.ndarray:
        return np.array(self.fields[field], dtype=float)

    def agents(self) -> list[Agent]:
        columns = zip(self.fields["name"], self.fields["features"], self.fields["parents"], strict=True)
        return [Agent(name, tuple(features), tuple(parents)) for name, features, parents in columns]

    def models(self, learner: Learner) -> dict[str, Model]:
        return dict(zip(self.fields["name"], map(learner.load, self.fields["weights"]), strict=True))

    def noises(self) -> dict[str, list[Noise]]:
        """Format 1 has none: its fits took all that is below the parents' tolerance for noise."""
        stored = [[Noise(*each) for each in json.loads(text)] for text in self.fields["noise"]]
        unknown = [[Noise(PARENT_TOLERANCE, relayed=True, heard=True)]] * len(self.fields["name"])
        return dict(zip(self.fields["name"], stored or unknown, strict=True))

    def rounding(self, pooled: Pooled, design: Design) -> tuple[np.ndarray, np.ndarray]:
        """Up to each agent, how far rounding can move an excess, and a mean of a residual times a logit."""
        noise = np.maximum.accumulate([*map(largest_noise, self.noises().values())]) + pooled.noise
        excess = noise * loss_error(1.0, design.train)
        if design.target == "number":  # The scores' error is multiplied by a residual, in the label's unit.
            residual = 2 * pooled.null_loss**0.5
            return excess * residual, noise * residual
        peak = max(pooled.peak, *self.fields["peak"])
        # Two classes can tie at a far logit, whose rounding is then in a residual that it also multiplies.
        return excess, excess + peak * (1e-11 + (1e-15 * peak if design.classes else 0.0))

    def standings(self) -> dict[str, Standing]:
        standings = map(Standing, self.fields["loss"], self.fields["constant"], self.noises().values())
        return dict(zip(self.fields["name"], standings, strict=True))

    def effective(self, names: Collection[str]) -> dict[str, Effective]:
        """Of the named agents, if they were fitted under a penalty."""
        saved = zip(self.fields["name"], self.fields["effective"], strict=False)
        return {name: Effective.load(text) for name, text in saved if text and name in names}

    def write(self, out: Draft, index: int) -> None:
        write_table(out, f"{index}/weights.parquet", self.fields)

    @classmethod
    def read(cls, stages: Iterable[Artefact], index: int) -> "Records":
        """Of a run, up to its output agent."""
        return cls.read_whole(stages, index).up_to_output()

    @classmethod
    def read_whole(cls, stages: Iterable[Artefact], index: int) -> "Records":
        records = cls()
        for stage in stages:
            for field, values in read_table(stage, f"{index}/weights.parquet").to_pydict().items():
                records.fields[field] += values
        return records
