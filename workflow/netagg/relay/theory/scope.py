"""The one rule on which of the paper's claims apply to a way of fitting and speaking."""

from netagg.models.turn import Method
from netagg.relay.theory.targets import LOWER, STATEMENTS


def exemptions(method: Method, expanded: bool = False) -> dict[str, str]:
    """The claims that do not apply, each with the reason.

    Lemma 3.1 asks only that an agent minimise its loss, which one that leaves out a channel's errors does
    not. The others also need every message to be linear in the fitted columns. Section 4 needs those to be
    the features themselves, and not `expanded` into curves.
    """
    if method.exchange.channel.label_epsilon:
        return dict.fromkeys(STATEMENTS, "the proof needs one label for all, but agents fit flipped labels")
    if departure := method.learner.departure:
        return dict.fromkeys(STATEMENTS, f"the proof needs plain linear fits, but {departure}")
    if departure := method.channel.departure:
        return {claim: departure for claim in STATEMENTS if claim != "Lemma 3.1" or method.channel.error}
    return dict.fromkeys(LOWER, "the proof needs straight lines, but agents fit curves") if expanded else {}


def descends(method: Method) -> str:
    """What is left of monotonicity outside the paper: the words for what no agent raises, or nothing."""
    return (
        "" if method.channel.departure or method.exchange.channel.label_epsilon else method.learner.descends
    )
