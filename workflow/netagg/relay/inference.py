"""An agent's statsmodels results, in the user's units."""

from typing import Any

import numpy as np
import pandas as pd

from netagg.errors import InputError
from netagg.models.linear import MaximumLikelihood
from netagg.models.logit_results import AgentLogit
from netagg.relay.fitted import Models
from netagg.relay.sample import Sample
from netagg.relay.units import input_terms, to_user_units, user_values


def agent_results(models: Models, sample: Sample, name: str | None) -> Any:
    """`LogitResults` with the weights that the network uses. Nothing is refitted."""
    agent, design, count = models.find(name), models.design, len(sample.label)
    learner, weights = models.method.learner, models.by_agent[agent.name].coefficients
    if weights is None or not isinstance(learner, MaximumLikelihood):
        raise InputError(f"agent {agent.name!r} is no logistic regression, so it has no such results.")
    terms = input_terms(design, agent.features, agent.parents, models.method.channel.quantity)
    used = int(design.intercept) if agent.name in models.silent else len(terms)
    if not used:
        raise InputError(f"agent {agent.name!r} sends a logit of 0, and has no terms to show.")
    terms, inputs, weights = terms[:used], models.apply(name, sample.rows)[0][:used], weights[:used]
    noises = sample.rows.noises(agent.features) + [
        each for name in agent.parents for each in models.noises[name]
    ]
    solution = learner.minimise(inputs, sample.label, weights, noises[:used])
    matrix = to_user_units(design, terms)
    root = matrix @ solution.root
    covariance = root @ root.T
    covariance[~solution.identified] = covariance[:, ~solution.identified] = np.nan
    columns = {
        term.name: user_values(term, column[:count], inputs[0][:count])
        for term, column in zip(terms, inputs, strict=True)
    }
    model = AgentLogit(
        pd.Series(sample.label, name=design.label),
        pd.DataFrame(columns),
        hasconst=design.intercept,
        check_rank=False,
    )
    return model.results(matrix @ weights, covariance, solution.rank, design.train)


def agent_summary(models: Models, sample: Sample, name: str | None) -> Any:
    agent = models.find(name)
    summary = agent_results(models, sample, name).summary(title=f"Logit Regression Results: {agent.name}")
    notes = [summary.extra_txt] if summary.extra_txt else []
    if agent.parents:
        notes.append("Standard errors treat what the parents send as fixed.")
    if sample.prior:
        notes.append(
            f"The observations include {len(sample.label) - sample.design.train} pseudo-rows of the prior."
        )
    if notes:
        summary.add_extra_txt(notes)
    return summary
