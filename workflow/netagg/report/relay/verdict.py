"""The verdict on a logit-passing study, in plain words. Whatever is counted is counted run by run."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from netagg.report.relay.cases import MEASURES, CaseView, in_words
from netagg.report.relay.stopping import when_stopped
from netagg.report.runs import share, span, whole
from netagg.report.style import number


def excess_reached(cases: Sequence[CaseView]) -> tuple[str, str]:
    """What the output agents reach, and how that stands to the tolerance."""
    if len(cases) > 1:
        return _of_sweep(cases), f"{_ends(cases)} {_stopped(cases)}".strip()
    return (
        f"{_of_case(cases[0])} {_stopped(cases)}".strip(),
        f"{_ends(cases)} {_first_depth(cases[0])}".strip(),
    )


def _stopped(cases: Sequence[CaseView]) -> str:
    """Of the first case that `until` has ended."""
    for case in cases:
        if words := when_stopped(case.settings, case["runs"], case.agents):
            return f"Case {case.index} ({case.label}): {words}" if len(cases) > 1 else words
    return ""


def _depth(case: CaseView) -> str:
    return span(case.finals("depth"), whole)


def _tolerance(cases: Sequence[CaseView]) -> str:
    tolerances = {case.tolerance_words for case in cases}
    return f"the tolerance of {tolerances.pop()}" if len(tolerances) == 1 else "the case's tolerance"


def _of_sweep(cases: Sequence[CaseView]) -> str:
    """Nats and squared errors are ranked apart."""
    kinds = list(dict.fromkeys(case.loss_words for case in cases))
    if len(kinds) == 1:
        return f"Over {len(cases):,} cases, {_span_of(cases)}."
    return " ".join(
        f"In {kind}, {_span_of([case for case in cases if case.loss_words == kind])}." for kind in kinds
    )


def _span_of(cases: Sequence[CaseView]) -> str:
    ranked = sorted(cases, key=lambda case: case.final(case.bounded))
    least, most = (
        f"{number(case.final(case.bounded))} at depth {_depth(case)} ({case.label})"
        for case in (ranked[0], ranked[-1])
    )
    measure = in_words(case.bounded for case in cases)
    mean = "mean " if any(case.runs > 1 for case in cases) else ""
    reach = f"runs from {least} to {most}" if len(cases) > 1 else f"is {least}"
    return f"the output agent's {mean}{measure} {reach}"


def _of_case(case: CaseView) -> str:
    measure, value = MEASURES[case.bounded], number(case.final(case.bounded))
    others = [
        f"{words} {number(case.final(name))}"
        for name, words in MEASURES.items()
        if name != case.bounded and case.has(name)
    ]
    aside = f" ({'; '.join(others)})" if others else ""
    opening = f"The output agent, at depth {_depth(case)}, reaches"
    if case.runs == 1:
        return f"{opening} {'an' if case.exact else 'a'} {measure} of {value}{aside}."
    return (
        f"{opening} a mean {measure} of {value} over {case.runs:,} runs{aside}. "
        f"Run by run, its {measure} is {span(case.finals(case.bounded))}."
    )


def _ends(cases: Sequence[CaseView]) -> str:
    """How the output agents stand to the tolerance. One that beats the pooled model is counted apart."""
    excess = np.concatenate([case.finals(case.bounded) for case in cases])
    below, within = int(np.sum(excess < 0)), sum(case.ends_within for case in cases)
    why = "which a network can do when it is penalised or not linear in the features"
    if len(excess) == 1:
        if below:
            return f"That is below the pooled loss, {why}."
        return f"That is {'within' if within else 'above'} {_tolerance(cases)}."
    noun = "cases" if len(excess) == len(cases) else "runs"
    sentences = []
    if below:
        sentences.append(f"It ends below the pooled loss in {share(below, len(excess), noun)}, {why}.")
    if below < len(excess):
        count = (
            f"{within:,} of the other {len(excess) - below:,}" if below else share(within, len(excess), noun)
        )
        sentences.append(f"It ends within {_tolerance(cases)} in {count}.")
    return " ".join(sentences)


def _first_depth(case: CaseView) -> str:
    depths = case.needed("depth", case.bounded)
    found = depths[np.isfinite(depths)]
    if not len(found):
        return "No other agent comes within it." if len(case.agents) > case.runs else ""
    where = f"In {share(len(found), case.runs)} some" if case.runs > 1 else "Some"
    return (
        f"{where} agent's {MEASURES[case.bounded]} is {case.tolerance:.3g} or less, "
        f"first at depth {span(found, whole)}."
    )


def bounds_verdict(cases: Sequence[CaseView], claims: pd.DataFrame) -> str:
    if all(case.departs for case in cases) and not (claims["verdict"] == "violated").any():
        reasons = "; or ".join(claims.loc[claims["claim"] == "Theorem 3.8", "reason"].unique())
        return f"The paper's bounds, such as Theorem 3.8, do not apply: {reasons}."
    bounded = [case for case in cases if case.has("upper_bound")]
    least = min((case.agents["upper_bound"].min() for case in bounded), default=np.nan)
    ceiling = max((case.ceilings.max() for case in bounded), default=np.nan)
    # The least bound and the largest ceiling can be those of different runs.
    why = f": it never falls below {number(least)}, and no excess can exceed {number(ceiling)}"
    comparable = len({case.loss_words for case in bounded}) == 1
    sentences = [
        _outcome(claims, "Theorem 3.8", "Theorem 3.8", why=why if comparable and least >= ceiling else ""),
        _misses_output(bounded),
        _outcome(claims, "Lemma 3.6", "The bound of Lemma 3.6"),
        _outcome(claims, "Theorem 4.5", "The floor behind Theorem 4.5", holds="holds on the exact values"),
    ]
    if violated := list(claims.loc[claims["verdict"] == "violated", "claim"].unique()):
        sentences.append(f"Violated in the audit: {', '.join(violated)}.")
    return " ".join(filter(None, sentences))


def _misses_output(bounded: Sequence[CaseView]) -> str:
    missed = sum(
        int(np.sum(np.isfinite(case.least("upper_bound")) & np.isnan(case.finals("upper_bound"))))
        for case in bounded
    )
    if not missed:
        return ""
    where = f"In {missed:,} of the runs the" if sum(case.runs for case in bounded) > 1 else "The"
    return f"{where} theorem bounds only agents that the output agent does not depend on."


def _outcome(claims: pd.DataFrame, claim: str, subject: str, holds: str = "holds", why: str = "") -> str:
    """A vacuous bound holds too, and is counted among those that do."""
    rows = claims[claims["claim"] == claim]
    absent, vacuous, violated = (
        int((rows["verdict"] == verdict).sum()) for verdict in ("not applicable", "vacuous", "violated")
    )
    reasons = "; or ".join(rows.loc[rows["verdict"] == "not applicable", "reason"].unique())
    applies = len(rows) - absent
    if not applies:
        return f"{subject} does not apply ({reasons})."
    if violated:
        return f"{subject} is violated{f' in {share(violated, len(rows))}' if len(rows) > 1 else ''}."
    sentence = f"{subject} {holds}"
    if absent:
        sentence += f" wherever it applies, which is in {share(applies, len(rows))}"
    elif len(rows) > 1:
        sentence += f" in {share(applies, len(rows))}"
    if vacuous == applies:
        sentence += f", but is vacuous{why}"
    elif vacuous:
        sentence += f", though in {vacuous:,} of those it is vacuous: too large to say anything"
    return f"{sentence}. Elsewhere {reasons}." if absent else f"{sentence}."


def _range(values: np.ndarray, spell: Callable[[float], str]) -> str | None:
    """The span of the runs that have a value, and how many do if not all."""
    if not len(found := values[np.isfinite(values)]):
        return None
    return span(found, spell) + ("" if len(found) == len(values) else f" in {share(len(found), len(values))}")


def outcome_table(cases: Sequence[CaseView]) -> pd.DataFrame:
    rows = [
        {
            "Case": case.index,
            "Settings": case.label or None,
            "Depth": _depth(case),
            "Pooled loss": format(case.final("pooled_loss"), ".6g" if case.target == "number" else ".6f"),
            **{words.capitalize(): case.final(name) for name, words in MEASURES.items()},
            "Runs that end within the tolerance": f"{case.ends_within:,} of {case.runs:,}",
            "Theorem 3.8": _range(case.finals("upper_bound"), number),
            "First at or under the tolerance, at depth": _range(case.needed("depth", case.bounded), whole),
        }
        for case in cases
    ]
    table = pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all")
    if all(case.runs == 1 for case in cases):
        table = table.drop(columns="Runs that end within the tolerance")
    return table.convert_dtypes(convert_integer=False)
