"""Who holds the label, and what its flips promise."""

from collections.abc import Sequence

from netagg.config.exchange import ChannelSettings
from netagg.report.relay.cases import CaseView
from netagg.words import first_few


def _epsilon(case: CaseView) -> float:
    return case.settings["channel"]["label_epsilon"] or 0.0


def who_holds_label(cases: Sequence[CaseView]) -> list[str]:
    """Paragraphs, if any case flips its labels."""
    if not (flipped := [case for case in cases if _epsilon(case)]):
        return []
    party = " or ".join(dict.fromkeys(case["runs"]["label_party"].iloc[0] for case in flipped))
    epsilons = sorted(set(map(_epsilon, flipped)))
    chances = first_few(
        f"{100 * ChannelSettings(label_epsilon=each).flip_share:.3g}% at epsilon {each:g}"
        for each in epsilons
    )
    only = "Only" if len(flipped) == len(cases) else "In the cases with `label_epsilon`, only"
    promise = (
        f"{only} {party} holds the label. It flips each training label once, with a chance of {chances}. "
        "Every agent fits the flipped labels, except the output agent, which is that party's and sends "
        "nothing. So whatever another party receives can change its odds on one row's label by a factor of "
        "at most exp(epsilon), beyond what the columns and the other rows tell."
    )
    limits = (
        "The promise on the label needs flips that are drawn in secret. This rehearsal draws them from the "
        "seed, and its results hold the true labels. The split ignores the label, and all losses are "
        "measured on the true one."
    )
    if any(case.is_table and case.settings["holdout"] for case in flipped):
        limits += (
            f" The pooled model, {party} alone and each party's contribution are fitted on true labels. "
            "Other parties fit flipped ones, alone and in the stack. The stack, and the network at each "
            "round, end with a turn on the true labels."
        )
    return [promise, limits]
