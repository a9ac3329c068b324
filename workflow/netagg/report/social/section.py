"""The section of a social-learning study."""

import pandas as pd

from netagg.report.section import Section
from netagg.report.social import figures
from netagg.report.social.verdict import CaseTables, error_words, ranges, to_deploy, verdict
from netagg.report.study_results import StudyResults
from netagg.words import listing

_HEADLINE_CASES = 8
_CLASSES = ["informative", "uninformative", "conflicting"]


def write_social(section: Section, results: StudyResults) -> None:
    cases = [CaseTables(results, index) for index in range(len(results.cases))]
    section.verdict(*verdict(cases))
    for case in cases[:_HEADLINE_CASES]:
        for row in to_deploy(case.overall).itertuples():
            label = f"mean error at step size {row.step_size:g}" + (f" ({case.label})" if case.label else "")
            section.headline(label, row.error)
    if len(cases) > 1:
        _write_cases(section, cases)
        section.heading(f"In detail: {cases[0].label}")
    if cases[0].replicates > 1:
        _write_graphs(section, cases[0])
    _write_errors(section, cases[0])
    section.heading("Weights")
    figures.graph(section, cases[0])
    if len(chosen := cases[0]["policies"].query("policy == 'recommended'")):
        origins = listing((f"{row.origin} at {row.step_size:g}" for row in chosen.itertuples()), 8)
        section.text(f"By step size, the recommended matrix is: {origins}.")
    figures.perron_vectors(section, cases[0])
    figures.matrix(section, cases[0])
    section.heading("Adaptation")
    _write_adaptation(section, cases[0])
    section.heading("Exponents")
    _write_exponents(section, cases[0])
    figures.lmgf_curves(section, cases[0])
    _write_locally_best(section, cases[0])


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "step size": rows["step_size"].map("{:g}".format),
        "policy": rows["policy"],
        "mean error": [error_words(row) for row in rows.itertuples()],
        "method": rows["method"],
        "worst truth": rows["worst_truth"],
        "exponent": rows["exponent"],
        "spectral gap": rows["spectral_gap"],
    }
    if "independent_error" in rows:
        columns["error with independent draws"] = rows["independent_error"]
    return pd.DataFrame(columns)


def _write_cases(section: Section, cases: list[CaseTables]) -> None:
    rows = pd.concat([to_deploy(case.overall).assign(label=case.label) for case in cases], ignore_index=True)
    section.heading("Cases")
    figures.error_by_case(section, cases)
    table = _summary(rows)
    table.insert(0, "case", rows["label"])
    section.table(table, "The weights to deploy in each case.", folded=len(table) > 16)


def _write_graphs(section: Section, case: CaseTables) -> None:
    section.heading(f"Over {case.replicates:,} random graphs")
    table = _summary(case.overall)
    times = case.on_all_graphs("adaptation").groupby(["step_size", "policy"], sort=False)
    for column, heading in (("measured", "adaptation time"), ("reaction", "reaction to a change")):
        table[heading] = [_steps_over_graphs(steps) for _, steps in times[column]]
    caption = "Means over the graphs, with the least and the greatest in brackets."
    section.table(table, caption, folded=len(table) > 20)
    section.text("The rest of this section is for the graph of replicate 0. The result tables have them all.")


def _steps_over_graphs(steps: pd.Series) -> str:
    if not steps.count():
        return ""
    words = f"{steps.mean():,.0f} ({steps.min():,.0f} to {steps.max():,.0f})"
    return f"{words} on {steps.count():,} of the graphs" if steps.hasnans else words


def _write_errors(section: Section, case: CaseTables) -> None:
    section.heading("Errors")
    figures.error_by_policy(section, case, "error_against_step_size")
    if case["hypotheses"]["has_signal"].all():
        figures.error_by_policy(section, case, "error_under_truth")
    caption = (
        "Mean errors with their standard errors, which an approximation does not have. "
        "The exponent rules only as the step size goes to 0. A small spectral gap means that beliefs spread "
        "slowly, which can cost more than a better exponent gains."
    )
    section.table(_summary(case["policies"]), caption, folded=len(case["policies"]) > 20)


def _write_adaptation(section: Section, case: CaseTables) -> None:
    figures.error_against_time(section, case)
    rows = case["adaptation"]
    columns = {
        "step size": rows["step_size"].map("{:g}".format),
        "policy": rows["policy"],
        "adaptation time": rows["measured"],
        "method": rows["method"],
        "the paper's formula": rows["formula"].round(),
        "reaction to a change": rows["reaction"],
        "its method": rows["reaction_method"],
    }
    power = 1 - case.settings["transient"]["shortfall"]
    caption = (
        f"Steps from {case.start} until the mean error stays at most its steady value to the power "
        f"{power:g}, and from a change of truth in steady state until it is at most a half."
    )
    section.table(pd.DataFrame(columns), caption, folded=len(rows) > 20)


def _write_locally_best(section: Section, case: CaseTables) -> None:
    sets = case["locally_best"].groupby(["truth", "agent"])["hypothesis"].agg(ranges).reset_index()
    table = sets.groupby(["truth", "hypothesis"], sort=False)["agent"].agg(ranges).reset_index()
    caption = (
        "Each agent's locally best hypotheses: those whose likelihoods are nearest to its signal, by KL "
        "divergence. Alone it cannot choose among them, and where they lack the truth it learns a wrong one."
    )
    table = table.rename(columns={"agent": "agents", "hypothesis": "locally best"})
    section.table(table[["truth", "agents", "locally best"]], caption, folded=len(table) > 9)


def _write_exponents(section: Section, case: CaseTables) -> None:
    rows = case.of_step("exponents", case.finest())
    worst = rows.sort_values(["exponent", "drift"], kind="stable").drop_duplicates("policy").sort_index()
    names = {"hypothesis": "hardest rival", "upper_bound": "upper bound", "lower_bound": "lower bound"}
    columns = ["policy", "truth", "hypothesis", "exponent", "lower_bound", "upper_bound", "status"]
    caption = (
        "The error falls like exp(-exponent / step size). The bounds are the paper's Theorem 2, and hold for "
        "any weights. There is no lower bound where an agent conflicts, and neither bound where agents see "
        "the same row."
    )
    section.table(worst[columns].rename(columns=names), caption)
    classes = case["classes"]
    pairs = classes[["truth", "hypothesis"]].drop_duplicates().head(30)
    members = classes.merge(pairs).groupby(["truth", "hypothesis", "class"])["agent"].agg(ranges)
    members = members.unstack(fill_value="none").reindex(columns=_CLASSES, fill_value="none")
    caption = (
        "The agents by class, for each truth and rival hypothesis. A conflicting agent's evidence does not "
        "favour the truth on average, and an uninformative one has none."
    )
    table = members.reset_index().rename(columns={"hypothesis": "rival"})
    section.table(table, caption, folded=len(table) > 6)
