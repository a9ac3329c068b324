"""One case of a social study, from settings to tables."""

from collections import defaultdict

import numpy as np
import pandas as pd

from netagg.config.social import SocialStudy
from netagg.social.exponents import classify, network_exponents
from netagg.social.forecast import worst_mean
from netagg.social.policies import Policies, Policy
from netagg.social.rates import UNRESOLVED
from netagg.social.shared_rows import SharedRows
from netagg.social.study import drawn, frames
from netagg.social.study.estimates import Estimates
from netagg.social.study.graph import build_graph
from netagg.social.study.roster import Roster
from netagg.social.study.withhold import without_single_rows


def run_study(study: SocialStudy, seed: int, roster: Roster, replicate: int = 0) -> dict[str, pd.DataFrame]:
    """Every table of the case, by name. Replicates differ in their graph, and meet the same signals."""
    agents, classes = roster.agents, classify(roster.agents)
    built = Policies(roster.for_design, *build_graph(study, roster.names, seed, replicate))
    estimates = Estimates(agents, study, seed)
    choosing = estimates if built.agents is agents else Estimates(built.agents, study, seed)
    shared = isinstance(agents, SharedRows)
    independent = Estimates(agents.one_of_each_kind(), study, seed) if shared else None
    named = pd.DataFrame({"agent": np.arange(len(agents)) + 1, "name": roster.names})
    parts = defaultdict(list)
    for step_size in study.step_sizes:
        policies = _policies(study.policy_names, built, choosing, step_size)
        for name, policy in policies.items():
            exponents, rates = network_exponents(agents, policy.perron), estimates.rates(policy, step_size)
            tables = {
                "policies": frames.policy(name, policy, exponents, rates),
                "combination": frames.combination(policy.matrix),
                "perron": named.assign(perron=policy.perron),
                "exponents": frames.exponents(agents, classes, exponents),
                "errors": frames.errors(rates),
                "mean_errors": drawn.mean_errors(rates, "adaptive"),
                "transient": estimates.transient(policy, step_size, "adaptive"),
                "adaptation": estimates.adaptation(policy, step_size),
            }
            if independent:
                papers = independent.rates(policy, step_size)
                tables["policies"] = frames.beside(tables["policies"], frames.mean_error(papers))
                tables["errors"] = frames.beside(tables["errors"], frames.errors(papers))
            for table, frame in tables.items():
                parts[table].append(frames.keyed(frame, policy=name, step_size=step_size))
        best = min(policies, key=lambda one: worst_mean(estimates.rates(policies[one], step_size).log_error))
        lead = "recommended" if "recommended" in policies else best
        for learning in ("non-adaptive", "non-cooperative"):
            baseline = estimates.transient(policies[lead], step_size, learning)
            parts["transient"].append(frames.keyed(baseline, policy=lead, step_size=step_size))
        alone = estimates.alone(step_size)
        parts["alone"].append(frames.keyed(frames.errors(alone), step_size=step_size))
        means = drawn.mean_errors(alone, "non-cooperative")
        parts["mean_errors"].append(frames.keyed(means, policy=lead, step_size=step_size))
    tables = {name: pd.concat(frame, ignore_index=True) for name, frame in parts.items()} | {
        "classes": frames.classes(agents, classes),
        "locally_best": frames.locally_best(agents),
        **drawn.tables(agents, classes, built.adjacency, roster.names),
        "hypotheses": frames.hypotheses(roster.hypotheses, agents),
    }
    return without_single_rows(tables, agents) if isinstance(agents, SharedRows) else tables


def _policies(names: list[str], built: Policies, estimates: Estimates, step_size: float) -> dict[str, Policy]:
    """Those that the study asks for, by name."""
    policies = {name: built.named.get(name) or built.recommend(step_size) for name in names}

    def error(policy: Policy) -> float:
        found, expected = estimates.rates(policy, step_size), policy.forecast(estimates.agents, step_size)
        return worst_mean(np.where(found.method == UNRESOLVED, expected.log_error, found.log_error))

    if "recommended" in policies:  # Simulation has the last word, where it differs from the forecast.
        policies["recommended"] = min([policies["recommended"], *policies.values()], key=error)
    return policies
