"""The pooled model, which sees every feature, and the decision on the prior."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from netagg.data.design import Design
from netagg.errors import on_behalf_of
from netagg.models.learners import Inputs, Learner, Trained
from netagg.models.levels.sums import sizes_of
from netagg.models.linear import MaximumLikelihood
from netagg.models.metrics import auc
from netagg.models.noise import largest_noise
from netagg.models.separation import finite_fit, separating_features
from netagg.models.solver import largest_size
from netagg.models.turn import Method
from netagg.relay.collinear import blaming_far_codes, narrowed_units, refuse_lost_directions
from netagg.relay.sample import Sample, with_prior
from netagg.relay.score_files import ScoreWriter, stream_scores
from netagg.relay.soundness import check_orthogonality, measured, plainly_orthogonal
from netagg.relay.theory.scope import exemptions
from netagg.relay.units import estimates, input_terms
from netagg.store.artefact import Artefact, Draft


@dataclass(frozen=True)
class Pooled:
    prior: bool
    separated: bool
    """Whether the prior is there because no finite fit exists without it."""
    separated_by: list[str]
    weights: Any
    """The model as it saves itself."""
    estimates: list[float]
    std_errors: list[float]
    loss: float
    holdout_loss: float
    holdout_auc: float
    coefficient_norm: float
    """The paper's B."""
    feature_norm: float
    """The paper's Bx."""
    noise: float = 0.0
    """A bound on the rounding error of its logit."""
    peak: float = 0.0
    """Its largest logit in size, on the rows that are fitted."""
    narrowed: dict[str, float] = field(default_factory=dict)
    """Smaller units that the prior has for some terms."""
    null_loss: float = np.nan
    """Of a model with no features, which no agent's exceeds. For a number it is the unit of tolerances."""

    def write(self, out: Draft, index: int, design: Design, logit: np.ndarray) -> None:
        out.write_json(f"{index}/pooled.json", asdict(self))
        writer = ScoreWriter(out, index, design)
        writer.add("pooled", logit)
        writer.close()

    @classmethod
    def read(cls, artefact: Artefact, index: int) -> "Pooled":
        return cls(**artefact.read_json(f"{index}/pooled.json"))


def read_pooled_logit(artefact: Artefact, index: int, design: Design) -> np.ndarray:
    return dict(stream_scores(artefact, index, design, ["pooled"]))["pooled"]


@on_behalf_of("the pooled model")
def fit_pooled(
    sample: Sample, method: Method, always_prior: bool = False
) -> tuple[Pooled, Sample, np.ndarray]:
    """The pooled model, the sample that agents must fit (with the prior's rows if needed), and its logit."""
    design, learner = sample.design, method.learner
    # Whether the classes are separated would tell of the label.
    always_prior |= design.blind and isinstance(learner, MaximumLikelihood)
    with blaming_far_codes(sample):
        trained, separated_by = (None, []) if always_prior else _without_prior(sample, learner)
    separated = trained is None and not always_prior
    narrowed = narrowed_units(sample) if trained is None else {}
    if trained is None:
        sample = with_prior(sample, narrowed)
        with blaming_far_codes(sample):
            trained = learner.fit(_inputs(sample), sample.label)
    (columns, noises, *_), count, solution = _inputs(sample), len(sample.label), trained.solution
    logit = trained.model.predict(columns, sample.rows.count, sample.rows.folds)
    noise = largest_noise(trained.noises("pooled", noises, sample.loss.width))
    if solution and "Lemma 3.1" not in exemptions(method):
        if not solution.direct:
            refuse_lost_directions(sample, solution, logit)
        if not plainly_orthogonal(solution, measured(logit, columns, sample.label, sample.loss)[1]):
            check_orthogonality("the pooled model", columns, noises, logit, noise, sample.label, sample.loss)
    estimate, std_error = estimates(design, input_terms(design, design.features), solution)
    sizes = sizes_of(columns[design.intercept :], np.ones(count))
    holdout_loss, holdout_auc = holdout_scores(sample, logit)
    # A number has no natural 0, so with an intercept its null model is its mean.
    centred = design.target == "number" and design.intercept
    null_loss = sample.loss.unit(sample.label) if centred else sample.loss.null(sample.label)
    pooled = Pooled(
        prior=sample.prior,
        separated=separated,
        separated_by=separated_by,
        weights=trained.model.save(),
        estimates=estimate.tolist(),
        std_errors=std_error.tolist(),
        loss=learner.loss.mean(logit, sample.label),
        holdout_loss=holdout_loss,
        holdout_auc=holdout_auc,
        coefficient_norm=_norm(solution.weights[..., design.intercept :]) if solution else np.nan,
        feature_norm=float(sizes.max(initial=0.0)) if solution else np.nan,
        noise=noise,
        peak=largest_size(logit[..., :count]),
        narrowed=narrowed,
        null_loss=null_loss,
    )
    return pooled, sample, logit


def _norm(weights: np.ndarray) -> float:
    """Summed over columns, the range of their weights over the classes, of which the first has 0."""
    return float(np.ptp(np.vstack([weights, np.zeros(weights.shape[-1])]), axis=0).sum())


def _inputs(sample: Sample) -> Inputs:
    return sample.rows.offer(sample.design.features).inputs()


def _without_prior(sample: Sample, learner: Learner) -> tuple[Trained | None, list[str]]:
    """The fit if a finite one exists, and the features that separate the classes on their own."""
    if not isinstance(learner, MaximumLikelihood) or sample.design.target == "number":
        return learner.fit(_inputs(sample), sample.label), []
    separated_by = separating_features(sample.rows.features, sample.design.intercept, sample.label)
    return None if separated_by else finite_fit(learner, _inputs(sample), sample.label), separated_by


def holdout_scores(sample: Sample, logit: np.ndarray) -> tuple[float, float]:
    """The loss on the held-out rows and, for two classes, the AUC."""
    if not sample.design.holdout:
        return np.nan, np.nan
    held, label = sample.held_out(logit), sample.holdout_label
    return sample.loss.mean(held, label), auc(held, label) if sample.design.target == "binary" else np.nan
