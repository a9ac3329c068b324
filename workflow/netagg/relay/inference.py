"""An agent's statsmodels results, in the user's units."""

from typing import Any

import numpy as np
import pandas as pd

from netagg.errors import InputError
from netagg.models.denoising import clear_directions
from netagg.models.learners import Inputs
from netagg.models.least_squares import centred_basis
from netagg.models.levels.columns import dense
from netagg.models.linear import MaximumLikelihood
from netagg.models.softmax import MOST_DENSE
from netagg.models.stock_results import AgentLogit, AgentMNLogit, ols_results
from netagg.relay.fitted import Models
from netagg.relay.flips import as_told
from netagg.relay.layout import FINAL
from netagg.relay.sample import Sample
from netagg.relay.units import input_terms, to_user_units, user_values
from netagg.relay.usage import is_linear

_KINDS = {
    "binary": ("logistic regression", "Logit"),
    "classes": ("multinomial logistic regression", "MNLogit"),
    "number": ("linear regression", "OLS"),
}


def agent_results(models: Models, sample: Sample, name: str | None) -> Any:
    """Those of `Logit`, `MNLogit` or `OLS`, with the weights that the network uses. Nothing is refitted."""
    agent, design, count = models.find(name), models.design, len(sample.label)
    learner, weights = models.method.learner, models.by_agent[agent.name].coefficients
    if weights is None or not isinstance(learner, MaximumLikelihood):
        instead = "" if weights is None else " Its estimates are in the `coefficients` table."
        raise InputError(
            f"agent {agent.name!r} is no {_KINDS[design.target][0]} that statsmodels can describe, "
            f"since {learner.departure}.{instead}"
        )
    terms = input_terms(design, agent.features, agent.parents, models.method.channel.quantity)
    used = int(design.intercept) if agent.name in models.silent else len(terms)
    if not used:
        raise InputError(f"agent {agent.name!r} sends only 0, and has no terms to show.")
    if design.classes and weights[:, :used].size > MOST_DENSE:
        raise InputError(
            f"agent {agent.name!r} has {weights.size:,} coefficients, and past {MOST_DENSE:,} there are no "
            "standard errors. Its estimates are in the `coefficients` table."
        )
    terms, inputs, weights = terms[:used], models.apply(name, sample.rows)[0][:used], weights[..., :used]
    if models.method.denoises(len(agent.parents)) and agent.name not in models.silent:
        heard = len(agent.parents) * learner.loss.width
        if len(clear_directions(Inputs(inputs, heard=heard), count, models.method.channel.error)) < heard:
            raise InputError(
                f"agent {agent.name!r} leaves out differences between messages that are only noise or "
                "rounding, so statsmodels cannot describe it. Its estimates are in the `coefficients` table."
            )
    noises = sample.rows.noises(agent.features) + [
        each for name in agent.parents for each in models.noises[name]
    ]
    columns = {
        term.name: user_values(term, column[:count], inputs[0][:count])
        for term, column in zip(terms, inputs, strict=True)
    }
    if agent.name not in (FINAL, "pooled"):
        sample = as_told(sample, models.method.exchange)
    label, frame, matrix = (
        pd.Series(sample.label, name=design.label),
        pd.DataFrame(columns),
        to_user_units(design, terms, np.eye(len(terms))),
    )
    params = np.matvec(matrix, weights).T
    if design.target == "number":
        basis, _ = centred_basis(dense(inputs), noises[:used], count)
        root = matrix @ basis.to_columns / np.sqrt(count)
        return ols_results(label, frame, design.intercept, params, root, basis.identified)
    solution = learner.minimise(inputs, sample.label, weights, noises[:used])
    root = (matrix @ solution.roots).reshape(weights.size, -1)
    covariance, unknown = root @ root.T, ~np.resize(solution.identified, weights.size)
    covariance[unknown] = covariance[:, unknown] = np.nan
    kind = AgentMNLogit if design.classes else AgentLogit
    model = kind(label, frame, hasconst=design.intercept, check_rank=False)
    return model.results(params, covariance, solution.rank, design.train, design.classes)


def agent_summary(models: Models, sample: Sample, name: str | None) -> Any:
    agent = models.find(name)
    title = f"{_KINDS[models.design.target][1]} Regression Results: {agent.name}"
    summary = agent_results(models, sample, name).summary(title=title)
    notes = [summary.extra_txt] if summary.extra_txt else []
    if models.design.classes:
        notes.append(f"Each class is set against {models.design.classes[0]!r}.")
    if agent.parents:
        notes += [
            "These coefficients are corrections to what the parents send, which can already hold",
            "a feature's effect. So a p-value near 1 does not mean that the feature is useless.",
            "For the output agent as one model, see `effects`. For tests, see the agent 'pooled'."
            if is_linear(models.by_agent, models.method)
            else "For what the output agent relies on, see `importance`. For tests, see 'pooled'.",
            "Standard errors treat what the parents send as fixed.",
        ]
    if models.method.exchange.channel.label_epsilon and agent.name not in (FINAL, "pooled"):
        notes.append("This agent fits the flipped labels.")
    if sample.prior:
        notes.append(
            f"The observations include {len(sample.label) - sample.design.train} pseudo-rows of the prior."
        )
    if notes:
        summary.add_extra_txt(notes)
    return summary
