"""One case of a social study, from settings to tables."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import sparse

from netagg.config.social import SocialStudy
from netagg.social.design import Design, Policy
from netagg.social.exponents import network_exponents
from netagg.social.forecast import forecast, worst_mean
from netagg.social.matrices import Matrix
from netagg.social.rates import UNRESOLVED, Effort, Rates, error_rates
from netagg.study.social import frames
from netagg.study.social.courses import Courses
from netagg.study.social.models import Population
from netagg.study.social.network import build_network


def run_study(study: SocialStudy, seed: int, population: Population) -> dict[str, pd.DataFrame]:
    """Every table of the case, by name."""
    agents = population.agents
    design = Design(agents, *build_network(study, population.names, seed))
    effort = Effort(study.simulation.precision, study.simulation.effort, study.simulation.method)
    courses = Courses(study, design, seed)
    single = agents.one_of_each_kind()
    isolated = Matrix(sparse.eye_array(agents.kinds))
    parts = defaultdict(list)
    for step_size in study.step_sizes:
        policies, rates = _evaluate(study, design, step_size, effort, seed)
        for name, policy in policies.items():
            exponents = network_exponents(agents, policy.perron)
            tables = {
                "policies": frames.policy(name, policy, exponents, rates[policy]),
                "combination": frames.combination(policy.matrix),
                "perron": frames.perron(policy.perron, population.names),
                "exponents": frames.exponents(agents, design.classes, exponents),
                "errors": frames.errors(rates[policy]),
                "transient": courses.adaptive(policy, step_size),
                "adaptation": courses.adaptation(policy, step_size, rates[policy]),
            }
            for table, frame in tables.items():
                parts[table].append(frames.keyed(frame, policy=name, step_size=step_size))
        best = min(policies, key=lambda name: worst_mean(rates[policies[name]].log_error))
        lead = "recommended" if "recommended" in policies else best
        parts["transient"] += courses.baselines(lead, policies[lead], step_size)
        alone = error_rates(single, isolated, step_size, forecast(single, isolated, step_size), effort, seed)
        parts["alone"].append(frames.keyed(frames.errors(alone, agents.kind), step_size=step_size))
    return {name: pd.concat(frame, ignore_index=True) for name, frame in parts.items()} | {
        "classes": frames.classes(agents, design.classes),
        "lmgf": frames.log_mgfs(agents, design.classes),
        "hypotheses": frames.hypotheses(population.hypotheses, agents.truths),
    }


def _evaluate(
    study: SocialStudy, design: Design, step_size: float, effort: Effort, seed: int
) -> tuple[dict[str, Policy], dict[Policy, Rates]]:
    """The policies that the study asks for, and their error rates."""
    policies = {name: design.named.get(name) or design.recommend(step_size) for name in study.policy_names}
    rates = {
        policy: error_rates(
            design.agents, policy.matrix, step_size, design.forecast(policy, step_size), effort, seed
        )
        for policy in dict.fromkeys(policies.values())
    }

    def error(policy: Policy) -> float:
        found, expected = rates[policy], design.forecast(policy, step_size)
        return worst_mean(np.where(found.method == UNRESOLVED, expected.log_error, found.log_error))

    if "recommended" in policies:  # Simulation has the last word, where it differs from the forecast.
        contenders = [policies["recommended"], *policies.values()]
        policies["recommended"] = min(contenders, key=error)
    return policies, rates
