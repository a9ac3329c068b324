"""The verdict on a logit-passing study, in plain words."""

from collections.abc import Sequence

import pandas as pd

from netagg.report.relay.cases import MEASURES, CaseView
from netagg.report.style import number


def excess_reached(cases: Sequence[CaseView]) -> str:
    if len(cases) > 1:
        ranked = sorted(cases, key=lambda case: case.final(case.bounded))
        ends = [
            f"{number(case.final(case.bounded))} at depth {case.final('depth'):,.0f} ({case.label})"
            for case in (ranked[0], ranked[-1])
        ]
        measure = MEASURES[cases[0].bounded] if len({case.bounded for case in cases}) == 1 else "excess"
        within = sum(case.final(case.bounded) <= case.settings["tolerance"] for case in cases)
        tolerances = {case.settings["tolerance"] for case in cases}
        tolerance = f"the tolerance of {tolerances.pop():g}" if len(tolerances) == 1 else "their tolerance"
        return (
            f"Over {len(cases):,} cases, the output agent's {measure} runs from {ends[0]} to {ends[1]}. "
            f"It ends within {tolerance} in {f'{within:,}' if within else 'none'} of them."
        )
    (case,) = cases
    others = [
        f"{words} {number(case.final(name))}"
        for name, words in MEASURES.items()
        if name != case.bounded and case.has(name)
    ]
    if len(case.outputs) > 1:
        others.append(f"means of {len(case.outputs):,} replicates")
    aside = f" ({'; '.join(others)})" if others else ""
    first, tolerance = case.first_within(case.bounded), f"the tolerance of {case.settings['tolerance']:g}"
    return (
        f"The output agent, at depth {case.final('depth'):,.0f}, reaches {'an' if case.exact else 'a'} "
        f"{MEASURES[case.bounded]} of {number(case.final(case.bounded))}{aside}. "
        + (
            f"No agent comes within {tolerance}."
            if first is None
            else f"That excess first comes within {tolerance} at depth {case.mean('depth')[first]:,.0f}."
        )
    )


def bounds_verdict(cases: Sequence[CaseView], claims: pd.DataFrame, agents: pd.DataFrame) -> str:
    ceiling = max(case.ceiling for case in cases)
    vacuous = (
        f"holds but is vacuous: it never falls below {number(agents['upper_bound'].min())}, "
        f"and no excess can exceed {number(ceiling)}"
    )
    sentences = [
        f"Theorem 3.8 {_outcome(claims, 'Theorem 3.8', vacuous)}.",
        f"The bound of Lemma 3.6 {_outcome(claims, 'Lemma 3.6')}."
        if agents["train_excess"].notna().any()
        else "",
        f"The floor behind Theorem 4.5 {_outcome(claims, 'Theorem 4.5', holds='holds on the exact values')}.",
    ]
    if violated := list(claims.loc[claims["verdict"] == "violated", "claim"].unique()):
        sentences.append(f"Violated in the audit: {', '.join(violated)}.")
    return " ".join(filter(None, sentences))


def _outcome(claims: pd.DataFrame, claim: str, vacuous: str = "", holds: str = "holds") -> str:
    rows = claims[claims["claim"] == claim]
    counts = rows["verdict"].value_counts().sort_index()
    reasons = " or ".join(rows.loc[rows["verdict"] == "not applicable", "reason"].unique())
    words = {
        "holds": holds,
        "vacuous": vacuous if vacuous and len(counts) == 1 else "holds but is vacuous",
        "violated": "is violated",
        "not applicable": f"does not apply ({reasons})",
    }
    if len(counts) == 1:
        return words[counts.index[0]]
    words["vacuous"] = "is vacuous" if "holds" in counts else words["vacuous"]
    shares = [f"{words[verdict]} in {counts[verdict]:,}" for verdict in words if verdict in counts]
    return f"{shares[0]} of {len(rows):,} runs, and {' and '.join(shares[1:])}"


def outcome_table(cases: Sequence[CaseView]) -> pd.DataFrame:
    rows = []
    for case in cases:
        first = case.first_within(case.bounded)
        rows.append(
            {
                "Case": case.index,
                "Settings": case.label or None,
                "Depth": round(case.final("depth")),
                "Pooled loss": f"{case.final('pooled_loss'):.6f}",
                **{words.capitalize(): case.final(name) for name, words in MEASURES.items()},
                "Theorem 3.8": case.final("upper_bound"),
                "Within tolerance at depth": None if first is None else round(case.mean("depth")[first]),
            }
        )
    return pd.DataFrame(rows).astype({"Within tolerance at depth": "Int64"}).dropna(axis="columns", how="all")
