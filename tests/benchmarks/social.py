"""Social learning: simulation against a NumPy loop, and an error near 1e-12.

The argument `large` adds design for 1,000 agents. Times are processor seconds on one thread, after compiling.
"""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import netagg
from netagg.config.load import load_config
from netagg.config.social import Simulation, SocialStudy
from netagg.social.beliefs import LEARNING, learning_rule
from netagg.social.exponents import bounds, network_exponents
from netagg.social.policies import Policies
from netagg.social.rates import error_rates
from netagg.social.sampler import recursion_for
from netagg.social.study.graph import build_graph
from netagg.social.study.roster import modelled_roster
from netagg.social.transient import Simulator

EXAMPLES = Path(__file__).resolve().parents[2] / "config" / "examples"
STEP_SIZE = 0.01
SHAPES = [
    ("laplace", 10, 3, 1000, 4096),
    ("norm", 10, 3, 1000, 4096),
    ("norm", 10, 2, 1000, 4096),
    ("laplace", 100, 5, 1000, 512),
    ("norm", 100, 5, 1000, 512),
    ("norm", 1000, 3, 500, 256),
]
"""The family, and the numbers of agents, hypotheses, steps and runs."""


def timed(function, *arguments):
    start = time.process_time()
    value = function(*arguments)
    return time.process_time() - start, value


def policies_of(study):
    roster = modelled_roster(study)
    return Policies(roster.agents, *build_graph(study, roster.names, 0))


def study_of(family, locations, graph, noisy=False):
    """One agent for each row of locations. Noisy signals are biased and wider than their models."""
    generator = np.random.default_rng(1)
    agents = [{"family": family, "likelihood": {"loc": row.tolist()}} for row in locations]
    for agent, row in zip(agents, locations, strict=True):
        if noisy:
            agent["signal"] = {
                "loc": (row + generator.normal(0, 0.04)).tolist(),
                "scale": generator.uniform(1, 1.5),
            }
    return SocialStudy.model_validate({"protocol": "social", "agents": agents, "graph": graph})


def with_numpy(family, locations, matrix, keep, gain, steps, runs):
    """A loop over time that is vectorised over runs. Gaussian ratios are linear in the signal."""
    generator, agents = np.random.default_rng(0), len(locations)
    listening = matrix.T.toarray() if agents <= 200 and matrix.nnz > agents else sparse.csr_array(matrix.T)
    shifts = (locations[:, 1:] - locations[:, :1]).T[:, :, None]
    state = np.zeros((len(shifts), agents, runs))
    for _ in range(steps):
        noise = (
            generator.standard_normal((agents, runs))
            if family == "norm"
            else generator.laplace(size=(agents, runs))
        )
        for ratios, shift in zip(state, shifts, strict=True):
            x = shift * (shift / 2 - noise) if family == "norm" else np.abs(noise - shift) - np.abs(noise)
            ratios[:] = listening @ (keep * ratios + gain * x)
    return (state.min(axis=0) <= 0).mean()


def with_netagg(agents, matrix, steps, runs):
    """This also builds its tables, and counts errors at 250 times where NumPy counts them once."""
    recursion = recursion_for(matrix, STEP_SIZE)
    return Simulator(agents, Simulation(), 0).curve(recursion, [0], steps, runs)["error"].iloc[-1]


def with_study(study, steps, runs):
    """Three curves, one for each kind of learning, and all other tables at the least effort."""
    return netagg.social_study(
        study.model_dump(exclude_unset=True)["agents"],
        {"kind": "random"},
        step_sizes=[STEP_SIZE],
        policies=["averaging"],
        transient={"truths": [1], "steps": steps, "runs": runs},
        simulation={"effort": 0.01},
    )


def simulation():
    print(
        "| Plain simulation | One curve: NumPy s | netagg s | Ratio | Errors at the end "
        "| Three curves: NumPy s | The whole `social_study` s | Ratio |\n" + "|---" * 8 + "|"
    )
    for family, count, hypotheses, steps, runs in SHAPES:
        locations = np.random.default_rng(0).normal(0, 0.2 / np.sqrt(count), (count, hypotheses))
        study = study_of(family, locations, {"kind": "random"})
        built = policies_of(study)
        matrix = built.named["averaging"].matrix
        with_study(study_of(family, locations[:10], {"kind": "random"}), 1, 1)
        rules = [learning_rule(matrix, STEP_SIZE, learning) for learning in LEARNING]
        curves = [timed(with_numpy, family, locations, *rule, steps, runs) for rule in rules]
        (theirs, expected), three = curves[0], sum(seconds for seconds, _ in curves)
        ours, error = sorted(timed(with_netagg, built.agents, matrix, steps, runs) for _ in range(3))[1]
        whole = timed(with_study, study, steps, runs)[0]
        print(
            f"| {family}, {count:,} agents, {hypotheses} hypotheses | {theirs:.2f} | {ours:.2f} "
            f"| {theirs / ours:.1f} | {expected:.3f}, {error:.3f} "
            f"| {three:.2f} | {whole:.2f} | {three / whole:.1f} |",
            flush=True,
        )


def memory(built):
    print("\n| Steps | Runs | Peak kB |\n|---|---|---|")
    for steps, runs in [(1000, 64), (1000, 6400), (100_000, 64)]:
        tracemalloc.start()
        with_netagg(built.agents, built.named["averaging"].matrix, steps, runs)
        print(f"| {steps:,} | {runs:,} | {tracemalloc.get_traced_memory()[1] / 1e3:.0f} |")
        tracemalloc.stop()


def analyse(study):
    """Classes, bounds, the optimum, and three policies' matrices with their exponents and gaps."""
    built = policies_of(study)
    bounds(built.agents, built.classes)
    for policy in built.named.values():
        network_exponents(built.agents, policy.perron)
        assert policy.spectral_gap > 0
    return built


def thousand_agents():
    print("\n| 1,000 distinct agents, 3 truths | Analysis and optimal s | Recommended at 0.1 and 0.01 s |")
    print("|---|---|---|")
    locations = np.random.default_rng(0).normal(0, 0.1, (1000, 3))
    for family, graph in [
        ("norm", {"kind": "random"}),
        ("norm", {"kind": "random", "directed": True}),
        ("norm", {"kind": "ring"}),
        ("laplace", {"kind": "random"}),
    ]:
        analyse(study_of(family, locations[:70], graph, noisy=True)).recommend(0.1)
        analysis, built = timed(analyse, study_of(family, locations, graph, noisy=True))
        choice = sum(timed(built.recommend, step_size)[0] for step_size in (0.1, 0.01))
        name = f"{family}, {'directed ' * ('directed' in graph)}{graph['kind']}"
        print(f"| {name} | {analysis:.1f} | {choice:.1f} |", flush=True)


def rare_error(built):
    policy, step_size = built.named["optimal"], 0.0018
    expected = policy.forecast(built.agents, step_size)
    seconds, rates = timed(error_rates, built.agents, policy.matrix, step_size, expected, Simulation(), 0)
    print(
        f"\nLaplace set-up at step size {step_size}: mean error {np.exp(rates.log_error[0]).mean():.3g} "
        f"under truth 1, standard errors at most {rates.relative_se.max():.1%}, "
        f"{seconds:.1f} s for three truths."
    )


def main():
    with threadpool_limits(1):
        laplace = policies_of(load_config([EXAMPLES / "social-laplace.yaml"]).studies["laplace"][0].settings)
        simulation()
        memory(laplace)
        rare_error(laplace)
        if "large" in sys.argv:
            thousand_agents()


if __name__ == "__main__":
    main()
