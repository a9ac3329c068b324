"""The audit of the paper's claims, summed up over a study's runs."""

from typing import Any

import pandas as pd

from netagg.report.section import Section


def write_audit(section: Section, claims: pd.DataFrame) -> None:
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
                    "Reason": "; ".join(reasons[:2]) + ("; …" if len(reasons) > 2 else ""),
                }
            )
    section.heading("Audit of the paper's claims")
    section.table(
        pd.DataFrame(rows),
        "Slack is the margin by which a claim holds where it is tightest, and checks allow 1e-9 for "
        "rounding. Section 3 is checked on the training rows, and section 4 on exact values.",
    )
