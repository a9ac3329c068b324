"""The one rule on which of the paper's claims apply to a way of fitting and speaking."""

from netagg.models.turn import Method
from netagg.relay.theory.targets import LOWER, STATEMENTS


def exemptions(method: Method, expanded: bool = False) -> dict[str, str]:
    """The claims that do not apply, each with the reason.

    Lemma 3.1 asks only that an agent minimise its loss. The others also need every message to be linear in
    the fitted columns. Section 4 needs those to be the features themselves, and not `expanded` into curves.
    """
    learner, channel = method.learner.departure, method.channel.departure
    reasons = dict.fromkeys(STATEMENTS, learner or channel) | {"Lemma 3.1": learner}
    if expanded:
        reasons |= dict.fromkeys(
            LOWER, learner or channel or "agents fit curves, and the floor is for straight lines"
        )
    return {claim: reason for claim, reason in reasons.items() if reason}
