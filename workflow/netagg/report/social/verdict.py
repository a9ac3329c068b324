"""What a social study's tables say, in a few sentences."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from netagg.report.social.replicates import averaged
from netagg.report.study_results import Case, StudyResults
from netagg.report.style import number
from netagg.words import counted, listing

_LISTED = 3


class CaseTables(Case):
    """One case of a social study, on the graph of one replicate."""

    def __init__(self, results: StudyResults, index: int, replicate: int = 0) -> None:
        super().__init__(results, index)
        self.replicate, self.replicates = replicate, self.settings.get("replicates", 1)
        self.start = "the initial beliefs" if self.settings.get("initial_beliefs") else "equal beliefs"

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self.on_all_graphs(name)
        if self.replicates == 1:
            return table
        start, stop = table["replicate"].searchsorted([self.replicate, self.replicate + 1])
        return table.iloc[start:stop]

    def on_all_graphs(self, name: str) -> pd.DataFrame:
        """A table's rows for every replicate."""
        return super().__getitem__(name)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """The policies table or, with several replicates, its means over their graphs."""
        return self["policies"] if self.replicates == 1 else averaged(self.on_all_graphs("policies"))

    def hypothesis(self, number: int) -> str:
        name = self["hypotheses"]["name"].iloc[number - 1]
        return f"hypothesis {number}" + ("" if name == str(number) else f" ({name})")

    def deployed(self) -> pd.DataFrame:
        """The rows of this graph's policies table for the weights to deploy."""
        return to_deploy(self["policies"])

    def finest(self) -> Any:
        """The row of `deployed` with the smallest step size."""
        return list(self.deployed().itertuples())[-1]

    def of_step(self, name: str, row: Any) -> pd.DataFrame:
        """A table's rows for the step size of `row`."""
        table = self[name]
        return table[table["step_size"] == row.step_size]

    def of(self, name: str, row: Any) -> pd.DataFrame:
        """A table's rows for the policy and step size of `row`."""
        table = self.of_step(name, row)
        return table[table["policy"] == row.policy]


def to_deploy(policies: pd.DataFrame) -> pd.DataFrame:
    """For each step size, the recommended policy or, without one, the policy that errs least."""
    rows = policies.assign(other=policies["policy"] != "recommended")
    rows = rows.sort_values(["other", "log10_error", "error_at_most"], kind="stable")
    return rows.drop_duplicates("step_size").sort_values("step_size", ascending=False)


def _size(log10_error: float) -> str:
    return number(10**log10_error) if log10_error > -300 else f"1e{log10_error:.0f}"


def error_words(row: Any) -> str:
    if math.isnan(row.log10_error):
        bound = row.error_at_most
        return "too small to estimate" if math.isnan(bound) else f"below {number(bound)}"
    value = _size(row.log10_error)
    if "log10_least" in row._fields and not math.isnan(row.log10_least):
        return f"{value} ({_size(row.log10_least)} to {_size(row.log10_greatest)})"
    if math.isnan(row.relative_std_error):
        return f"about {value}"
    if row.relative_std_error > 0.5:  # It is the standard error of the logarithm.
        return f"{value} (give or take a factor of {math.exp(min(row.relative_std_error, 700)):.2g})"
    if math.isnan(row.error) or row.relative_std_error <= 2e-3:
        return value
    spread = f"{row.std_error:.1g}" if row.std_error >= 1e-4 else f"{100 * row.relative_std_error:.2g}%"
    return f"{value} ± {spread}"


def ranges(agents: Any) -> str:
    """Ascending numbers, as in `1 to 3, 7 and 9`."""
    runs = np.split(np.asarray(agents), np.flatnonzero(np.diff(agents) > 1) + 1)
    return listing((str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs), 6)


def verdict(cases: list[CaseTables]) -> list[str]:
    """A failure of the weights to deploy comes first."""
    single = len(cases) == 1
    failures = _by_case(cases, (_by_graph(case, lambda one: [_failure(one)]) for case in cases))
    paragraphs = [
        failures,
        _advice(cases[0], bool(failures)) if single else _comparison(cases),
        _by_case(cases, map(_replicates, cases)),
        _on_one_graph(cases[0], _independent(cases[0])) if single else "",
        _on_one_graph(cases[0], f"{_reaction(cases[0])} {_lag(cases[0])}".strip()) if single else "",
        _by_case(cases, (_by_graph(case, _cautions) for case in cases)),
        _by_case(cases, (_assumptions(case) for case in cases)),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def _by_case(cases: list[CaseTables], sentences: Iterable[str]) -> str:
    """Each distinct text once, with its cases unless all share it."""
    shared: dict[str, list[str]] = {}
    for case, sentence in zip(cases, sentences, strict=True):
        shared.setdefault(sentence, []).append(f"[{case.label}]")
    if len(shared) == 1:
        return next(iter(shared))
    told = [(sentence, labels) for sentence, labels in shared.items() if sentence]
    words = [f"For {listing(labels)}: {sentence}" for sentence, labels in told[:_LISTED]]
    if rest := sum(len(labels) for _, labels in told[_LISTED:]):
        words.append(f"The exponents table has the like for {rest:,} more cases.")
    return " ".join(words)


def _by_graph(case: CaseTables, faults: Callable[[CaseTables], Iterable[str]]) -> str:
    """Each distinct sentence once, with its replicates unless all share it."""
    shared: dict[str, list[int]] = {}
    for replicate in range(case.replicates):
        for sentence in filter(None, faults(CaseTables(case.results, case.index, replicate))):
            shared.setdefault(sentence, []).append(replicate)
    return " ".join(
        sentence
        if len(found) == case.replicates
        else f"On {len(found):,} of the {case.replicates:,} graphs (replicate {ranges(found)}): {sentence}"
        for sentence, found in shared.items()
    )


def _on_one_graph(case: CaseTables, words: str) -> str:
    return f"On the graph of replicate {case.replicate}: {words}" if words and case.replicates > 1 else words


def _replicates(case: CaseTables) -> str:
    if case.replicates == 1:
        return ""
    return (
        f"Errors are means over {case.replicates:,} random graphs, with the least and the greatest in "
        "brackets. Each graph has its own weights, which `--replicate` chooses for predict."
    )


def _few(rows: pd.DataFrame) -> list[Any]:
    """At most four, from the first to the last."""
    return list(rows.iloc[sorted({round(part * (len(rows) - 1) / 3) for part in range(4)})].itertuples())


def _advice(case: CaseTables, fails: bool) -> str:
    deployed = to_deploy(case.overall)
    errors = listing((f"{error_words(row)} at step size {row.step_size:g}" for row in _few(deployed)), 4)
    policies = deployed["policy"].unique()
    weights = f"the {policies[0]} weights" if len(policies) == 1 else "the best policy for the step size"
    where = "in combination.parquet" + ("" if "recommended" in policies else ", and `--policy` for predict")
    lead = f"With {weights}, the" if fails else f"Deploy {weights} ({where}). The"
    *_, last = deployed.itertuples()
    rows = case.overall[case.overall["step_size"] == last.step_size]
    others = rows[rows["policy"] != last.policy]
    rivals = listing((f"{row.policy} {error_words(row)}" for row in others.itertuples()), 4)
    return f"{lead} mean error over agents is {errors}." + (
        f" The other policies at {last.step_size:g}: {rivals}." if rivals else ""
    )


def _comparison(cases: list[CaseTables]) -> str:
    rows = [(case, list(to_deploy(case.overall).itertuples())[-1]) for case in cases]
    rows.sort(key=lambda pair: -math.inf if math.isnan(pair[1].log10_error) else pair[1].log10_error)
    shown = rows if len(rows) <= _LISTED else [rows[0], rows[-1]]
    words = [f"{error_words(row)} for [{case.label}] at step size {row.step_size:g}" for case, row in shown]
    policies = {row.policy for _, row in rows}
    weights = f"{policies.pop()} weights" if len(policies) == 1 else "best policy's weights"
    span = f"is {listing(words)}" if len(rows) <= _LISTED else f"runs from {words[0]} to {words[1]}"
    return f"With the {weights} (in combination.parquet), the mean error over agents {span}."


def _reaction(case: CaseTables) -> str:
    row = case.finest()
    (times,) = case.of("adaptation", row).itertuples()
    formula = f"the paper's formula gives {times.formula:,.0f}"
    measured = (
        f"there is no adaptation time to report; {formula} steps"
        if math.isnan(times.measured)
        else f"the adaptation time from {case.start} is {_steps(times.measured, times.method)} ({formula})"
    )
    sentence = f"At step size {row.step_size:g}, with {case.hypothesis(times.truth)} true, {measured}."
    if pd.isna(times.new_truth):
        return sentence
    change = f"If the truth then changes to {case.hypothesis(int(times.new_truth))} in steady state"
    if math.isnan(times.reaction):
        return f"{sentence} {change}, there is no reaction time to report."
    steps = _steps(times.reaction, times.reaction_method)
    return f"{sentence} {change}, the mean error is down to a half after {steps}."


def _lag(case: CaseTables) -> str:
    """Weights can err less by passing evidence on more slowly, as a smaller step size would."""
    slower = []
    for row in case.deployed().itertuples():
        own, rows = case.of("adaptation", row)["reaction"].item(), case.of_step("adaptation", row)
        if own > 1.2 * rows["reaction"].min() + 1:
            quickest = next(rows.sort_values("reaction", kind="stable").itertuples())
            other = f"{quickest.policy} {quickest.reaction:,.0f}"
            slower.append(f"{own:,.0f} steps at step size {row.step_size:g} ({other})")
    return f"These weights react more slowly than others: {listing(slower)}." if slower else ""


def _steps(count: float, method: str) -> str:
    return ("" if method == "exact" else "about ") + counted(round(count), "step")


def _fault(case: CaseTables, exponents: pd.DataFrame) -> str:
    """What goes wrong under one matrix, if the truth is not learnt."""
    faults = {
        "wrong hypothesis": "learns a wrong hypothesis: {other} when {truth} is true",
        "undecided": "does not learn the truth: it cannot decide between {truth} and {other}",
    }
    exponents = exponents.sort_values("drift", kind="stable")
    for status, words in faults.items():
        for worst in exponents[exponents["status"] == status].itertuples():
            return words.format(truth=case.hypothesis(worst.truth), other=case.hypothesis(worst.hypothesis))
    return ""


def _failure(case: CaseTables) -> str:
    faults = [(row, _fault(case, case.of("exponents", row))) for row in case.deployed().itertuples()]
    if not (faults := [(row, fault) for row, fault in faults if fault]):
        return ""
    row, fault = faults[-1]
    steps = listing(f"{row.step_size:g}" for row, _ in faults)
    by_policy = {name: _fault(case, rows) for name, rows in case.of_step("exponents", row).groupby("policy")}
    outlook = ""
    if learning := [str(name) for name, fault in by_policy.items() if not fault]:
        outlook = f" The {listing(learning)} weights do learn the truth as the step size goes to 0."
    elif "optimal" in by_policy and "rows" not in case["hypotheses"]:  # A table's are optimal for other rows.
        outlook = " No weights cure this: the agents' models have to change."
    return f"With the {row.policy} weights at step size {steps}, the network {fault}.{outlook}"


def _cautions(case: CaseTables) -> Iterator[str]:
    exponents, deployed = case["exponents"], set(case.deployed()["policy"])
    faults: dict[str, list[str]] = {}
    for policy, rows in exponents[exponents["status"] != "learns"].groupby("policy", sort=False):
        if policy not in deployed and (fault := _fault(case, rows)):
            faults.setdefault(fault, []).append(str(policy))
    for fault, policies in faults.items():
        yield f"With the {listing(policies)} weights the network {fault}."
    classes = case["classes"]
    if len(heavy := classes.loc[classes["lmgf_finite_from"] == 0, "agent"].unique()):
        agents = f"{'agents' if len(heavy) > 1 else 'agent'} {ranges(heavy)}"
        yield (
            f"There is no exponential rate: the signals of {agents} have heavier "
            "tails than the likelihoods allow for, so the error falls only slowly with the step size."
        )
    if classes["exponent"].isna().any():
        yield "Some means and exponents are withheld, since they rest largely on a single held-out row."
    if (exponents["status"] == "no error possible").any():
        yield (
            "Under some weights no held-out row can mislead the network, so the sample is too small to give "
            "an error rate there."
        )
    if (case["policies"]["method"] == "saddlepoint").any():
        yield (
            "Some errors were too costly to simulate. They are saddlepoint approximations, with no standard "
            "error: raise simulation.effort to get one."
        )


def _assumptions(case: CaseTables) -> str:
    hypotheses = case["hypotheses"]
    if not hypotheses["has_signal"].all():
        return (
            f"All of this assumes that {case.hypothesis(1)} is true, since the signals describe no other "
            "truth. Weights designed for one truth can fail under another: give each `signal` a list to "
            "cover them all."
        )
    words = f"Designs and errors are for the worst of the {len(hypotheses)} truths."
    if isinstance(source := case.settings["agents"], dict):
        rows = listing((f"{row.rows:,} for {row.name}" for row in hypotheses.itertuples()), 12)
        words += (
            f" Each agent is a party of study {source['from_study']} with a model of its own. At each "
            "step all parties see the same row of the true class, as in predict. The weights are designed "
            f"on training rows, and scored on held-out rows: {rows}. "
            "Standard errors cover the choice of those rows, though not a kind of row that they lack."
        )
    return words


def _independent(case: CaseTables) -> str:
    """For a table's parties, the errors under the paper's assumption."""
    if "independent_log10_error" not in case["policies"]:
        return ""
    rows = [row for row in _few(case.deployed()) if not math.isnan(row.independent_log10_error)]
    errors = listing((f"{_size(row.independent_log10_error)} at {row.step_size:g}" for row in rows), 4)
    return errors and (
        f"If each party drew a row of its own, as the paper assumes, the same weights would err {errors}."
    )
