"""The audit of the paper's claims, summed up over a study's runs."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from netagg.report.relay.cases import CaseView
from netagg.report.section import Section

_MOST_REASONS = 4
_SCOPE = (
    "The paper's proofs need each agent to minimise the plain loss over the weighted sums of its inputs, "
    "and to send that sum itself. A penalty holds a fit back from that minimum, trees and other estimators "
    "are no weighted sums, and a probability is not the sum itself. A claim that does not apply for such a "
    "reason is no fault of the run. But then nothing bounds the excess, and an agent can even beat the "
    "pooled model, so judge the network on new rows."
)


def write_audit(section: Section, claims: pd.DataFrame, cases: Sequence[CaseView]) -> None:
    """A table for each target, since the claims read differently for each."""
    section.heading("Audit of the paper's claims")
    if any(case.departs for case in cases):
        section.text(_SCOPE)
    targets = claims["case"].map({case.index: case.target for case in cases})
    for target, own in claims.groupby(targets, sort=False):
        opening = f"For target: {target}. " if targets.nunique() > 1 else ""
        allowed = "1e-9 of the loss with no features" if target == "number" else "1e-9"
        section.table(
            _summary(own),
            f"{opening}Slack is the margin by which a claim holds where it is tightest, and checks allow "
            f"{allowed} for rounding. Section 3 is checked on the training rows, or in an exact study on "
            "the population. Section 4 is checked on exact values.",
        )


def _summary(claims: pd.DataFrame) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for claim, own in claims.groupby("claim", sort=False):
        for verdict, runs in own.groupby("verdict", sort=False):
            reasons = list(runs["reason"].unique())
            rows.append(
                {
                    "Claim": claim,
                    "Statement": "" if rows and rows[-1]["Claim"] == claim else runs["statement"].iloc[0],
                    "Least slack": runs["slack"].min(),
                    "Verdict": verdict,
                    "Runs": len(runs),
                    "Reason": "; ".join(reasons[:_MOST_REASONS]) + ("; …" if reasons[_MOST_REASONS:] else ""),
                }
            )
    return pd.DataFrame(rows)
