"""One case of a social study, from settings to tables."""

from collections import defaultdict

import numpy as np
import pandas as pd

from netagg.config.social import SocialStudy
from netagg.social.exponents import classify, network_exponents
from netagg.social.forecast import worst_mean
from netagg.social.policies import Policies, Policy
from netagg.social.rates import UNRESOLVED, Effort
from netagg.social.shared_rows import SharedRows
from netagg.social.study import frames
from netagg.social.study.estimates import Estimates
from netagg.social.study.graph import build_graph
from netagg.social.study.over_time import OverTime
from netagg.social.study.roster import Roster
from netagg.social.study.withhold import without_single_rows


def run_study(study: SocialStudy, seed: int, roster: Roster) -> dict[str, pd.DataFrame]:
    """Every table of the case, by name."""
    agents = roster.agents
    design = Policies(roster.for_design, *build_graph(study, roster.names, seed))
    effort = Effort(study.simulation.precision, study.simulation.effort, study.simulation.method)
    choosing = Estimates(design.agents, effort, seed, design.forecast)
    scores = choosing if agents is design.agents else Estimates(agents, effort, seed)
    independent = Estimates(agents.independent, effort, seed) if isinstance(agents, SharedRows) else None
    classes, courses = classify(agents), OverTime(study, scores)
    parts = defaultdict(list)
    for step_size in study.step_sizes:
        policies = _policies(study, design, choosing, step_size)
        for name, policy in policies.items():
            exponents, rates = network_exponents(agents, policy.perron), scores.rates(policy, step_size)
            tables = {
                "policies": frames.policy(name, policy, exponents, rates),
                "combination": frames.combination(policy.matrix),
                "perron": frames.perron(policy.perron, roster.names),
                "exponents": frames.exponents(agents, classes, exponents),
                "errors": frames.errors(rates),
                "transient": courses.adaptive(policy, step_size),
                "adaptation": courses.adaptation(policy, step_size),
            }
            if independent:
                papers = independent.rates(policy, step_size)
                tables["policies"] = frames.beside(tables["policies"], frames.mean_error(papers))
                tables["errors"] = frames.beside(tables["errors"], frames.errors(papers))
            for table, frame in tables.items():
                parts[table].append(frames.keyed(frame, policy=name, step_size=step_size))
        best = min(policies, key=lambda name: worst_mean(scores.rates(policies[name], step_size).log_error))
        lead = "recommended" if "recommended" in policies else best
        parts["transient"] += courses.baselines(lead, policies[lead], step_size)
        alone = frames.errors(scores.alone(step_size), agents.kind)
        parts["alone"].append(frames.keyed(alone, step_size=step_size))
    tables = {name: pd.concat(frame, ignore_index=True) for name, frame in parts.items()} | {
        "classes": frames.classes(agents, classes),
        "lmgf": frames.log_mgfs(agents, classes),
        "hypotheses": frames.hypotheses(roster.hypotheses, agents),
    }
    return without_single_rows(tables, agents) if isinstance(agents, SharedRows) else tables


def _policies(study: SocialStudy, design: Policies, scores: Estimates, step_size: float) -> dict[str, Policy]:
    """Those that the study asks for, by name."""
    policies = {name: design.named.get(name) or design.recommend(step_size) for name in study.policy_names}

    def error(policy: Policy) -> float:
        found, expected = scores.rates(policy, step_size), scores.forecast(policy, step_size)
        return worst_mean(np.where(found.method == UNRESOLVED, expected.log_error, found.log_error))

    if "recommended" in policies:  # Simulation has the last word, where it differs from the forecast.
        policies["recommended"] = min([policies["recommended"], *policies.values()], key=error)
    return policies
